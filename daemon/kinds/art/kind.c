/*
 * ART's two kinds of stream. A build has one boot stream, whose keys name the packages, and one
 * regular stream for each app. They share their samples, their tallies and most of their merge.
 *
 * This file takes their uploads: a profile, binary or text, has a sample for each group.
 */
#include "art/art_file.h"
#include "art/profile_read.h"
#include "base/lines.h"
#include "base/shell.h"
#include "ingest/draft.h"
#include "kinds/art/count/app_code.h"
#include "kinds/art/count/counter.h"
#include "kinds/art/questions/diff.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/select/files.h"

enum {
    MAX_LISTED_LINES = 100000,
    /* For a smaller profile, sharing a read of the store saves more than promising its samples. */
    LARGE_PROFILE_BYTES = 128 << 10,
    /* A fold has a whole sample in memory. A full dex file has 131,071 methods and classes. */
    MAX_SAMPLE_VOTES = 5 << 15,
    MAX_SAMPLE_ITEMS = 5 << 17,
    /* Parsed text takes several times its size. A real platform's profile is under a third of this.
     */
    MAX_TEXT_BYTES = 32 << 20,
    MAX_TEXT_LINES = 750000
};

struct art_scratch {
    struct uniter uniter;
    struct counter counter;
    struct tally sum;
};

static void empty_scratch(void *memory)
{
    struct art_scratch *scratch = memory;

    uniter_fini(&scratch->uniter);
    counter_fini(&scratch->counter);
    tally_fini(&scratch->sum);
}

/* Returns NULL if memory runs out. */
static struct art_scratch *take_scratch(struct scratch *scratch)
{
    return scratch_take(scratch, sizeof(struct art_scratch), empty_scratch);
}

static bool unite(struct scratch *scratch, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error)
{
    struct art_scratch *memory = take_scratch(scratch);

    if (!memory) {
        return error_no_memory(error);
    }
    return sample_unite(&memory->uniter, old, more, united, added, error);
}

static bool fold(struct scratch *scratch, const struct term *terms, size_t count,
                 struct buffer *tally, struct error *error)
{
    struct art_scratch *memory = take_scratch(scratch);

    if (!memory) {
        return error_no_memory(error);
    }
    if (!counter_sum(&memory->counter, terms, count, &memory->sum, error)) {
        return false;
    }
    return tally_encode(&memory->sum, tally, error);
}

/* One upload. */
struct art_upload {
    const struct decoding *decoding;
    struct uniter *uniter; /* its `more` is the group in hand */
    bool is_large;
    struct profile profile;

    /* For a text profile. */
    struct rules *rules;
    struct code code;
    struct profile with_items;
};

static bool load_group(struct art_upload *art, const struct profile *profile, size_t group,
                       struct error *error)
{
    struct sample *sample = &art->uniter->more;

    return profile_load_bits(profile, group, &sample->items, &sample->methods, error);
}

static bool encode_group(void *self, size_t group, struct buffer *sample, struct error *error)
{
    struct art_upload *art = self;

    if (!load_group(art, &art->profile, group, error)) {
        return false;
    }
    return sample_put(&art->uniter->more, sample, error);
}

static bool unite_group(void *self, size_t group, struct span old, struct buffer *united,
                        struct buffer *added, struct error *error)
{
    struct art_upload *art = self;

    if (!load_group(art, &art->profile, group, error)) {
        return false;
    }
    return sample_unite_more(art->uniter, old, united, added, error);
}

static bool add_samples(struct art_upload *art, const struct profile *profile, struct error *error)
{
    const struct decoding *decoding = art->decoding;
    bool boot = profile_version_is_boot(profile->version);
    bool stream_kept = boot || decode_keeps_package(decoding, decoding->upload->package);
    size_t dropped = 0;

    if (profile->version != PROFILE_VERSION_NONE && stream_kept) {
        decode_choose_stream(decoding, boot ? KIND_BOOT : KIND_REGULAR);
        decoding->draft->record.version = profile->version;
    }
    /* The package parameter can give two groups of a boot profile the same key. */
    bool promises = art->is_large && stream_kept && !(boot && decoding->upload->package) &&
                    decode_has_member(decoding);
    for (size_t i = 0; i < profile->groups.count; i++) {
        struct group group = profile->groups.at[i];
        bool kept = boot ? decode_keeps_package(decoding, key_package(group.key)) : stream_kept;

        if (kept && promises) {
            if (!decode_promise_sample(decoding, group.key, group.dex, i, error)) {
                return false;
            }
            continue;
        }
        /* Dropped groups are loaded too, since that is what checks them. */
        if (!load_group(art, profile, i, error)) {
            return false;
        }
        if (!kept) {
            dropped++;
            continue;
        }
        if (!sample_put(&art->uniter->more, &decoding->worker->sample, error)) {
            return false;
        }
        if (!decode_add_sample(decoding, group.key, group.dex, error)) {
            return false;
        }
    }
    decode_note_dropped(decoding, dropped);
    struct sample_source source = {encode_group, unite_group, art};
    return !promises || decode_keep_promises(decoding, &source, error);
}

static bool decode_binary(struct art_upload *art, struct span file, struct error *error)
{
    const struct upload *upload = art->decoding->upload;

    if (!profile_read(&art->profile, file, upload->package, &upload->policy->limits, error)) {
        return false;
    }
    int version = art->profile.version;
    if (upload->boot && version != PROFILE_VERSION_NONE && !profile_version_is_boot(version)) {
        return error_set(error, ERROR_INVALID,
                         "this is a regular profile, of version %03d; --boot is for text profiles",
                         version);
    }
    art->is_large = file.size >= LARGE_PROFILE_BYTES;
    return add_samples(art, &art->profile, error);
}

static bool read_code(struct tx *tx, void *context, struct error *error)
{
    struct art_upload *art = context;
    const struct upload *upload = art->decoding->upload;
    const char *package = upload->package && !upload->boot ? upload->package : "";
    int64_t build;

    /* An app's code may be registered for another build, so this one need not exist yet. */
    if (!store_find_build(tx, upload->build, &build, error) && error->code != ERROR_NOT_FOUND) {
        return false;
    }
    if (!code_list(tx, build, upload->boot ? NULL : package, &art->code, error)) {
        return false;
    }
    if (!code_open(tx, &art->code, error)) {
        return false;
    }
    if (art->code.own.count == 0) {
        return error_set(error, ERROR_BAD_FILE,
                         "this is a text profile, which needs its dex files: register them first "
                         "with `fleetprof build add%s%s JAR...`%s",
                         shell_option("--package", package).text, shell_operand(upload->build).text,
                         *package || upload->boot ? "" : ", or name the app with --package");
    }
    return true;
}

static void describe_unmatched(const struct decoding *decoding, const struct rules *rules)
{
    bool is_wanted = decoding->upload->list_unmatched;
    cJSON *list = is_wanted ? json_array(decoding->answer, "unmatched") : NULL;
    int64_t count = 0;

    for (size_t i = 0; i < rules_count(rules); i++) {
        struct rule_line line = rules_line(rules, i);
        if (line.matched) {
            continue;
        }
        count++;
        if (list && count <= MAX_LISTED_LINES) {
            cJSON *entry = json_object(list, NULL);
            json_integer(entry, "line", (int64_t)line.number);
            json_text(entry, "text", line.text);
        }
    }
    json_integer(decoding->answer, "unmatched_lines", count);
}

/*
 * A boot profile lists every dex file under the upload's package. If no line was that package's,
 * the list would only make up a voter, so the empty groups are then left out.
 */
static bool add_text_samples(struct art_upload *art, struct error *error)
{
    const char *own = art->decoding->draft->record.package;
    bool own_has_items = false;

    if (!profile_view_init(&art->with_items, &art->profile, error)) {
        return false;
    }
    for (size_t i = 0; i < art->profile.groups.count; i++) {
        const char *key = art->profile.groups.at[i].key;

        if (!profile_load(&art->profile, i, &art->uniter->more.items, error)) {
            return false;
        }
        if (items_are_empty(&art->uniter->more.items)) {
            continue;
        }
        own_has_items |= strcmp(package_of_key(key), own) == 0;
        if (!profile_view_add(&art->with_items, i, key, error)) {
            return false;
        }
    }
    return add_samples(art, own_has_items ? &art->profile : &art->with_items, error);
}

static bool check_text_size(struct span text, struct error *error)
{
    struct lines lines;
    struct span line;
    size_t count = 0;

    if (!lines_init(&lines, text, error)) {
        return false;
    }
    while (count <= MAX_TEXT_LINES && lines_next(&lines, &line)) {
        count++;
    }
    if (text.size > MAX_TEXT_BYTES || count > MAX_TEXT_LINES) {
        return error_set(error, ERROR_TOO_LARGE,
                         "a text profile may have %d MiB and %d rules at most; send it in parts",
                         MAX_TEXT_BYTES >> 20, MAX_TEXT_LINES);
    }
    return true;
}

static bool decode_text(struct art_upload *art, struct span text, struct error *error)
{
    const struct decoding *decoding = art->decoding;
    const struct upload *upload = decoding->upload;
    const struct profile_limits *limits = &upload->policy->limits;

    /* Once other code is registered, the same text means something else, and is no repeat. */
    decoding->draft->record.digest = NULL;
    if (!worker_check_weight(decoding->worker, text.size <= LIGHT_TEXT_BYTES, error)) {
        return false;
    }
    if (!check_text_size(text, error)) {
        return false;
    }
    if (!rules_parse(text, &art->rules, error)) {
        return false;
    }
    if (!store_read(decoding->store, read_code, art, error)) {
        return false;
    }
    if (!rules_resolve(art->rules, &art->code.own, profile_default_version(upload->boot),
                       upload->boot ? upload->package : NULL, limits->items, &art->profile,
                       error)) {
        return false;
    }
    if (art->profile.groups.count > limits->groups) {
        return error_set(error, ERROR_TOO_LARGE, "the text makes %zu groups; the limit is %zu",
                         art->profile.groups.count, limits->groups);
    }
    if (!add_text_samples(art, error)) {
        return false;
    }
    describe_unmatched(decoding, art->rules);
    return true;
}

static bool decode(const struct decoding *decoding, struct span bytes, struct error *error)
{
    struct art_scratch *scratch = take_scratch(&decoding->worker->scratch);
    struct art_file file;

    if (!scratch) {
        return error_no_memory(error);
    }
    struct art_upload art = {.decoding = decoding, .uniter = &scratch->uniter};
    bool ok = art_file_open(bytes, decoding->upload->policy->limits.inflated_bytes, &file, error);
    if (ok) {
        ok = file.is_text ? decode_text(&art, file.bytes, error)
                          : decode_binary(&art, file.bytes, error);
    }
    profile_fini(&art.with_items);
    profile_fini(&art.profile);
    code_fini(&art.code);
    rules_free(art.rules);
    buffer_fini(&file.storage);
    return ok;
}

static bool names_package(const struct merge_options *merge, const char *package)
{
    const struct art_options *options = (const struct art_options *)merge;

    for (size_t i = 0; i < options->output_count; i++) {
        if (output_names_package(&options->outputs[i], package)) {
            return true;
        }
    }
    return false;
}

static bool text_file(const struct inputs *inputs, size_t number, struct text_file *file)
{
    const struct choices *choices = choices_of(inputs);

    /* Without code, the items have no names. */
    if (inputs->own_files == 0 || number >= choices->count) {
        return false;
    }
    *file = (struct text_file){choices->at[number].text_file, choices->at[number].preloaded_file};
    return true;
}

static const struct answerer answerers[] = {
    {"what-if", art_what_if},   {"tree", art_tree},
    {"search", art_search},     {"why", art_why},
    {"packages", art_packages}, {"convergence", art_convergence},
    {"export", art_export},     {"coverage", art_coverage},
    {"evaluate", art_evaluate}, {0},
};

/* clang-format off */
#define ART_MEMBERS                                                                                \
    .title = "ART profile",                                                                        \
    .unite = unite,                                                                                \
    .measure = sample_measure,                                                                     \
    .renew = sample_renew,                                                                         \
    .largest_sample = {.votes = MAX_SAMPLE_VOTES, .items = MAX_SAMPLE_ITEMS},                      \
    .fold = fold,                                                                                  \
    .option_fields = art_option_fields,                                                            \
    .options_size = sizeof(struct art_options),                                                    \
    .check_options = art_check_options,                                                            \
    .load_option_files = outputs_load_from_disk,                                                   \
    .check_option_files = choices_check_files,                                                     \
    .write_options = art_write_options,                                                            \
    .names_package = names_package,                                                                \
    .settle = art_settle,                                                                          \
    .prepare = choices_make,                                                                       \
    .release = choices_free,                                                                       \
    .count = art_count,                                                                            \
    .check_counts = art_check_counts,                                                              \
    .add_files = art_add_files,                                                                    \
    .check_verdicts = choices_check_pace,                                                          \
    .describe_left_out = art_describe_left_out,                                                    \
    .answerers = answerers,                                                                        \
    .text_file = text_file,                                                                        \
    .compare = art_compare,                                                                        \
    .find_counterpart = art_find_counterpart,                                                      \
    .headings = {"jar", "Java package"}
/* clang-format on */

const struct stream_kind kind_boot = {
    .name = KIND_BOOT,
    .spans_packages = true,
    .boot_image_merge = true,
    .find_code = art_find_boot_code,
    ART_MEMBERS,
};

const struct stream_kind kind_regular = {
    .name = KIND_REGULAR,
    .decode = decode, /* for both kinds, since only a file's content tells them apart */
    .is_of_one_app = profile_looks_regular,
    .list_apps = store_list_registered_apps,
    .find_code = art_find_app_code,
    .whole_build = &kind_boot,
    .knows_app = art_knows_app,
    ART_MEMBERS,
};

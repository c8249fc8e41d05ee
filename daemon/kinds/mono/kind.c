/* Mono's AOT profiles. Each app has a stream, in which a device has one sample. */
#include "ingest/draft.h"
#include "kinds/mono/questions.h"
#include "kinds/mono/votes.h"
#include "mono/key.h"
#include "tally/named_counts.h"

#define KIND_MONO "mono"

/* Reading takes several times these. A large app's profile has under a tenth of each. */
enum {
    MAX_FILE_BYTES = 8 << 20,
    MAX_NAME_BYTES = 32 << 20
};

static bool recognises(struct span file)
{
    return span_has_prefix(file, MONO_MAGIC);
}

static bool add_sample(const struct decoding *decoding, const struct mono_profile *profile,
                       struct error *error)
{
    struct draft *draft = decoding->draft;

    if (!decode_keeps_package(decoding, decoding->upload->package)) {
        decode_note_dropped(decoding, 1);
        return true;
    }
    json_integer(decoding->answer, "methods", (int64_t)profile->methods.count);
    /* As a member of the stream, the device would lower every method's share of the devices. */
    if (profile->methods.count == 0) {
        json_text(decoding->answer, "warning",
                  "the profile has no methods, so it counts as no device; the app must run under "
                  "the JIT while it is profiled");
        return true;
    }
    const char *key = arena_printf(&draft->arena, "methods:%s", draft->record.package);
    if (!key) {
        return error_no_memory(error);
    }
    decode_choose_stream(decoding, KIND_MONO);
    if (!mono_sample_encode(profile, &decoding->worker->sample, error)) {
        return false;
    }
    return decode_add_sample(decoding, key, (struct dex_id){0}, error);
}

static bool decode(const struct decoding *decoding, struct span file, struct error *error)
{
    struct mono_profile profile = {0};

    if (!decode_check_package(decoding->draft->record.package, error)) {
        return false;
    }
    if (file.size > MAX_FILE_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "a Mono profile may have %d MiB at most",
                         MAX_FILE_BYTES >> 20);
    }
    if (!worker_check_weight(decoding->worker, file.size <= LIGHT_NAMES_BYTES, error)) {
        return false;
    }
    size_t name_bytes =
        MIN(decoding->upload->policy->limits.inflated_bytes, (size_t)MAX_NAME_BYTES);
    bool ok = mono_read(&profile, file, name_bytes, error);
    if (ok) {
        ok = add_sample(decoding, &profile, error);
    }
    mono_profile_fini(&profile);
    return ok;
}

static bool check_options(struct merge_options *merge, const cJSON *asked, struct error *error)
{
    const struct mono_options *options = (const struct mono_options *)merge;
    bool compares_packages = options->min_package_share > 0 || options->always_packages.count > 0;
    struct mono_filter filter;

    (void)asked;
    bool patterns_compile = mono_filter_init(&filter, &options->patterns, error);
    mono_filter_fini(&filter);
    if (!patterns_compile) {
        return false;
    }
    if (compares_packages && merge->also_packages.count == 0) {
        return error_set(error, ERROR_INVALID,
                         "--min-package-share and --always-package need several packages; name "
                         "them with --also-package");
    }
    return true;
}

static bool names_package(const struct merge_options *merge, const char *package)
{
    return strings_contain(&((const struct mono_options *)merge)->always_packages, package);
}

static bool compare_profiles(struct span before, struct span after, struct difference *difference,
                             struct error *error)
{
    struct mono_profile old = {0};
    struct mono_profile new = {0};
    bool ok = mono_read(&old, before, MONO_TRUSTED, error);

    if (ok) {
        ok = mono_read(&new, after, MONO_TRUSTED, error);
    }
    *difference = (struct difference){.methods = spans_change(&old.methods, &new.methods)};
    mono_profile_fini(&old);
    mono_profile_fini(&new);
    return ok;
}

static void report_rulings(struct merge *merge, const struct mono_votes *votes)
{
    static const enum ruling shown[] = {RULING_BELOW_THRESHOLD, RULING_TOO_FEW_PACKAGES,
                                        RULING_EXCLUDED, RULING_THRESHOLD, RULING_ALWAYS_PACKAGE};
    const struct mono_options *options = mono_options_of(&merge->inputs);
    int64_t rulings[RULING_COUNT] = {0};

    for (size_t i = 0; i < votes->methods.count; i++) {
        rulings[mono_votes_judge(votes, options, &votes->methods.at[i]).ruling]++;
    }
    cJSON *entry = json_object(merge_list(merge, "selections"), NULL);
    json_text(entry, "file", MONO_PROFILE);
    cJSON *counts = json_object(entry, "methods");
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        json_integer(counts, ruling_name(shown[i]), rulings[shown[i]]);
    }
    for (int option = 0; option < MONO_OPTION_COUNT; option++) {
        if (votes->idle[option]) {
            merge_warn(merge, "--%s leaves no method out.", mono_option_name(option));
        }
    }
}

/* Mono's compiler finds methods by name, so this does no harm; but it shows mixed versions. */
static void report_modules(struct merge *merge, const struct mono_votes *votes)
{
    const char *last = NULL;

    for (size_t i = 1; i < votes->modules.count; i++) {
        const char *name = votes->modules.at[i].name;
        if (strcmp(votes->modules.at[i - 1].name, name) == 0 &&
            (!last || strcmp(last, name) != 0)) {
            json_text(merge_list(merge, "modules_of_several_builds"), NULL, name);
            last = name;
        }
    }
    if ((size_t)votes->packages < merge->counts.columns.count) {
        merge_warn(merge, "%zu packages are left out, as each has fewer than %lld devices.",
                   merge->counts.columns.count - (size_t)votes->packages,
                   (long long)merge->min_package_devices);
    }
}

static bool select_and_write(struct merge *merge, const struct mono_votes *votes,
                             struct mono_profile *chosen, struct error *error)
{
    if (!mono_votes_select(votes, mono_options_of(&merge->inputs), chosen, error)) {
        return false;
    }
    report_rulings(merge, votes);
    report_modules(merge, votes);
    if (chosen->methods.count == 0) {
        return merge_conclude(merge, OUTCOME_EMPTY, error, "None of the %zu methods is selected.",
                              votes->methods.count);
    }
    int64_t methods = (int64_t)chosen->methods.count;
    struct result_file profile = {MONO_PROFILE, .methods = methods, .compare = compare_profiles};
    if (!mono_write(chosen, &profile.content, error)) {
        buffer_fini(&profile.content);
        return false;
    }
    if (!merge_add_file(merge, profile, error)) {
        return false;
    }
    struct result_file listing = {MONO_LISTING, .methods = methods, .selected = true};
    mono_append_listing(&chosen->methods, &listing.content);
    return merge_add_file(merge, listing, error);
}

static bool add_files(struct merge *merge, struct error *error)
{
    const struct mono_options *options = mono_options_of(&merge->inputs);
    struct mono_profile chosen = {0};
    struct mono_votes votes;
    bool ok = mono_votes_count(&votes, &merge->counts, &options->patterns,
                               merge->min_package_devices, error);

    if (ok) {
        ok = select_and_write(merge, &votes, &chosen, error);
    }
    mono_profile_fini(&chosen);
    mono_votes_fini(&votes);
    return ok;
}

static bool text_file(const struct inputs *inputs, size_t number, struct text_file *file)
{
    (void)inputs;
    *file = (struct text_file){.name = MONO_LISTING};
    return number == 0;
}

const struct stream_kind kind_mono = {
    .name = KIND_MONO,
    .title = "Mono profile",
    .format = "aprof",
    .recognises = recognises,
    .decode = decode,
    .unite = named_counts_unite,
    .fold = named_counts_fold,
    .measure = named_counts_measure,
    .largest_sample = NAMED_LARGEST_SAMPLE,
    /* A database of schema 1 may have devices whose profile was only a header. */
    .empty_sample_bytes = NAMED_EMPTY_BYTES,
    .option_fields = mono_option_fields,
    .options_size = sizeof(struct mono_options),
    .check_options = check_options,
    .names_package = names_package,
    .add_files = add_files,
    .answerers = mono_answerers,
    .instead = "what-if, search, why and diff do",
    .text_file = text_file,
    .compare = mono_compare,
    .headings = {"assembly", "namespace"},
    .claims_file = mono_claims_file,
};

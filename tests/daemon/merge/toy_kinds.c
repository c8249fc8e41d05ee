/* The kinds that toy.h describes. */
#include "base/lines.h"
#include "daemon/merge/toy.h"
#include "ingest/draft.h"
#include "query/diff.h"
#include "query/subject.h"
#include "tally/named_counts.h"

struct toy_options {
    struct merge_options merge;
    int64_t min_votes;
};

static const struct field option_fields[] = {
    FIELDS_OF(plain_option_fields),
    FIELDS_OF(pooling_option_fields),
    {"boot_image_merge", &field_bool, MERGE_OPTION(boot_image_merge), .group = GROUP_STREAM},
    {"min_votes", &field_integer, offsetof(struct toy_options, min_votes), .most = 9, .initial = 1},
    {0},
};

static bool starts_with_item(const char *words)
{
    return strcspn(words, ":! ") == strcspn(words, " ");
}

/* Takes a key and its items from `*rest`. */
static bool decode_sample(const struct decoding *decoding, char **rest, struct error *error)
{
    const char *key = strsep(rest, " ");
    struct named_counts items = {0};

    if (*key == '!') {
        return error_set(error, ERROR_BAD_FILE, "a fault");
    }
    while (*rest && starts_with_item(*rest)) {
        REQUIRE(named_counts_add(&items, span_of_text(strsep(rest, " ")), NULL, error));
    }
    bool kept = decode_keeps_package(decoding, key_package(key));
    if (kept) {
        REQUIRE(named_counts_encode(&items, NULL, &decoding->worker->sample, error));
        REQUIRE(decode_add_sample(decoding, key, (struct dex_id){0}, error));
    }
    decode_note_dropped(decoding, !kept);
    named_counts_fini(&items);
    return true;
}

static bool decode(const struct decoding *decoding, struct span file, struct error *error)
{
    if (file.size > decoding->upload->policy->limits.inflated_bytes) {
        return error_set(error, ERROR_TOO_LARGE, "too large");
    }
    /* A NUL ends the words, so that a file can be padded. */
    char *rest = arena_text(&decoding->draft->arena, (const char *)file.data);
    json_text(decoding->answer, "worker", decoding->worker->heavy ? "heavy" : "light");
    decode_choose_stream(decoding, strsep(&rest, " "));
    while (rest) {
        if (!decode_sample(decoding, &rest, error)) {
            return false;
        }
    }
    return true;
}

static bool is_alt(struct span file)
{
    return span_has_prefix(file, "alt ");
}

/* Fills lists[0] with the methods, and lists[1] with the classes. */
static void split(struct span text, struct spans lists[2], struct error *error)
{
    struct lines lines;

    REQUIRE(lines_init(&lines, text, error));
    for (struct span line; lines_next(&lines, &line);) {
        REQUIRE(vec_push(&lists[line.data[0] == 'C'], line));
    }
}

static bool compare_files(struct span before, struct span after, struct difference *difference,
                          struct error *error)
{
    struct spans lists[4] = {0};

    split(before, lists, error);
    split(after, lists + 2, error);
    *difference =
        (struct difference){spans_change(&lists[0], &lists[2]), spans_change(&lists[1], &lists[3])};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        vec_free(&lists[i]);
    }
    return true;
}

static bool add_files(struct merge *merge, struct error *error)
{
    const struct toy_options *options = (const struct toy_options *)merge->inputs.options;
    struct result_file file = {.name = "items.txt", .compare = compare_files};

    for (size_t i = 0; i < merge->counts.columns.count; i++) {
        struct named_reader in = named_reader_open(buffer_span(&merge->counts.columns.at[i].tally));
        while (named_reader_next(&in)) {
            if ((int64_t)in.row.votes >= options->min_votes) {
                buffer_printf(&file.content, "%s\n", (const char *)in.row.key.data);
                *(in.row.key.data[0] == 'C' ? &file.classes : &file.methods) += 1;
            }
        }
        REQUIRE(named_reader_close(&in, true, error));
    }
    struct kept_file kept = {.name = "kept", .content = span_of_text("bytes")};
    REQUIRE(vec_push(&merge->inputs.kept_files, kept));
    return merge_add_file(merge, file, error);
}

/* An item's first letter is its jar. The later side goes first, so the lines need sorting. */
static bool compare(struct diff *diff, struct error *error)
{
    const struct span texts[] = {diff->files[SIDE_FROM].content, diff->files[SIDE_TO].content};
    struct arena *arena = diff->question->arena;

    for (int side = SIDE_TO; side >= SIDE_FROM; side--) {
        struct lines lines;
        REQUIRE(lines_init(&lines, texts[side], error));
        for (struct span line; lines_next(&lines, &line);) {
            const char *name = arena_copy(arena, line.data, line.size);
            struct changed_line change = {arena_copy(arena, name, 1), "x", name, NULL, NULL};
            *(side == SIDE_TO ? &change.after : &change.before) = name;
            REQUIRE(span_contains(texts[!side], name) || vec_push(&diff->lines, change));
        }
    }
    return compare_files(texts[SIDE_FROM], texts[SIDE_TO], &diff->difference, error);
}

static bool show(struct subject *subject, struct error *error)
{
    cJSON *answer = subject->question->answer;
    cJSON *names = json_array(answer, "names");
    cJSON *listed = json_array(answer, "listed");

    for (size_t i = 0; i < subject->counts.packages.count; i++) {
        const struct package *package = &subject->counts.packages.at[i];
        json_text(names, NULL, subject_package_name(subject, package));
        if (subject_lists(subject, package)) {
            json_text(listed, NULL, package->name);
        }
    }
    json_text(answer, "columns", toy_columns(&subject->counts));
    return subject_write_invocation(subject, error);
}

static const struct answerer answerers[] = {{"show", show}, {0}};

#define TOY_MEMBERS                                                                                \
    .title = "toy", .unite = named_counts_unite, .fold = named_counts_fold,                        \
    .measure = named_counts_measure, .empty_sample_bytes = NAMED_EMPTY_BYTES,                      \
    .options_size = sizeof(struct toy_options), .add_files = add_files, .answerers = answerers

static const struct stream_kind toy_all = {"all", .spans_packages = true, .boot_image_merge = true,
                                           .option_fields = option_fields, TOY_MEMBERS};
static const struct stream_kind toy_app = {"app",
                                           .decode = decode,
                                           .option_fields = option_fields,
                                           .compare = compare,
                                           .headings = {"letter", "rest"},
                                           .whole_build = &toy_all,
                                           TOY_MEMBERS};
static const struct stream_kind toy_alt = {"alt",
                                           .format = "alt",
                                           .recognises = is_alt,
                                           .decode = decode,
                                           .option_fields = plain_option_fields,
                                           .instead = "show does",
                                           TOY_MEMBERS};

const struct stream_kind *const stream_kinds[] = {&toy_all, &toy_app, &toy_alt, NULL};

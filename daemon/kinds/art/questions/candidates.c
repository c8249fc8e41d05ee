#include "kinds/art/questions/candidates.h"

#include "base/budget.h"
#include "merge/result_snapshot.h"
#include "store/contents.h"
#include "text/syntax.h"

enum {
    MAX_SENT_FILES = 8
};

struct asked_profile {
    const char *name;
    int64_t result;
    struct option_files files;
};

#define ASKED(member) .offset = offsetof(struct asked_profile, member)

static const struct field asked_fields[] = {
    {"name", &field_text, ASKED(name)},
    {"result", &field_integer, ASKED(result), .least = 1, .most = INT64_MAX},
    {"files", &field_files, ASKED(files)},
    {0},
};

static bool start(struct candidate *candidate, struct catalog *scoring, struct error *error)
{
    candidate->own_devices = NOT_SET;
    return marks_init(&candidate->marks, &scoring->totals, &scoring->lines,
                      scoring->choice->in_scope, error);
}

static bool add_file(struct candidate *candidate, const struct question *question, const char *name,
                     struct span text, bool preloaded, struct error *error)
{
    if (!marks_add_text(&candidate->marks, text, preloaded, error)) {
        return error_wrap(error, "%.255s", name);
    }
    candidate->has_preloaded |= preloaded;
    candidate->has_profile |= !preloaded;
    return arena_push(question->arena, &candidate->files, name) ? true : error_no_memory(error);
}

static bool read_sent(struct candidate *candidate, const struct catalog *scoring,
                      struct option_files files, struct error *error)
{
    for (size_t i = 0; i < files.count; i++) {
        const struct option_file *file = &files.at[i];
        if (file->source != FILE_SENT) {
            return error_set(error, ERROR_INVALID, "send the content of \"%.255s\"", file->name);
        }
        enum text_syntax syntax;
        if (!text_find_syntax(file->content, &syntax, error)) {
            return error_wrap(error, "%.255s", file->name);
        }
        bool preloaded = syntax == SYNTAX_CLASS_LIST;
        if (preloaded && !scoring->choice->preloaded_file) {
            return error_set(error, ERROR_INVALID,
                             "%.255s lists classes to preload, but the question is about %s",
                             file->name, scoring->choice->text_file);
        }
        if (!add_file(candidate, scoring->subject->question, file->name, file->content, preloaded,
                      error)) {
            return false;
        }
    }
    return true;
}

static bool add_result_file(struct candidate *candidate, const struct question *question,
                            const struct result_file_row *row, bool preloaded, struct error *error)
{
    int64_t methods_before = candidate->marks.items[ITEM_METHOD];
    struct buffer text = {0};

    budget_grant(row->size);
    bool ok = store_read_result_file(question->tx, candidate->result, row->name, &text, error);
    if (ok) {
        ok = add_file(candidate, question, row->name, buffer_span(&text), preloaded, error);
    }
    buffer_fini(&text);

    /* Outputs for different jars ship together. Those for the same jars are alternatives. */
    int64_t shared = methods_before + row->methods - candidate->marks.items[ITEM_METHOD];
    if (ok && methods_before > 0 && 2 * shared > MIN(methods_before, row->methods)) {
        return error_set(error, ERROR_INVALID,
                         "result %lld has several selections from the same code; choose one, as "
                         "with --from-result %lld --file %s",
                         (long long)candidate->result, (long long)candidate->result, row->name);
    }
    return ok;
}

/* Takes the result's file of that name, or else that of each of its outputs. */
static bool add_result_files(struct candidate *candidate, const struct question *question,
                             struct result_file_rows rows, const char *wanted, bool preloaded,
                             struct error *error)
{
    for (size_t i = 0; i < rows.count; i++) {
        if (strcmp(rows.at[i].name, wanted) == 0) {
            return add_result_file(candidate, question, &rows.at[i], preloaded, error);
        }
    }
    for (size_t i = 0; i < rows.count; i++) {
        bool fits = strcmp(file_base_name(rows.at[i].name), file_base_name(wanted)) == 0;
        if (fits && !add_result_file(candidate, question, &rows.at[i], preloaded, error)) {
            return false;
        }
    }
    return true;
}

static bool count_own_devices(struct candidate *candidate, const struct catalog *scoring,
                              struct error *error)
{
    const struct merge_counts *counts = scoring->totals.counts;
    struct arena arena = {0};
    struct snapshot_row snapshot;
    struct ids voters = {0};

    /* Counts that come from a result do not list their devices. */
    if (counts->voters.count == 0) {
        return true;
    }
    budget_begin_exempt();
    bool ok = store_read_snapshot_voters(scoring->subject->question->tx, candidate->result, &arena,
                                         &snapshot, error);
    if (ok) {
        ok = result_snapshot_read_voters(&snapshot, &voters, error);
    }
    budget_end_exempt();
    candidate->own_devices = 0;
    for (size_t i = 0; ok && i < voters.count; i++) {
        candidate->own_devices += vec_find(&counts->voters, &voters.at[i], ids_compare) != NULL;
    }
    vec_free(&voters);
    arena_fini(&arena);
    return ok;
}

static bool check_stream(const struct listed_result *result, const struct catalog *scoring,
                         struct error *error)
{
    const struct job_key *key = &scoring->subject->inputs.key;
    bool is_app = strcmp(result->key.kind, KIND_REGULAR) == 0;
    bool is_boot = strcmp(result->key.kind, KIND_BOOT) == 0;

    if (!is_app && !is_boot) {
        return error_set(error, ERROR_INVALID, "result %lld is a %s one, and not of ART profiles",
                         (long long)result->id, result->key.kind);
    }
    if (is_boot && scoring->criteria.for_app) {
        return error_set(error, ERROR_INVALID,
                         "result %lld is of a boot merge; give --boot-image-merge",
                         (long long)result->id);
    }
    if (is_app && (!scoring->criteria.for_app || strcmp(result->key.package, key->package) != 0)) {
        return error_set(error, ERROR_INVALID,
                         "result %lld is of the app \"%s\"; name that with --package",
                         (long long)result->id, result->key.package);
    }
    return true;
}

static bool read_result(struct candidate *candidate, const struct catalog *scoring,
                        struct error *error)
{
    const struct question *question = scoring->subject->question;
    const struct choice *choice = scoring->choice;
    struct listed_result result;
    struct result_file_rows rows;

    if (!store_get_result(question->tx, candidate->result, question->arena, &result, error)) {
        return false;
    }
    if (!check_stream(&result, scoring, error)) {
        return false;
    }
    if (!store_list_result_files(question->tx, result.id, question->arena, &rows, error)) {
        return false;
    }
    if (!add_result_files(candidate, question, rows, choice->text_file, false, error)) {
        return false;
    }
    if (!candidate->has_profile) {
        return error_set(error, ERROR_NOT_FOUND, "result %lld has no %s", (long long)result.id,
                         file_base_name(choice->text_file));
    }
    if (choice->preloaded_file &&
        !add_result_files(candidate, question, rows, choice->preloaded_file, true, error)) {
        return false;
    }
    return count_own_devices(candidate, scoring, error);
}

bool candidate_read(struct candidate *candidate, struct catalog *scoring, const cJSON *asked,
                    struct error *error)
{
    struct arena *arena = scoring->subject->question->arena;
    struct asked_profile profile = {0};

    if (!fields_read(asked_fields, asked, arena, &profile, error)) {
        return error_wrap(error, "profiles");
    }
    if ((profile.result != 0) == (profile.files.count > 0) ||
        profile.files.count > MAX_SENT_FILES) {
        return error_set(error, ERROR_INVALID, "profiles: each needs a result, or 1 to %d files",
                         MAX_SENT_FILES);
    }
    candidate->result = profile.result;
    candidate->name = profile.name;
    if (!candidate->name) {
        candidate->name = profile.result
                              ? arena_printf(arena, "result %lld", (long long)profile.result)
                              : profile.files.at[0].name;
    }
    if (!candidate->name) {
        return error_no_memory(error);
    }
    if (!start(candidate, scoring, error)) {
        return false;
    }
    return profile.result ? read_result(candidate, scoring, error)
                          : read_sent(candidate, scoring, profile.files, error);
}

bool candidate_select(struct candidate *candidate, struct catalog *scoring,
                      struct catalog *selecting, struct error *error)
{
    if (!start(candidate, scoring, error)) {
        return false;
    }
    candidate->name = "selection";
    candidate->has_profile = true;
    candidate->has_preloaded = selecting->choice->preloaded_file != NULL;
    candidate->own_devices = selecting == scoring ? scoring->totals.counts->devices : 0;
    for (size_t i = 0; i < selecting->lines.count; i++) {
        const struct named_line *line = &selecting->lines.at[i];
        for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
            if (catalog_selects(selecting, line, kind) &&
                !marks_add_name(&candidate->marks, line->name, kind, error)) {
                return false;
            }
        }
    }
    return true;
}

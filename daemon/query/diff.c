/*
 * Finds the two files to compare. A result has several, so its side takes the one that was asked
 * for, or that both results have, or else the one that the kind finds most like the other side.
 */
#include "query/diff.h"

#include "api/option_file.h"
#include "base/budget.h"
#include "base/nearest.h"

/* A side that is a result. */
struct result_side {
    int64_t id; /* 0 if the side is a file */
    const char *main_file;
    struct strings names; /* in the question's arena; the main file is first */
    struct buffer content;
};

static bool read_sent_file(const cJSON *body, const char *key, struct arena *arena,
                           struct diff_file *file, struct error *error)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(body, key);
    struct option_file sent;

    if (!json_member_text(value, "name") || !json_member_text(value, "base64")) {
        return error_set(error, ERROR_INVALID, "\"%s\" must be an object with name and base64",
                         key);
    }
    if (!field_file.read(NULL, value, arena, &sent, error)) {
        return false;
    }
    *file = (struct diff_file){sent.name, sent.content};
    return true;
}

bool diff_read_files(struct diff_request *request, struct span body, struct arena *arena,
                     struct error *error)
{
    cJSON *document = NULL;
    bool ok = json_parse(body, &document, error);

    if (ok) {
        ok = read_sent_file(document, "from", arena, &request->files[SIDE_FROM], error);
    }
    if (ok) {
        ok = read_sent_file(document, "to", arena, &request->files[SIDE_TO], error);
    }
    cJSON_Delete(document);
    if (!ok) {
        return error_wrap(error,
                          "neither side is a result, so the body must be JSON with two files");
    }
    return true;
}

const char *diff_file_title(const struct diff *diff, enum side side)
{
    return diff->files[side].name ? diff->files[side].name : "the given file";
}

static bool has_result(const struct diff_request *request)
{
    return request->results[SIDE_FROM] || request->results[SIDE_TO];
}

bool diff_blame(const struct diff *diff, enum side side, struct error *error)
{
    const char *name = diff->files[side].name;

    return name ? error_wrap(error, "%.255s", name) : false;
}

static bool is_list_of_names(const char *file)
{
    struct span name = span_of_text(file);

    return !span_has_suffix(name, ".prof") && !span_has_suffix(name, ".dm") &&
           !span_has_suffix(name, ".json");
}

static bool check_list_of_names(const char *file, struct error *error)
{
    if (is_list_of_names(file)) {
        return true;
    }
    return error_set(error, ERROR_INVALID,
                     "%.255s is no list of names; a result has those if its build had registered "
                     "code",
                     file);
}

static bool check_kind(struct diff *diff, const char *name, struct error *error)
{
    const struct stream_kind *other = diff->kind;

    if (!stream_kind_named(name, &diff->kind, error)) {
        return false;
    }
    if (!diff->kind->compare) {
        return question_decline(diff->kind, "diff", error);
    }
    if (other && other->compare != diff->kind->compare) {
        return error_set(error, ERROR_INVALID, "a %s result cannot be compared with a %s one", name,
                         other->name);
    }
    return true;
}

static bool open_result(struct diff *diff, struct result_side *side, struct error *error)
{
    const struct question *question = diff->question;
    struct listed_result result;
    struct result_file_rows files;

    if (!store_get_result(question->tx, side->id, question->arena, &result, error)) {
        return false;
    }
    if (!check_kind(diff, result.key.kind, error)) {
        return false;
    }
    side->main_file = result.main_file;
    if (!check_list_of_names(side->main_file, error)) {
        return false;
    }
    if (!store_list_result_files(question->tx, side->id, question->arena, &files, error)) {
        return false;
    }
    if (!arena_push(question->arena, &side->names, side->main_file)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.at[i].name;
        if (!is_list_of_names(name) || strcmp(name, side->main_file) == 0) {
            continue;
        }
        if (!arena_push(question->arena, &side->names, name)) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* Returns NULL if no kind knows the file for its own. */
static const struct stream_kind *kind_of_file(struct span content)
{
    for (const struct stream_kind *const *kind = stream_kinds; *kind; kind++) {
        if ((*kind)->claims_file && (*kind)->claims_file(content)) {
            return *kind;
        }
    }
    return NULL;
}

/* After the results have had their say: the files must be of their kind, or else decide it. */
static bool settle_kind(struct diff *diff, struct error *error)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct stream_kind *kind = kind_of_file(diff->files[side].content);
        if (kind && diff->kind && kind != diff->kind) {
            return error_set(
                error, ERROR_INVALID,
                "%.255s is a %s or its listing, and cannot be compared with a %s result",
                diff_file_title(diff, side), kind->title, diff->kind->name);
        }
        diff->kind = kind ? kind : diff->kind;
    }
    if (!diff->kind) {
        diff->kind = stream_kind_for(false, NULL);
        diff->kind_is_assumed = true;
    }
    return true;
}

static bool lack_file(const struct result_side *side, const char *name, struct error *error)
{
    struct nearest nearest;

    nearest_init(&nearest, name);
    for (size_t i = 0; i < side->names.count; i++) {
        nearest_offer(&nearest, side->names.at[i]);
    }
    error_format(error, ERROR_NOT_FOUND, "result %lld has no file \"%.255s\"", (long long)side->id,
                 name);
    return nearest_suggest(&nearest, error);
}

static bool take_file(const struct diff *diff, struct result_side *side, const char *name,
                      struct diff_file *file, struct error *error)
{
    budget_begin_exempt();
    bool ok = store_read_result_file(diff->question->tx, side->id, name, &side->content, error);
    budget_end_exempt();
    *file = (struct diff_file){name, buffer_span(&side->content)};
    return ok;
}

/* The other side must have its file by now. `wanted` may be NULL. */
static bool take_counterpart(struct diff *diff, struct result_side sides[SIDE_COUNT],
                             enum side side, const char *wanted, struct error *error)
{
    struct counterpart_search search = {
        .result = sides[side].id,
        .names = sides[side].names,
        .other = diff->files[!side],
        .wanted = wanted,
    };

    if (!diff->kind->find_counterpart) {
        search.found = wanted ? NULL : sides[side].main_file;
    } else if (!diff->kind->find_counterpart(diff, &search, error)) {
        return error->code == ERROR_BAD_FILE ? diff_blame(diff, !side, error) : false;
    }
    if (!search.found && wanted) {
        return lack_file(&sides[side], wanted, error);
    }
    /* If none will do, comparing the main file gives the error that says why. */
    return take_file(diff, &sides[side], search.found ? search.found : sides[side].main_file,
                     &diff->files[side], error);
}

/* The file to compare two results by, if none was asked for. */
static const char *default_file(const struct result_side sides[SIDE_COUNT])
{
    const char *earlier = sides[SIDE_FROM].main_file;
    const char *later = sides[SIDE_TO].main_file;

    if (strings_contain(&sides[SIDE_FROM].names, later)) {
        return later;
    }
    if (strings_contain(&sides[SIDE_TO].names, earlier)) {
        return earlier;
    }
    /* A named output may be a mere part, so start from a result that has none. */
    return strchr(later, '/') && !strchr(earlier, '/') ? earlier : later;
}

/* The file of this name in the first output that has one, or else the name itself. */
static const char *in_first_output(const struct result_side *side, const char *name)
{
    for (size_t i = 0; i < side->names.count; i++) {
        if (strcmp(file_base_name(side->names.at[i]), name) == 0) {
            return side->names.at[i];
        }
    }
    return name;
}

static bool any_side_has(const struct result_side sides[SIDE_COUNT], const char *name)
{
    return strings_contain(&sides[SIDE_FROM].names, name) ||
           strings_contain(&sides[SIDE_TO].names, name);
}

static bool take_files(struct diff *diff, struct result_side sides[SIDE_COUNT], struct error *error)
{
    bool two_results = sides[SIDE_FROM].id && sides[SIDE_TO].id;
    const char *wanted = diff->question->file;

    if (two_results && !wanted) {
        wanted = default_file(sides);
    } else if (two_results && !any_side_has(sides, wanted)) {
        wanted = in_first_output(&sides[SIDE_TO], wanted);
    }
    /* A folder that no side has is a slip, and must not lead to some other output. */
    if (wanted && !any_side_has(sides, wanted) && (two_results || strchr(wanted, '/'))) {
        return lack_file(&sides[sides[SIDE_TO].id ? SIDE_TO : SIDE_FROM], wanted, error);
    }
    for (enum side side = 0; wanted && side < SIDE_COUNT; side++) {
        if (strings_contain(&sides[side].names, wanted) &&
            !take_file(diff, &sides[side], wanted, &diff->files[side], error)) {
            return false;
        }
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (sides[side].id && !diff->files[side].name &&
            !take_counterpart(diff, sides, side, wanted, error)) {
            return false;
        }
    }
    return true;
}

static bool check_request(struct diff *diff, struct error *error)
{
    const struct diff_request *request = diff->request;
    const char *file = diff->question->file;

    if (file && !has_result(request)) {
        return error_set(error, ERROR_INVALID,
                         "--file chooses among a result's files, but neither side is a result");
    }
    if (file && !check_list_of_names(file, error)) {
        return false;
    }
    if (request->package && !request->build) {
        return error_set(error, ERROR_INVALID, "--package needs --build");
    }
    if (!request->build) {
        return true;
    }
    return store_find_build(diff->question->tx, request->build, &diff->build, error);
}

static bool compare_sides(struct diff *diff, struct result_side sides[SIDE_COUNT],
                          struct error *error)
{
    if (!check_request(diff, error)) {
        return false;
    }
    for (int side = SIDE_TO; side >= SIDE_FROM; side--) {
        sides[side].id = diff->request->results[side];
        if (!sides[side].id) {
            diff->files[side] = diff->request->files[side];
        } else if (!open_result(diff, &sides[side], error)) {
            return false;
        }
    }
    if (!settle_kind(diff, error)) {
        return false;
    }
    if (!take_files(diff, sides, error)) {
        return false;
    }
    if (!diff->kind->compare(diff, error)) {
        return false;
    }
    return diff_write(diff, error);
}

bool diff_answer(struct question *question, const struct diff_request *request, struct error *error)
{
    struct diff diff = {.question = question, .request = request};
    struct result_side sides[SIDE_COUNT] = {0};
    bool ok = compare_sides(&diff, sides, error);

    vec_free(&diff.lines);
    buffer_fini(&sides[SIDE_FROM].content);
    buffer_fini(&sides[SIDE_TO].content);
    return ok;
}

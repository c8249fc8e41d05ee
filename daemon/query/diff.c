/* The kind finds the lines that changed. They are written for programs, or for a code review. */
#include "query/diff.h"

#include <assert.h>

#include "base/budget.h"
#include "base/escape.h"
#include "base/nearest.h"
#include "base/utf8.h"

/* Past this, a table is of no use to a reader; the sums still count all. */
enum {
    MAX_GROUPS = 5000
};

enum change_kind {
    CHANGE_ADDED,
    CHANGE_REMOVED,
    CHANGE_CHANGED,
    CHANGE_KIND_COUNT
};

static const char *const change_names[] = {"added", "removed", "changed"};

static enum change_kind change_of(const struct changed_line *line)
{
    if (line->before && line->after) {
        return CHANGE_CHANGED;
    }
    return line->after ? CHANGE_ADDED : CHANGE_REMOVED;
}

/* A group is a jar and a Java package. */
static int compare_groups(const struct changed_line *a, const struct changed_line *b)
{
    int order = a->jar && b->jar ? strcmp(a->jar, b->jar) : COMPARE(!a->jar, !b->jar);
    return order ? order : strcmp(a->java_package, b->java_package);
}

struct group_walk {
    const struct changed_line *first;
    size_t end;
    size_t number;
    int64_t counts[CHANGE_KIND_COUNT];
};

static bool next_group(const struct diff *diff, struct group_walk *walk)
{
    if (walk->end == diff->lines.count || walk->number == MAX_GROUPS) {
        return false;
    }
    walk->number++;
    walk->first = &diff->lines.at[walk->end];
    memset(walk->counts, 0, sizeof walk->counts);
    while (walk->end < diff->lines.count &&
           compare_groups(walk->first, &diff->lines.at[walk->end]) == 0) {
        walk->counts[change_of(&diff->lines.at[walk->end])]++;
        walk->end++;
    }
    return true;
}

static bool is_listed(struct question *question, const struct changed_line *line)
{
    if (question->jar && (!line->jar || strcmp(line->jar, question->jar) != 0)) {
        return false;
    }
    if (question->java_package && strcmp(line->java_package, question->java_package) != 0) {
        return false;
    }
    return page_takes(&question->page);
}

static void write_sums(struct change change, int64_t changed, cJSON *object)
{
    json_integer(object, "before", change.before);
    json_integer(object, "added", change.added);
    json_integer(object, "removed", change.removed);
    json_integer(object, "changed", changed);
}

static cJSON *add_placed(cJSON *list, const struct changed_line *line)
{
    cJSON *entry = json_object(list, NULL);

    json_text(entry, "jar", line->jar);
    json_text(entry, "java_package", line->java_package);
    return entry;
}

static void write_json(const struct diff *diff)
{
    cJSON *answer = diff->question->answer;

    json_text(answer, "kind", diff->kind->name);
    json_text(answer, "file", diff->file);
    json_id(answer, "from", diff->request->results[SIDE_FROM]);
    json_id(answer, "to", diff->request->results[SIDE_TO]);
    write_sums(diff->difference.methods, diff->changed_methods, json_object(answer, "methods"));
    write_sums(diff->difference.classes, 0, json_object(answer, "classes"));
    cJSON *groups = json_array(answer, "groups");
    for (struct group_walk walk = {0}; next_group(diff, &walk);) {
        cJSON *group = add_placed(groups, walk.first);
        for (size_t i = 0; i < CHANGE_KIND_COUNT; i++) {
            json_integer(group, change_names[i], walk.counts[i]);
        }
    }
    cJSON *changes = json_array(answer, "changes");
    for (size_t i = 0; i < diff->lines.count; i++) {
        const struct changed_line *line = &diff->lines.at[i];
        if (is_listed(diff->question, line)) {
            cJSON *change = add_placed(changes, line);
            json_text(change, "change", change_names[change_of(line)]);
            json_text(change, "name", line->name);
            json_text(change, "before", line->before);
            json_text(change, "after", line->after);
        }
    }
    page_describe(&diff->question->page, answer);
}

static void append_side(struct buffer *out, const char *lead, int64_t result)
{
    buffer_text(out, lead);
    if (result) {
        buffer_printf(out, "result %lld", (long long)result);
    } else {
        buffer_text(out, "the given file");
    }
}

static void append_sums(struct buffer *out, const char *what, struct change change, int64_t changed)
{
    int64_t after = change.before + change.added - change.removed;

    buffer_printf(out, "| %s | %lld | %lld | %lld | %lld | %lld |\n", what,
                  (long long)change.before, (long long)after, (long long)change.added,
                  (long long)change.removed, (long long)changed);
}

static void append_place(struct buffer *out, const char *lead, const struct changed_line *line,
                         const char *joint)
{
    buffer_text(out, lead);
    markdown_append(out, line->jar ? line->jar : "(no jar)");
    buffer_text(out, joint);
    markdown_append(out, line->java_package);
}

/* The sign keeps any text from ending the code block. */
static void append_signed(struct buffer *out, const char *sign, const char *line)
{
    if (line) {
        buffer_text(out, sign);
        utf8_append_printable(out, line);
        buffer_u8(out, '\n');
    }
}

static void append_lines(const struct diff *diff, struct buffer *out)
{
    const struct changed_line *heading = NULL;
    int64_t shown = 0;

    for (size_t i = 0; i < diff->lines.count; i++) {
        const struct changed_line *line = &diff->lines.at[i];
        if (!is_listed(diff->question, line)) {
            continue;
        }
        if (!heading || compare_groups(heading, line) != 0) {
            buffer_text(out, heading ? "```\n" : "");
            heading = line;
            append_place(out, "\n### ", heading, ": ");
            buffer_text(out, "\n\n```diff\n");
        }
        append_signed(out, "- ", line->before);
        append_signed(out, "+ ", line->after);
        shown++;
    }
    buffer_text(out, heading ? "```\n" : "");
    if (shown < diff->question->page.total) {
        buffer_printf(out, "\nThese are %lld of %lld changes.\n", (long long)shown,
                      (long long)diff->question->page.total);
    }
}

static void write_markdown(const struct diff *diff)
{
    struct buffer *out = diff->question->out;

    buffer_text(out, "## ");
    markdown_append(out, diff->file);
    append_side(out, ", from ", diff->request->results[SIDE_FROM]);
    append_side(out, " to ", diff->request->results[SIDE_TO]);
    buffer_text(out, "\n\n| | before | after | added | removed | changed |\n"
                     "|---|--:|--:|--:|--:|--:|\n");
    append_sums(out, "methods", diff->difference.methods, diff->changed_methods);
    append_sums(out, "classes", diff->difference.classes, 0);
    if (diff->lines.count > 0) {
        buffer_printf(out, "\n| %s | %s | added | removed | changed |\n|---|---|--:|--:|--:|\n",
                      diff->kind->headings[0], diff->kind->headings[1]);
    }
    for (struct group_walk walk = {0}; next_group(diff, &walk);) {
        append_place(out, "| ", walk.first, " | ");
        for (size_t i = 0; i < CHANGE_KIND_COUNT; i++) {
            buffer_printf(out, " | %lld", (long long)walk.counts[i]);
        }
        buffer_text(out, " |\n");
    }
    append_lines(diff, out);
}

static bool check_file(const struct diff *diff, int64_t result, struct error *error)
{
    struct result_file_rows files;
    struct nearest nearest;

    if (span_has_suffix(span_of_text(diff->file), ".prof") ||
        span_has_suffix(span_of_text(diff->file), ".dm") ||
        span_has_suffix(span_of_text(diff->file), ".json")) {
        return error_set(error, ERROR_INVALID,
                         "%.255s is no list of names; a result has those if its build had "
                         "registered code",
                         diff->file);
    }
    if (!store_list_result_files(diff->question->tx, result, diff->question->arena, &files,
                                 error)) {
        return false;
    }
    nearest_init(&nearest, diff->file);
    for (size_t i = 0; i < files.count; i++) {
        if (strcmp(files.at[i].name, diff->file) == 0) {
            return true;
        }
        nearest_offer(&nearest, files.at[i].name);
    }
    error_format(error, ERROR_NOT_FOUND, "result %lld has no file \"%.255s\"", (long long)result,
                 diff->file);
    return nearest_suggest(&nearest, error);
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

/* Leaves `content` empty for the side that is the request's text. */
static bool read_side(struct diff *diff, int64_t id, struct buffer *content, struct error *error)
{
    const struct question *question = diff->question;
    struct listed_result result;

    if (!id) {
        return true;
    }
    if (!store_get_result(question->tx, id, question->arena, &result, error)) {
        return false;
    }
    if (!diff->file) {
        diff->file = result.main_file;
    }
    if (!check_kind(diff, result.key.kind, error)) {
        return false;
    }
    if (!check_file(diff, id, error)) {
        return false;
    }
    budget_begin_exempt();
    bool ok = store_read_result_file(question->tx, id, diff->file, content, error);
    budget_end_exempt();
    return ok;
}

static int compare_lines(const void *left, const void *right)
{
    const struct changed_line *a = left;
    const struct changed_line *b = right;
    int order = compare_groups(a, b);
    return order ? order : strcmp(a->name, b->name);
}

static bool compare_sides(struct diff *diff, struct buffer contents[SIDE_COUNT],
                          struct error *error)
{
    const struct diff_request *request = diff->request;
    struct span texts[SIDE_COUNT];

    /* The later side goes first, so that its main file is the default. */
    for (int side = SIDE_TO; side >= SIDE_FROM; side--) {
        if (!read_side(diff, request->results[side], &contents[side], error)) {
            return false;
        }
        texts[side] = request->results[side] ? buffer_span(&contents[side]) : request->text;
    }
    assert(diff->kind);
    if (!diff->kind->compare(diff, texts, error)) {
        return false;
    }
    vec_sort(&diff->lines, compare_lines);
    if (request->markdown) {
        write_markdown(diff);
    } else {
        write_json(diff);
    }
    return true;
}

bool diff_answer(struct question *question, const struct diff_request *request, struct error *error)
{
    struct diff diff = {.question = question, .request = request, .file = question->file};
    struct buffer contents[SIDE_COUNT] = {0};

    if (!request->results[SIDE_FROM] && !request->results[SIDE_TO]) {
        return error_set(error, ERROR_INVALID, "at least one side must be a result");
    }
    bool ok = compare_sides(&diff, contents, error);
    vec_free(&diff.lines);
    buffer_fini(&contents[SIDE_FROM]);
    buffer_fini(&contents[SIDE_TO]);
    return ok;
}

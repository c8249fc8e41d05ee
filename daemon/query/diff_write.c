/* Writes the lines that changed: as JSON for programs, or as Markdown for a code review. */
#include "query/diff.h"

#include "api/escape.h"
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

static int compare_lines(const void *left, const void *right)
{
    const struct changed_line *a = left;
    const struct changed_line *b = right;
    int order = compare_groups(a, b);
    return order ? order : strcmp(a->name, b->name);
}

struct change_group {
    const struct changed_line *first;
    int64_t size;
    int64_t counts[CHANGE_KIND_COUNT];
};

struct change_groups {
    VEC_FIELDS(struct change_group);
};

static bool passes_filters(const struct question *question, const struct changed_line *line)
{
    if (question->jar && (!line->jar || strcmp(line->jar, question->jar) != 0)) {
        return false;
    }
    return !question->java_package || strcmp(line->java_package, question->java_package) == 0;
}

static bool is_listed(struct question *question, const struct changed_line *line)
{
    return passes_filters(question, line) && page_takes(&question->page);
}

/* The groups are in the question's arena. JSON has all, so that a reader sees what to filter by. */
static bool list_groups(const struct diff *diff, struct change_groups *groups, struct error *error)
{
    for (size_t i = 0; i < diff->lines.count; i++) {
        const struct changed_line *line = &diff->lines.at[i];
        if (diff->request->markdown && !passes_filters(diff->question, line)) {
            continue;
        }
        bool is_new = groups->count == 0 || compare_groups(vec_last(groups)->first, line) != 0;
        if (is_new &&
            !arena_push(diff->question->arena, groups, (struct change_group){.first = line})) {
            return error_no_memory(error);
        }
        vec_last(groups)->size++;
        vec_last(groups)->counts[change_of(line)]++;
    }
    return true;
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

static void write_json(const struct diff *diff, struct change_groups groups)
{
    const int64_t *results = diff->request->results;
    enum side named = results[SIDE_FROM] && !results[SIDE_TO] ? SIDE_FROM : SIDE_TO;
    cJSON *answer = diff->question->answer;

    json_text(answer, "kind", diff->kind_is_assumed ? NULL : diff->kind->name);
    json_text(answer, "file", diff->files[named].name);
    json_id(answer, "from", results[SIDE_FROM]);
    json_id(answer, "to", results[SIDE_TO]);
    json_text(answer, "from_file", diff->files[SIDE_FROM].name);
    json_text(answer, "to_file", diff->files[SIDE_TO].name);
    write_sums(diff->difference.methods, diff->changed_methods, json_object(answer, "methods"));
    write_sums(diff->difference.classes, 0, json_object(answer, "classes"));
    cJSON *list = json_array(answer, "groups");
    for (size_t i = 0; i < MIN(groups.count, MAX_GROUPS); i++) {
        cJSON *group = add_placed(list, groups.at[i].first);
        for (size_t j = 0; j < CHANGE_KIND_COUNT; j++) {
            json_integer(group, change_names[j], groups.at[i].counts[j]);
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

static void append_side(const struct diff *diff, enum side side, struct buffer *out)
{
    markdown_append(out, diff_file_title(diff, side));
    if (diff->request->results[side]) {
        buffer_printf(out, " of result %lld", (long long)diff->request->results[side]);
    }
}

static void append_title(const struct diff *diff, struct buffer *out)
{
    const int64_t *results = diff->request->results;
    const char *name = diff_file_title(diff, SIDE_TO);

    if (results[SIDE_FROM] && results[SIDE_TO] &&
        strcmp(diff_file_title(diff, SIDE_FROM), name) == 0) {
        buffer_text(out, "## ");
        markdown_append(out, name);
        buffer_printf(out, ", from result %lld to result %lld\n", (long long)results[SIDE_FROM],
                      (long long)results[SIDE_TO]);
        return;
    }
    buffer_text(out, "## From ");
    append_side(diff, SIDE_FROM, out);
    buffer_text(out, " to ");
    append_side(diff, SIDE_TO, out);
    buffer_u8(out, '\n');
}

static void append_sums(struct buffer *out, const char *what, struct change change, int64_t changed)
{
    int64_t after = change.before + change.added - change.removed;

    buffer_printf(out, "| %s | %lld | %lld | %lld | %lld | %lld |\n", what,
                  (long long)change.before, (long long)after, (long long)change.added,
                  (long long)change.removed, (long long)changed);
}

static void append_filter(struct buffer *out, const char *heading, const char *value)
{
    if (value) {
        buffer_printf(out, "- %s: ", heading);
        markdown_append(out, value);
        buffer_u8(out, '\n');
    }
}

/* The sizes are those of the whole files, so a filtered page names its filters in their place. */
static void append_summary(const struct diff *diff, struct change_groups groups, struct buffer *out)
{
    const struct question *question = diff->question;
    int64_t passed = 0;

    if (!question->jar && !question->java_package) {
        buffer_text(out, "\n| | before | after | added | removed | changed |\n"
                         "|---|--:|--:|--:|--:|--:|\n");
        append_sums(out, "methods", diff->difference.methods, diff->changed_methods);
        append_sums(out, "classes", diff->difference.classes, 0);
        return;
    }
    for (size_t i = 0; i < groups.count; i++) {
        passed += groups.at[i].size;
    }
    buffer_printf(out, "\nThese filters keep %lld of the %zu changes:\n\n", (long long)passed,
                  diff->lines.count);
    append_filter(out, diff->kind->headings[0], question->jar);
    append_filter(out, diff->kind->headings[1], question->java_package);
}

static void append_place(struct buffer *out, const char *lead, const struct changed_line *line,
                         const char *joint)
{
    buffer_text(out, lead);
    markdown_append(out, line->jar ? line->jar : "(no jar)");
    buffer_text(out, joint);
    markdown_append(out, line->java_package);
}

static void append_counts(struct buffer *out, const int64_t counts[CHANGE_KIND_COUNT])
{
    for (size_t i = 0; i < CHANGE_KIND_COUNT; i++) {
        buffer_printf(out, " | %lld", (long long)counts[i]);
    }
    buffer_text(out, " |\n");
}

static int compare_sizes(const void *left, const void *right)
{
    const struct change_group *a = left;
    const struct change_group *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->first, b->first);
}

/* The largest groups that the page's limit allows, and one row for all the rest. */
static void append_groups(const struct diff *diff, struct change_groups groups, struct buffer *out)
{
    size_t shown = MIN(groups.count, (size_t)diff->question->page.limit);
    int64_t rest[CHANGE_KIND_COUNT] = {0};

    if (groups.count == 0) {
        return;
    }
    vec_sort(&groups, compare_sizes);
    buffer_printf(out, "\n| %s | %s | added | removed | changed |\n|---|---|--:|--:|--:|\n",
                  diff->kind->headings[0], diff->kind->headings[1]);
    for (size_t i = 0; i < shown; i++) {
        append_place(out, "| ", groups.at[i].first, " | ");
        append_counts(out, groups.at[i].counts);
    }
    for (size_t i = shown; i < groups.count; i++) {
        for (size_t j = 0; j < CHANGE_KIND_COUNT; j++) {
            rest[j] += groups.at[i].counts[j];
        }
    }
    if (shown < groups.count) {
        buffer_printf(out, "| | *%zu more*", groups.count - shown);
        append_counts(out, rest);
    }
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

bool diff_write(struct diff *diff, struct error *error)
{
    struct buffer *out = diff->question->out;
    struct change_groups groups = {0};

    vec_sort(&diff->lines, compare_lines);
    if (!list_groups(diff, &groups, error)) {
        return false;
    }
    if (!diff->request->markdown) {
        write_json(diff, groups);
        return true;
    }
    append_title(diff, out);
    append_summary(diff, groups, out);
    append_groups(diff, groups, out);
    append_lines(diff, out);
    return buffer_check(out, error);
}

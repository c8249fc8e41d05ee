/* Writes a diff for programs, or for a code review. */
#include "base/escape.h"
#include "base/utf8.h"
#include "query/expert.h"

/* Past this, a table is of no use to a reader; the sums still count all. */
enum {
    MAX_GROUPS = 5000
};

static const char *const change_names[] = {"added", "removed", "changed"};

struct group_walk {
    const struct changed_line *first;
    size_t end;
    size_t number;
    int64_t counts[CHANGE_KIND_COUNT];
};

static bool next_group(const struct diff *diff, struct group_walk *walk)
{
    if (walk->end == diff->lines.count || walk->number++ == MAX_GROUPS) {
        return false;
    }
    walk->first = &diff->lines.at[walk->end];
    memset(walk->counts, 0, sizeof walk->counts);
    while (walk->end < diff->lines.count &&
           changed_lines_compare_groups(walk->first, &diff->lines.at[walk->end]) == 0) {
        walk->counts[change_of(&diff->lines.at[walk->end++])]++;
    }
    return true;
}

static bool is_listed(struct question *question, const struct changed_line *line)
{
    return (!question->jar || (line->jar && strcmp(line->jar, question->jar) == 0)) &&
           (!question->java_package || strcmp(line->java_package, question->java_package) == 0) &&
           page_takes(&question->page);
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

void diff_write_json(const struct diff *diff)
{
    cJSON *answer = diff->question->answer;

    json_text(answer, "kind", diff->expert->kind->name);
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
        if (!heading || changed_lines_compare_groups(heading, line) != 0) {
            buffer_text(out, heading ? "```\n" : "");
            append_place(out, "\n### ", heading = line, ": ");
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

void diff_write_markdown(const struct diff *diff)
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
                      diff->expert->headings[0], diff->expert->headings[1]);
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

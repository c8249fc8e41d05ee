#include "kinds/art/questions/comparison.h"

#include "kinds/art/questions/gains.h"
#include "kinds/art/questions/names.h"

struct dropped_line {
    const struct named_line *line;
    int64_t votes;
};

struct dropped_lines {
    VEC_FIELDS(struct dropped_line);
};

static int compare_dropped(const void *left, const void *right)
{
    const struct dropped_line *a = left;
    const struct dropped_line *b = right;
    int order = COMPARE(b->votes, a->votes);

    return order ? order : COMPARE(a->line, b->line);
}

/* Returns false if memory runs out. */
static bool find_dropped(struct catalog *scoring, const struct marks *from, const struct marks *to,
                         enum item_kind kind, struct dropped_lines *dropped)
{
    for (size_t i = 0; i < scoring->lines.count; i++) {
        const struct named_line *line = &scoring->lines.at[i];
        if (!marks_have(from, line, kind) || marks_have(to, line, kind)) {
            continue;
        }
        struct dropped_line one = {line, line_votes(&scoring->totals, line)};
        if (one.votes > 0 && !arena_push(&scoring->arena, dropped, one)) {
            return false;
        }
    }
    return true;
}

/* The rule that keeps the line out whatever its votes, under the question's options; or NULL. */
static const char *find_ban(struct catalog *scoring, const struct named_line *line,
                            enum item_kind kind)
{
    enum ruling ruling = finding_of_line(&scoring->judge, line, kind).verdict.ruling;
    bool is_ban =
        ruling == RULING_DENYLISTED || ruling == RULING_EXCLUDED || ruling == RULING_RESTRICTED;

    return is_ban ? ruling_name(ruling) : NULL;
}

static void list_dropped(struct catalog *scoring, struct dropped_lines *dropped,
                         enum item_kind kind, cJSON *list)
{
    size_t limit = (size_t)scoring->subject->question->page.limit;

    vec_sort(dropped, compare_dropped);
    for (size_t i = 0; i < dropped->count && i < limit; i++) {
        const struct dropped_line *one = &dropped->at[i];
        cJSON *row = json_object(list, NULL);
        json_text(row, "kind", item_kind_name(kind));
        json_text(row, "name", one->line->name);
        json_text(row, "java_name", java_name(one->line->name, &scoring->spare));
        json_integer(row, "votes", one->votes);
        json_text(row, "rule", find_ban(scoring, one->line, kind));
    }
}

/* Each kind has its own places in the list, or classes would crowd out the methods. */
static bool describe_dropped(struct catalog *scoring, const struct candidate *from,
                             const struct candidate *to, cJSON *object, struct error *error)
{
    cJSON *list = json_array(object, "dropped");
    size_t total = 0;

    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        struct dropped_lines dropped = {0};
        bool both_have = candidate_has(from, kind) && candidate_has(to, kind);
        if (both_have && !find_dropped(scoring, &from->marks, &to->marks, kind, &dropped)) {
            return error_no_memory(error);
        }
        list_dropped(scoring, &dropped, kind, list);
        total += dropped.count;
    }
    json_integer(object, "dropped_lines", (int64_t)total);
    return true;
}

bool comparison_describe(struct catalog *scoring, const struct candidate *from,
                         const struct candidate *to, cJSON *answer, struct error *error)
{
    enum item_kind by = from->has_profile && to->has_profile ? ITEM_METHOD : ITEM_PRELOADED;

    if (from == to || !candidate_has(from, by) || !candidate_has(to, by)) {
        json_text(answer, "comparison", NULL);
        return true;
    }
    cJSON *object = json_object(answer, "comparison");
    json_text(object, "from", from->name);
    json_text(object, "to", to->name);
    json_text(object, "by", item_kind_name(by));
    if (!describe_dropped(scoring, from, to, object, error)) {
        return false;
    }
    return gains_describe(scoring, &from->marks, &to->marks, by, object, error);
}

#include "kinds/art/select/lines.h"

#include <assert.h>

#include "base/budget.h"
#include "text/text_write.h"

const char *line_name_of(struct judge *judge, const struct item *item)
{
    const struct dex_total *unit = item->unit;
    struct named_items source = {judge->totals->code, &unit->dex->dex, &unit->sum.items};

    if (item->kind == ITEM_METHOD) {
        return judge_name(judge, item);
    }
    /* A boot selection knows a class only by its index. */
    bool is_known = judge->criteria->for_app || !type_is_named(item->index);
    const char *name = is_known ? named_type(&source, item->index) : NULL;
    return name ? name : "";
}

/* Returns false if memory runs out. */
static bool list_items(struct named_lines *lines, struct judge *judge, size_t unit,
                       enum item_kind kind, name_filter *wanted, void *context)
{
    struct item_walk walk = {.item = {.kind = kind, .unit = &judge->totals->units.at[unit]}};

    while (item_walk_next(&walk)) {
        const char *name = line_name_of(judge, &walk.item);
        if (!*name || (wanted && !wanted(context, name))) {
            continue;
        }
        struct listed_item listed = {arena_text(&lines->arena, name), unit, walk.item};
        if (!listed.name || !vec_push(&lines->items, listed)) {
            return false;
        }
    }
    return true;
}

static int compare_items(const void *left, const void *right)
{
    const struct listed_item *a = left;
    const struct listed_item *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->unit, b->unit);
}

/* Spares a full list the copying as it grows. Returns false if memory runs out. */
static bool make_room(struct named_lines *lines, const struct dex_totals *totals)
{
    size_t count = 0;

    for (size_t i = 0; i < totals->units.count; i++) {
        count += items_of_kind(&totals->units.at[i].sum.items, ITEM_CLASS);
        count += items_of_kind(&totals->units.at[i].sum.items, ITEM_METHOD);
    }
    return vec_reserve(&lines->items, count) && vec_reserve(lines, count);
}

bool lines_list(struct named_lines *lines, struct judge *judge, name_filter *wanted, void *context,
                struct error *error)
{
    assert(lines->count == 0); /* they point into `items`, which would move */
    if (!wanted && !make_room(lines, judge->totals)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < judge->totals->units.count; i++) {
        if (!list_items(lines, judge, i, ITEM_CLASS, wanted, context) ||
            !list_items(lines, judge, i, ITEM_METHOD, wanted, context)) {
            return error_no_memory(error);
        }
    }
    vec_sort(&lines->items, compare_items);
    for (size_t i = 0; i < lines->items.count; i++) {
        const struct listed_item *listed = &lines->items.at[i];
        struct named_line line = {listed->name, listed->item.kind, listed, 1};
        if (i > 0 && strcmp(listed[-1].name, listed->name) == 0) {
            vec_last(lines)->count++;
        } else if (!vec_push(lines, line)) {
            return error_no_memory(error);
        }
    }
    return true;
}

void lines_fini(struct named_lines *lines)
{
    vec_free(&lines->items);
    vec_free(lines);
    arena_fini(&lines->arena);
}

const struct named_line *lines_find_next(const struct named_lines *lines, const char *name,
                                         size_t *place)
{
    size_t low = 0;
    size_t high = lines->count;

    if (high == 0) {
        return NULL;
    }
    if (strcmp(lines->at[*place].name, name) < 0) {
        size_t step = 1;
        low = *place + 1;
        while (low + step < high && strcmp(lines->at[low + step - 1].name, name) < 0) {
            low += step;
            step *= 2;
        }
        high = MIN(low + step, high);
    }
    struct named_lines part = {.at = lines->at + low, .count = high - low};
    const struct named_line *found = lines_find(&part, name);
    *place = found ? (size_t)(found - lines->at) : *place;
    return found;
}

struct item line_item(const struct dex_totals *totals, const struct named_line *line, size_t number,
                      enum item_kind kind)
{
    struct item item = line->items[number].item;

    item.kind = kind;
    item.unit = &totals->units.at[line->items[number].unit];
    /* Its votes may have been taken away, to see what would happen. */
    item.at = item_votes(&item) > 0 ? item.at : NOWHERE;
    return item;
}

int64_t line_votes(const struct dex_totals *totals, const struct named_line *line)
{
    int64_t votes = 0;

    for (size_t i = 0; i < line->count; i++) {
        struct item item = line_item(totals, line, i, line->kind);
        votes += item_votes(&item);
    }
    return votes;
}

int64_t line_startup_votes(const struct dex_totals *totals, const struct named_line *line)
{
    int64_t votes = 0;

    for (size_t i = 0; line->kind == ITEM_METHOD && i < line->count; i++) {
        struct item item = line_item(totals, line, i, ITEM_METHOD);
        votes += item.at == NOWHERE ? 0 : item.unit->sum.method_votes.at[item.at].flag[1];
    }
    return votes;
}

int64_t line_code_bytes(const struct dex_totals *totals, const struct named_line *line)
{
    size_t bytes = 0;

    /* A dex file that only refers to the method has no code for it. */
    for (size_t i = 0; line->kind == ITEM_METHOD && bytes == 0 && i < line->count; i++) {
        const struct listed_item *listed = &line->items[i];
        bytes = dex_method_code(&totals->units.at[listed->unit].dex->dex, listed->item.index).size;
    }
    return (int64_t)bytes;
}

struct finding finding_of_item(struct judge *judge, struct item item)
{
    if (budget_spent()) {
        return (struct finding){item, {.ruling = RULING_NO_VOTES}, false};
    }
    struct verdict verdict = judge_item(judge, &item);
    /* An app's text file has no line without letters. */
    bool blank = judge->criteria->for_app && item.kind == ITEM_METHOD && !verdict.flags;

    return (struct finding){item, verdict, ruling_admits(verdict.ruling) && !blank};
}

struct finding finding_of_line(struct judge *judge, const struct named_line *line,
                               enum item_kind kind)
{
    struct finding best = {.verdict.votes = -1};

    for (size_t i = 0; !best.selected && i < line->count; i++) {
        struct finding finding = finding_of_item(judge, line_item(judge->totals, line, i, kind));
        if (finding.selected || finding.verdict.votes > best.verdict.votes) {
            best = finding;
        }
    }
    return best;
}

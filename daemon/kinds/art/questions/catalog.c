#include "kinds/art/questions/catalog.h"

#include <assert.h>

#include "base/budget.h"
#include "kinds/art/questions/names.h"
#include "text/rule.h"
#include "text/text_write.h"

bool subject_needs_code(const struct subject *subject, struct error *error)
{
    if (subject_choice(subject)) {
        return true;
    }
    if (subject->question->result) {
        return error_set(error, ERROR_INVALID,
                         "the result was made without registered code, so its items have no names");
    }
    return art_lack_code(&subject->inputs, subject->options->build, "this question", error);
}

bool subject_measure(struct subject *subject, struct error *error)
{
    const struct measurement *measurement = &choices_of(&subject->inputs)->measurement;
    struct measure_request request = weights_request(&subject->inputs);

    if (!choices_measure(&subject->inputs, subject->question->tx, error)) {
        return false;
    }
    if (measurement->timing.event) {
        measure_describe(&measurement->timing, json_object(subject->question->answer, "measured"));
        return true;
    }
    json_text(subject->question->answer, "measured", NULL);
    return !request.event || measure_explain_absence(measurement, &request, error);
}

bool catalog_add_up(struct catalog *catalog, struct subject *subject, const struct choice *choice,
                    const struct merge_counts *counts, bool count_packages, struct error *error)
{
    struct criteria asked = choice->criteria;

    *catalog = (struct catalog){
        .subject = subject,
        .choice = choice,
        .criteria = choice->criteria,
        .judge = {.totals = &catalog->totals, .criteria = &catalog->criteria},
    };
    /* The totals count an item's packages only if the criteria ask for a share of them. */
    asked.options.min_package_share = MAX(asked.options.min_package_share, count_packages);
    return dex_totals_add_up(&catalog->totals, counts, &subject->inputs.code.own, choice->in_scope,
                             &asked, error);
}

const char *catalog_name(struct catalog *catalog, const struct item *item)
{
    const struct dex_total *unit = item->unit;
    struct named_items source = {&catalog->subject->inputs.code.own, &unit->dex->dex,
                                 &unit->sum.items};

    if (item->kind == ITEM_METHOD) {
        return judge_name(&catalog->judge, item);
    }
    /* A boot selection knows a class only by its index. */
    bool is_known = catalog->criteria.for_app || !type_is_named(item->index);
    const char *name = is_known ? named_type(&source, item->index) : NULL;
    return name ? name : "";
}

/* Returns false if memory runs out. */
static bool list_items(struct catalog *catalog, size_t unit, enum item_kind kind,
                       name_filter *wanted, void *context)
{
    struct item_walk walk = {.item = {.kind = kind, .unit = &catalog->totals.units.at[unit]}};

    while (item_walk_next(&walk)) {
        const char *name = catalog_name(catalog, &walk.item);
        if (*name && (!wanted || wanted(context, name))) {
            struct listed_item listed = {arena_text(&catalog->arena, name), unit, walk.item};
            if (!listed.name || !vec_push(&catalog->items, listed)) {
                return false;
            }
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

bool catalog_list(struct catalog *catalog, name_filter *wanted, void *context, struct error *error)
{
    assert(catalog->lines.count == 0); /* lines point into `items`, which would move */
    for (size_t i = 0; i < catalog->totals.units.count; i++) {
        if (!list_items(catalog, i, ITEM_CLASS, wanted, context) ||
            !list_items(catalog, i, ITEM_METHOD, wanted, context)) {
            return error_no_memory(error);
        }
    }
    vec_sort(&catalog->items, compare_items);
    for (size_t i = 0; i < catalog->items.count; i++) {
        const struct listed_item *listed = &catalog->items.at[i];
        struct catalog_line line = {listed->name, listed->item.kind, listed, 1};
        if (i > 0 && strcmp(listed[-1].name, listed->name) == 0) {
            vec_last(&catalog->lines)->count++;
        } else if (!vec_push(&catalog->lines, line)) {
            return error_no_memory(error);
        }
    }
    return true;
}

bool catalog_answer(struct subject *subject, bool (*answer)(struct catalog *, struct error *),
                    struct error *error)
{
    struct catalog catalog;

    if (!subject_needs_code(subject, error)) {
        return false;
    }
    bool ok =
        catalog_add_up(&catalog, subject, subject_choice(subject), &subject->counts, false, error);
    if (ok) {
        ok = catalog_list(&catalog, NULL, NULL, error);
    }
    if (ok) {
        ok = answer(&catalog, error);
    }
    return catalog_close(&catalog, ok, error);
}

bool catalog_close(struct catalog *catalog, bool ok, struct error *error)
{
    if (ok) {
        ok = buffer_check(&catalog->judge.name, error);
    }
    if (ok) {
        ok = buffer_check(&catalog->spare, error);
    }
    buffer_fini(&catalog->judge.name);
    buffer_fini(&catalog->spare);
    tally_fini(&catalog->decoded);
    dex_totals_fini(&catalog->totals);
    vec_free(&catalog->items);
    vec_free(&catalog->lines);
    arena_fini(&catalog->arena);
    return ok;
}

struct finding catalog_judge_item(struct catalog *catalog, struct item item)
{
    if (budget_spent()) {
        return (struct finding){item, {.ruling = RULING_NO_VOTES}, false};
    }
    struct verdict verdict = judge_item(&catalog->judge, &item);
    /* An app's text file has no line without letters. */
    bool blank = catalog->criteria.for_app && item.kind == ITEM_METHOD && !verdict.flags;

    return (struct finding){item, verdict, ruling_admits(verdict.ruling) && !blank};
}

struct finding catalog_judge(struct catalog *catalog, const struct catalog_line *line,
                             enum item_kind kind)
{
    struct finding best = {.verdict.votes = -1};

    for (size_t i = 0; !best.selected && i < line->count; i++) {
        struct item item = line->items[i].item;
        item.kind = kind;
        item.unit = &catalog->judge.totals->units.at[line->items[i].unit];
        /* Its votes may have been taken away, to see what would happen. */
        item.at = item_votes(&item) > 0 ? item.at : NOWHERE;
        struct finding finding = catalog_judge_item(catalog, item);
        if (finding.selected || finding.verdict.votes > best.verdict.votes) {
            best = finding;
        }
    }
    return best;
}

bool catalog_selects(struct catalog *catalog, const struct catalog_line *line, enum item_kind kind)
{
    bool may_preload = line->kind == ITEM_CLASS && catalog->choice->preloaded_file;
    bool applies = kind == ITEM_PRELOADED ? may_preload : kind == line->kind;

    return applies && catalog_judge(catalog, line, kind).selected;
}

struct amount catalog_weigh(const struct catalog *catalog, const struct catalog_line *line,
                            enum item_kind kind)
{
    struct amount amount = {0};

    amount.items[kind] = 1;
    for (size_t i = 0; kind == ITEM_METHOD && !amount.code_bytes && i < line->count; i++) {
        const struct listed_item *listed = &line->items[i];
        const struct dex *dex = &catalog->totals.units.at[listed->unit].dex->dex;
        amount.code_bytes = (int64_t)dex_method_code(dex, listed->item.index).size;
    }
    return amount;
}

struct amount catalog_measure(struct catalog *catalog, const struct catalog_line *line)
{
    struct amount amount = {0};

    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        if (catalog_selects(catalog, line, kind)) {
            amount_add(&amount, catalog_weigh(catalog, line, kind));
        }
    }
    return amount;
}

struct amount catalog_measure_all(struct catalog *catalog)
{
    struct amount amount = {0};

    for (size_t i = 0; i < catalog->lines.count; i++) {
        amount_add(&amount, catalog_measure(catalog, &catalog->lines.at[i]));
    }
    return amount;
}

void finding_describe(struct catalog *catalog, const struct finding *finding, cJSON *object)
{
    static const char *const kinds[] = {"method", "class", "preloaded"};
    const struct item *item = &finding->item;
    const struct verdict *verdict = &finding->verdict;
    const struct backing *backings =
        item->kind == ITEM_METHOD ? item->unit->method_backing.at : item->unit->class_backing.at;
    const char *name = catalog_name(catalog, item);
    char letters[LETTER_COUNT + 1] = "";

    for (size_t bit = 0, size = 0; finding->selected && bit < LETTER_COUNT; bit++) {
        if (verdict->flags >> bit & 1) {
            letters[size++] = FLAG_LETTERS[bit];
        }
    }
    json_text(object, "kind", kinds[item->kind]);
    json_text(object, "name", name);
    json_text(object, "java_name", java_name(name, &catalog->spare));
    json_text(object, "jar", item->unit->dex->jar);
    json_text(object, "file",
              item->kind == ITEM_PRELOADED ? catalog->choice->preloaded_file
                                           : catalog->choice->text_file);
    json_integer(object, "votes", verdict->votes);
    json_integer(object, "top_votes", verdict->top);
    json_percent(object, "percent", verdict->votes, MAX(verdict->top, 1));
    json_integer(object, "packages", item->at == NOWHERE ? 0 : backings[item->at].packages);
    json_bool(object, "selected", finding->selected);
    json_text(object, "flags", letters);
    json_text(object, "rule", ruling_name(verdict->ruling));
}

struct item item_at(const struct dex_total *unit, enum item_kind kind, uint32_t index)
{
    struct item item = {kind, unit, index, items_find(&unit->sum.items, kind, index), 0};
    size_t rule = type_is_named(index) && kind != ITEM_METHOD
                      ? NOWHERE
                      : items_find(&unit->included, kind, index);

    if (rule != NOWHERE) {
        item.included = kind == ITEM_METHOD ? unit->included.methods.at[rule].flags : 1;
    }
    return item;
}

uint32_t items_renumber(const struct items *from, uint32_t type, const struct items *to)
{
    if (!type_is_named(type)) {
        return type;
    }
    const char **name = vec_find(&to->names, &from->names.at[type - TYPE_NAMED], strings_compare);
    return name ? TYPE_NAMED + (uint32_t)(name - to->names.at) : RECEIVER_NONE;
}

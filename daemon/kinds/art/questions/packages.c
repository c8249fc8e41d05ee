/*
 * Lists the packages that sent samples and, if asked, their costs. A package's cost is what the
 * selection would lose without it.
 *
 * Adding up the totals anew without each package would be too slow. Instead its votes are taken out
 * of the one set of totals, any budget is filled anew, the selected lines are judged again, and the
 * votes are put back.
 */
#include "base/budget.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"

enum {
    /* At the least, that can be judged again, and that can be ranked again too. */
    LINES_PER_MILLISECOND = 5000,
    RANKED_LINES_PER_MILLISECOND = 1000
};

struct selected_line {
    const struct named_line *line;
    enum item_kind kind;
};

struct cost_finder {
    struct catalog *catalog;
    VEC(struct selected_line) selected;
    uint32_t round; /* marks the backings that a shift has changed; above every package's number */
};

/* A package counts once for an item, however many of its columns have it. */
static void shift_backing(struct backing *backing, uint32_t round, uint32_t sign)
{
    backing->packages += backing->last_package != round ? sign : 0;
    backing->last_package = round;
}

static void shift_method(struct dex_total *unit, size_t at, const struct method_votes *by,
                         uint32_t sign)
{
    struct method_votes *votes = &unit->sum.method_votes.at[at];
    uint32_t flags = 0;

    votes->any += sign * by->any;
    for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
        votes->flag[bit] += sign * by->flag[bit];
        flags |= votes->flag[bit] ? flag_mask(bit) : 0;
    }
    unit->sum.items.methods.at[at].flags = flags;
}

static void shift_unit(struct cost_finder *finder, struct dex_total *unit, uint32_t sign)
{
    const struct tally *tally = &finder->catalog->decoded;
    const struct facts *classes = &tally->items.facts[FACTS_CLASSES];

    /* The sum has all of the column's items, unless a damaged tally gave one no votes. */
    for (size_t i = 0, at = 0; i < tally->items.methods.count; i++) {
        uint32_t index = tally->items.methods.at[i].index;
        while (at < unit->sum.items.methods.count && unit->sum.items.methods.at[at].index < index) {
            at++;
        }
        if (at == unit->sum.items.methods.count || unit->sum.items.methods.at[at].index != index) {
            continue;
        }
        shift_method(unit, at, &tally->method_votes.at[i], sign);
        if (unit->method_backing.count > 0) {
            shift_backing(&unit->method_backing.at[at], finder->round, sign);
        }
    }
    for (size_t i = 0; i < classes->count; i++) {
        uint32_t type = items_renumber(&tally->items, fact_type(classes->at[i]), &unit->sum.items);
        size_t at = items_find(&unit->sum.items, ITEM_CLASS, type);
        if (at == NOWHERE) {
            continue;
        }
        unit->sum.fact_votes[FACTS_CLASSES].at[at] += sign * tally_votes(tally, ITEM_CLASS, i);
        if (unit->class_backing.count > 0) {
            shift_backing(&unit->class_backing.at[at], finder->round, sign);
        }
    }
}

/* Adds the package's votes `sign` times: 1, or UINT32_MAX, which wraps to take them away. */
static bool shift(struct cost_finder *finder, struct dex_totals *totals, size_t package,
                  uint32_t sign, struct error *error)
{
    bool voted = false;

    finder->round++;
    for (size_t i = 0; i < totals->units.count; i++) {
        struct dex_total *unit = &totals->units.at[i];
        for (size_t j = 0; j < unit->columns.count; j++) {
            const struct column *column = unit->columns.at[j];
            if (column->package != package) {
                continue;
            }
            if (!tally_decode(buffer_span(&column->tally), &finder->catalog->decoded, error)) {
                return false;
            }
            voted |= !items_are_empty(&finder->catalog->decoded.items);
            shift_unit(finder, unit, sign);
        }
    }
    totals->packages += voted ? (int32_t)sign : 0;
    return true;
}

static bool count_loss(struct cost_finder *finder, struct dex_totals *totals, size_t package,
                       struct amount *cost, struct error *error)
{
    struct catalog *catalog = finder->catalog;

    /* This work grows with the packages times the lines, and so faster than the stored data. */
    int64_t pace = output_has_budget(&catalog->criteria.options) ? RANKED_LINES_PER_MILLISECOND
                                                                 : LINES_PER_MILLISECOND;
    budget_grant_time(1 + (int64_t)catalog->lines.count / pace);
    if (!budget_check(error)) {
        return false;
    }
    if (!shift(finder, totals, package, UINT32_MAX, error)) {
        return false;
    }
    dex_totals_find_tops(totals);
    catalog->judge.totals = totals;
    if (!ranking_make(&catalog->ranking, &catalog->judge, &catalog->lines, error)) {
        return false;
    }
    for (size_t i = 0; i < finder->selected.count; i++) {
        struct selected_line selected = finder->selected.at[i];
        if (!finding_of_line(&catalog->judge, selected.line, selected.kind).selected) {
            amount_add(cost, catalog_weigh(catalog, selected.line, selected.kind));
        }
    }
    catalog->judge.totals = &catalog->totals;
    return shift(finder, totals, package, 1, error);
}

static bool find_cost(struct cost_finder *finder, size_t at, struct amount *cost,
                      struct error *error)
{
    struct subject *subject = finder->catalog->subject;
    const struct choice *choice = finder->catalog->choice;
    struct package *package = &subject->counts.packages.at[at];
    const char *name = package->name;
    struct dex_totals totals = {0};

    if (!output_names_package(&choice->criteria.options, name)) {
        return count_loss(finder, &finder->catalog->totals, at, cost, error);
    }
    /* A special package's marks cannot be subtracted, so add up again as if it were ordinary. */
    package->name = PACKAGE_WITHHELD;
    bool ok = dex_totals_add_up(&totals, &subject->counts, &subject->inputs.code.own,
                                choice->in_scope, &choice->criteria, error);
    package->name = name;
    if (ok) {
        ok = count_loss(finder, &totals, at, cost, error);
    }
    dex_totals_fini(&totals);
    return ok;
}

struct package_cost {
    const struct package *package;
    struct amount cost;
};

static int compare_costs(const void *left, const void *right)
{
    const struct package_cost *a = left;
    const struct package_cost *b = right;
    int order = COMPARE(amount_lines(b->cost), amount_lines(a->cost));

    order = order ? order : COMPARE(b->package->devices, a->package->devices);
    return order ? order : COMPARE(a->package, b->package);
}

/* `finder` is NULL unless costs were asked for. */
static bool list_packages(struct subject *subject, struct cost_finder *finder, struct error *error)
{
    struct question *question = subject->question;
    struct package_cost *rows =
        arena_array(question->arena, subject->counts.packages.count, sizeof *rows);
    size_t count = 0;
    int64_t hidden = 0;

    if (!rows) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < subject->counts.packages.count; i++) {
        const struct package *package = &subject->counts.packages.at[i];
        hidden += package->devices > 0 && subject_hides(subject, package);
        if (!subject_lists(subject, package)) {
            continue;
        }
        if (finder && !find_cost(finder, i, &rows[count].cost, error)) {
            return false;
        }
        rows[count++].package = package;
    }
    qsort(rows, count, sizeof *rows, compare_costs);
    cJSON *list = json_array(question->answer, "packages");
    for (const struct package_cost *row = rows; row < rows + count; row++) {
        if (page_takes(&question->page)) {
            cJSON *object = json_object(list, NULL);
            json_text(object, "name", subject_package_name(subject, row->package));
            json_integer(object, "devices", row->package->devices);
            json_integer(object, "samples", row->package->samples);
            if (finder) {
                amount_describe(row->cost, json_object(object, "cost"));
            }
        }
    }
    json_integer(question->answer, "hidden_packages", hidden);
    page_describe(&question->page, question->answer);
    return true;
}

static bool list_with_costs(struct catalog *catalog, struct error *error)
{
    struct cost_finder finder = {catalog,
                                 .round = (uint32_t)catalog->subject->counts.packages.count};

    for (size_t i = 0; i < catalog->lines.count; i++) {
        for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
            struct selected_line line = {&catalog->lines.at[i], kind};
            if (catalog_selects(catalog, line.line, kind) &&
                !arena_push(&catalog->arena, &finder.selected, line)) {
                return error_no_memory(error);
            }
        }
    }
    return list_packages(catalog->subject, &finder, error);
}

bool art_packages(struct subject *subject, struct error *error)
{
    if (subject->question->cost) {
        return catalog_answer(subject, list_with_costs, error);
    }
    return list_packages(subject, NULL, error);
}

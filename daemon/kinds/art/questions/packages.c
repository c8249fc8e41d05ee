/* Lists the packages behind a census. */
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"

/*
 * A survey without each package would take the packages' number times as long as one. Instead its
 * votes are taken out of the one survey, the selected lines are judged again, and they are put
 * back.
 */

struct chosen_line {
    const struct line *line;
    enum item_kind kind;
};

struct accountant {
    struct subject *subject;
    struct catalog catalog;
    VEC(struct chosen_line) chosen;
    struct tally tally;
    uint32_t round; /* marks the backings that a shift has changed; past every package's number */
};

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

static void shift_unit(struct accountant *accountant, struct dex_total *unit, uint32_t sign)
{
    const struct tally *tally = &accountant->tally;
    const struct facts *classes = &tally->items.facts[FACTS_CLASSES];

    for (size_t i = 0, at = 0; i < tally->items.methods.count; i++) {
        while (unit->sum.items.methods.at[at].index != tally->items.methods.at[i].index) {
            at++;
        }
        shift_method(unit, at, &tally->method_votes.at[i], sign);
        if (unit->method_backing.count > 0) {
            shift_backing(&unit->method_backing.at[at], accountant->round, sign);
        }
    }
    for (size_t i = 0; i < classes->count; i++) {
        uint32_t type = items_renumber(&tally->items, fact_type(classes->at[i]), &unit->sum.items);
        size_t at = items_find(&unit->sum.items, ITEM_CLASS, type);
        unit->sum.fact_votes[FACTS_CLASSES].at[at] += sign * tally_votes(tally, ITEM_CLASS, i);
        if (unit->class_backing.count > 0) {
            shift_backing(&unit->class_backing.at[at], accountant->round, sign);
        }
    }
}

/* Adds the package's votes `sign` times: 1, or UINT32_MAX, which wraps to take them away. */
static bool shift(struct accountant *accountant, struct dex_totals *totals, size_t package,
                  uint32_t sign, struct error *error)
{
    bool voted = false;

    accountant->round++;
    for (size_t i = 0; i < totals->units.count; i++) {
        struct dex_total *unit = &totals->units.at[i];
        for (size_t j = 0; j < unit->columns.count; j++) {
            const struct column *column = unit->columns.at[j];
            if (column->package != package) {
                continue;
            }
            if (!tally_decode(buffer_span(&column->tally), &accountant->tally, error)) {
                return false;
            }
            voted |= !items_are_empty(&accountant->tally.items);
            shift_unit(accountant, unit, sign);
        }
    }
    totals->packages += voted ? (int32_t)sign : 0;
    return true;
}

static bool count_loss(struct accountant *accountant, struct dex_totals *totals, size_t package,
                       struct amount *cost, struct error *error)
{
    struct catalog *catalog = &accountant->catalog;

    if (!shift(accountant, totals, package, UINT32_MAX, error)) {
        return false;
    }
    dex_totals_find_tops(totals);
    catalog->judge.totals = totals;
    for (size_t i = 0; i < accountant->chosen.count; i++) {
        struct chosen_line chosen = accountant->chosen.at[i];
        if (!catalog_judge(catalog, chosen.line, chosen.kind).selected) {
            amount_add(cost, catalog_weigh(catalog, chosen.line, chosen.kind));
        }
    }
    catalog->judge.totals = &catalog->totals;
    return shift(accountant, totals, package, 1, error);
}

/* What a special package did to the backing cannot be taken out, so it gets a survey of its own. */
static bool price(struct accountant *accountant, size_t at, struct amount *cost,
                  struct error *error)
{
    struct subject *subject = accountant->subject;
    struct package *package = &subject->counts.packages.at[at];
    const char *name = package->name;
    struct catalog plain;

    if (!output_names_package(&subject_choice(subject)->criteria.options, name)) {
        return count_loss(accountant, &accountant->catalog.totals, at, cost, error);
    }
    package->name = PACKAGE_WITHHELD;
    bool ok =
        catalog_add_up(&plain, subject, subject_choice(subject), &subject->counts, false, error);
    package->name = name;
    return catalog_close(&plain, ok && count_loss(accountant, &plain.totals, at, cost, error),
                         error);
}

static bool cost_of_packages(struct subject *subject, struct amount *costs, struct error *error)
{
    size_t packages = subject->counts.packages.count;
    struct accountant accountant = {.subject = subject, .round = (uint32_t)packages};
    struct catalog *catalog = &accountant.catalog;
    bool ok = catalog_open(catalog, subject, error);

    for (size_t i = 0; ok && i < catalog->lines.count; i++) {
        const struct line *line = &catalog->lines.at[i];
        for (enum item_kind kind = 0; ok && kind < ITEM_KIND_COUNT; kind++) {
            ok = !catalog_judges(catalog, line, kind) ||
                 !catalog_judge(catalog, line, kind).selected ||
                 vec_push(&accountant.chosen, (struct chosen_line){line, kind}) ||
                 error_no_memory(error);
        }
    }
    for (size_t i = 0; ok && i < packages; i++) {
        ok = !subject_lists(subject, &subject->counts.packages.at[i]) ||
             price(&accountant, i, &costs[i], error);
    }
    vec_free(&accountant.chosen);
    tally_fini(&accountant.tally);
    return catalog_close(catalog, ok, error);
}

struct row {
    const struct package *package;
    struct amount cost;
};

static int64_t lines_of(const struct amount *amount)
{
    return amount->items[ITEM_METHOD] + amount->items[ITEM_CLASS];
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = COMPARE(lines_of(&b->cost), lines_of(&a->cost));

    order = order ? order : COMPARE(b->package->devices, a->package->devices);
    return order ? order : COMPARE(a->package, b->package);
}

bool art_packages(struct subject *subject, struct error *error)
{
    struct question *question = subject->question;
    const struct merge_counts *counts = &subject->counts;
    size_t count = counts->packages.count;
    struct row *rows = arena_array(question->arena, count, sizeof *rows);
    struct amount *costs = arena_array(question->arena, count, sizeof *costs);
    int64_t hidden = 0;

    if (!((rows && costs) || error_no_memory(error)) ||
        (question->cost && !cost_of_packages(subject, costs, error))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        rows[i] = (struct row){.package = &counts->packages.at[i], .cost = costs[i]};
        hidden += rows[i].package->devices > 0 && subject_hides(subject, rows[i].package);
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    cJSON *list = json_array(question->answer, "packages");
    for (const struct row *row = rows; row < rows + count; row++) {
        if (subject_lists(subject, row->package) && page_takes(&question->page)) {
            cJSON *entry = json_object(list, NULL);
            json_text(entry, "name", subject_package_name(subject, row->package));
            json_integer(entry, "devices", row->package->devices);
            json_integer(entry, "samples", row->package->samples);
            if (question->cost) {
                amount_describe(row->cost, json_object(entry, "cost"));
            }
        }
    }
    json_integer(question->answer, "hidden_packages", hidden);
    page_describe(&question->page, question->answer);
    return true;
}

#include "kinds/art/select/dex_totals.h"

#include "art/items.h"
#include "kinds/art/count/counter.h"
#include "kinds/art/select/timing_join.h"

enum {
    MAX_INCLUDED_ITEMS = 40 << 20
};

struct totals_builder {
    struct dex_totals *totals;
    const struct criteria *criteria;
    struct counter counter;
    VEC(struct term) terms;
    struct items items;
    VEC(size_t) unit_at; /* by place */
    VEC(bool) package_voted;
};

void dex_totals_fini(struct dex_totals *totals)
{
    for (size_t i = 0; i < totals->units.count; i++) {
        struct dex_total *unit = &totals->units.at[i];
        vec_free(&unit->columns);
        tally_fini(&unit->sum);
        vec_free(&unit->method_backing);
        vec_free(&unit->class_backing);
        items_fini(&unit->included);
        items_fini(&unit->costly);
    }
    vec_free(&totals->units);
}

static bool list_units(struct totals_builder *builder, const struct dex_set *code,
                       const bool *in_scope)
{
    struct dex_totals *totals = builder->totals;
    bool ok = true;

    for (size_t i = 0; ok && i < code->count; i++) {
        struct dex_total unit = {
            .key = code->at[i].key, .id = code->at[i].dex.id, .dex = &code->at[i]};
        ok = vec_push(&builder->unit_at, in_scope[i] ? totals->units.count : NOWHERE) &&
             (!in_scope[i] || vec_push(&totals->units, unit));
    }
    for (size_t i = 0; ok && i < totals->counts->columns.count; i++) {
        const struct column *column = &totals->counts->columns.at[i];
        size_t at = code->count ? builder->unit_at.at[column->place] : totals->units.count;
        ok = (code->count || vec_push(&totals->units, (struct dex_total){0})) &&
             (at == NOWHERE || vec_push(&totals->units.at[at].columns, column));
    }
    return ok;
}

static int compare_by_package(const void *left, const void *right)
{
    const struct column *a = *(const struct column *const *)left;
    const struct column *b = *(const struct column *const *)right;
    return a->package != b->package ? COMPARE(a->package, b->package) : COMPARE(a, b);
}

static bool add_up(struct totals_builder *builder, struct dex_total *unit, struct error *error)
{
    int64_t most_samples = 0;

    vec_sort(&unit->columns, compare_by_package);
    builder->terms.count = 0;
    for (size_t i = 0; i < unit->columns.count; i++) {
        const struct column *column = unit->columns.at[i];
        if (column->samples > most_samples) {
            most_samples = column->samples;
            unit->key = column->key;
            unit->id = column->dex;
        }
        if (!vec_push(&builder->terms,
                      (struct term){TERM_ADD_TALLY, buffer_span(&column->tally)})) {
            return error_no_memory(error);
        }
    }
    return counter_sum(&builder->counter, builder->terms.at, builder->terms.count, &unit->sum,
                       error);
}

static bool unite_receivers(struct dex_total *unit, const struct dex_set *code, struct error *error)
{
    struct votes *votes = &unit->sum.fact_votes[FACTS_CALLS];
    bool ok =
        !unit->dex || receivers_unite(&unit->sum.items, votes->at, &unit->dex->dex, code, error);

    votes->count = unit->sum.items.facts[FACTS_CALLS].count;
    return ok;
}

static void note_tops(struct dex_totals *totals, const struct tally *sum)
{
    const struct facts *classes = &sum->items.facts[FACTS_CLASSES];

    for (size_t i = 0; i < sum->method_votes.count; i++) {
        totals->top_method = MAX(totals->top_method, sum->method_votes.at[i].any);
    }
    for (size_t i = 0; i < classes->count && !type_is_named(fact_type(classes->at[i])); i++) {
        totals->top_class = MAX(totals->top_class, sum->fact_votes[FACTS_CLASSES].at[i]);
    }
}

void dex_totals_find_tops(struct dex_totals *totals)
{
    totals->top_method = totals->top_class = 0;
    for (size_t i = 0; i < totals->units.count; i++) {
        note_tops(totals, &totals->units.at[i].sum);
    }
}

/* What a vote from this package adds to an item's backing. */
static struct backing backing_of(const struct totals_builder *builder, size_t package)
{
    const struct criteria *criteria = builder->criteria;
    const char *name = builder->totals->counts->packages.at[package].name;
    struct backing backing = {
        .packages = criteria->options.min_package_share > 0,
        .last_package = (uint32_t)package + 1,
        .always = strings_contain(&criteria->options.always_packages, name),
    };

    for (size_t i = 0; i < criteria->options.special_packages.count; i++) {
        if (strcmp(criteria->options.special_packages.at[i].name, name) == 0) {
            backing.special = (uint8_t)(criteria->options.special_packages.at[i].threshold + 1);
        }
    }
    return backing;
}

static void add_backing(struct backing *backing, struct backing more)
{
    backing->packages += backing->last_package != more.last_package ? more.packages : 0;
    backing->last_package = more.last_package;
    backing->always |= more.always;
    if (more.special && (!backing->special || more.special < backing->special)) {
        backing->special = more.special;
    }
}

/* A column's items are among the sum's, and both are sorted. */
static void back_items(struct dex_total *unit, const struct items *items, struct backing backing)
{
    const struct facts *classes = &items->facts[FACTS_CLASSES];
    const struct items *sum = &unit->sum.items;

    for (size_t at = 0, i = 0; at < sum->methods.count && i < items->methods.count; at++) {
        if (sum->methods.at[at].index == items->methods.at[i].index) {
            add_backing(&unit->method_backing.at[at], backing);
            i++;
        }
    }
    for (size_t at = 0, i = 0; at < unit->class_backing.count && i < classes->count; at++) {
        if (sum->facts[FACTS_CLASSES].at[at] == classes->at[i]) {
            add_backing(&unit->class_backing.at[at], backing);
            i++;
        }
    }
}

static bool trace_backing(struct totals_builder *builder, struct dex_total *unit,
                          struct error *error)
{
    for (size_t i = 0; i < unit->columns.count; i++) {
        const struct column *column = unit->columns.at[i];
        struct backing backing = backing_of(builder, column->package);
        if (!backing.packages && !backing.special && !backing.always) {
            continue;
        }
        if (!sample_decode(buffer_span(&column->tally), &builder->items, error)) {
            return false;
        }
        if (unit->method_backing.count + unit->class_backing.count == 0 &&
            (!vec_zeroed(&unit->method_backing, unit->sum.items.methods.count) ||
             !vec_zeroed(&unit->class_backing, unit->sum.items.facts[FACTS_CLASSES].count))) {
            return error_no_memory(error);
        }
        back_items(unit, &builder->items, backing);
        bool *voted = &builder->package_voted.at[column->package];
        if (!*voted && !items_are_empty(&builder->items)) {
            *voted = true;
            builder->totals->packages++;
        }
    }
    return true;
}

static bool resolve_included(struct totals_builder *builder, struct rules *rules,
                             const struct dex_set *code, struct error *error)
{
    struct profile named = {0};
    bool ok = rules_resolve(rules, code, profile_default_version(false), NULL, MAX_INCLUDED_ITEMS,
                            &named, error);

    for (size_t i = 0; ok && i < named.groups.count; i++) {
        size_t at = builder->unit_at.at[dex_set_find(code, named.groups.at[i].dex) - code->at];
        if (at != NOWHERE) {
            struct items *included = &builder->totals->units.at[at].included;
            ok = profile_load(&named, i, &builder->items, error) &&
                 items_append(included, &builder->items, error) && items_normalize(included, error);
        }
    }
    profile_fini(&named);
    return ok;
}

/* A native or abstract method has nothing to compile. */
static bool include_costly(struct dex_total *unit, const struct criteria *criteria,
                           struct error *error)
{
    struct join join = {.timing = criteria->timing, .dex = &unit->dex->dex};
    bool ok = true;

    while (ok && join_next(&join)) {
        if (timing_reaches(join.timing, join.timed, criteria->options.costly_share) &&
            dex_method_code(join.dex, join.method).size > 0) {
            ok = vec_push(&unit->costly.methods, (struct method){join.method, METHOD_HOT}) ||
                 error_no_memory(error);
        }
    }
    return join_close(&join, ok, error) && items_normalize(&unit->costly, error) &&
           items_append(&unit->included, &unit->costly, error) &&
           items_normalize(&unit->included, error);
}

bool dex_totals_add_up(struct dex_totals *totals, const struct merge_counts *counts,
                       const struct dex_set *code, const bool *in_scope,
                       const struct criteria *criteria, struct error *error)
{
    struct totals_builder builder = {.totals = totals, .criteria = criteria};

    *totals = (struct dex_totals){.counts = counts};
    bool ok = (vec_zeroed(&builder.package_voted, counts->packages.count) &&
               list_units(&builder, code, in_scope)) ||
              error_no_memory(error);
    for (size_t i = 0; ok && i < totals->units.count; i++) {
        struct dex_total *unit = &totals->units.at[i];
        ok = add_up(&builder, unit, error) && unite_receivers(unit, code, error) &&
             trace_backing(&builder, unit, error);
    }
    if (ok) {
        dex_totals_find_tops(totals);
    }
    for (size_t i = 0; ok && code->count > 0 && i < criteria->include.count; i++) {
        ok = resolve_included(&builder, criteria->include.at[i], code, error);
    }
    for (size_t i = 0; ok && criteria->options.costly_share > 0 && i < totals->units.count; i++) {
        ok = !totals->units.at[i].dex || include_costly(&totals->units.at[i], criteria, error);
    }
    counter_fini(&builder.counter);
    vec_free(&builder.terms);
    items_fini(&builder.items);
    vec_free(&builder.unit_at);
    vec_free(&builder.package_voted);
    return ok;
}

#include "kinds/art/select/dex_totals.h"

#include "base/budget.h"
#include "kinds/art/count/counter.h"
#include "kinds/art/select/timing_join.h"

enum {
    MAX_INCLUDED_ITEMS = 40 << 20
};

struct totals_builder {
    struct dex_totals *totals;
    const struct dex_set *code;
    const struct criteria *criteria;
    struct counter counter;
    VEC(struct term) terms;
    struct items items;
    struct tally tally;
    VEC(size_t) unit_at; /* by place in the code; NOWHERE if it is out of scope */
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
        for (size_t j = 0; j < unit->own_votes.count; j++) {
            vec_free(&unit->own_votes.at[j].methods);
            vec_free(&unit->own_votes.at[j].classes);
        }
        vec_free(&unit->own_votes);
        items_fini(&unit->included);
        items_fini(&unit->costly);
    }
    vec_free(&totals->units);
}

/* False if memory runs out. */
static bool list_units(struct totals_builder *builder, const bool *in_scope)
{
    struct dex_totals *totals = builder->totals;
    const struct dex_set *code = builder->code;

    if (!vec_zeroed(&builder->unit_at, code->count) ||
        !vec_zeroed(&totals->units, code->count ? code->count : totals->counts->columns.count)) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < code->count; i++) {
        const struct named_dex *dex = &code->at[i];
        builder->unit_at.at[i] = in_scope[i] ? count : NOWHERE;
        if (in_scope[i]) {
            totals->units.at[count++] =
                (struct dex_total){.key = dex->key, .id = dex->dex.id, .dex = dex};
        }
    }
    for (size_t i = 0; i < totals->counts->columns.count; i++) {
        const struct column *column = &totals->counts->columns.at[i];
        /* Without code, each column is a unit. */
        size_t at = code->count ? builder->unit_at.at[column->place] : count++;
        if (at != NOWHERE && !vec_push(&totals->units.at[at].columns, column)) {
            return false;
        }
    }
    totals->units.count = count;
    return true;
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
        /* The unit goes by the key that most samples have. */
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
    if (!counter_sum(&builder->counter, builder->terms.at, builder->terms.count, &unit->sum,
                     error)) {
        return false;
    }
    struct votes *votes = &unit->sum.fact_votes[FACTS_CALLS];
    if (unit->dex &&
        !receivers_unite(&unit->sum.items, votes->at, &unit->dex->dex, builder->code, error)) {
        return false;
    }
    votes->count = unit->sum.items.facts[FACTS_CALLS].count;
    return true;
}

void dex_totals_find_tops(struct dex_totals *totals)
{
    totals->top_method = totals->top_class = 0;
    for (size_t i = 0; i < totals->units.count; i++) {
        const struct tally *sum = &totals->units.at[i].sum;
        const struct facts *classes = &sum->items.facts[FACTS_CLASSES];
        for (size_t j = 0; j < sum->method_votes.count; j++) {
            totals->top_method = MAX(totals->top_method, sum->method_votes.at[j].any);
        }
        for (size_t j = 0; j < classes->count && !type_is_named(fact_type(classes->at[j])); j++) {
            totals->top_class = MAX(totals->top_class, sum->fact_votes[FACTS_CLASSES].at[j]);
        }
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

    const struct special_package *special = find_special(&criteria->options.special_packages, name);
    backing.special = special ? (uint32_t)special->threshold + 1 : 0;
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

static void back_items(struct dex_total *unit, const struct items *items, struct backing backing)
{
    struct part_walk methods = {.whole = &unit->sum.items, .part = items, .kind = ITEM_METHOD};
    struct part_walk classes = {.whole = &unit->sum.items, .part = items, .kind = ITEM_CLASS};

    while (part_walk_next(&methods)) {
        add_backing(&unit->method_backing.at[methods.in_whole], backing);
    }
    while (part_walk_next(&classes)) {
        add_backing(&unit->class_backing.at[classes.in_whole], backing);
    }
}

static bool find_backing(struct totals_builder *builder, struct dex_total *unit,
                         struct error *error)
{
    for (size_t i = 0; i < unit->columns.count; i++) {
        const struct column *column = unit->columns.at[i];
        struct backing backing = backing_of(builder, column->package);
        if (!budget_check(error)) {
            return false;
        }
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

/* Returns NULL if memory runs out. A unit's columns come by package. */
static struct own_votes *own_votes_for(struct dex_total *unit, const struct package *package,
                                       int64_t threshold)
{
    if (unit->own_votes.count > 0 && vec_last(&unit->own_votes)->package == package) {
        return vec_last(&unit->own_votes);
    }
    if (!vec_push(&unit->own_votes,
                  (struct own_votes){.package = package, .threshold = threshold})) {
        return NULL;
    }
    struct own_votes *own = vec_last(&unit->own_votes);
    if (!vec_zeroed(&own->methods, items_of_kind(&unit->sum.items, ITEM_METHOD))) {
        return NULL;
    }
    return vec_zeroed(&own->classes, items_of_kind(&unit->sum.items, ITEM_CLASS)) ? own : NULL;
}

static bool count_own_votes(struct totals_builder *builder, struct dex_total *unit,
                            struct error *error)
{
    const struct special_packages *specials = &builder->criteria->options.special_shares;
    struct tally *tally = &builder->tally;

    for (size_t i = 0; specials->count > 0 && i < unit->columns.count; i++) {
        const struct column *column = unit->columns.at[i];
        const struct package *package = &builder->totals->counts->packages.at[column->package];
        const struct special_package *special = find_special(specials, package->name);
        if (!budget_check(error)) {
            return false;
        }
        if (!special) {
            continue;
        }
        if (!tally_decode(buffer_span(&column->tally), tally, error)) {
            return false;
        }
        struct own_votes *own = own_votes_for(unit, package, special->threshold);
        if (!own) {
            return error_no_memory(error);
        }
        for (enum item_kind kind = ITEM_METHOD; kind <= ITEM_CLASS; kind++) {
            struct votes *votes = kind == ITEM_METHOD ? &own->methods : &own->classes;
            struct part_walk walk = {
                .whole = &unit->sum.items, .part = &tally->items, .kind = kind};
            while (part_walk_next(&walk)) {
                votes->at[walk.in_whole] += tally_votes(tally, kind, walk.in_part);
            }
        }
    }
    return true;
}

static bool include_items(struct dex_total *unit, const struct items *items, struct error *error)
{
    if (!items_append(&unit->included, items, error)) {
        return false;
    }
    return items_normalize(&unit->included, error);
}

static bool include_rules(struct totals_builder *builder, struct rules *rules, struct error *error)
{
    const struct dex_set *code = builder->code;
    struct profile named = {0};
    bool ok = rules_resolve(rules, code, profile_default_version(false), NULL, MAX_INCLUDED_ITEMS,
                            &named, error);

    for (size_t i = 0; ok && i < named.groups.count; i++) {
        size_t at = builder->unit_at.at[dex_set_find(code, named.groups.at[i].dex) - code->at];
        if (at != NOWHERE) {
            ok = profile_load(&named, i, &builder->items, error);
            if (ok) {
                ok = include_items(&builder->totals->units.at[at], &builder->items, error);
            }
        }
    }
    profile_fini(&named);
    return ok;
}

static bool include_costly(struct dex_total *unit, const struct criteria *criteria,
                           struct error *error)
{
    struct join join = {.timing = criteria->timing, .dex = &unit->dex->dex};
    bool ok = true;

    while (ok && join_next(&join)) {
        bool is_costly = timing_reaches(join.timing, join.timed, criteria->options.costly_share);
        /* A native or abstract method has nothing to compile. */
        if (is_costly && dex_method_code(join.dex, join.method).size > 0 &&
            !vec_push(&unit->costly.methods, (struct method){join.method, METHOD_HOT})) {
            ok = error_no_memory(error);
        }
    }
    if (!join_close(&join, ok, error)) {
        return false;
    }
    if (!items_normalize(&unit->costly, error)) {
        return false;
    }
    return include_items(unit, &unit->costly, error);
}

static bool build_totals(struct totals_builder *builder, const bool *in_scope, struct error *error)
{
    struct dex_totals *totals = builder->totals;
    const struct criteria *criteria = builder->criteria;
    bool has_code = builder->code->count > 0;

    if (!vec_zeroed(&builder->package_voted, totals->counts->packages.count) ||
        !list_units(builder, in_scope)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; has_code && i < criteria->include.count; i++) {
        if (!include_rules(builder, criteria->include.at[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < totals->units.count; i++) {
        struct dex_total *unit = &totals->units.at[i];
        if (!add_up(builder, unit, error)) {
            return false;
        }
        if (!find_backing(builder, unit, error)) {
            return false;
        }
        if (!count_own_votes(builder, unit, error)) {
            return false;
        }
        if (has_code && criteria->options.costly_share > 0 &&
            !include_costly(unit, criteria, error)) {
            return false;
        }
    }
    dex_totals_find_tops(totals);
    return true;
}

bool dex_totals_add_up(struct dex_totals *totals, const struct merge_counts *counts,
                       const struct dex_set *code, const bool *in_scope,
                       const struct criteria *criteria, struct error *error)
{
    struct totals_builder builder = {.totals = totals, .code = code, .criteria = criteria};

    *totals = (struct dex_totals){.counts = counts, .code = code};
    bool ok = build_totals(&builder, in_scope, error);
    counter_fini(&builder.counter);
    vec_free(&builder.terms);
    items_fini(&builder.items);
    tally_fini(&builder.tally);
    vec_free(&builder.unit_at);
    vec_free(&builder.package_voted);
    return ok;
}

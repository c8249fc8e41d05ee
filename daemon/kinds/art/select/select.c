#include "kinds/art/select/select.h"

struct selector {
    struct selection *selection;
    struct judge judge;
    struct items items;
};

void selection_fini(struct selection *selection)
{
    profile_fini(&selection->chosen);
    profile_fini(&selection->preloaded);
}

/* Takes the call facts from `*next` up to the method's last. False when memory runs out. */
static bool take_receivers(struct selector *selector, const struct item *method, size_t *next)
{
    const struct tally *sum = &method->unit->sum;
    const struct facts *calls = &sum->items.facts[FACTS_CALLS];

    for (; *next < calls->count && fact_method(calls->at[*next]) <= method->index; ++*next) {
        if (fact_method(calls->at[*next]) == method->index &&
            judge_receiver(selector->judge.criteria, method, *next) &&
            !vec_push(&selector->items.facts[FACTS_CALLS], calls->at[*next])) {
            return false;
        }
    }
    return true;
}

static bool take_admitted(struct selector *selector, const struct dex_total *unit,
                          enum item_kind kind)
{
    struct items *items = &selector->items;
    struct item_walk walk = {.item = {.kind = kind, .unit = unit}};
    size_t next_call = 0;
    bool ok = true;

    while (ok && item_walk_next(&walk)) {
        struct verdict verdict = judge_item(&selector->judge, &walk.item);
        selector->selection->rulings[kind][verdict.ruling]++;
        if (!ruling_admits(verdict.ruling)) {
            continue;
        }
        if (kind != ITEM_METHOD) {
            ok = vec_push(&items->facts[FACTS_CLASSES], walk.item.index);
            continue;
        }
        ok = vec_push(&items->methods, (struct method){walk.item.index, verdict.flags}) &&
             (!(verdict.flags & METHOD_HOT) || walk.item.at == NOWHERE ||
              take_receivers(selector, &walk.item, &next_call));
    }
    return ok;
}

/* The items refer to the sum's names by number; normal form then drops the unused ones. */
static bool take_names_and_no_preload(struct items *items, const struct items *sum,
                                      struct error *error)
{
    struct items rest = {.names = sum->names};

    rest.facts[FACTS_NO_PRELOAD] = sum->facts[FACTS_NO_PRELOAD];
    return items_append(items, &rest, error);
}

static bool select_unit(struct selector *selector, const struct dex_total *unit,
                        struct error *error)
{
    struct selection *selection = selector->selection;
    struct items *items = &selector->items;

    if (!take_admitted(selector, unit, ITEM_METHOD) || !take_admitted(selector, unit, ITEM_CLASS)) {
        return error_no_memory(error);
    }
    if (!take_names_and_no_preload(items, &unit->sum.items, error) ||
        !items_normalize(items, error)) {
        return false;
    }
    if ((unit->columns.count > 0 || !items_are_empty(items)) &&
        !profile_add(&selection->chosen, unit->key, unit->id, items, error)) {
        return false;
    }
    return selector->judge.criteria->for_app ||
           ((take_admitted(selector, unit, ITEM_PRELOADED) || error_no_memory(error)) &&
            profile_add(&selection->preloaded, unit->key, unit->id, items, error));
}

bool select_items(struct selection *selection, const struct dex_totals *totals,
                  const struct criteria *criteria, struct error *error)
{
    struct selector selector = {.selection = selection,
                                .judge = {.totals = totals, .criteria = criteria}};
    int version = totals->counts->version;

    *selection = (struct selection){0};
    bool ok = profile_init(&selection->chosen, version, error) &&
              profile_init(&selection->preloaded, version, error);
    for (size_t i = 0; ok && i < totals->units.count; i++) {
        ok = select_unit(&selector, &totals->units.at[i], error);
    }
    ok = ok && buffer_check(&selector.judge.name, error);
    buffer_fini(&selector.judge.name);
    items_fini(&selector.items);
    return ok;
}

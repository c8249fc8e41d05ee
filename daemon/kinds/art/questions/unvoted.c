#include "kinds/art/questions/unvoted.h"

#include "base/budget.h"

struct unvoted_walk {
    struct catalog *catalog;
    name_filter *wanted;
    void *wanted_context;
    unvoted_visitor *visit;
    void *context;
    struct intern_table twins; /* the classes that several dex files define */
    struct intern_table seen;  /* the visited names that may come again */
};

static bool find_twins(struct unvoted_walk *walk, const struct named_dex *named,
                       struct error *error)
{
    const struct dex_set *code = &walk->catalog->subject->inputs.code.own;

    for (uint32_t type = 0; type < named->dex.id.type_ids; type++) {
        const char *descriptor = dex_type(&named->dex, type);
        uint32_t index;
        size_t number;
        if (!dex_defines_type(&named->dex, type) ||
            dex_set_find_class(code, descriptor, &index) == named) {
            continue;
        }
        if (!intern_table_add(&walk->twins, span_of_text(descriptor), &number, error)) {
            return false;
        }
    }
    return true;
}

static bool visit_item(struct unvoted_walk *walk, struct item item, bool may_repeat,
                       struct error *error)
{
    if (item.at != NOWHERE || item.included) {
        return true;
    }
    const char *name = catalog_name(walk->catalog, &item);
    /* Another dex file may have the votes for the name. */
    if (!walk->wanted(walk->wanted_context, name) || lines_find(&walk->catalog->lines, name)) {
        return true;
    }
    if (may_repeat) {
        size_t known = walk->seen.words.count;
        size_t number;
        if (!intern_table_add(&walk->seen, span_of_text(name), &number, error)) {
            return false;
        }
        if (number < known) {
            return true;
        }
    }
    return walk->visit(walk->context, walk->catalog, item, name, error);
}

static bool visit_class(struct unvoted_walk *walk, const struct dex_total *unit, uint32_t type,
                        struct error *error)
{
    const struct dex *dex = &unit->dex->dex;
    size_t number;
    bool is_twin = intern_table_find(&walk->twins, span_of_text(dex_type(dex, type)), &number);
    uint32_t method;
    uint32_t end;

    if (!budget_check(error)) {
        return false;
    }
    if (!visit_item(walk, item_at(unit, ITEM_CLASS, type), is_twin, error)) {
        return false;
    }
    for (dex_class_methods(dex, type, &method, &end); method < end; method++) {
        if (dex_defines_method(dex, method) &&
            !visit_item(walk, item_at(unit, ITEM_METHOD, method), is_twin, error)) {
            return false;
        }
    }
    return true;
}

static bool visit_units(struct unvoted_walk *walk, struct error *error)
{
    const struct dex_totals *totals = &walk->catalog->totals;

    for (size_t i = 0; i < totals->units.count; i++) {
        if (!find_twins(walk, totals->units.at[i].dex, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < totals->units.count; i++) {
        const struct dex_total *unit = &totals->units.at[i];
        for (uint32_t type = 0; type < unit->dex->dex.id.type_ids; type++) {
            if (dex_defines_type(&unit->dex->dex, type) && !visit_class(walk, unit, type, error)) {
                return false;
            }
        }
    }
    return true;
}

bool unvoted_visit(struct catalog *catalog, name_filter *wanted, void *wanted_context,
                   unvoted_visitor *visit, void *context, struct error *error)
{
    struct unvoted_walk walk = {catalog, wanted, wanted_context, visit, .context = context};
    bool ok = visit_units(&walk, error);

    intern_table_fini(&walk.twins);
    intern_table_fini(&walk.seen);
    return ok;
}

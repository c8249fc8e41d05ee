/*
 * Each dex file of another version has a table of routes, which say where its methods, classes and
 * call sites go in the build's own code. A route is found by name when a sample first needs it.
 * What the own code lacks is dropped. A static function returns false only if memory runs out.
 */
#include "kinds/art/count/carry.h"

#include "art/profile.h"
#include "kinds/art/count/numbering.h"

/* Where a method or class goes. `place` is one of these, or ROUTE_FIRST plus a place. */
enum {
    ROUTE_UNKNOWN,
    ROUTE_DROPPED,
    ROUTE_FIRST
};

enum {
    ROUTES_AHEAD = 24 /* a sample is sparse, so each of its methods misses the cache */
};

struct route {
    uint32_t place;
    uint32_t index;
};

static const struct route no_route = {ROUTE_DROPPED, 0};

struct call_route {
    bool is_known;
    bool dropped;
    uint32_t receiver;
    const char *descriptor; /* the receiver's raw name, if the dex file has no index for it */
};

struct route_table {
    const struct dex *from;
    const struct named_dex *counterpart; /* the own dex file with the same key, if any */
    struct route *methods;
    struct route *classes; /* that have votes themselves, and so count if they are dropped */
    struct route *homes;   /* the same routes, for the classes of methods */
    /* What the call facts become. One with a named receiver is known by its site alone. */
    struct numbering calls;
    VEC(struct call_route) call_routes;
};

void carrier_fini(struct carrier *carrier)
{
    for (size_t i = 0; i < carrier->carried.count; i++) {
        tally_fini(&carrier->carried.at[i]);
    }
    for (size_t i = 0; i < carrier->routes.count; i++) {
        numbering_fini(&carrier->routes.at[i].calls);
        vec_free(&carrier->routes.at[i].call_routes);
    }
    vec_free(&carrier->carried);
    vec_free(&carrier->places);
    vec_free(&carrier->dropped_methods);
    vec_free(&carrier->dropped_classes);
    vec_free(&carrier->routes);
    vec_free(&carrier->call_numbers);
    buffer_fini(&carrier->name);
    buffer_fini(&carrier->other_name);
    arena_fini(&carrier->arena);
}

static bool open_places(struct carrier *carrier)
{
    if (carrier->carried.count > 0) {
        return true;
    }
    return vec_reserve(&carrier->places, carrier->own->count) &&
           vec_zeroed(&carrier->routes, carrier->others->count) &&
           vec_zeroed(&carrier->carried, carrier->own->count);
}

/* Returns NULL if memory runs out. */
static struct route_table *open_table(struct carrier *carrier, const struct named_dex *from)
{
    if (!open_places(carrier)) {
        return NULL;
    }
    struct route_table *table = &carrier->routes.at[from - carrier->others->at];
    if (table->from) {
        return table;
    }
    /* An app's only APK may have been registered under another name each time. */
    bool one_file = strcmp(carrier->own->at[0].jar, vec_last(carrier->own)->jar) == 0;
    for (size_t i = 0; i < carrier->own->count; i++) {
        const struct named_dex *own = &carrier->own->at[i];
        if (own->position == from->position && (one_file || strcmp(own->jar, from->jar) == 0)) {
            table->counterpart = own;
        }
    }
    table->methods =
        arena_array(&carrier->arena, (size_t)from->dex.id.method_ids, sizeof(struct route));
    table->classes =
        arena_array(&carrier->arena, (size_t)from->dex.id.type_ids, sizeof(struct route));
    table->homes =
        arena_array(&carrier->arena, (size_t)from->dex.id.type_ids, sizeof(struct route));
    table->from = table->methods && table->classes && table->homes ? &from->dex : NULL;
    return table->from ? table : NULL;
}

static struct route route_to(const struct carrier *carrier, const struct named_dex *dex,
                             uint32_t index)
{
    if (!dex || index == DEX_NO_INDEX) {
        return no_route;
    }
    return (struct route){ROUTE_FIRST + (uint32_t)(dex - carrier->own->at), index};
}

/* A class goes where it is defined. One that its dex file only mentioned stays, if it can. */
static struct route find_class(const struct carrier *carrier, const struct route_table *table,
                               uint32_t type)
{
    const char *descriptor = dex_type(table->from, type);
    const struct named_dex *dex = table->counterpart;
    uint32_t found = dex ? dex_find_type(&dex->dex, descriptor) : DEX_NO_INDEX;

    if (found == DEX_NO_INDEX ||
        (dex_defines_type(table->from, type) && !dex_defines_type(&dex->dex, found))) {
        dex = dex_set_find_class(carrier->own, descriptor, &found);
    }
    return route_to(carrier, dex, found);
}

static struct route home_of_class(const struct carrier *carrier, const struct route_table *table,
                                  uint32_t type)
{
    if (table->homes[type].place == ROUTE_UNKNOWN) {
        table->homes[type] = find_class(carrier, table, type);
    }
    return table->homes[type];
}

static const char *name_method(const struct dex *dex, uint32_t method, struct buffer *out)
{
    out->size = 0;
    dex_append_method(dex, method, out);
    return buffer_string(out);
}

static const struct dex *dex_at(const struct carrier *carrier, struct route route)
{
    return &carrier->own->at[route.place - ROUTE_FIRST].dex;
}

static struct items *destination(struct carrier *carrier, struct route route)
{
    carrier->latest = &carrier->carried.at[route.place - ROUTE_FIRST];
    return &carrier->latest->items;
}

/* A method goes where its class goes. */
static struct route find_in_class(const struct carrier *carrier, const struct route_table *table,
                                  uint32_t method, const char *member)
{
    struct route route = home_of_class(carrier, table, dex_method_class(table->from, method));

    if (route.place == ROUTE_DROPPED) {
        return route;
    }
    const struct dex *dex = dex_at(carrier, route);
    route.index = dex_find_method(dex, route.index, member);
    if (route.index == DEX_NO_INDEX) {
        return no_route;
    }
    bool lost_definition =
        dex_defines_method(table->from, method) && !dex_defines_method(dex, route.index);
    return lost_definition ? no_route : route;
}

/* A minifier may have moved the method out of its class, in either version. */
static struct route find_anywhere(const struct carrier *carrier, const struct route_table *table,
                                  uint32_t method, const char *name)
{
    const struct dex *from = table->from;
    bool moved = dex_method_moved(from, method);
    const char *owner =
        moved ? dex_source_owner(from, method) : dex_type(from, dex_method_class(from, method));
    const char *member = name + strlen(owner) + strlen("->");
    const struct named_dex *dex;
    uint32_t found = DEX_NO_INDEX;

    if (moved) {
        dex = dex_set_find_method(carrier->own, owner, member, &found);
        return route_to(carrier, dex, found);
    }
    struct route route = find_in_class(carrier, table, method, member);
    bool finds_code = route.place != ROUTE_DROPPED &&
                      dex_method_code(dex_at(carrier, route), route.index).size > 0;
    if (finds_code || dex_method_code(from, method).size == 0) {
        return route;
    }
    dex = dex_set_find_moved(carrier->own, owner, member, &found);
    return dex ? route_to(carrier, dex, found) : route;
}

static struct route find_method(const struct carrier *carrier, const struct route_table *table,
                                uint32_t method, const char *name)
{
    struct route route = find_anywhere(carrier, table, method, name);

    if (route.place == ROUTE_DROPPED) {
        return route;
    }
    /* A method without a source name has another name in each build, and matches by chance. */
    bool by_chance = dex_method_is_stand_in(table->from, method) ||
                     dex_method_is_stand_in(dex_at(carrier, route), route.index);
    return by_chance ? no_route : route;
}

static bool learn_method(struct carrier *carrier, struct route_table *table, uint32_t method)
{
    const char *name = name_method(table->from, method, &carrier->name);

    if (!name) {
        return false;
    }
    struct route route = find_method(carrier, table, method, name);
    table->methods[method] = route;
    if (route.place == ROUTE_DROPPED) {
        name = arena_text(&carrier->arena, name);
        return name && vec_push(&carrier->dropped_methods, name);
    }
    return true;
}

/* Carries a run of methods that go to one place, as neighbours mostly do. Returns its end. */
static const struct method *carry_run(const struct route *routes, uint32_t place,
                                      const struct method *method, const struct method *end,
                                      struct items *to)
{
    struct method *out = to->methods.at + to->methods.count;

    for (; method < end && routes[method->index].place == place; method++) {
        uint32_t index = routes[method->index].index;
        __builtin_prefetch(&routes[method[MIN(ROUTES_AHEAD, end - 1 - method)].index]);
        *out = (struct method){index, method->flags &
                                          ~(uint32_t)(index >= HOT_METHOD_LIMIT ? METHOD_HOT : 0)};
        out += out->flags != 0;
    }
    to->methods.count = (size_t)(out - to->methods.at);
    return method;
}

static bool carry_methods(struct carrier *carrier, struct route_table *table,
                          const struct items *items)
{
    size_t count = items->methods.count;

    while (count > 0 && items->methods.at[count - 1].index >= table->from->id.method_ids) {
        count--;
    }
    for (size_t at = 0; at < count;) {
        const struct method *methods = items->methods.at;
        const struct route *route = &table->methods[methods[at].index];
        if (route->place == ROUTE_UNKNOWN && !learn_method(carrier, table, methods[at].index)) {
            return false;
        }
        if (route->place == ROUTE_DROPPED) {
            at++;
            continue;
        }
        struct items *to = destination(carrier, *route);
        if (!vec_reserve(&to->methods, to->methods.count + count - at)) {
            return false;
        }
        at = (size_t)(carry_run(table->methods, route->place, methods + at, methods + count, to) -
                      methods);
    }
    return true;
}

/* Returns NULL for a type that has no known name. */
static const char *descriptor_of(const struct carrier *carrier, const struct dex *from,
                                 const struct items *items, uint32_t type)
{
    if (!type_is_named(type)) {
        return type < from->id.type_ids ? dex_type(from, type) : NULL;
    }
    const char *name = items->names.at[type - TYPE_NAMED];
    const char *descriptor = dex_set_descriptor(carrier->others, from, name);
    return descriptor ? descriptor : dex_set_descriptor(carrier->own, from, name);
}

/* Adds a class to the counterpart: by its index if that dex file has one, and else by name. */
static bool carry_named_class(struct carrier *carrier, const struct route_table *table,
                              enum fact_list list, const char *descriptor)
{
    if (!descriptor || !table->counterpart) {
        return true;
    }
    struct items *items = destination(carrier, route_to(carrier, table->counterpart, 0));
    uint32_t type = dex_find_type(&table->counterpart->dex, descriptor);
    struct error no_memory;

    if (type == DEX_NO_INDEX) {
        const char *raw = dex_raw_descriptor(&table->counterpart->dex, descriptor);
        if (!raw) {
            return true;
        }
        if (!items_add_name(items, raw, &type, &no_memory)) {
            return false;
        }
    }
    return vec_push(&items->facts[list], type);
}

static bool carry_class(struct carrier *carrier, struct route_table *table,
                        const struct items *items, enum fact_list list, uint32_t type)
{
    if (type_is_named(type)) {
        return carry_named_class(carrier, table, list,
                                 descriptor_of(carrier, table->from, items, type));
    }
    if (type >= table->from->id.type_ids) {
        return true;
    }
    struct route *route = &table->classes[type];
    if (route->place == ROUTE_UNKNOWN) {
        *route = find_class(carrier, table, type);
        if (route->place == ROUTE_DROPPED) {
            return vec_push(&carrier->dropped_classes, dex_type(table->from, type));
        }
    }
    if (route->place == ROUTE_DROPPED) {
        return true;
    }
    return vec_push(&destination(carrier, *route)->facts[list], route->index);
}

/* A pc means nothing in changed code, unless the same method is still called there. */
static bool is_same_call(struct carrier *carrier, const struct dex *from, const struct dex *to,
                         uint64_t fact, uint32_t to_method)
{
    uint32_t was = dex_call_target(from, fact_method(fact), fact_pc(fact));
    uint32_t is = dex_call_target(to, to_method, fact_pc(fact));

    if (was == DEX_NO_INDEX || is == DEX_NO_INDEX) {
        return false;
    }
    name_method(from, was, &carrier->name);
    name_method(to, is, &carrier->other_name);
    return span_equal(buffer_span(&carrier->name), buffer_span(&carrier->other_name));
}

static void route_receiver(const struct carrier *carrier, const struct dex *from,
                           const struct dex *to, const struct items *items,
                           struct call_route *route)
{
    const char *descriptor = descriptor_of(carrier, from, items, route->receiver);

    route->receiver = descriptor ? dex_find_type(to, descriptor) : RECEIVER_MISSING_TYPES;
    route->descriptor = NULL;
    if (descriptor && route->receiver == DEX_NO_INDEX) {
        route->descriptor = dex_raw_descriptor(to, descriptor);
        route->receiver = RECEIVER_MISSING_TYPES; /* unless it has a raw name */
    }
}

/* In a loop of their own, the look-ups wait for memory side by side, and not one after another. */
static bool number_calls(struct carrier *carrier, struct route_table *table,
                         const struct facts *calls)
{
    size_t had = table->call_routes.count;

    if (!numbering_reserve(&table->calls, calls->count) ||
        !vec_reserve(&table->call_routes, had + calls->count) ||
        !vec_reserve(&carrier->call_numbers, calls->count)) {
        return false;
    }
    for (size_t i = 0; i < calls->count; i++) {
        uint64_t fact = calls->at[i];
        uint64_t key = type_is_named(fact_type(fact)) ? fact_with_type(fact, TYPE_NAMED) : fact;
        size_t number = numbering_get(&table->calls, key);

        carrier->call_numbers.at[i] = (uint32_t)number;
        __builtin_prefetch(&table->call_routes.at[number]);
    }
    table->call_routes.count += vec_zero(table->call_routes.at + had, table->calls.keys.count - had,
                                         sizeof(struct call_route));
    return true;
}

/* Takes the call at `at` among the items, once those are numbered. */
static struct call_route route_call(struct carrier *carrier, struct route_table *table,
                                    const struct items *items, size_t at, struct route method)
{
    const struct dex *to = dex_at(carrier, method);
    uint64_t fact = items->facts[FACTS_CALLS].at[at];
    bool named = type_is_named(fact_type(fact));
    struct call_route *known = &table->call_routes.at[carrier->call_numbers.at[at]];

    if (!known->is_known) {
        known->is_known = true;
        known->dropped = !is_same_call(carrier, table->from, to, fact, method.index);
        known->receiver = fact_type(fact);
        if (fact_type(fact) < TYPE_NAMED) {
            route_receiver(carrier, table->from, to, items, known);
        }
    }
    struct call_route route = *known;
    if (named && !route.dropped) {
        route.receiver = fact_type(fact);
        route_receiver(carrier, table->from, to, items, &route);
    }
    return route;
}

static bool carry_calls(struct carrier *carrier, struct route_table *table,
                        const struct items *items)
{
    const struct facts *calls = &items->facts[FACTS_CALLS];
    struct error no_memory;

    if (calls->count > 0 && !number_calls(carrier, table, calls)) {
        return false;
    }
    for (size_t i = 0; i < calls->count; i++) {
        uint64_t fact = calls->at[i];
        if (fact_method(fact) >= table->from->id.method_ids) {
            break;
        }
        struct route method = table->methods[fact_method(fact)];
        if (method.place < ROUTE_FIRST || method.index >= HOT_METHOD_LIMIT) {
            continue;
        }
        struct call_route route = route_call(carrier, table, items, i, method);
        if (route.dropped) {
            continue;
        }
        struct items *to = destination(carrier, method);
        if (route.descriptor &&
            !items_add_name(to, route.descriptor, &route.receiver, &no_memory)) {
            return false;
        }
        if (!vec_push(&to->facts[FACTS_CALLS],
                      call_fact(method.index, fact_pc(fact), route.receiver))) {
            return false;
        }
    }
    return !carrier->name.failed && !carrier->other_name.failed;
}

bool carry_sample(struct carrier *carrier, const struct named_dex *from, const struct items *items,
                  struct error *error)
{
    struct route_table *table = open_table(carrier, from);

    for (; carrier->places.count > 0; carrier->places.count--) {
        tally_clear(&carrier->carried.at[*vec_last(&carrier->places)]);
    }
    /* The methods go first, since the calls follow their routes. */
    bool ok = table && carry_methods(carrier, table, items) && carry_calls(carrier, table, items);
    for (int list = FACTS_CLASSES; list <= FACTS_NO_PRELOAD; list++) {
        for (size_t i = 0; ok && i < items->facts[list].count; i++) {
            ok = carry_class(carrier, table, items, list, fact_type(items->facts[list].at[i]));
        }
    }
    return ok ? true : error_no_memory(error);
}

bool carry_finish(struct carrier *carrier, struct error *error)
{
    bool ok = true;

    for (size_t place = 0; ok && place < carrier->carried.count; place++) {
        struct items *carried = &carrier->carried.at[place].items;
        if (!items_are_empty(carried)) {
            carrier->places.at[carrier->places.count++] = place;
            ok = items_normalize(carried, error);
        }
    }
    return ok;
}

/*
 * These two carry one item of a tally, as a sample of its own. If it arrives, the latest tally has
 * one more item than it has votes, and the item's votes follow it there.
 */

static bool carry_counted_method(struct carrier *carrier, struct route_table *table,
                                 const struct tally *tally, size_t number, bool *exact)
{
    struct method *method = &tally->items.methods.at[number];

    if (method->index >= table->from->id.method_ids) {
        return true;
    }
    if (!carry_methods(carrier, table, &(struct items){.methods = {.at = method, .count = 1}})) {
        return false;
    }
    struct tally *to = carrier->latest;
    bool arrived = to && to->items.methods.count > to->method_votes.count;
    *exact &= table->methods[method->index].index < HOT_METHOD_LIMIT;
    return !arrived || vec_push(&to->method_votes, tally->method_votes.at[number]);
}

static bool carry_counted_fact(struct carrier *carrier, struct route_table *table,
                               const struct tally *tally, enum fact_list list, size_t number)
{
    uint64_t *fact = &tally->items.facts[list].at[number];
    struct items alone = {.names = tally->items.names};

    alone.facts[list] = (struct facts){.at = fact, .count = 1};
    bool ok = list == FACTS_CALLS ? carry_calls(carrier, table, &alone)
                                  : carry_class(carrier, table, &alone, list, fact_type(*fact));
    struct tally *to = carrier->latest;
    bool arrived = ok && to && to->items.facts[list].count > to->fact_votes[list].count;
    return arrived ? vec_push(&to->fact_votes[list], tally->fact_votes[list].at[number]) : ok;
}

bool carry_tally(struct carrier *carrier, const struct named_dex *from, const struct tally *tally,
                 bool *exact, struct error *error)
{
    struct route_table *table = open_table(carrier, from);
    bool ok = table != NULL;

    for (size_t i = 0; ok && i < tally->items.methods.count; i++) {
        ok = carry_counted_method(carrier, table, tally, i, exact);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        for (size_t i = 0; ok && i < tally->items.facts[list].count; i++) {
            ok = carry_counted_fact(carrier, table, tally, list, i);
        }
    }
    return ok ? true : error_no_memory(error);
}

bool carry_own_tally(struct carrier *carrier, size_t place, const struct tally *tally,
                     struct error *error)
{
    if (!open_places(carrier)) {
        return error_no_memory(error);
    }
    return tally_append(&carrier->carried.at[place], tally, error);
}

bool carry_has_reached(const struct carrier *carrier, size_t place)
{
    return place < carrier->carried.count && !items_are_empty(&carrier->carried.at[place].items);
}

void carry_count_dropped(struct carrier *carrier, int64_t *methods, int64_t *classes)
{
    strings_sort_unique(&carrier->dropped_methods);
    strings_sort_unique(&carrier->dropped_classes);
    *methods = (int64_t)carrier->dropped_methods.count;
    *classes = (int64_t)carrier->dropped_classes.count;
}

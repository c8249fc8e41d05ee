/*
 * What a profile says about one dex file: methods with their flags, classes, and the receivers
 * seen at call sites. This one shape serves a file's group, a device's sample and a selection.
 *
 * Everything but methods is a "fact", one sorted 64-bit number, so that uniting, subtracting and
 * counting are written once. Receivers are a plain set here: whether a call site is megamorphic
 * is decided on output, by items_call_site().
 *
 * A zeroed struct items is empty. It owns its arrays, and borrows the text of its names from
 * whatever filled it. It belongs to one thread at a time.
 */
#ifndef FLEETPROF_ART_ITEMS_H
#define FLEETPROF_ART_ITEMS_H

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct dex;
struct dex_set;

enum {
    METHOD_HOT = 1 << 0,
    METHOD_STARTUP = 1 << 1,
    METHOD_POST_STARTUP = 1 << 2,
    METHOD_LETTERS = METHOD_HOT | METHOD_STARTUP | METHOD_POST_STARTUP,
    METHOD_FLAG_COUNT = 16, /* the rest exist in boot profiles only */
};

/* Only the first 65,536 methods can be hot. The other flags reach this far. */
enum {
    HOT_METHOD_LIMIT = 1 << 16,
    METHOD_LIMIT = 1 << 20
};

struct method {
    uint32_t index;
    uint32_t flags;
};

/*
 * A type is an index into the dex file's own types, or TYPE_NAMED plus an index into the names.
 * A receiver is a type or one of the markers, which sort after all types.
 */
#define TYPE_NAMED UINT32_C(0x10000)
#define RECEIVER_NONE UINT32_C(0xfffffffd) /* the call site is listed, with no type */
#define RECEIVER_MEGAMORPHIC UINT32_C(0xfffffffe)
#define RECEIVER_MISSING_TYPES UINT32_C(0xffffffff)

enum fact_list {
    FACTS_CLASSES,    /* each a type */
    FACTS_NO_PRELOAD, /* each a type */
    FACTS_CALLS,      /* each made by call_fact(), for a hot method */
    FACT_LIST_COUNT,
};

struct facts {
    VEC_FIELDS(uint64_t);
};

/* In normal form every array is sorted and without repeats, and every name is used. */
struct items {
    VEC(struct method) methods;
    struct facts facts[FACT_LIST_COUNT];
    struct strings names; /* raw descriptors, and foreign types (see dex/key.h) */
};

static inline uint64_t call_fact(uint32_t method, uint32_t pc, uint32_t receiver)
{
    return (uint64_t)method << 48 | (uint64_t)pc << 32 | receiver;
}

static inline uint32_t fact_method(uint64_t fact)
{
    return (uint32_t)(fact >> 48);
}

static inline uint32_t fact_pc(uint64_t fact)
{
    return (uint16_t)(fact >> 32);
}

/* The method and the pc together. */
static inline uint32_t fact_site(uint64_t fact)
{
    return (uint32_t)(fact >> 32);
}

static inline uint32_t fact_type(uint64_t fact)
{
    return (uint32_t)fact;
}

static inline uint64_t fact_with_type(uint64_t fact, uint32_t type)
{
    return fact - fact_type(fact) + type;
}

static inline bool type_is_named(uint32_t type)
{
    return type >= TYPE_NAMED && type < RECEIVER_NONE;
}

/* A natural merge sort: linear on a few sorted runs. Returns false if memory runs out. */
bool facts_sort(struct facts *facts);

void items_fini(struct items *items);
/* Empties `items` and keeps its memory. */
void items_clear(struct items *items);
bool items_are_empty(const struct items *items);
/* Methods and facts together. */
size_t items_count(const struct items *items);

/* Adds a name, known already or not, and gives its type. Normal form is lost. */
bool items_add_name(struct items *items, const char *name, uint32_t *type, struct error *error);

/* Adds all of `more`. Normal form is lost. */
bool items_append(struct items *items, const struct items *more, struct error *error);

/*
 * The same for a long series of appends. It drops the repeats whenever the items have doubled since
 * `*distinct`, which starts at zero and which it updates. That bounds both memory and time.
 */
bool items_accumulate(struct items *items, const struct items *more, size_t *distinct,
                      struct error *error);

/* Restores normal form, uniting the flags of a repeated method. Linear on sorted runs. */
bool items_normalize(struct items *items, struct error *error);

/* Parts of that. Normalizing the names renumbers them in the facts, which stay where they are. */
bool items_normalize_names(struct items *items, struct error *error);
bool items_normalize_methods(struct items *items, struct error *error);
bool facts_normalize(struct facts *facts, struct error *error);

/* Replaces the type TYPE_NAMED + n with `types[n]` in every fact. */
void items_renumber_names(struct items *items, const uint32_t *types);

enum {
    MAX_RECEIVERS = 4
};

enum call_state {
    CALL_TYPES,
    CALL_MEGAMORPHIC,
    CALL_MISSING_TYPES
};

struct call_site {
    uint32_t method;
    uint32_t pc;
    enum call_state state;
    uint32_t types[MAX_RECEIVERS];
    size_t count; /* zero unless the state is CALL_TYPES */
};

/*
 * Settles the call site that starts at call fact `at` as ART would: a fifth type makes it
 * megamorphic, and missing types beat both. Returns where the next one starts.
 */
size_t items_call_site(const struct items *items, size_t at, struct call_site *site);

/*
 * Unites receivers that differ only in their spelling. One class may appear as an index into `dex`,
 * as a descriptor, and as a foreign type under each package's key, and each would count towards a
 * megamorphic call site. Some names may be left unused. `votes`, unless NULL, runs parallel to the
 * call facts, and is added up likewise.
 */
bool receivers_unite(struct items *items, uint32_t *votes, const struct dex *dex,
                     const struct dex_set *code, struct error *error);

#endif

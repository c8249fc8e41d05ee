/*
 * Methods and their flags as bits. A flag is a "plane", which has one bit for each method of the
 * set. A profile has its methods in bitmaps already, so an upload is read, united and stored in
 * this form, 64 methods at a step. Only counting needs them as a list.
 *
 * A zeroed set is empty. A function that returns a bool is false if memory runs out. One thread at
 * a time.
 */
#ifndef FLEETPROF_ART_METHOD_BITS_H
#define FLEETPROF_ART_METHOD_BITS_H

#include "art/index_set.h"
#include "art/items.h"

/* In what an upload added to a sample: the method gained these flags, but has voted before. */
#define METHOD_VOTED (UINT32_C(1) << METHOD_FLAG_COUNT)

enum {
    METHOD_PLANES = METHOD_FLAG_COUNT + 1,
    HOT_PLANE = 0,
    VOTED_PLANE = METHOD_FLAG_COUNT
};
_Static_assert(METHOD_HOT == 1 << HOT_PLANE, "a plane has the number of its flag's bit");

struct method_bits {
    struct index_set indexes;
    uint32_t flags;                          /* that have a plane. No method has any other */
    struct bit_string planes[METHOD_PLANES]; /* by the number of the flag's bit */
    struct index_list list;                  /* scratch */
};

void method_bits_fini(struct method_bits *set);
/* Empties it and keeps its memory. */
void method_bits_clear(struct method_bits *set);

/* Replaces the set with the sorted methods of `items`. */
bool method_bits_from_items(struct method_bits *set, const struct items *items);
/* Appends the methods to those of `items`. */
bool method_bits_to_items(struct method_bits *set, struct items *items);

/* Memory that is reused from one union to the next. Starts zeroed. */
struct method_union {
    /* Each of these has a bit for each method of the union. */
    struct bit_string in_old;
    struct bit_string in_more;
    struct bit_string changed;
    struct bit_string gained[METHOD_PLANES];
};

void method_union_fini(struct method_union *scratch);

/* `added` gets the methods that gained flags, with just those, and METHOD_VOTED if they are old. */
bool method_bits_unite(struct method_union *scratch, const struct method_bits *old,
                       const struct method_bits *more, struct method_bits *united,
                       struct method_bits *added);

/* Appends all but the number of methods. Equal sets give equal bytes. */
bool method_bits_put(const struct method_bits *set, struct buffer *out);
/* Damage is marked on the cursor, and leaves the set empty. */
bool method_bits_get(struct method_bits *set, size_t count, struct cursor *in);

#endif

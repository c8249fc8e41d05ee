/*
 * A set of method indexes, as those words of its bitmap that are not zero. The methods of a class
 * are neighbours and are used together, so most steps deal with several methods at once.
 *
 * A subset can be given as a bit string, with one bit for each member in their order.
 *
 * A zeroed set is empty. A function that returns a bool is false if memory runs out. None has the
 * same set as its input and its output. One thread at a time.
 */
#ifndef FLEETPROF_ART_INDEX_SET_H
#define FLEETPROF_ART_INDEX_SET_H

#include "art/bit_string.h"

struct index_word {
    uint64_t bits;
    uint32_t place; /* bit n stands for the index 64 * place + n */
};

struct index_set {
    VEC(struct index_word) words; /* by place. In a set with members, an end mark follows them */
    size_t size;                  /* the members */
};

struct index_list {
    VEC_FIELDS(uint32_t);
};

void index_set_fini(struct index_set *set);

/* To build a set by hand: make room for all of its words, write them, and say where they end. */
bool index_set_reserve(struct index_set *set, size_t words);
void index_set_end(struct index_set *set, struct index_word *end, size_t size);

/* These replace the set, or the list. A list is sorted, and has no repeats. */
bool index_set_from_list(struct index_set *set, const struct index_list *list);
bool index_set_to_list(const struct index_set *set, struct index_list *list);
/* It also says which members of the union are in `a`, and which in `b`. */
bool index_set_unite(struct index_set *out, const struct index_set *a, const struct index_set *b,
                     struct bit_string *in_a, struct bit_string *in_b);

/* Which of the members are in `bitmap`, which goes by index and may have any size. */
bool index_set_locate(const struct index_set *set, const struct bit_string *bitmap,
                      struct bit_string *chosen);
/* Makes `part` the members that are chosen. */
bool index_set_select(const struct index_set *whole, const struct bit_string *chosen,
                      struct index_set *part);

/* Appends a set that has members. */
bool index_set_put(const struct index_set *set, struct buffer *out);
/* Damage is marked on the cursor. */
bool index_set_get(struct index_set *set, struct cursor *in);

#endif

/*
 * Numbers byte strings 0, 1, 2, ... in the order that they are first seen, and keeps a copy of
 * each. A zeroed intern table is empty. Threads may share one that nobody adds to.
 */
#ifndef FLEETPROF_BASE_INTERN_TABLE_H
#define FLEETPROF_BASE_INTERN_TABLE_H

#include "base/arena.h"
#include "base/vec.h"

struct spans {
    VEC_FIELDS(struct span);
};

struct intern_table_cell {
    uint32_t hash;
    uint32_t number; /* plus one; zero in an empty cell */
};

struct intern_table {
    struct spans words; /* by number; a NUL follows each copy */
    VEC(struct intern_table_cell) cells;
    uint32_t secret; /* strangers choose the words, so they must not know the hash */
    bool borrows;    /* set it if the words outlive the table, which then copies none */
    struct arena arena;
};

void intern_table_fini(struct intern_table *table);

/* Finds or adds the word. It is new if its number is the count that `words` had before. */
bool intern_table_add(struct intern_table *table, struct span word, size_t *number,
                      struct error *error);
bool intern_table_find(const struct intern_table *table, struct span word, size_t *number);

static inline const char *intern_table_text(const struct intern_table *table, size_t number)
{
    return (const char *)table->words.at[number].data;
}

/* The bytes of an integer, or of a struct without padding. */
#define SPAN_OF(object) ((struct span){(const uint8_t *)&(object), sizeof(object)})

/* Orders two `struct span` elements by their bytes. */
int spans_compare(const void *left, const void *right);
void spans_sort_unique(struct spans *spans);

#endif

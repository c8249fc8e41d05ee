#include "base/intern_table.h"

#include <assert.h>

#define PRIME_ABOVE_32_BITS UINT64_C(4294967311)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    SMALLEST_TABLE = 16
};

void intern_table_fini(struct intern_table *table)
{
    vec_free(&table->words);
    vec_free(&table->cells);
    arena_fini(&table->arena);
}

/* Evaluates the word as a polynomial at a secret point, so nobody can choose words that collide. */
static uint32_t hash_of(const struct intern_table *table, struct span word)
{
    uint64_t value = (uint32_t)word.size;

    for (size_t at = 0; at < word.size; at += sizeof(uint32_t)) {
        uint32_t part = 0;
        if (word.size - at >= sizeof part) {
            memcpy(&part, word.data + at, sizeof part);
        } else {
            memcpy(&part, word.data + at, word.size - at);
        }
        value = (value + part) * table->secret % PRIME_ABOVE_32_BITS;
    }
    return (uint32_t)(value * GOLDEN_RATIO >> 32);
}

/* The word's cell, or the empty one where it belongs. The table is never over half full. */
static struct intern_table_cell *cell_for(const struct intern_table *table, struct span word,
                                          uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct intern_table_cell *cell = &table->cells.at[at & (table->cells.count - 1)];
        if (!cell->number ||
            (cell->hash == hash && span_equal(table->words.at[cell->number - 1], word))) {
            return cell;
        }
    }
}

static bool grow(struct intern_table *table)
{
    struct intern_table grown = {.words = table->words};

    if (!vec_zeroed(&grown.cells, MAX(SMALLEST_TABLE, 2 * table->cells.count))) {
        return false;
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        struct intern_table_cell cell = table->cells.at[i];
        if (cell.number) {
            *cell_for(&grown, table->words.at[cell.number - 1], cell.hash) = cell;
        }
    }
    vec_free(&table->cells);
    table->cells = grown.cells;
    if (!table->secret) {
        assert(table->words.count == 0); /* nothing was hashed without it */
        table->secret = 2 + arc4random_uniform(1U << 30);
    }
    return true;
}

bool intern_table_add(struct intern_table *table, struct span word, size_t *number,
                      struct error *error)
{
    if (2 * table->words.count >= table->cells.count && !grow(table)) {
        return error_no_memory(error);
    }
    uint32_t hash = hash_of(table, word);
    struct intern_table_cell *cell = cell_for(table, word, hash);
    if (!cell->number) {
        if (!table->borrows && !arena_keep(&table->arena, &word, error)) {
            return false;
        }
        if (!vec_push(&table->words, word)) {
            return error_no_memory(error);
        }
        *cell = (struct intern_table_cell){hash, (uint32_t)table->words.count};
    }
    *number = cell->number - 1;
    return true;
}

bool intern_table_find(const struct intern_table *table, struct span word, size_t *number)
{
    size_t found = table->cells.count ? cell_for(table, word, hash_of(table, word))->number : 0;

    *number = found - 1;
    return found > 0;
}

int spans_compare(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    int order = a->size && b->size ? memcmp(a->data, b->data, MIN(a->size, b->size)) : 0;

    return order ? order : COMPARE(a->size, b->size);
}

void spans_sort_unique(struct spans *spans)
{
    size_t kept = 0;

    vec_sort(spans, spans_compare);
    for (size_t i = 0; i < spans->count; i++) {
        if (kept == 0 || !span_equal(spans->at[kept - 1], spans->at[i])) {
            spans->at[kept++] = spans->at[i];
        }
    }
    spans->count = kept;
}

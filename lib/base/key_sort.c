/*
 * A sort that compares whole strings reads their common starts again and again, and misses the
 * cache each time once they outgrow it. This one copies the next few bytes of each key into an
 * integer, its piece, and sorts by that. It then does the same within each run of equal pieces.
 */
#include "base/key_sort.h"

#include <endian.h>

enum {
    PIECE_BYTES = 7, /* the lowest byte of a piece says how many it has, or that more follow */
    MORE_FOLLOW = PIECE_BYTES + 1,
    FEW_KEYS = 12,
    KEYS_AHEAD = 24 /* in a long run, each key misses the cache */
};

/* Keys whose first `depth` bytes are equal. */
struct key_run {
    struct sort_key *at;
    size_t count;
    size_t depth;
};

struct key_sorter {
    VEC(struct key_run) waiting; /* in place of recursion, whose depth the keys would decide */
    struct sort_keys spare;
};

static uint64_t piece_of(struct span bytes, size_t depth)
{
    size_t left = bytes.size - depth;
    uint64_t piece = 0;

    if (left > PIECE_BYTES) {
        memcpy(&piece, bytes.data + depth, sizeof piece);
        return (be64toh(piece) & ~UINT64_C(0xff)) | MORE_FOLLOW;
    }
    if (left > 0) {
        memcpy(&piece, bytes.data + depth, left);
    }
    return be64toh(piece) | left;
}

static void sort_few(struct sort_key *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct sort_key key = keys[i];
        size_t place = i;
        for (; place > 0 && keys[place - 1].piece > key.piece; place--) {
            keys[place] = keys[place - 1];
        }
        keys[place] = key;
    }
}

/* Sorts by the byte of the pieces at `shift`, and gives the end of each byte's keys. */
static void distribute(struct key_run run, unsigned shift, struct sort_key *spare, size_t ends[256])
{
    size_t total = 0;

    memset(ends, 0, 256 * sizeof *ends);
    for (size_t i = 0; i < run.count; i++) {
        ends[(uint8_t)(run.at[i].piece >> shift)]++;
    }
    for (size_t byte = 0; byte < 256; byte++) {
        size_t count = ends[byte];
        ends[byte] = total;
        total += count;
    }
    for (size_t i = 0; i < run.count; i++) {
        spare[ends[(uint8_t)(run.at[i].piece >> shift)]++] = run.at[i];
    }
    memcpy(run.at, spare, run.count * sizeof *spare);
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each byte of a piece */
static void sort_pieces(struct key_run run, struct sort_key *spare)
{
    uint64_t differences = 0;
    bool is_sorted = true;
    size_t ends[256];

    if (run.count <= FEW_KEYS) {
        sort_few(run.at, run.count);
        return;
    }
    for (size_t i = 1; i < run.count; i++) {
        differences |= run.at[i - 1].piece ^ run.at[i].piece;
        is_sorted &= run.at[i - 1].piece <= run.at[i].piece;
    }
    if (is_sorted) {
        return;
    }
    unsigned first_difference = (unsigned)(63 - __builtin_clzll(differences)) / 8 * 8;
    distribute(run, first_difference, spare, ends);
    for (size_t byte = 0, start = 0; byte < 256; start = ends[byte++]) {
        if (ends[byte] - start > 1) {
            sort_pieces((struct key_run){run.at + start, ends[byte] - start, run.depth}, spare);
        }
    }
}

/* Returns whether any of them differ, or end. */
static bool take_pieces(struct key_run run)
{
    uint64_t first = piece_of(run.at[0].bytes, run.depth);
    uint64_t differences = 0;

    for (size_t i = 0; i < run.count; i++) {
        if (i + KEYS_AHEAD < run.count) {
            __builtin_prefetch(run.at[i + KEYS_AHEAD].bytes.data + run.depth);
        }
        run.at[i].piece = piece_of(run.at[i].bytes, run.depth);
        differences |= run.at[i].piece ^ first;
    }
    return differences || (uint8_t)first != MORE_FOLLOW;
}

static bool sort_run(struct key_sorter *sorter, struct key_run run)
{
    while (!take_pieces(run)) {
        run.depth += PIECE_BYTES;
    }
    sort_pieces(run, sorter->spare.at);
    for (size_t start = 0, end = 1; start < run.count; start = end++) {
        uint64_t piece = run.at[start].piece;
        bool goes_on = (uint8_t)piece == MORE_FOLLOW;
        for (; end < run.count && run.at[end].piece == piece; end++) {
            run.at[end].is_repeat = !goes_on;
        }
        struct key_run rest = {run.at + start, end - start, run.depth + PIECE_BYTES};
        if (goes_on && rest.count > 1 && !vec_push(&sorter->waiting, rest)) {
            return false;
        }
    }
    return true;
}

bool sort_keys_sort(struct sort_keys *keys)
{
    struct key_sorter sorter = {0};

    if (keys->count < 2) {
        return true;
    }
    bool ok = vec_reserve(&sorter.spare, keys->count) &&
              vec_push(&sorter.waiting, (struct key_run){keys->at, keys->count, 0});
    while (ok && sorter.waiting.count > 0) {
        struct key_run run = sorter.waiting.at[--sorter.waiting.count];
        ok = sort_run(&sorter, run);
    }
    vec_free(&sorter.waiting);
    vec_free(&sorter.spare);
    return ok;
}

/*
 * Gives an upload's samples their slots. A key that is new to the stream takes the lowest free
 * number, so the numbers that a removed device had taken serve again.
 */
#include "base/digest.h"
#include "store/internal.h"

/* How many numbers one query looks through. */
enum {
    SEARCH_SLOTS = 4096
};

/*
 * A slot's digest is the first eight bytes of a SHA-256, and is stored, so it must never change.
 * Uploaders choose the keys, and a weaker hash would let them crowd one place in the index.
 */
bool slots_digest(struct upload_record *upload, struct error *error)
{
    struct buffer input = {0};

    for (size_t i = 0; i < upload->changes.count; i++) {
        struct sample_change *change = &upload->changes.at[i];
        int64_t numbers[] = {change->dex.checksum, change->dex.method_ids, change->dex.type_ids};
        uint8_t hash[DIGEST_BYTES];

        input.size = 0;
        buffer_append(&input, numbers, sizeof numbers);
        buffer_text(&input, change->key);
        digest_bytes(buffer_span(&input), hash);
        memcpy(&change->digest, hash, sizeof change->digest);
    }
    bool ok = buffer_check(&input, error);
    buffer_fini(&input);
    return ok;
}

/* Plus one, since no row reads as 0. */
static const char select_slot[] = "SELECT number + 1 FROM slots WHERE" SLOT_IS;

/* Lists the changes that alter a sample. Those whose keys the stream lacks get the slot -1. */
static bool look_up_slots(struct tx *tx, const struct upload_record *upload,
                          struct slot_placement *placement, struct error *error)
{
    for (size_t i = 0; i < upload->changes.count; i++) {
        const struct sample_change *change = &upload->changes.at[i];
        if (change->is_new &&
            !sql_send_ahead(tx, SQL(select_slot, SLOT_VALUES(placement->stream, change)), error)) {
            return false;
        }
    }
    for (size_t i = 0; i < upload->changes.count; i++) {
        const struct sample_change *change = &upload->changes.at[i];
        int64_t found = change->slot + 1;
        if (change->is_new &&
            !sql_integer(tx, SQL(select_slot, SLOT_VALUES(placement->stream, change)), &found,
                         error)) {
            return false;
        }
        struct placed_change placed = {found - 1, change};
        if (change->whole.size > 0 && !vec_push(&placement->changes, placed)) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* The numbers that are taken, from the stream's `next_slot` up to `end`. */
struct slot_search {
    int64_t end;
    struct id_rows taken;
    struct arena arena;
};

static bool search_further(struct tx *tx, const struct slot_placement *placement,
                           struct slot_search *search, struct error *error)
{
    if (placement->next_slot >= SLOT_LIMIT) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the stream has %d keys, the most that it can; remove the devices that "
                         "made them up",
                         SLOT_LIMIT);
    }
    search->end = MIN(placement->next_slot + SEARCH_SLOTS, SLOT_LIMIT);
    arena_fini(&search->arena);
    return sql_rows(tx,
                    SQL("SELECT number FROM slots WHERE stream = $1 AND number >= $2"
                        " AND number < $3 ORDER BY number",
                        INT(placement->stream), INT(placement->next_slot), INT(search->end)),
                    INTO_VALUE_LIST(&search->taken), &search->arena, error);
}

static bool add_slot(struct tx *tx, struct slot_placement *placement, struct slot_search *search,
                     struct placed_change *placed, struct error *error)
{
    do {
        if (placement->next_slot >= search->end && !search_further(tx, placement, search, error)) {
            return false;
        }
        placed->slot = placement->next_slot++;
    } while (vec_find(&search->taken, &placed->slot, ids_compare));

    placement->new_slots++;
    return sql_run(
        tx,
        SQL("INSERT INTO slots (stream, digest, key, checksum, method_ids, type_ids, number)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7)",
            SLOT_VALUES(placement->stream, placed->change), INT(placed->slot)),
        error);
}

static int compare_placed(const void *left, const void *right)
{
    return COMPARE(((const struct placed_change *)left)->slot,
                   ((const struct placed_change *)right)->slot);
}

bool slots_place(struct tx *tx, const struct upload_record *upload,
                 struct slot_placement *placement, struct error *error)
{
    struct slot_search search = {0};
    bool ok = look_up_slots(tx, upload, placement, error);

    for (size_t i = 0; ok && i < placement->changes.count; i++) {
        if (placement->changes.at[i].slot < 0) {
            ok = add_slot(tx, placement, &search, &placement->changes.at[i], error);
        }
    }
    arena_fini(&search.arena);
    vec_sort(&placement->changes, compare_placed);
    return ok;
}

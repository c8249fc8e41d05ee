/*
 * Finds, adds and deletes slots. A key that is new to the stream takes the lowest free
 * number. A key can name a package, so its slot goes with its last sample, and the number serves
 * again.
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

int sample_changes_compare(const void *left, const void *right)
{
    const struct sample_change *a = left;
    const struct sample_change *b = right;
    int order = strcmp(a->key, b->key);

    order = order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
    order = order ? order : COMPARE(a->dex.method_ids, b->dex.method_ids);
    return order ? order : COMPARE(a->dex.type_ids, b->dex.type_ids);
}

bool slot_ask(struct tx *tx, int64_t stream, const struct sample_change *change,
              int64_t *slot_after, struct error *error)
{
    *slot_after = 0;
    if (!stream) {
        return true;
    }
    return sql_ask(tx,
                   SQL("SELECT number + 1 FROM slots WHERE" SLOT_IS LOCKED_FOR("KEY SHARE"),
                       SLOT_VALUES(stream, change)),
                   INTO_VALUE(slot_after), NULL, error);
}

#define NEXT_SLOT "(SELECT next_slot FROM streams WHERE id = $1)"

bool slot_search_ask(struct tx *tx, int64_t stream, struct arena *arena, struct slot_search *search,
                     struct error *error)
{
    search->stream = stream;
    if (!sql_ask(tx,
                 SQL("SELECT next_slot FROM streams WHERE id = $1" LOCKED_FOR("NO KEY UPDATE"),
                     INT(stream)),
                 INTO_VALUE(&search->next), NULL, error)) {
        return false;
    }
    if (!sql_ask(tx, SQL("SELECT " NEXT_SLOT " + $2", INT(stream), INT(SEARCH_SLOTS)),
                 INTO_VALUE(&search->end), NULL, error)) {
        return false;
    }
    return sql_ask_rows(tx,
                        SQL("SELECT number FROM slots WHERE stream = $1 AND number >= " NEXT_SLOT
                            " AND number < " NEXT_SLOT " + $2 ORDER BY number",
                            INT(stream), INT(SEARCH_SLOTS)),
                        INTO_VALUE_LIST(&search->taken), arena, error);
}

static bool search_further(struct tx *tx, struct slot_search *search, struct arena *arena,
                           struct error *error)
{
    search->end = search->next + SEARCH_SLOTS;
    return sql_rows(tx,
                    SQL("SELECT number FROM slots WHERE stream = $1 AND number >= $2"
                        " AND number < $3 ORDER BY number",
                        INT(search->stream), INT(search->next), INT(search->end)),
                    INTO_VALUE_LIST(&search->taken), arena, error);
}

bool slot_add(struct tx *tx, struct slot_search *search, const struct sample_change *change,
              struct arena *arena, int64_t *slot, struct error *error)
{
    do {
        if (search->next >= SLOT_LIMIT) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the stream has %d keys, the most that it can; remove the devices "
                             "that made them up",
                             SLOT_LIMIT);
        }
        if (search->next >= search->end && !search_further(tx, search, arena, error)) {
            return false;
        }
        *slot = search->next++;
    } while (vec_find(&search->taken, slot, ids_compare));

    return sql_run(
        tx,
        SQL("INSERT INTO slots (stream, digest, key, checksum, method_ids, type_ids, number)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7)",
            SLOT_VALUES(search->stream, change), INT(*slot)),
        error);
}

bool slot_search_end(struct tx *tx, const struct slot_search *search, struct error *error)
{
    if (!search->stream) {
        return true;
    }
    return sql_run(tx,
                   SQL("UPDATE streams SET next_slot = $2 WHERE id = $1", INT(search->stream),
                       INT(search->next)),
                   error);
}

struct empty_slot {
    int64_t stream;
    int64_t number;
    int64_t has_backlog; /* its shard has; only set for the first of each shard */
};
ROWS_OF(empty_slots, struct empty_slot);

/* Which of a shard's slots have changes in the journal. */
struct awaited_slots {
    bool at[SHARD_SLOTS];
};

static bool note_change(void *awaited, const struct blob_row *change, struct error *error)
{
    (void)error;
    ((struct awaited_slots *)awaited)->at[change->slot % SHARD_SLOTS] = true;
    return true;
}

static bool read_awaited(struct tx *tx, struct empty_slot slot, struct awaited_slots *awaited,
                         struct error *error)
{
    struct journal_rows rows = {0};

    *awaited = (struct awaited_slots){0};
    if (!slot.has_backlog) {
        return true;
    }
    bool ok = store_each_change(tx, slot.stream, slot.number / SHARD_SLOTS, SIZE_MAX, note_change,
                                awaited, &rows, error);
    vec_free(&rows);
    return ok;
}

/* Asked again now that the slots are locked, since an upload may have committed just before. */
static bool ask_backlog(struct tx *tx, struct empty_slot *slot, struct error *error)
{
    return sql_ask(tx,
                   SQL("SELECT 1 FROM journal WHERE stream = $1 AND shard = $2 LIMIT 1",
                       INT(slot->stream), INT(slot->number / SHARD_SLOTS)),
                   INTO_VALUE(&slot->has_backlog), NULL, error);
}

/* It stays if a fold has given it a sample meanwhile. */
static bool drop_slot(struct tx *tx, struct empty_slot slot, struct error *error)
{
    int64_t tally = slot_id(slot.stream, slot.number);

    if (!sql_run(tx, SQL("DELETE FROM tallies WHERE id = $1 AND samples = 0", INT(tally)), error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE FROM slots WHERE stream = $1 AND number = $2"
                       " AND NOT EXISTS (SELECT 1 FROM tallies WHERE id = $3)",
                       INT(slot.stream), INT(slot.number), INT(tally)),
                   error);
}

static bool lower_next_slot(struct tx *tx, struct empty_slot slot, struct error *error)
{
    /* With a WHERE on next_slot, this would not wait for an upload that is just raising it. */
    return sql_run(tx,
                   SQL("UPDATE streams SET next_slot = CASE WHEN next_slot > $2 THEN $2"
                       " ELSE next_slot END WHERE id = $1",
                       INT(slot.stream), INT(slot.number)),
                   error);
}

static bool starts_shard(struct empty_slots slots, size_t i)
{
    if (i == 0 || slots.at[i - 1].stream != slots.at[i].stream) {
        return true;
    }
    return slots.at[i - 1].number / SHARD_SLOTS != slots.at[i].number / SHARD_SLOTS;
}

static bool drop_unless_awaited(struct tx *tx, struct empty_slots slots, size_t *dropped,
                                struct error *error)
{
    struct awaited_slots awaited = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < slots.count; i++) {
        ok = !starts_shard(slots, i) || ask_backlog(tx, &slots.at[i], error);
    }
    ok = ok && sql_await(tx, error);
    for (size_t i = 0; ok && i < slots.count; i++) {
        struct empty_slot slot = slots.at[i];
        if (starts_shard(slots, i)) {
            ok = read_awaited(tx, slot, &awaited, error) && lower_next_slot(tx, slot, error);
        }
        if (ok && !awaited.at[slot.number % SHARD_SLOTS]) {
            ok = drop_slot(tx, slot, error);
            ++*dropped;
        }
    }
    return ok;
}

/* An upload that has a slot locked is about to give it a sample. After the lock, none can. */
bool store_drop_empty_slots(struct tx *tx, bool *more, struct error *error)
{
    struct arena arena = {0};
    struct empty_slots slots;
    size_t dropped = 0;
    bool ok = sql_rows(tx,
                       SQL("SELECT stream, number"
                           " FROM (SELECT id FROM tallies WHERE samples = 0 LIMIT $2) AS tally"
                           " CROSS JOIN slots CROSS JOIN streams CROSS JOIN builds"
                           " WHERE stream = tally.id / $1 AND number = tally.id % $1"
                           " AND streams.id = stream AND builds.id = build"
                           " ORDER BY name, kind, package, stream, number" //
                           LOCKED_FOR("UPDATE OF slots SKIP LOCKED"),
                           INT(SLOT_LIMIT), INT(SLICE_ROWS)),
                       INTO_LIST(&slots, stream, number), &arena, error);

    if (ok) {
        ok = drop_unless_awaited(tx, slots, &dropped, error);
    }
    *more = dropped > SLICE_ROWS / 2;
    arena_fini(&arena);
    return ok;
}

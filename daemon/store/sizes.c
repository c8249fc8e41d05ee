#include "store/sizes.h"

#include "store/internal.h"

/* Digests add up modulo this, so that SQL can add two without overflow. */
#define DIGEST_MODULUS (INT64_C(1) << 62)

/* The sum of these is the same in any order. Mixing keeps two changes from cancelling out. */
static uint64_t sample_digest(int64_t stream, int64_t slot, struct sample_size size)
{
    uint64_t digest = (uint64_t)slot_id(stream, slot);

    digest = (digest * UINT64_C(0x9e3779b97f4a7c15)) ^ size.crc;
    for (int round = 0; round < 2; round++) {
        digest *= UINT64_C(0xd6e8feb86659fd93);
        digest ^= digest >> 32;
    }
    return digest;
}

static void add_new_sample(struct sample_totals *totals, const char *key, struct sample_size size)
{
    totals->votes += size.votes;
    totals->items += size.items + (int64_t)strlen(key) + ITEMS_PER_ROW;
}

void totals_add_sample(struct sample_totals *totals, int64_t stream, int64_t slot, const char *key,
                       struct sample_size size)
{
    add_new_sample(totals, key, size);
    totals->digest += sample_digest(stream, slot, size);
}

void totals_add_change(struct sample_totals *totals, const struct sample_change *change)
{
    if (change->is_new) {
        add_new_sample(totals, change->key, change->size);
        return;
    }
    totals->votes += change->size.votes - change->old_size.votes;
    totals->items += change->size.items - change->old_size.items;
}

uint64_t digest_of_change(int64_t stream, int64_t slot, const struct sample_change *change)
{
    uint64_t before = change->is_new ? 0 : sample_digest(stream, slot, change->old_size);
    return sample_digest(stream, slot, change->size) - before;
}

bool add_to_device_build(struct tx *tx, int64_t device, int64_t build, struct sample_totals totals,
                         struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO device_builds VALUES ($1, $2, $3, $4, $5, '')"
                       " ON CONFLICT (device, build) DO UPDATE"
                       " SET votes = device_builds.votes + $3, items = device_builds.items + $4,"
                       " digest = (device_builds.digest + $5) % $6",
                       INT(device), INT(build), INT(totals.votes), INT(totals.items),
                       INT(totals.digest % DIGEST_MODULUS), INT(DIGEST_MODULUS)),
                   error);
}

bool store_list_unmeasured(struct tx *tx, int64_t limit, struct arena *arena,
                           struct unmeasured_members *members, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT waiting.id, device, build, stream, kind FROM"
                        " (SELECT id, device, stream FROM members WHERE sizes IS NULL"
                        " ORDER BY id LIMIT $1) AS waiting"
                        " JOIN streams ON stream = streams.id ORDER BY stream",
                        INT(limit)),
                    INTO_LIST(members, id, device, build, stream, kind), arena, error);
}

bool store_put_sizes(struct tx *tx, const struct unmeasured_member *member, struct span sizes,
                     struct sample_totals totals, struct error *error)
{
    if (!sql_change_one(tx,
                        SQL("UPDATE members SET sizes = $2 WHERE id = $1 AND sizes IS NULL",
                            INT(member->id), BLOB(sizes)),
                        error)) {
        return false;
    }
    totals.items += ITEMS_PER_ROW;
    return add_to_device_build(tx, member->device, member->build, totals, error);
}

bool store_forget_sizes(struct tx *tx, int64_t build, struct error *error)
{
    if (!sql_run(tx, SQL("DELETE FROM device_builds WHERE build = $1", INT(build)), error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("UPDATE members SET sizes = NULL"
                       " WHERE stream IN (SELECT id FROM streams WHERE build = $1)",
                       INT(build)),
                   error);
}

#define CLONES                                                                                     \
    " FROM device_builds AS other WHERE other.build = own.build AND other.digest = own.digest"     \
    " AND other.device <> own.device AND own.votes > 0"

bool store_find_device_build(struct tx *tx, int64_t device, const char *build, struct arena *arena,
                             struct device_build_row *row, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT own.build, name, votes, (SELECT count(*)" CLONES "),"
                       " (SELECT name FROM devices WHERE id = (SELECT min(other.device)" CLONES "))"
                       " FROM device_builds AS own JOIN builds ON own.build = builds.id"
                       " WHERE own.device = $1 AND own.build = (SELECT builds.id FROM members"
                       " JOIN streams ON stream = streams.id JOIN builds ON build = builds.id"
                       " WHERE device = $1 AND name IS NOT NULL AND $2 IN ('', name)"
                       " ORDER BY members.last_upload DESC, members.id DESC LIMIT 1)",
                       INT(device), TEXT(build)),
                   INTO(row, build, build_name, votes, clones, clone), arena, error);
}

bool store_list_device_streams(struct tx *tx, int64_t device, int64_t build, struct arena *arena,
                               struct device_stream_rows *streams, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT stream, kind, package, roster FROM members"
                        " JOIN streams ON stream = streams.id WHERE device = $1 AND build = $2",
                        INT(device), INT(build)),
                    INTO_LIST(streams, stream, kind, package, roster), arena, error);
}

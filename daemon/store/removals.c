/*
 * Deletes devices, and what removed builds and revoked tokens leave behind.
 *
 * A device's samples go into the journal with a minus, and a later fold takes them out of the
 * tallies. A removed build's tallies go whole, so its samples are just deleted.
 */
#include "store/agents.h"
#include "store/internal.h"

struct membership {
    int64_t member;
    int64_t stream;
};
ROWS_OF(memberships, struct membership);

static bool delete_member(struct tx *tx, int64_t member, int64_t *rows, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM samples WHERE id >= $1 AND id < $2", INT(slot_id(member, 0)),
                     INT(slot_id(member + 1, 0))),
                 error)) {
        return false;
    }
    *rows += 1 + sql_changes(tx);
    return sql_run(tx, SQL("DELETE FROM members WHERE id = $1", INT(member)), error);
}

static bool withdraw_sample(void *journal, const struct blob_row *sample, struct error *error)
{
    return journal_append(journal, (struct blob_row){sample->slot, -1, 0, sample->blob}, error);
}

static bool withdraw_member(struct tx *tx, struct membership of, int64_t *rows, struct error *error)
{
    struct journal_writer journal = {.tx = tx, .stream = of.stream};

    if (!journal_detach(tx, of.member, error)) {
        return false;
    }
    bool ok = store_each_sample(tx, of.member, withdraw_sample, &journal, error);
    if (ok) {
        ok = journal_flush(&journal, error);
    }
    buffer_fini(&journal.entries);
    if (!ok || !delete_member(tx, of.member, rows, error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("UPDATE streams SET revision = revision + 1, devices = devices - 1"
                       " WHERE id = $1",
                       INT(of.stream)),
                   error);
}

bool delete_device(struct tx *tx, int64_t device, int64_t *rows, struct error *error)
{
    struct arena arena = {0};
    struct memberships memberships;
    bool ok = sql_rows(tx, SQL("SELECT id, stream FROM members WHERE device = $1", INT(device)),
                       INTO_LIST(&memberships, member, stream), &arena, error);

    for (size_t i = 0; ok && i < memberships.count; i++) {
        ok = withdraw_member(tx, memberships.at[i], rows, error);
    }
    arena_fini(&arena);
    if (!ok) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM agents WHERE state <> $2"
                     " AND device = (SELECT name FROM devices WHERE id = $1)",
                     INT(device), INT(AGENT_STOPPED)),
                 error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM devices WHERE id = $1", INT(device)), error);
}

/* Only its neighbours by name are candidates, since uploads wait meanwhile. */
bool no_such_device(struct tx *tx, const char *name, struct error *error)
{
    return no_such_name(tx, "device", name,
                        SQL("SELECT name FROM (SELECT name FROM devices WHERE name < $1"
                            " ORDER BY name DESC LIMIT 5000) AS earlier UNION"
                            " SELECT name FROM (SELECT name FROM devices WHERE name > $1"
                            " ORDER BY name LIMIT 5000) AS later ORDER BY name",
                            TEXT(name)),
                        "`fleetprof devices` lists them", error);
}

static bool delete_refusals(struct tx *tx, const char *device, struct error *error)
{
    return sql_run(tx, SQL("DELETE FROM refusals WHERE device = $1 OR sender = $1", TEXT(device)),
                   error);
}

bool store_remove_device(struct tx *tx, const char *name, struct error *error)
{
    int64_t device;
    int64_t rows = 0;

    if (!sql_integer(tx, SQL("SELECT id FROM devices WHERE name = $1", TEXT(name)), &device,
                     error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("UPDATE agents SET state = $2, build = '', trouble = '' WHERE device = $1",
                     TEXT(name), INT(AGENT_STOPPED)),
                 error)) {
        return false;
    }
    /* Or else the names of other phones would be suggested, which are all alike. */
    if (!device && sql_changes(tx) > 0) {
        return error_set(error, ERROR_NOT_FOUND, "the device \"%s\" is removed already", name);
    }
    if (!delete_refusals(tx, name, error)) {
        return false;
    }
    if (device) {
        return delete_device(tx, device, &rows, error);
    }
    /* A device whose every upload was refused is known by those refusals alone. */
    return sql_changes(tx) > 0 || no_such_device(tx, name, error);
}

/* Deletes devices that their token has taken along, until the slice is full. */
static bool purge_agents(struct tx *tx, int64_t *rows, struct error *error)
{
    struct arena arena = {0};
    struct device_rows leaving;
    bool ok = sql_rows(tx,
                       SQL("SELECT devices.id, name FROM agents JOIN devices ON name = device"
                           " WHERE " IS_LEAVING " LIMIT $1",
                           INT(SLICE_ROWS)),
                       INTO_LIST(&leaving, id, name), &arena, error);

    for (size_t i = 0; ok && i < leaving.count && *rows < SLICE_ROWS; i++) {
        ++*rows;
        ok = delete_refusals(tx, leaving.at[i].name, error);
        if (ok) {
            ok = delete_device(tx, leaving.at[i].id, rows, error);
        }
    }
    arena_fini(&arena);
    return ok;
}

/* Deletes the stream's members, and then the stream, until the slice is full. */
static bool purge_stream(struct tx *tx, int64_t stream, int64_t *rows, struct error *error)
{
    while (*rows < SLICE_ROWS) {
        int64_t member;
        if (!sql_integer(tx, SQL("SELECT id FROM members WHERE stream = $1 LIMIT 1", INT(stream)),
                         &member, error)) {
            return false;
        }
        if (!member) {
            ++*rows;
            if (!store_replace_tallies(tx, stream, NULL, 0, error)) {
                return false;
            }
            return sql_run(tx, SQL("DELETE FROM streams WHERE id = $1", INT(stream)), error);
        }
        if (!delete_member(tx, member, rows, error)) {
            return false;
        }
    }
    return true;
}

/* A build stays, without a name, for as long as it holds the code of apps in use. */
static bool purge_builds(struct tx *tx, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM device_builds"
                     " WHERE build IN (SELECT id FROM builds WHERE name IS NULL)"),
                 error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE FROM builds WHERE name IS NULL"
                       " AND NOT EXISTS (SELECT 1 FROM jars WHERE build = builds.id)"),
                   error);
}

bool store_purge(struct tx *tx, bool *more, struct error *error)
{
    int64_t rows = 0;

    *more = true;
    if (!purge_agents(tx, &rows, error)) {
        return false;
    }
    while (rows < SLICE_ROWS) {
        int64_t stream;
        if (!sql_integer(tx,
                         SQL("SELECT streams.id FROM builds JOIN streams ON build = builds.id"
                             " WHERE name IS NULL LIMIT 1"),
                         &stream, error)) {
            return false;
        }
        if (!stream) {
            *more = false;
            return purge_builds(tx, error);
        }
        if (!purge_stream(tx, stream, &rows, error)) {
            return false;
        }
    }
    return true;
}

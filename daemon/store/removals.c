/*
 * Deletes devices, and what removed builds and revoked tokens leave behind. Each slice lists
 * its rows with one query, and sends the rest without waiting.
 *
 * A device's samples get journal rows with a minus, and a later fold takes them out of the tallies
 * and deletes them. A removed build's tallies go whole, so its samples are just deleted.
 */
#include "store/internal.h"

enum {
    SLICE_DEVICES = 500,
    SLICE_STREAMS = 200,
    /* They are only measured, which is quicker than deleting them. */
    SLICE_WITHDRAWN_SAMPLES = 4 * SLICE_ROWS
};

bool lock_device(struct tx *tx, const char *name, int64_t *device, struct error *error)
{
    return sql_ask(
        tx, SQL("SELECT id FROM devices WHERE name = $1" LOCKED_FOR("NO KEY UPDATE"), TEXT(name)),
        INTO_VALUE(device), NULL, error);
}

bool lock_device_now(struct tx *tx, const char *name, int64_t *device, struct error *error)
{
    if (!lock_device(tx, name, device, error)) {
        return false;
    }
    return sql_await(tx, error);
}

bool note_device_activity(struct tx *tx, int64_t device, int64_t time, struct error *error)
{
    return sql_run(tx,
                   SQL("UPDATE devices SET last_upload = $2 WHERE id = $1", INT(device), INT(time)),
                   error);
}

static bool leave_streams(struct tx *tx, int64_t device, struct error *error)
{
    if (!journal_withdraw(tx, device, error)) {
        return false;
    }
    if (!touch_streams_of(tx, device, -1, error)) {
        return false;
    }
    /* Removals take turns, so whichever takes a stream's last member sees that it does. */
    if (!sql_run(tx,
                 SQL("INSERT INTO emptied_streams SELECT stream FROM members AS own"
                     " WHERE device = $1 AND NOT EXISTS (SELECT 1 FROM members"
                     " WHERE stream = own.stream AND device <> $1) ON CONFLICT DO NOTHING",
                     INT(device)),
                 error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM members WHERE device = $1", INT(device)), error);
}

static bool delete_device(struct tx *tx, int64_t device, const char *name, struct error *error)
{
    if (!leave_streams(tx, device, error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM agents WHERE device = $1 AND state <> $2", TEXT(name),
                     INT(AGENT_STOPPED)),
                 error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM devices WHERE id = $1", INT(device)), error);
}

bool delete_some_devices(struct tx *tx, struct leaving_devices *devices, struct error *error)
{
    size_t deleted = 0;

    for (int64_t weight = 0; deleted < devices->count && weight < SLICE_WITHDRAWN_SAMPLES;) {
        const struct leaving_device *device = &devices->at[deleted++];
        weight += device->weight;
        if (!delete_device(tx, device->id, device->name, error)) {
            return false;
        }
    }
    devices->count = deleted;
    return true;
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

    if (!lock_device_now(tx, name, &device, error)) {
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
        return delete_device(tx, device, name, error);
    }
    /* A device whose every upload was refused is known by those refusals alone. */
    return sql_changes(tx) > 0 || no_such_device(tx, name, error);
}

/* Deletes a slice of the devices that their token has taken along. */
static bool purge_agents(struct tx *tx, struct arena *arena, bool *found, struct error *error)
{
    struct leaving_devices leaving;

    if (!sql_rows(tx,
                  SQL("SELECT " LEAVING_DEVICE_COLUMNS " FROM devices WHERE name IN"
                      " (SELECT device FROM agents WHERE " IS_LEAVING " LIMIT $1)"
                      " ORDER BY name" LOCKED_FOR("UPDATE"),
                      INT(SLICE_DEVICES)),
                  INTO_LIST(&leaving, id, name, weight), arena, error)) {
        return false;
    }
    *found = leaving.count > 0;
    bool ok = delete_some_devices(tx, &leaving, error);
    for (size_t i = 0; ok && i < leaving.count; i++) {
        ok = delete_refusals(tx, leaving.at[i].name, error);
    }
    return ok;
}

/* No upload can reach it now. It stays if one has given it a member or a journal row before. */
static bool delete_unused_stream(struct tx *tx, int64_t stream, struct error *error)
{
    if (!note_deletion(tx, error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM streams WHERE id = $1 AND NOT " HAS_MEMBERS
                     " AND NOT EXISTS (SELECT 1 FROM journal WHERE stream = $1)",
                     INT(stream)),
                 error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE FROM tallies WHERE id >= $2 AND id < $3"
                       " AND NOT EXISTS (SELECT 1 FROM streams WHERE id = $1)",
                       INT(stream), INT(slot_id(stream, 0)), INT(slot_id(stream + 1, 0))),
                   error);
}

/* A stream that has lost its last member, as far as is known before it is locked. */
struct emptied_stream {
    int64_t id;
    int64_t is_locked;
};
ROWS_OF(emptied_streams, struct emptied_stream);

/* An upload that has the stream locked is about to give it a member. */
static bool lock_emptied(struct tx *tx, struct emptied_stream *stream, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM emptied_streams WHERE stream = $1"
                     " AND EXISTS (SELECT 1 FROM members WHERE members.stream = $1)",
                     INT(stream->id)),
                 error)) {
        return false;
    }
    return sql_ask(tx,
                   SQL("SELECT 1 FROM streams WHERE id = $1 AND NOT " HAS_MEMBERS
                       " AND NOT EXISTS (SELECT 1 FROM journal WHERE stream = $1)" //
                       LOCKED_FOR("UPDATE SKIP LOCKED"),
                       INT(stream->id)),
                   INTO_VALUE(&stream->is_locked), NULL, error);
}

bool sweep_streams(struct tx *tx, struct error *error)
{
    struct arena arena = {0};
    struct emptied_streams streams;
    bool ok = sql_rows(tx, SQL("SELECT stream FROM emptied_streams"), INTO_LIST(&streams, id),
                       &arena, error);

    for (size_t i = 0; ok && i < streams.count; i++) {
        ok = lock_emptied(tx, &streams.at[i], error);
    }
    ok = ok && sql_await(tx, error);
    for (size_t i = 0; ok && i < streams.count; i++) {
        ok = !streams.at[i].is_locked || delete_unused_stream(tx, streams.at[i].id, error);
    }
    arena_fini(&arena);
    return ok;
}

/* A stream or a member, with about the number of rows that go with it. */
struct weighed_row {
    int64_t id;
    int64_t weight;
};
ROWS_OF(weighed_rows, struct weighed_row);

static bool delete_member(struct tx *tx, int64_t member, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM samples WHERE id >= $1 AND id < $2", INT(slot_id(member, 0)),
                     INT(slot_id(member + 1, 0))),
                 error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM members WHERE id = $1", INT(member)), error);
}

/* The first streams of the oldest removed build that has any. */
#define HIDDEN_STREAMS                                                                             \
    " FROM streams WHERE build = (SELECT min(id) FROM builds WHERE name IS NULL"                   \
    " AND EXISTS (SELECT 1 FROM streams WHERE build = builds.id)) ORDER BY kind, package LIMIT $1"

/* The caller has deleted their members. */
static bool delete_streams(struct tx *tx, struct weighed_rows streams, struct error *error)
{
    int64_t rows = 0;

    /* A fold that has its rows locked gets to commit first, and any other loses them. */
    if (!sql_run(tx,
                 SQL("SELECT 1 FROM journal WHERE stream IN (SELECT id" HIDDEN_STREAMS ")"
                     " ORDER BY id" LOCKED_FOR("UPDATE"),
                     INT(SLICE_STREAMS)),
                 error)) {
        return false;
    }
    for (size_t i = 0; i < streams.count && rows < SLICE_ROWS; i++) {
        rows += streams.at[i].weight;
        if (!journal_clear(tx, streams.at[i].id, error)) {
            return false;
        }
        if (!delete_unused_stream(tx, streams.at[i].id, error)) {
            return false;
        }
    }
    return true;
}

/* Deletes a slice of the removed builds' members, or else of their streams. */
static bool purge_streams(struct tx *tx, struct arena *arena, bool *found, struct error *error)
{
    struct weighed_rows streams;
    struct weighed_rows members;
    int64_t rows = 0;

    if (!sql_ask_rows(tx, SQL("SELECT id, next_slot" HIDDEN_STREAMS, INT(SLICE_STREAMS)),
                      INTO_LIST(&streams, id, weight), arena, error)) {
        return false;
    }
    if (!sql_ask_rows(tx,
                      SQL("SELECT id, 1 + length(roster) FROM members"
                          " WHERE stream IN (SELECT id" HIDDEN_STREAMS ") LIMIT $2",
                          INT(SLICE_STREAMS), INT(SLICE_ROWS)),
                      INTO_LIST(&members, id, weight), arena, error)) {
        return false;
    }
    if (!sql_await(tx, error)) {
        return false;
    }
    *found = streams.count > 0;
    for (size_t i = 0; i < members.count && rows < SLICE_ROWS; i++) {
        rows += members.at[i].weight;
        if (!delete_member(tx, members.at[i].id, error)) {
            return false;
        }
    }
    return !*found || rows >= SLICE_ROWS || delete_streams(tx, streams, error);
}

/* A build stays, without a name, for as long as it holds the code of apps in use. */
static bool purge_builds(struct tx *tx, bool *more, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM device_builds WHERE (device, build) IN (SELECT device, build"
                     " FROM builds JOIN device_builds ON build = id WHERE name IS NULL LIMIT $1)",
                     INT(SLICE_ROWS)),
                 error)) {
        return false;
    }
    *more = sql_changes(tx) == SLICE_ROWS;
    if (*more) {
        return true;
    }
    return sql_run(tx,
                   SQL("DELETE FROM builds WHERE name IS NULL"
                       " AND NOT EXISTS (SELECT 1 FROM jars WHERE build = builds.id)"),
                   error);
}

bool store_purge(struct tx *tx, bool *more, struct error *error)
{
    struct arena arena = {0};
    bool ok = purge_agents(tx, &arena, more, error);

    if (ok && !*more) {
        ok = purge_streams(tx, &arena, more, error);
    }
    if (ok && !*more) {
        ok = purge_builds(tx, more, error);
    }
    arena_fini(&arena);
    return ok;
}

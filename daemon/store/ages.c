/* Keeps the uptime, and finds the devices, builds and results that are past an age. */
#include "store/ages.h"

#include "store/internal.h"

/* One table's statements. */
struct aged_table {
    const char *name;
    const char *adopt;
    const char *note;
    const char *count;
    const char *trust;
    const char *list_due;
};

/* A date that is not noted yet is as young as can be. */
#define PAST(date, limit) "(noted = " date " AND since <= " limit ")"

/* What is dated $1 or later gets the age 0. */
#define ADOPT(table, date)                                                                         \
    "UPDATE " table " SET since = CASE WHEN " date " < $1 THEN " date " - $1 ELSE 0 END"

/* A row that an upload has locked is getting a new date, so it is neither due nor worth noting. */
#define UNLESS_IN_USE LOCKED_FOR("NO KEY UPDATE SKIP LOCKED")

/* `live` says which rows count at all, and `expires` which of those may go. */
/* clang-format off */
#define AGED_TABLE(table, columns, date, live, expires, weight, lock) {                            \
    .name = (table),                                                                               \
    .adopt = ADOPT(table, date) ", noted = " date,                                                 \
    .note = "UPDATE " table " SET noted = " date ", since = " UPTIME                               \
        " WHERE id IN (SELECT id FROM " table " WHERE noted <> " date UNLESS_IN_USE ")",           \
    .count = "SELECT count(*),"                                                                    \
        " count(*) FILTER (WHERE " PAST(date, "$2") " AND " expires "),"                           \
        " count(*) FILTER (WHERE (" PAST(date, "$2") " OR " date " < $4) AND " expires "),"        \
        " count(*) FILTER (WHERE (" PAST(date, "$3") " OR " date " < $4) AND " expires "),"        \
        " sum(" weight "),"                                                                        \
        " sum(" weight ") FILTER (WHERE (" PAST(date, "$3") " OR " date " < $4) AND " expires ")"  \
        " FROM " table " WHERE " live " AND NOT (" PAST(date, "$1") " AND " expires ")",           \
    .trust = "UPDATE " table " SET noted = " date ", since = $1"                                   \
        " WHERE " date " < $2 AND NOT " PAST(date, "$1") " AND " expires,                          \
    .list_due = "SELECT " columns " FROM " table " WHERE " live " AND " PAST(date, "$1")           \
        " AND " expires " LIMIT 500" lock,                                                         \
}
/* clang-format on */

#define HAS_NO_PIN                                                                                 \
    "builds.id NOT IN (SELECT build FROM jobs JOIN results ON job = jobs.id WHERE pinned = 1)"
#define BUILD_DEVICES                                                                              \
    "(SELECT max((SELECT sum(devices) FROM stream_counts WHERE stream = streams.id))"              \
    " FROM streams WHERE build = builds.id)"
#define IS_REPLACED                                                                                \
    "pinned = 0 AND held = 0 AND EXISTS (SELECT 1 FROM results AS newer"                           \
    " WHERE newer.job = results.job AND newer.held = 0 AND newer.id > results.id"                  \
    " AND newer.by_publisher <= results.by_publisher)"

/* A build that is due is locked by its name, since its row's lock would hide an upload's date. */
static const struct aged_table tables[AGED_SORTS] = {
    [AGED_DEVICES] = AGED_TABLE("devices", LEAVING_DEVICE_COLUMNS, "last_upload", "TRUE", "TRUE",
                                "1", UNLESS_IN_USE),
    [AGED_BUILDS] = AGED_TABLE("builds", "id, name", "last_active", "name IS NOT NULL", HAS_NO_PIN,
                               BUILD_DEVICES, ""),
    [AGED_RESULTS] = AGED_TABLE("results", "id", "created", "TRUE", IS_REPLACED, "1", ""),
};

const char *aged_sort_name(enum aged_sort sort)
{
    return tables[sort].name;
}

/*
 * An earlier release kept only dates. They are measured from the last sign of life in the database,
 * unless the clock is earlier still. So neither a clock that is ahead nor an old backup ages them.
 */
static bool start_uptime(struct tx *tx, int64_t now, struct error *error)
{
    int64_t start;

    if (!sql_integer(tx, SQL("SELECT max(last_active) FROM builds"), &start, error)) {
        return false;
    }
    start = MIN(start, now);
    for (size_t i = 0; i < AGED_SORTS; i++) {
        if (!sql_run(tx, SQL(tables[i].adopt, INT(start)), error)) {
            return false;
        }
    }
    if (!sql_run(tx, SQL(ADOPT("refusals", "last_time"), INT(start)), error)) {
        return false;
    }
    if (!sql_run(tx, SQL(ADOPT("activity", "hour"), INT(start)), error)) {
        return false;
    }
    return sql_run(tx, SQL("INSERT INTO uptime VALUES (1, 0)"), error);
}

bool store_advance_uptime(struct tx *tx, int64_t passed, int64_t now, int64_t *uptime,
                          struct error *error)
{
    bool started;

    if (!sql_exists(tx, SQL("SELECT 1 FROM uptime"), &started, error)) {
        return false;
    }
    if (!started && !start_uptime(tx, now, error)) {
        return false;
    }
    /* If it is lower than it was, the database has gone back to an earlier state, and stays so. */
    if (!sql_run(tx,
                 SQL("UPDATE uptime SET elapsed = $2 WHERE elapsed >= $1 AND elapsed < $2",
                     INT(*uptime), INT(*uptime + passed)),
                 error)) {
        return false;
    }
    return store_read_uptime(tx, uptime, error);
}

bool store_read_uptime(struct tx *tx, int64_t *uptime, struct error *error)
{
    return sql_integer(tx, SQL("SELECT " UPTIME), uptime, error);
}

bool store_note_dates(struct tx *tx, struct error *error)
{
    for (size_t i = 0; i < AGED_SORTS; i++) {
        if (!sql_run(tx, SQL(tables[i].note), error)) {
            return false;
        }
    }
    return true;
}

bool store_count_ages(struct tx *tx, enum aged_sort sort, struct age_limits limits,
                      struct age_counts *counts, struct error *error)
{
    return sql_row(tx,
                   SQL(tables[sort].count, INT(limits.confirmed), INT(limits.due), INT(limits.soon),
                       INT(limits.date)),
                   INTO(counts, stored, due, overdue, leaving, weight, leaving_weight), NULL,
                   error);
}

bool store_trust_dates(struct tx *tx, enum aged_sort sort, struct age_limits limits,
                       struct error *error)
{
    return sql_run(tx, SQL(tables[sort].trust, INT(limits.due), INT(limits.date)), error);
}

static bool remove_devices(struct tx *tx, struct sql due, struct arena *arena, size_t *removed,
                           struct error *error)
{
    struct leaving_devices devices;

    if (!sql_rows(tx, due, INTO_LIST(&devices, id, name, weight), arena, error)) {
        return false;
    }
    bool ok = delete_some_devices(tx, &devices, error);
    *removed = devices.count;
    return ok;
}

/* An upload may be under way, or may have given the build a new date since it was listed. */
static bool remove_if_idle(struct tx *tx, const struct build_row *build, const char *actor,
                           size_t *removed, struct error *error)
{
    bool is_idle;

    if (!try_lock_build(tx, build->name, &is_idle, error)) {
        return false;
    }
    if (is_idle &&
        !sql_exists(
            tx, SQL("SELECT 1 FROM builds WHERE id = $1 AND noted = last_active", INT(build->id)),
            &is_idle, error)) {
        return false;
    }
    if (!is_idle) {
        return true;
    }
    if (!expire_build(tx, build->id, error)) {
        return false;
    }
    ++*removed;
    return store_audit(tx, actor, "build remove", build->name, error);
}

static bool remove_builds(struct tx *tx, struct sql due, const char *actor, struct arena *arena,
                          size_t *removed, struct error *error)
{
    struct build_rows builds;
    bool ok = sql_rows(tx, due, INTO_LIST(&builds, id, name), arena, error);

    for (size_t i = 0; ok && i < builds.count; i++) {
        ok = remove_if_idle(tx, &builds.at[i], actor, removed, error);
    }
    return ok;
}

static bool remove_results(struct tx *tx, struct sql due, struct arena *arena, size_t *removed,
                           struct error *error)
{
    struct id_rows results;
    bool ok = sql_rows(tx, due, INTO_VALUE_LIST(&results), arena, error);

    for (size_t i = 0; ok && i < results.count; i++) {
        ok = sql_run(tx, SQL("DELETE FROM results WHERE id = $1", INT(results.at[i])), error);
    }
    *removed = results.count;
    return ok;
}

bool store_remove_due(struct tx *tx, enum aged_sort sort, int64_t due, const char *actor,
                      size_t *removed, struct error *error)
{
    struct sql list = SQL(tables[sort].list_due, INT(due));
    struct arena arena = {0};
    bool ok;

    *removed = 0;
    if (sort == AGED_DEVICES) {
        ok = remove_devices(tx, list, &arena, removed, error);
    } else if (sort == AGED_BUILDS) {
        ok = remove_builds(tx, list, actor, &arena, removed, error);
    } else {
        ok = remove_results(tx, list, &arena, removed, error);
    }
    arena_fini(&arena);
    return ok;
}

bool store_get_expiry(struct tx *tx, enum aged_sort sort, struct expiry_row *row,
                      struct error *error)
{
    /* As aggregates, so that there is a row even before the first round. */
    return sql_row(tx,
                   SQL("SELECT max(kept), max(lost), max(lost_since), coalesce(max(confirmed), $2)"
                       " FROM expiries WHERE sort = $1",
                       TEXT(tables[sort].name), INT(INT64_MIN)),
                   INTO(row, kept, lost, lost_since, confirmed), NULL, error);
}

bool store_put_expiry(struct tx *tx, enum aged_sort sort, const struct expiry_row *row,
                      struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO expiries VALUES ($1, $2, $3, $4, $5) ON CONFLICT (sort)"
                       " DO UPDATE SET kept = $2, lost = $3, lost_since = $4, confirmed = $5",
                       TEXT(tables[sort].name), INT(row->kept), INT(row->lost),
                       INT(row->lost_since), INT(row->confirmed)),
                   error);
}

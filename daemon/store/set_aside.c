#include "store/set_aside.h"

#include "store/internal.h"

bool store_override_device(struct tx *tx, const char *name, enum override override,
                           const char *reason, struct error *error)
{
    int64_t device;

    if (!lock_device_now(tx, name, &device, error)) {
        return false;
    }
    if (!device) {
        return no_such_device(tx, name, error);
    }
    if (!sql_run(tx, SQL("DELETE FROM device_overrides WHERE device = $1", INT(device)), error)) {
        return false;
    }
    if (override != OVERRIDE_NONE &&
        !sql_run(tx,
                 SQL("INSERT INTO device_overrides VALUES ($1, $2, $3)", INT(device),
                     INT(override == OVERRIDE_SET_ASIDE), TEXT(reason)),
                 error)) {
        return false;
    }
    /* The next merges say anew whether it is an outlier. */
    if (!sql_run(tx, SQL("DELETE FROM outliers WHERE device = $1", INT(device)), error)) {
        return false;
    }
    return touch_streams_of(tx, device, 0, error);
}

bool store_list_overrides(struct tx *tx, struct arena *arena, struct override_rows *overrides,
                          struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT device, name, set_aside, reason FROM device_overrides"
                        " CROSS JOIN devices WHERE device = id ORDER BY device"),
                    INTO_LIST(overrides, device, name, set_aside, reason), arena, error);
}

#define JOB_ID "(SELECT jobs.id" JOBS JOB_IS ")"

bool store_put_outliers(struct tx *tx, const struct job_key *job, const struct aside_rows *devices,
                        struct error *error)
{
    bool ok = sql_run(tx, SQL("DELETE FROM outliers WHERE job = " JOB_ID, JOB_KEY(job)), error);

    for (size_t i = 0; ok && i < devices->count; i++) {
        const struct aside_row *row = &devices->at[i];
        if (row->by_admin) {
            continue;
        }
        /* Since the merge read, the device may have been removed, or decided on by an admin. */
        ok = sql_run(tx,
                     SQL("INSERT INTO outliers SELECT job.id, devices.id, $6"
                         " FROM " JOB_ID " AS job CROSS JOIN devices WHERE devices.id = $5"
                         " AND NOT EXISTS (SELECT 1 FROM device_overrides WHERE device = $5)",
                         JOB_KEY(job), INT(row->device), TEXT(row->reason)),
                     error);
    }
    return ok;
}

/* An outlier of several jobs has the reason that the newest of those jobs gave. */
#define LIVE_JOBS " JOIN jobs ON job = jobs.id JOIN builds ON build = builds.id"
#define SET_ASIDE                                                                                  \
    " FROM (SELECT device, set_aside AS by_admin, reason, '' AS build_name FROM device_overrides"  \
    " WHERE set_aside = 1 UNION ALL SELECT device, 0, reason, builds.name"                         \
    " FROM outliers AS found" LIVE_JOBS " WHERE job = (SELECT max(job) FROM outliers" LIVE_JOBS    \
    " WHERE device = found.device AND builds.name IS NOT NULL)) AS aside"                          \
    " JOIN devices ON device = devices.id"
#define ASIDE_COLUMNS "device, name, by_admin, reason, build_name"
#define ASIDE_MEMBERS device, name, by_admin, reason, build

bool store_list_set_aside(struct tx *tx, struct page *page, struct arena *arena,
                          struct aside_rows *devices, struct error *error)
{
    if (!sql_integer(tx, SQL("SELECT count(*)" SET_ASIDE), &page->total, error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL("SELECT " ASIDE_COLUMNS SET_ASIDE " ORDER BY name LIMIT $1 OFFSET $2",
                        INT(page->limit), INT(page->offset)),
                    INTO_LIST(devices, ASIDE_MEMBERS), arena, error);
}

bool store_find_set_aside(struct tx *tx, int64_t device, struct arena *arena, struct aside_row *row,
                          struct error *error)
{
    return sql_row(tx, SQL("SELECT " ASIDE_COLUMNS SET_ASIDE " WHERE device = $1", INT(device)),
                   INTO(row, ASIDE_MEMBERS), arena, error);
}

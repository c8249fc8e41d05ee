/* Lists devices. */
#include "store/listings.h"

#include "base/clock.h"
#include "store/sql.h"

#define NAME_MATCHES SQL_CONTAINS_FIRST("name")
#define DEVICES                                                                                    \
    " FROM devices WHERE " NAME_MATCHES " AND (?2 = '' OR EXISTS (SELECT 1 FROM members"           \
    " JOIN streams ON stream = streams.id JOIN builds ON build = builds.id"                        \
    " WHERE device = devices.id AND builds.name = ?2))"                                            \
    " AND (?3 = '' OR EXISTS (SELECT 1 FROM labels WHERE device = devices.id"                      \
    " AND labels.name = ?3 AND value = ?4)) AND (?5 = 0 OR last_upload < ?5)"
#define DEVICE_FILTER(filter)                                                                      \
    TEXT((filter)->match), TEXT((filter)->build), TEXT((filter)->label.name),                      \
        TEXT((filter)->label.value), INT((filter)->silent_since)

bool store_list_devices(struct tx *tx, const struct device_filter *filter, struct page *page,
                        struct arena *arena, struct device_rows *devices, struct error *error)
{
    return sql_integer(tx, SQL("SELECT count(*)" DEVICES, DEVICE_FILTER(filter)), &page->total,
                       error) &&
           sql_rows(tx,
                    SQL("SELECT id, name, first_seen, last_upload,"
                        " (SELECT sum(times) FROM refusals WHERE device = devices.name)" DEVICES
                        " ORDER BY name LIMIT ?6 OFFSET ?7",
                        DEVICE_FILTER(filter), INT(page->limit), INT(page->offset)),
                    "itiii", arena, devices, error);
}

bool store_describe_device(struct tx *tx, int64_t device, struct arena *arena,
                           struct text_rows *builds, struct label_rows *labels, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT DISTINCT name FROM members JOIN streams ON stream = streams.id"
                        " JOIN builds ON build = builds.id WHERE device = ?1 AND name IS NOT NULL"
                        " ORDER BY name",
                        INT(device)),
                    "t", arena, builds, error) &&
           sql_rows(
               tx,
               SQL("SELECT name, value FROM labels WHERE device = ?1 ORDER BY name", INT(device)),
               "tt", arena, labels, error);
}

bool store_each_named_member(struct tx *tx, int64_t stream, named_member_visitor *visit,
                             void *context, struct error *error)
{
    /* CROSS JOIN keeps the devices outermost, so that the rosters need no sorting. */
    struct query query =
        sql_open(tx,
                 SQL("SELECT name, members.id, version, roster FROM devices CROSS JOIN members"
                     " WHERE device = devices.id AND stream = ?1 ORDER BY name",
                     INT(stream)),
                 error);
    struct named_member row;
    bool ok = true;

    while (ok && sql_next(&query, "tiib", &row, NULL)) {
        ok = visit(context, &row, error);
    }
    return sql_close(&query) && ok;
}

/* The record of uploads and refusals. */

#define REFUSAL_MEMORY (30 * DAY)

static bool add_refusals(struct tx *tx, struct refusal_rows refusals, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < refusals.count; i++) {
        const struct refusal_row *row = &refusals.at[i];
        ok = sql_run(tx,
                     SQL("INSERT INTO refusals (device, build, code, message, times, last_time)"
                         " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (device, build, code)"
                         " DO UPDATE SET message = ?4, times = refusals.times + ?5, last_time = ?6",
                         TEXT(row->device), TEXT(row->build), TEXT(row->code), TEXT(row->message),
                         INT(row->count), INT(row->last)),
                     error);
    }
    return ok &&
           (refusals.count == 0 ||
            sql_run(tx,
                    SQL("DELETE FROM refusals WHERE id NOT IN"
                        " (SELECT id FROM refusals ORDER BY last_time DESC, id DESC LIMIT ?1)",
                        INT(MAX_STORED_REFUSALS)),
                    error));
}

bool store_add_arrivals(struct tx *tx, struct activity_row activity, struct refusal_rows refusals,
                        struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO activity VALUES (?1, ?2, ?3) ON CONFLICT (hour) DO UPDATE"
                       " SET accepted = activity.accepted + ?2, refused = activity.refused + ?3",
                       INT(activity.hour), INT(activity.accepted), INT(activity.refused)),
                   error) &&
           sql_run(tx,
                   SQL("DELETE FROM activity WHERE hour < ?1",
                       INT(activity.hour - MAX_ACTIVITY_HOURS * HOUR)),
                   error) &&
           sql_run(tx,
                   SQL("DELETE FROM refusals WHERE last_time < ?1",
                       INT(activity.hour - REFUSAL_MEMORY)),
                   error) &&
           add_refusals(tx, refusals, error);
}

#define REFUSALS " FROM refusals WHERE " SQL_CONTAINS_FIRST("device") " AND (?2 = '' OR build = ?2)"

bool store_list_refusals(struct tx *tx, const struct device_filter *filter, struct page *page,
                         struct arena *arena, struct refusal_rows *refusals, struct error *error)
{
    return sql_integer(tx,
                       SQL("SELECT count(*)" REFUSALS, TEXT(filter->match), TEXT(filter->build)),
                       &page->total, error) &&
           sql_rows(tx,
                    SQL("SELECT device, build, code, message, times, last_time" REFUSALS
                        " ORDER BY last_time DESC, id DESC LIMIT ?3 OFFSET ?4",
                        TEXT(filter->match), TEXT(filter->build), INT(page->limit),
                        INT(page->offset)),
                    "ttttii", arena, refusals, error);
}

bool store_list_activity(struct tx *tx, int64_t since, struct arena *arena,
                         struct activity_rows *hours, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT hour, accepted, refused FROM activity WHERE hour >= ?1"
                        " ORDER BY hour",
                        INT(since)),
                    "iii", arena, hours, error);
}

/* The record of uploads and refusals. */
#include "base/clock.h"
#include "store/listings.h"
#include "store/sql.h"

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

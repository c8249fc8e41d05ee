/* Keeps the record of uploads and refusals within its bounds. listings.c reads it. */
#include "base/clock.h"
#include "store/internal.h"
#include "store/listings.h"

#define REFUSAL_MEMORY (30 * DAY)

/* Both databases take a count here, but differ in their word for "all". */
#define ALL_AFTER(count) " LIMIT 9223372036854775807 OFFSET " count

static bool add_refusal(struct tx *tx, const struct refusal_record *refusal, struct error *error)
{
    const struct refusal_row *row = &refusal->row;

    if (!sql_run(tx,
                 SQL("INSERT INTO refusals (token, sender, known, device, build, cause, code,"
                     " message, times, last_time, since) VALUES ($1, $2,"
                     " (SELECT count(*) FROM devices WHERE name = $2), $3, $4, $5, $6, $7, $8, $9,"
                     " " UPTIME ") ON CONFLICT (sender, token, cause, device, build) DO UPDATE SET"
                     " message = $7, times = refusals.times + $8, last_time = $9,"
                     " since = excluded.since",
                     INT(refusal->token), TEXT(refusal->sender), TEXT(row->device),
                     TEXT(row->build), INT(refusal->cause), TEXT(row->code), TEXT(row->message),
                     INT(row->count), INT(row->last)),
                 error)) {
        return false;
    }
    /* The latest of each cause outlasts that cause's rows for other builds. */
    return sql_run(tx,
                   SQL("DELETE FROM refusals WHERE id IN (SELECT id FROM refusals"
                       " WHERE sender = $2 AND token = $1 ORDER BY row_number() OVER"
                       " (PARTITION BY cause ORDER BY " NEWEST_REFUSAL_FIRST "),"
                       " " NEWEST_REFUSAL_FIRST ALL_AFTER("$3") ")",
                       INT(refusal->token), TEXT(refusal->sender), INT(MAX_SENDER_REFUSALS)),
                   error);
}

/* The rows that came last give way, so that a flood pushes out none of those before it. */
static bool bound_token(struct tx *tx, int64_t token, struct error *error)
{
    for (int known = 0; known <= 1; known++) {
        if (!sql_run(tx,
                     SQL("DELETE FROM refusals WHERE id IN (SELECT id FROM refusals"
                         " WHERE token = $1 AND known = $2 ORDER BY id" ALL_AFTER("$3") ")",
                         INT(token), INT(known), INT(MAX_TOKEN_REFUSALS)),
                     error)) {
            return false;
        }
    }
    return true;
}

bool store_add_arrivals(struct tx *tx, struct activity_row activity,
                        struct refusal_records refusals, struct error *error)
{
    bool ok = sql_run(tx,
                      SQL("INSERT INTO activity VALUES ($1, $2, $3, " UPTIME ")"
                          " ON CONFLICT (hour) DO UPDATE SET accepted = activity.accepted + $2,"
                          " refused = activity.refused + $3, since = excluded.since",
                          INT(activity.hour), INT(activity.accepted), INT(activity.refused)),
                      error);

    for (size_t i = 0; ok && i < refusals.count; i++) {
        int64_t token = refusals.at[i].token;
        bool is_tokens_last = i + 1 == refusals.count || refusals.at[i + 1].token != token;
        ok = add_refusal(tx, &refusals.at[i], error);
        if (ok && is_tokens_last) {
            ok = bound_token(tx, token, error);
        }
    }
    return ok;
}

bool store_forget_arrivals(struct tx *tx, bool *more, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM activity WHERE since < " UPTIME " - $1",
                     INT(MAX_ACTIVITY_HOURS * HOUR)),
                 error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM refusals WHERE id IN"
                     " (SELECT id FROM refusals WHERE since < " UPTIME " - $1 LIMIT $2)",
                     INT(REFUSAL_MEMORY), INT(SLICE_ROWS)),
                 error)) {
        return false;
    }
    *more = sql_changes(tx) == SLICE_ROWS;
    return true;
}

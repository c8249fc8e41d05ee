/*
 * Notes what uploads change in the rows that they share: a stream's, a token's and a build's. No
 * writer waits for another here.
 *
 * The counts of a stream or a token are split over a row for each stripe, and readers add those up.
 * A stripe belongs to one connection at a time. SQLite has only the stripe 0.
 */
#include "store/backend.h"
#include "store/internal.h"

#define ADD_STREAM_COUNTS                                                                          \
    " ON CONFLICT (stream, stripe) DO UPDATE"                                                      \
    " SET revision = stream_counts.revision + excluded.revision,"                                  \
    " devices = stream_counts.devices + excluded.devices,"                                         \
    " last_upload = coalesce(nullif(excluded.last_upload, 0), stream_counts.last_upload)"

bool count_in_stream(struct tx *tx, int64_t stream, struct stream_counts gain, struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO stream_counts VALUES ($1, $2, $3, $4, $5)" ADD_STREAM_COUNTS,
                       INT(stream), INT(tx->stripe), INT(gain.revision), INT(gain.devices),
                       INT(gain.last_upload)),
                   error);
}

/* Not those of a removed build, which a purge may be deleting. */
bool touch_streams_of(struct tx *tx, int64_t device, int64_t devices_gained, struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO stream_counts SELECT stream, $2, 1, $3, 0 FROM members"
                       " JOIN streams ON stream = streams.id JOIN builds ON build = builds.id"
                       " WHERE device = $1 AND name IS NOT NULL" ADD_STREAM_COUNTS,
                       INT(device), INT(tx->stripe), INT(devices_gained)),
                   error);
}

bool recount_stream(struct tx *tx, int64_t stream, struct error *error)
{
    if (!sql_run(tx,
                 SQL("INSERT INTO emptied_streams SELECT id FROM streams"
                     " WHERE id = $1 AND NOT " HAS_MEMBERS " ON CONFLICT DO NOTHING",
                     INT(stream)),
                 error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("INSERT INTO stream_counts VALUES ($1, $2, 1,"
                       " (SELECT count(*) FROM members WHERE stream = $1) - (SELECT"
                       " coalesce(sum(devices), 0) FROM stream_counts WHERE stream = $1), 0)" //
                       ADD_STREAM_COUNTS,
                       INT(stream), INT(tx->stripe)),
                   error);
}

/* The token may have been revoked since its upload began. */
bool count_in_token(struct tx *tx, int64_t token, struct quota made, struct error *error)
{
    if (made.builds + made.devices + made.keys == 0) {
        return true;
    }
    return sql_run(
        tx,
        SQL("INSERT INTO token_counts SELECT id, $2, $3, $4, $5 FROM tokens WHERE id = $1"
            " ON CONFLICT (token, stripe) DO UPDATE"
            " SET builds_made = token_counts.builds_made + $3,"
            " devices_made = token_counts.devices_made + $4,"
            " keys_made = token_counts.keys_made + $5",
            INT(token), INT(tx->stripe), INT(made.builds), INT(made.devices), INT(made.keys)),
        error);
}

/* Whoever has the row locked is giving it much the same time, or is noting one that is recent. */
bool note_build_activity(struct tx *tx, const char *build, int64_t time, struct error *error)
{
    return sql_run(tx,
                   SQL("UPDATE builds SET last_active = $2 WHERE id = (SELECT id FROM builds"
                       " WHERE name = $1" LOCKED_FOR("NO KEY UPDATE SKIP LOCKED") ")",
                       TEXT(build), INT(time)),
                   error);
}

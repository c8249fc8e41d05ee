/* Lists devices, and the record of uploads and refusals. */
#include "store/listings.h"

#include "store/internal.h"

/*
 * Whether the column contains $1, in any ASCII case. LIKE would see wildcards in it. The empty
 * piece of the column lends $1 its collation, by which PostgreSQL would otherwise fold more
 * letters.
 */
#define CONTAINS_FIRST(column)                                                                     \
    "($1 = '' OR replace(lower(" column "), lower(substr(" column ", 1, 0) || $1), '')"            \
    " <> lower(" column "))"

#define NAME_MATCHES CONTAINS_FIRST("name")
#define DEVICES                                                                                    \
    " FROM devices WHERE " NAME_MATCHES " AND ($2 = '' OR EXISTS (SELECT 1 FROM members"           \
    " JOIN streams ON stream = streams.id JOIN builds ON build = builds.id"                        \
    " WHERE device = devices.id AND builds.name = $2)"                                             \
    " OR name IN (SELECT device FROM agents WHERE build = $2 AND trouble <> ''))"                  \
    " AND ($3 = '' OR EXISTS (SELECT 1 FROM labels WHERE device = devices.id"                      \
    " AND labels.name = $3 AND value = $4)) AND ($5 = 0 OR last_upload < $5)"                      \
    " AND ($6 = 0 OR name IN (SELECT device FROM agents WHERE trouble <> ''))"                     \
    " AND ($7 = '' OR name IN (SELECT agents.device FROM agents JOIN tokens ON token = tokens.id"  \
    " WHERE tokens.name = $7))"
#define DEVICE_FILTER(filter)                                                                      \
    TEXT((filter)->match), TEXT((filter)->build), TEXT((filter)->label.name),                      \
        TEXT((filter)->label.value), INT((filter)->silent_since), INT((filter)->only_troubled),    \
        TEXT((filter)->token)

bool store_list_devices(struct tx *tx, const struct device_filter *filter, struct page *page,
                        struct arena *arena, struct device_rows *devices, struct error *error)
{
    if (!sql_integer(tx, SQL("SELECT count(*)" DEVICES, DEVICE_FILTER(filter)), &page->total,
                     error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL("SELECT id, name, first_seen, last_upload,"
                        " (SELECT sum(times) FROM refusals WHERE device = devices.name)" DEVICES
                        " ORDER BY name LIMIT $8 OFFSET $9",
                        DEVICE_FILTER(filter), INT(page->limit), INT(page->offset)),
                    INTO_LIST(devices, id, name, first_seen, last_upload, refusals), arena, error);
}

bool store_count_devices(struct tx *tx, int64_t *count, struct error *error)
{
    return sql_integer(tx, SQL("SELECT count(*) FROM devices"), count, error);
}

bool store_describe_device(struct tx *tx, int64_t device, struct arena *arena,
                           struct text_rows *builds, struct label_rows *labels, struct error *error)
{
    if (!sql_rows(tx,
                  SQL("SELECT DISTINCT name FROM members JOIN streams ON stream = streams.id"
                      " JOIN builds ON build = builds.id WHERE device = $1 AND name IS NOT NULL"
                      " ORDER BY name",
                      INT(device)),
                  INTO_VALUE_LIST(builds), arena, error)) {
        return false;
    }
    return sql_rows(
        tx, SQL("SELECT name, value FROM labels WHERE device = $1 ORDER BY name", INT(device)),
        INTO_LIST(labels, name, value), arena, error);
}

bool store_each_label(struct tx *tx, label_visitor *visit, void *context, struct error *error)
{
    struct sql_query query =
        sql_open(tx, SQL("SELECT device, name, value FROM labels ORDER BY name, value"), error);
    struct device_label row;

    while (sql_next(&query, INTO(&row, device, label.name, label.value), NULL)) {
        query.failed = !visit(context, &row, error);
    }
    return sql_close(&query);
}

bool store_each_named_member(struct tx *tx, int64_t stream, named_member_visitor *visit,
                             void *context, struct error *error)
{
    /* CROSS JOIN keeps the devices outermost, so that the rosters need no sorting. */
    struct sql_query query =
        sql_open(tx,
                 SQL("SELECT name, members.id, version, roster FROM devices CROSS JOIN members"
                     " WHERE device = devices.id AND stream = $1 ORDER BY name",
                     INT(stream)),
                 error);
    struct named_member row;

    while (sql_next(&query, INTO(&row, device, id, version, roster), NULL)) {
        query.failed = !visit(context, &row, error);
    }
    return sql_close(&query);
}

#define REFUSALS " FROM refusals WHERE " CONTAINS_FIRST("device") " AND ($2 = '' OR build = $2)"

bool store_list_refusals(struct tx *tx, const struct device_filter *filter, struct page *page,
                         struct arena *arena, struct refusal_rows *refusals, struct error *error)
{
    if (!sql_integer(tx, SQL("SELECT count(*)" REFUSALS, TEXT(filter->match), TEXT(filter->build)),
                     &page->total, error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL("SELECT device, build, code, message, times, last_time" REFUSALS
                        " ORDER BY " NEWEST_REFUSAL_FIRST " LIMIT $3 OFFSET $4",
                        TEXT(filter->match), TEXT(filter->build), INT(page->limit),
                        INT(page->offset)),
                    INTO_LIST(refusals, device, build, code, message, count, last), arena, error);
}

bool store_list_activity(struct tx *tx, int64_t since, struct arena *arena,
                         struct activity_rows *hours, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT hour, accepted, refused FROM activity WHERE hour >= $1"
                        " ORDER BY hour",
                        INT(since)),
                    INTO_LIST(hours, hour, accepted, refused), arena, error);
}

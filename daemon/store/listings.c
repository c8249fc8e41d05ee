/* Lists devices, builds, jobs, and the record of uploads and refusals. */
#include "store/listings.h"

#include "store/agents.h"
#include "store/any_case.h"
#include "store/internal.h"

/* Whether the column has what $1 finds, which is from any_case_regex(). */
#define CONTAINS_FIRST(column) "($1 = '' OR regexp_match(" column ", $1) IS NOT NULL)"
#define NAME_MATCHES CONTAINS_FIRST("name")

/* clang-format off */
/* A device whose uploads are refused is in trouble, but it is not silent. */
#define SILENT_SINCE(time)                                                                         \
    "(last_upload < " time " AND NOT EXISTS (SELECT 1 FROM refusals"                               \
    " WHERE refusals.device = devices.name AND last_time >= " time "))"

#define WITH_REFUSED                                                                               \
    "(SELECT id, name, first_seen, last_upload FROM devices UNION ALL"                             \
    " SELECT 0, device, 0, 0 FROM refusals WHERE device <> ''"                                     \
    " AND NOT EXISTS (SELECT 1 FROM devices WHERE name = device) GROUP BY device) AS devices"

#define FILTERED_DEVICES(source)                                                                   \
    " FROM " source " WHERE " NAME_MATCHES " AND ($2 = '' OR EXISTS (SELECT 1 FROM members"        \
    " JOIN streams ON stream = streams.id JOIN builds ON build = builds.id"                        \
    " WHERE device = devices.id AND builds.name = $2)"                                             \
    " OR name IN (SELECT device FROM agents WHERE build = $2 AND trouble <> '')"                   \
    " OR (id = 0 AND name IN (SELECT device FROM refusals WHERE build = $2)))"                     \
    " AND ($3 = '' OR EXISTS (SELECT 1 FROM labels WHERE device = devices.id"                      \
    " AND labels.name = $3 AND value = $4)) AND ($5 = 0 OR " SILENT_SINCE("$5") ")"                \
    " AND ($6 = 0 OR name IN (SELECT device FROM agents WHERE trouble <> ''))"                     \
    " AND ($7 = '' OR name IN (SELECT agents.device FROM agents JOIN tokens ON token = tokens.id"  \
    " WHERE tokens.name = $7))"

#define COUNT_DEVICES(source) "SELECT count(*)" FILTERED_DEVICES(source)
#define PAGE_DEVICES(source)                                                                       \
    "SELECT id, name, first_seen, last_upload,"                                                    \
    " (SELECT sum(times) FROM refusals WHERE device = chosen.name),"                               \
    " (SELECT max(last_time) FROM refusals WHERE device = chosen.name)"                            \
    " FROM (SELECT id, name, first_seen, last_upload" FILTERED_DEVICES(source)                     \
    " ORDER BY name LIMIT $8 OFFSET $9) AS chosen ORDER BY name"
/* clang-format on */

#define DEVICE_FILTER(regex, filter)                                                               \
    TEXT(regex), TEXT((filter)->build), TEXT((filter)->label.name), TEXT((filter)->label.value),   \
        INT((filter)->silent_since), INT((filter)->only_troubled), TEXT((filter)->token)

bool store_list_devices(struct tx *tx, const struct device_filter *filter, struct page *page,
                        struct arena *arena, struct device_rows *devices, struct error *error)
{
    const char *count =
        filter->with_refused ? COUNT_DEVICES(WITH_REFUSED) : COUNT_DEVICES("devices");
    const char *select =
        filter->with_refused ? PAGE_DEVICES(WITH_REFUSED) : PAGE_DEVICES("devices");
    const char *regex = any_case_regex(arena, filter->match);

    if (!regex) {
        return error_no_memory(error);
    }
    if (!sql_integer(tx, SQL(count, DEVICE_FILTER(regex, filter)), &page->total, error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL(select, DEVICE_FILTER(regex, filter), INT(page->limit), INT(page->offset)),
                    INTO_LIST(devices, id, name, first_seen, last_upload, refusals, last_refusal),
                    arena, error);
}

bool store_survey_agents(struct tx *tx, int64_t token, int64_t silent_since,
                         struct agent_health *health, struct error *error)
{
    /* clang-format off */
    static const char statement[] =
        "SELECT count(*), count(*) FILTER (WHERE trouble <> ''),"
        " count(*) FILTER (WHERE " SILENT_SINCE("$3") ")"
        " FROM agents JOIN devices ON name = agents.device WHERE token = $1 AND state = $2";
    /* clang-format on */

    return sql_row(tx, SQL(statement, INT(token), INT(AGENT_ACTIVE), INT(silent_since)),
                   INTO(health, agents, troubled, silent), NULL, error);
}

bool store_list_device_ids(struct tx *tx, struct arena *arena, struct id_rows *devices,
                           struct error *error)
{
    return sql_rows(tx, SQL("SELECT id FROM devices ORDER BY id"), INTO_VALUE_LIST(devices), arena,
                    error);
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

/* clang-format off */
#define REFUSALS                                                                                   \
    " FROM refusals WHERE " CONTAINS_FIRST("device") " AND ($2 = '' OR build = $2)"                \
    " AND ($3 = '' OR device = $3)"
/* clang-format on */

bool store_list_refusals(struct tx *tx, const struct refusal_filter *filter, struct page *page,
                         struct arena *arena, struct refusal_rows *refusals, struct error *error)
{
    const char *regex = any_case_regex(arena, filter->match);

    if (!regex) {
        return error_no_memory(error);
    }
    if (!sql_integer(
            tx,
            SQL("SELECT count(*)" REFUSALS, TEXT(regex), TEXT(filter->build), TEXT(filter->device)),
            &page->total, error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL("SELECT device, build, code, message, times, last_time" REFUSALS
                        " ORDER BY " NEWEST_REFUSAL_FIRST " LIMIT $4 OFFSET $5",
                        TEXT(regex), TEXT(filter->build), TEXT(filter->device), INT(page->limit),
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

#define LIVE_BUILDS " FROM builds WHERE name IS NOT NULL"

bool store_count_builds(struct tx *tx, struct build_counts *counts, struct error *error)
{
    /* SQLite counts a whole table without reading its rows. */
    return sql_row(tx,
                   SQL("SELECT (SELECT count(*)" LIVE_BUILDS "), (SELECT count(*) FROM streams)"
                       " - (SELECT count(*) FROM streams"
                       "    WHERE build IN (SELECT id FROM builds WHERE name IS NULL))"),
                   INTO(counts, builds, streams), NULL, error);
}

bool store_page_builds(struct tx *tx, const char *match, struct page *page, struct arena *arena,
                       struct build_rows *builds, struct error *error)
{
    const char *regex = any_case_regex(arena, match);

    if (!regex) {
        return error_no_memory(error);
    }
    if (!sql_integer(tx, SQL("SELECT count(*)" LIVE_BUILDS " AND " NAME_MATCHES, TEXT(regex)),
                     &page->total, error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL("SELECT " BUILD_COLUMNS " FROM (SELECT *" LIVE_BUILDS " AND " NAME_MATCHES
                        " ORDER BY name LIMIT $2 OFFSET $3) AS chosen ORDER BY name",
                        TEXT(regex), INT(page->limit), INT(page->offset)),
                    INTO_LIST(builds, BUILD_MEMBERS), arena, error);
}

#define RECENT_FIRST " ORDER BY last_active DESC, id DESC"

bool store_list_recent_builds(struct tx *tx, int64_t limit, struct arena *arena,
                              struct build_rows *builds, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT " BUILD_COLUMNS " FROM (SELECT *" LIVE_BUILDS RECENT_FIRST
                        " LIMIT $1) AS chosen" RECENT_FIRST,
                        INT(limit)),
                    INTO_LIST(builds, BUILD_MEMBERS), arena, error);
}

/* These are spelled as in the schema, so that the databases use its partial indexes. */
#define HAS_BARE_HOLD "jobs.hold <> ''"
#define HAS_HELD_RESULT "jobs.id IN (SELECT job FROM results WHERE held = 1)"
#define IS_HELD                                                                                    \
    "jobs.id IN (SELECT id FROM jobs WHERE hold <> '' UNION ALL SELECT job FROM results WHERE "    \
    "held = 1)"
#define HAS_FAILED "outcome = 'failed'"

/* Whether the job is shown, where $n is a filter's `package_needs_result`. */
#define IS_SHOWN(n)                                                                                \
    "($" #n " = 0 OR package = '' OR EXISTS (SELECT 1 FROM results WHERE job = jobs.id))"
/* CROSS JOIN keeps the jobs outermost, where a sort's index can serve. */
#define WITH_BUILDS " FROM jobs CROSS JOIN builds WHERE build = builds.id"
#define FILTERED_JOBS(sort)                                                                        \
    WITH_BUILDS                                                                                    \
    " AND " sort                                                                                   \
    " AND " CONTAINS_FIRST("jobs.name") " AND ($2 = '' OR builds.name = $2) AND " IS_SHOWN(3)
#define BY_KEY " ORDER BY jobs.name, builds.name, kind, package"

/* A job's columns take look-ups of their own, so the jobs are chosen first. */
/* clang-format off */
#define SORT_STATEMENTS(sort) {                                                                    \
    .count = "SELECT count(*)" FILTERED_JOBS(sort),                                                \
    .page = "SELECT " JOB_COLUMNS WITH_BUILDS " AND jobs.id IN"                                    \
        " (SELECT jobs.id" FILTERED_JOBS(sort) BY_KEY " LIMIT $4 OFFSET $5)" BY_KEY,               \
    .newest = "SELECT " JOB_COLUMNS WITH_BUILDS " AND jobs.id IN"                                  \
        " (SELECT id FROM jobs WHERE " sort " AND " IS_SHOWN(1) " ORDER BY id DESC LIMIT $2)"      \
        " ORDER BY jobs.id DESC",                                                                  \
}
/* clang-format on */

static const struct {
    const char *count;
    const char *page;
    const char *newest;
} job_statements[] = {
    [JOBS_ALL] = SORT_STATEMENTS("TRUE"),
    [JOBS_HELD] = SORT_STATEMENTS(IS_HELD),
    [JOBS_FAILED] = SORT_STATEMENTS(HAS_FAILED),
    [JOBS_WITHOUT_PACKAGE] = SORT_STATEMENTS("package = ''"),
};

#define JOB_FILTER(regex, filter)                                                                  \
    TEXT(regex), TEXT((filter)->build), INT((filter)->package_needs_result)

bool store_page_jobs(struct tx *tx, const struct job_filter *filter, struct page *page,
                     struct arena *arena, struct job_rows *jobs, struct error *error)
{
    const char *regex = any_case_regex(arena, filter->match);

    if (!regex) {
        return error_no_memory(error);
    }
    if (!sql_integer(tx, SQL(job_statements[filter->sort].count, JOB_FILTER(regex, filter)),
                     &page->total, error)) {
        return false;
    }
    return sql_rows(tx,
                    SQL(job_statements[filter->sort].page, JOB_FILTER(regex, filter),
                        INT(page->limit), INT(page->offset)),
                    INTO_LIST(jobs, JOB_MEMBERS), arena, error);
}

bool store_list_newest_jobs(struct tx *tx, const struct job_filter *filter, int64_t limit,
                            struct arena *arena, struct job_rows *jobs, struct error *error)
{
    return sql_rows(
        tx, SQL(job_statements[filter->sort].newest, INT(filter->package_needs_result), INT(limit)),
        INTO_LIST(jobs, JOB_MEMBERS), arena, error);
}

#define COUNT_SHOWN(sort) "(SELECT count(*) FROM jobs WHERE " sort " AND " IS_SHOWN(1) ")"

bool store_count_troubled_jobs(struct tx *tx, const struct job_filter *filter,
                               struct job_counts *counts, struct error *error)
{
    /* clang-format off */
    static const char statement[] = "SELECT 0, " COUNT_SHOWN(IS_HELD) ", "
        COUNT_SHOWN(HAS_BARE_HOLD) " + " COUNT_SHOWN(HAS_HELD_RESULT) ", " COUNT_SHOWN(HAS_FAILED);
    /* clang-format on */

    return sql_row(tx, SQL(statement, INT(filter->package_needs_result)),
                   INTO(counts, jobs, held, holds, failed), NULL, error);
}

bool store_count_jobs(struct tx *tx, const struct job_filter *filter, struct job_counts *counts,
                      struct error *error)
{
    /* The jobs with a result, and the others that have no package. Indexes have both. */
    static const char shown[] = "SELECT (SELECT count(DISTINCT job) FROM results)"
                                " + (SELECT count(*) FROM jobs WHERE package = ''"
                                "    AND NOT EXISTS (SELECT 1 FROM results WHERE job = jobs.id))";

    if (!store_count_troubled_jobs(tx, filter, counts, error)) {
        return false;
    }
    return sql_integer(tx, SQL(filter->package_needs_result ? shown : "SELECT count(*) FROM jobs"),
                       &counts->jobs, error);
}

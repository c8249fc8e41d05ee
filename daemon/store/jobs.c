/*
 * Removes jobs, on request or once the devices that they read are gone. It also finds whether a
 * build has a package, which decides both whether a job may start and whether it must go.
 *
 * A job's row and its results name packages, so they must not outlive the samples. The sweep erases
 * a job's results once its stream is empty and none of the devices that made them is left. For a
 * job that pools, every build's stream must be empty. A pinned result always stays, and so does the
 * job of the unnamed app, which names no package.
 */
#include "store/jobs.h"

#include "dex/key.h"
#include "store/contents.h"
#include "store/internal.h"

#define SWEEP_ACTOR "upkeep"

bool store_remove_job(struct tx *tx, int64_t job, struct error *error)
{
    int64_t pinned;

    if (!sql_integer(tx, SQL("SELECT id FROM results WHERE job = $1 AND pinned = 1", INT(job)),
                     &pinned, error)) {
        return false;
    }
    if (pinned) {
        return error_set(error, ERROR_CONFLICT,
                         "result %lld is pinned; run `fleetprof unpin %lld` first",
                         (long long)pinned, (long long)pinned);
    }
    return sql_run(tx, SQL("DELETE FROM jobs WHERE id = $1", INT(job)), error);
}

struct package_search {
    const char *wanted;
    struct nearest *nearest; /* may be NULL */
    bool found;
};

static void offer_package(struct package_search *search, const char *package)
{
    if (strcmp(package, search->wanted) == 0) {
        search->found = true;
    } else if (search->nearest) {
        nearest_offer(search->nearest, package);
    }
}

/* A stream without a package has them in its keys. Build 0 and an empty kind stand for any. */
static bool search_keys(struct tx *tx, int64_t build, const char *kind,
                        struct package_search *search, struct error *error)
{
    struct sql_query query =
        sql_open(tx,
                 SQL("SELECT key FROM streams JOIN slots ON stream = streams.id"
                     " WHERE build BETWEEN $1 AND $2 AND ($3 = '' OR kind = $3) AND package = ''"
                     " AND " HAS_MEMBERS,
                     INT(build), INT(build ? build : INT64_MAX), TEXT(kind)),
                 error);
    struct buffer text = {0};
    struct span bytes;

    while (!search->found && sql_next(&query, INTO_VALUE(&bytes), NULL)) {
        text.size = 0;
        buffer_append(&text, bytes.data, bytes.size);
        const char *key = buffer_string(&text);
        if (key && key_package(key)) {
            offer_package(search, key_package(key));
        }
        query.failed = !buffer_check(&text, error);
    }
    buffer_fini(&text);
    return sql_close(&query);
}

static bool search_build(struct tx *tx, int64_t build, struct arena *arena,
                         struct package_search *search, struct error *error)
{
    struct name_rows names;

    if (!sql_rows(tx, SQL("SELECT package FROM streams WHERE build = $1", INT(build)),
                  INTO_VALUE_LIST(&names), arena, error)) {
        return false;
    }
    for (size_t i = 0; i < names.count; i++) {
        offer_package(search, names.at[i]);
    }
    if (!search->found && !search_keys(tx, build, "", search, error)) {
        return false;
    }
    if (search->found) {
        return true;
    }
    if (!store_list_registered_apps(tx, build, true, arena, &names, error)) {
        return false;
    }
    for (size_t i = 0; i < names.count; i++) {
        offer_package(search, names.at[i]);
    }
    return true;
}

bool store_find_package(struct tx *tx, int64_t build, const char *package, struct nearest *nearest,
                        bool *found, struct error *error)
{
    struct package_search search = {package, nearest, false};
    struct arena arena = {0};

    /* A glob of apps asks for each of them, so the usual answer must not list them all. */
    if (!sql_exists(tx,
                    SQL("SELECT 1 FROM streams WHERE build = $1 AND package = $2 UNION ALL"
                        " SELECT 1 FROM jars WHERE build = $1 AND package = $2",
                        INT(build), TEXT(package)),
                    &search.found, error)) {
        return false;
    }
    bool ok = search.found || search_build(tx, build, &arena, &search, error);
    arena_fini(&arena);
    *found = search.found;
    return ok;
}

/* Leaves `*device` 0 if all of the result's devices are gone. */
static bool find_voter(struct tx *tx, int64_t result, struct arena *arena, int64_t *device,
                       struct error *error)
{
    struct snapshot_row snapshot;
    int64_t voter = 0;
    int64_t next = 0; /* the first device that exists, from the voter in hand on */

    if (!store_read_snapshot_voters(tx, result, arena, &snapshot, error)) {
        return false;
    }
    for (struct cursor in = cursor_over(snapshot.voters); !*device && cursor_left(&in) > 0;) {
        voter = (int64_t)((uint64_t)voter + cursor_varint(&in));
        if (voter > next &&
            !sql_integer(tx,
                         SQL("SELECT coalesce(min(id), $2) FROM devices WHERE id >= $1", INT(voter),
                             INT(INT64_MAX)),
                         &next, error)) {
            return false;
        }
        *device = voter == next ? voter : 0;
    }
    return true;
}

/* A job that has lost its witness, and has no stream of its own. */
struct idle_job {
    int64_t id;
    int64_t build; /* 0, for any, if it pools */
    const char *kind;
    const char *package;
    const char *subject; /* for the audit trail */
};
ROWS_OF(idle_jobs, struct idle_job);

static bool erase_job(struct tx *tx, const struct idle_job *job, struct error *error)
{
    if (!sql_run(tx, SQL("DELETE FROM results WHERE job = $1 AND pinned = 0", INT(job->id)),
                 error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM jobs WHERE id = $1"
                     " AND NOT EXISTS (SELECT 1 FROM results WHERE job = $1)",
                     INT(job->id)),
                 error)) {
        return false;
    }
    return store_audit(tx, SWEEP_ACTOR, "job remove", job->subject, error);
}

static bool sweep_job(struct tx *tx, const struct idle_job *job, struct arena *arena,
                      struct error *error)
{
    struct package_search search = {.wanted = job->package};
    struct id_rows results;
    int64_t witness = 0;

    if (!store_list_results(tx, job->id, arena, &results, error)) {
        return false;
    }
    for (size_t i = results.count; !witness && i-- > 0;) {
        if (!find_voter(tx, results.at[i], arena, &witness, error)) {
            return false;
        }
    }
    if (witness) {
        return sql_run(
            tx, SQL("UPDATE jobs SET witness = $2 WHERE id = $1", INT(job->id), INT(witness)),
            error);
    }
    /* An app's merge also reads the boot profiles. */
    const char *kind = strcmp(job->kind, "regular") == 0 ? "boot" : job->kind;
    if (*job->package && !search_keys(tx, job->build, kind, &search, error)) {
        return false;
    }
    /* A bare row has only the name to lose, and may be a hold that someone has yet to see. */
    if (!search.found && results.count == 0 && !search_keys(tx, 0, "", &search, error)) {
        return false;
    }
    return search.found || erase_job(tx, job, error);
}

bool store_sweep_jobs(struct tx *tx, struct error *error)
{
    struct arena arena = {0};
    struct idle_jobs jobs;
    bool ok = sql_rows(
        tx,
        SQL("SELECT jobs.id, CASE pools WHEN 1 THEN 0 ELSE build END, kind, package,"
            " builds.name || ': ' || jobs.name"
            " FROM jobs JOIN builds ON build = builds.id WHERE (kind <> 'regular' OR package <> '')"
            " AND witness >= 0 AND NOT EXISTS (SELECT 1 FROM devices WHERE devices.id = witness)"
            " AND NOT EXISTS (SELECT 1 FROM streams WHERE streams.build = jobs.build"
            "  AND streams.kind = jobs.kind AND streams.package = jobs.package AND " HAS_MEMBERS ")"
            /* Apart from the test above, which can then use the index, and read only once. */
            " AND (pools = 0 OR kind || ' ' || package NOT IN"
            "  (SELECT DISTINCT kind || ' ' || package FROM streams WHERE " HAS_MEMBERS "))"
            " AND (EXISTS (SELECT 1 FROM results WHERE job = jobs.id AND pinned = 0)"
            "  OR (package <> '' AND NOT EXISTS (SELECT 1 FROM results WHERE job = jobs.id)"
            "   AND package NOT IN (SELECT package FROM streams WHERE " HAS_MEMBERS ")"
            "   AND package NOT IN (SELECT package FROM jars)))"),
        INTO_LIST(&jobs, id, build, kind, package, subject), &arena, error);

    for (size_t i = 0; ok && i < jobs.count; i++) {
        struct arena scratch = {0};
        ok = sweep_job(tx, &jobs.at[i], &scratch, error);
        arena_fini(&scratch);
    }
    arena_fini(&arena);
    return ok;
}

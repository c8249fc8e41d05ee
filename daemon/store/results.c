/*
 * Jobs and their results.
 *
 * A job's row says how its last run went. A run that gives a result also stores its files, its
 * snapshot and the list of its code. The current result is the pinned one, or else the newest that
 * is not held.
 *
 * Holds outlast the last run. A held result waits until it is released, rejected, or replaced by
 * the job's next result. One that is released keeps its hold's reason, and is known by that. A hold
 * without a result lasts until it is rejected, or a run gets as far as making files. A job can have
 * both at once, and the end of one leaves the other.
 */
#include "store/contents.h"
#include "store/internal.h"
#include "store/jobs.h"
#include "store/listings.h"

bool store_find_job(struct tx *tx, const struct job_key *key, struct arena *arena,
                    struct job_row *job, struct error *error)
{
    return sql_row(tx, SQL("SELECT " JOB_COLUMNS JOBS JOB_IS, JOB_KEY(key)), INTO(job, JOB_MEMBERS),
                   arena, error);
}

bool store_list_jobs(struct tx *tx, struct arena *arena, struct job_rows *jobs, struct error *error)
{
    return sql_rows(
        tx, SQL("SELECT " JOB_COLUMNS JOBS " ORDER BY jobs.name, builds.name, kind, package"),
        INTO_LIST(jobs, JOB_MEMBERS), arena, error);
}

static bool insert_code(struct tx *tx, int64_t result, const struct run_record *run,
                        struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < run->code.count; i++) {
        const struct dex_file_row *file = &run->code.at[i];
        ok = sql_run(tx,
                     SQL("INSERT INTO result_code VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9,"
                         " nullif($10, ''))",
                         INT(result), INT(i), TEXT(file->entry), INT(file->header_offset),
                         INT(file->checksum), INT(file->other_checksum), INT(file->position),
                         TEXT(file->jar), TEXT(file->role), TEXT(file->mapping)),
                     error);
    }
    return ok;
}

/*
 * Another build's first result may be held for how it compares with this job's last one. So when
 * that changes, its schedule must not take it for unchanged.
 */
static bool wake_other_builds(struct tx *tx, int64_t result, struct error *error)
{
    return sql_run(tx,
                   SQL("UPDATE jobs SET stamp = '' WHERE (name, kind, package) ="
                       " (SELECT name, kind, package FROM jobs AS own"
                       "  JOIN results ON job = own.id WHERE results.id = $1)"
                       " AND id IN (SELECT job FROM results WHERE held = 1)"
                       " AND NOT EXISTS (SELECT 1 FROM results WHERE job = jobs.id AND held = 0)",
                       INT(result)),
                   error);
}

static bool delete_held_result(struct tx *tx, int64_t job, bool by_publisher, struct error *error)
{
    int64_t others = 0;

    if (by_publisher &&
        !sql_integer(tx,
                     SQL("SELECT id FROM results WHERE job = $1 AND held = 1 AND by_publisher = 0",
                         INT(job)),
                     &others, error)) {
        return false;
    }
    if (others) {
        return error_set(
            error, ERROR_FORBIDDEN,
            "this job's result %lld is held, and a publish token did not make it; have "
            "an admin release or reject it, or give another --job",
            (long long)others);
    }
    return sql_run(tx, SQL("DELETE FROM results WHERE job = $1 AND held = 1", INT(job)), error);
}

static bool insert_result(struct tx *tx, int64_t job, const struct run_record *run, int64_t *result,
                          struct error *error)
{
    int64_t newest;

    if (!sql_integer(tx, SQL("SELECT" NEWEST_RESULT " FROM jobs WHERE id = $1", INT(job)), &newest,
                     error)) {
        return false;
    }
    if (newest != run->newest_result) {
        return error_set(error, ERROR_CONFLICT,
                         "another daemon published a result of this job meanwhile");
    }
    if (!delete_held_result(tx, job, run->by_publisher, error)) {
        return false;
    }
    if (!sql_integer(tx,
                     SQL("INSERT INTO results (job, created, held, fingerprint, devices, main_file,"
                         " hold, by_publisher, setting_size)"
                         " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING id",
                         INT(job), INT(run->time), INT(run->held), TEXT(run->fingerprint),
                         INT(run->devices), TEXT(run->main_file ? run->main_file : ""),
                         TEXT(run->message), INT(run->by_publisher), INT(run->setting_size)),
                     result, error)) {
        return false;
    }
    if (!run->held && !wake_other_builds(tx, *result, error)) {
        return false;
    }
    if (!insert_code(tx, *result, run, error)) {
        return false;
    }
    return store_put_contents(tx, *result, run, error);
}

bool store_commit_run(struct tx *tx, const struct run_record *run, int64_t *result,
                      struct error *error)
{
    bool has_result = run->files.count > 0;
    const char *bare_hold = run->held && !has_result ? run->message : "";
    int64_t build;
    int64_t job;

    *result = 0;
    if (!store_find_build(tx, run->key.build, &build, error)) {
        return false;
    }
    if (has_result && build != run->build) {
        return error_set(error, ERROR_CONFLICT, "the build was removed meanwhile");
    }
    if (!sql_integer(tx,
                     SQL("INSERT INTO jobs (build, kind, package, name, last_run, outcome,"
                         " message, stamp, hold, witness, pools)"
                         " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $12)"
                         " ON CONFLICT (build, kind, package, name) DO UPDATE SET last_run = $5,"
                         " outcome = $6, message = $7, stamp = $8,"
                         " hold = CASE WHEN $11 = 1 THEN jobs.hold ELSE $9 END,"
                         " witness = coalesce(nullif($10, 0), jobs.witness),"
                         " pools = CASE WHEN $10 = 0 THEN jobs.pools ELSE $12 END RETURNING id",
                         INT(build), TEXT(run->key.kind), TEXT(run->key.package),
                         TEXT(run->key.name), INT(run->time), TEXT(run->outcome),
                         TEXT(run->message), TEXT(run->stamp), TEXT(bare_hold), INT(run->witness),
                         INT(run->inconclusive), INT(run->pools)),
                     &job, error)) {
        return false;
    }
    return !has_result || insert_result(tx, job, run, result, error);
}

bool store_find_result(struct tx *tx, const struct job_key *key, bool held, struct arena *arena,
                       struct result_row *result, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT id, created, held, fingerprint, pinned FROM results WHERE held = $5"
                       " AND job = (SELECT jobs.id" JOBS JOB_IS ") ORDER BY id DESC LIMIT 1",
                       JOB_KEY(key), INT(held)),
                   INTO(result, id, created, held, fingerprint, pinned), arena, error);
}

bool store_find_current_result(struct tx *tx, const struct job_key *key, struct arena *arena,
                               struct result_row *result, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT id, created, held, fingerprint, pinned FROM results WHERE held = 0"
                       " AND job = (SELECT jobs.id" JOBS JOB_IS ")"
                       " ORDER BY pinned DESC, id DESC LIMIT 1",
                       JOB_KEY(key)),
                   INTO(result, id, created, held, fingerprint, pinned), arena, error);
}

bool store_find_newest_result(struct tx *tx, const char *job, int64_t *result, struct error *error)
{
    return sql_integer(tx,
                       SQL("SELECT max(results.id) FROM results JOIN jobs ON job = jobs.id"
                           " WHERE name = $1",
                           TEXT(job)),
                       result, error);
}

bool store_list_earlier_results(struct tx *tx, const struct job_key *key, const char *file,
                                struct arena *arena, struct earlier_results *results,
                                struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT result, builds.name, methods + classes" JOBS
                        " JOIN result_files ON in_snapshot = 0 AND result_files.name = $4"
                        " AND result ="
                        " (SELECT id FROM results WHERE job = jobs.id AND held = 0 AND EXISTS"
                        "  (SELECT 1 FROM result_files AS own WHERE own.result = results.id"
                        "   AND own.in_snapshot = 0 AND own.name = $4) ORDER BY id DESC LIMIT 1)"
                        " WHERE jobs.name = $1 AND kind = $2 AND package = $3 ORDER BY result DESC",
                        TEXT(key->name), TEXT(key->kind), TEXT(key->package), TEXT(file)),
                    INTO_LIST(results, id, build, items), arena, error);
}

/* If the last run was held and no hold is left, its outcome becomes what the admin decided. */
static bool settle_outcome(struct tx *tx, int64_t job, const char *outcome, struct error *error)
{
    return sql_run(tx,
                   SQL("UPDATE jobs SET outcome = $2, message = ''"
                       " WHERE id = $1 AND outcome = 'held' AND hold = ''",
                       INT(job), TEXT(outcome)),
                   error);
}

bool store_release_result(struct tx *tx, int64_t result, struct error *error)
{
    int64_t job;

    if (!sql_integer(tx,
                     SQL("UPDATE results SET held = 0 WHERE id = $1 RETURNING job", INT(result)),
                     &job, error)) {
        return false;
    }
    /* A later run that was skipped had compared itself with the result before this one. */
    if (!sql_run(tx,
                 SQL("UPDATE jobs SET stamp = '' WHERE id = $1 AND outcome <> 'held'", INT(job)),
                 error)) {
        return false;
    }
    if (!wake_other_builds(tx, result, error)) {
        return false;
    }
    return settle_outcome(tx, job, "published", error);
}

bool store_reject_hold(struct tx *tx, const struct job_row *job, struct error *error)
{
    const char *text = *job->result_hold ? "DELETE FROM results WHERE job = $1 AND held = 1"
                                         : "UPDATE jobs SET hold = '' WHERE id = $1";

    if (!sql_run(tx, SQL(text, INT(job->id)), error)) {
        return false;
    }
    return settle_outcome(tx, job->id, "rejected", error);
}

/* Publish tokens' results are counted apart, so that no number of them pushes the others out. */
bool store_remove_old_results(struct tx *tx, int64_t keep, struct error *error)
{
    return sql_run(
        tx,
        SQL("DELETE FROM results WHERE pinned = 0 AND id IN (SELECT id FROM"
            " (SELECT id,"
            " row_number() OVER (PARTITION BY job, by_publisher ORDER BY id DESC) AS place"
            " FROM results WHERE held = 0) AS ranked"
            " WHERE place > 1 AND place > $1)",
            INT(keep)),
        error);
}

#define RESULTS " FROM results JOIN jobs ON job = jobs.id JOIN builds ON build = builds.id"
#define FILTERED(sort)                                                                             \
    " WHERE " sort " AND results.id BETWEEN $1 AND $2 AND ($3 = '' OR jobs.name = $3)"             \
    " AND ($4 = '' OR builds.name = $4) AND ($5 = '' OR package = $5)"
#define FILTER(filter)                                                                             \
    INT((filter)->id), INT((filter)->id ? (filter)->id : INT64_MAX), TEXT((filter)->key.name),     \
        TEXT((filter)->key.build), TEXT((filter)->key.package)

/* clang-format off */
#define COUNT_RESULTS(sort) "SELECT count(*)" RESULTS FILTERED(sort)
#define PAGE_RESULTS(sort)                                                                         \
    "SELECT results.id, results.created, jobs.name, builds.name, kind, package, held, pinned,"     \
    " CASE WHEN held = 0 AND results.hold <> '' THEN 1 ELSE 0 END,"                                \
    " (SELECT id FROM results AS other WHERE other.job = jobs.id AND other.held = 0"               \
    " ORDER BY other.pinned DESC, id DESC LIMIT 1),"                                               \
    " devices, main_file, methods, classes" RESULTS " LEFT JOIN result_files"                      \
    " ON result = results.id AND in_snapshot = 0 AND result_files.name = main_file" FILTERED(sort) \
    " ORDER BY results.id DESC LIMIT $6 OFFSET $7"
/* clang-format on */

/* Spelled as in the schema, so that the databases use its partial index. */
#define IS_PINNED "pinned = 1"

bool store_page_results(struct tx *tx, const struct result_filter *filter, struct page *page,
                        struct arena *arena, struct listed_results *results, struct error *error)
{
    const char *count = filter->only_pinned ? COUNT_RESULTS(IS_PINNED) : COUNT_RESULTS("TRUE");
    const char *select = filter->only_pinned ? PAGE_RESULTS(IS_PINNED) : PAGE_RESULTS("TRUE");

    if (!sql_integer(tx, SQL(count, FILTER(filter)), &page->total, error)) {
        return false;
    }
    return sql_rows(tx, SQL(select, FILTER(filter), INT(page->limit), INT(page->offset)),
                    INTO_LIST(results, id, created, key.name, key.build, key.kind, key.package,
                              held, pinned, released, current_result, devices, main_file, methods,
                              classes),
                    arena, error);
}

bool store_get_result(struct tx *tx, int64_t id, struct arena *arena, struct listed_result *result,
                      struct error *error)
{
    struct result_filter filter = {.id = id, .key = {"", "", "", ""}};
    struct listed_results results;

    if (!store_page_results(tx, &filter, &(struct page){.limit = 1}, arena, &results, error)) {
        return false;
    }
    if (id == 0 || results.count == 0) {
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no result %lld; `fleetprof results` lists them", (long long)id);
    }
    *result = results.at[0];
    return true;
}

bool store_pin_result(struct tx *tx, int64_t id, bool pinned, struct error *error)
{
    if (pinned && !sql_run(tx,
                           SQL("UPDATE results SET pinned = 0 WHERE pinned = 1"
                               " AND job = (SELECT job FROM results WHERE id = $1)",
                               INT(id)),
                           error)) {
        return false;
    }
    return sql_run(tx, SQL("UPDATE results SET pinned = $2 WHERE id = $1", INT(id), INT(pinned)),
                   error);
}

bool store_list_result_code(struct tx *tx, int64_t result, struct arena *arena,
                            struct dex_file_rows *files, struct error *error)
{
    return sql_rows(
        tx,
        SQL("SELECT entry, header_offset, checksum, other_checksum, position, jar, role,"
            " 0, '', coalesce(mapping, '') FROM result_code WHERE result = $1 ORDER BY place",
            INT(result)),
        INTO_LIST(files, DEX_FILE_MEMBERS), arena, error);
}

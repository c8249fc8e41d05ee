#include "maintenance/verify.h"

#include "base/digest.h"
#include "store/code.h"

struct inspection {
    struct tx *tx;
    struct verification *verification;
    struct arena arena;
};

bool verify_note(struct verification *verification, int64_t *findings, const struct error *error)
{
    if (error->code != ERROR_CORRUPT) {
        return false;
    }
    ++*findings;
    verification->report(error->message);
    return true;
}

static bool note_lasting(struct inspection *inspection, const struct error *error)
{
    return verify_note(inspection->verification, &inspection->verification->lasting, error);
}

static bool check_streams(struct inspection *inspection, struct error *error)
{
    struct build_rows builds;
    bool ok = store_list_builds(inspection->tx, &inspection->arena, &builds, error);

    for (size_t i = 0; ok && i < builds.count; i++) {
        struct stream_rows streams;
        ok = store_list_streams(inspection->tx, builds.at[i].id, &inspection->arena, &streams,
                                error);
        for (size_t j = 0; ok && j < streams.count; j++) {
            ok = verify_stream(inspection->tx, inspection->verification, builds.at[i].name,
                               &streams.at[j], error);
        }
    }
    return ok;
}

static bool check_orphans(struct inspection *inspection, struct error *error)
{
    struct verification *verification = inspection->verification;
    int64_t orphans;

    if (!store_count_orphans(inspection->tx, &orphans, error)) {
        return false;
    }
    if (orphans == 0) {
        return true;
    }
    error_format(error, ERROR_CORRUPT, "samples or tallies belong to no device or stream (%lld)",
                 (long long)orphans);
    return verify_note(verification, &verification->mendable, error) &&
           (!verification->rebuild || store_remove_orphans(inspection->tx, error));
}

static bool check_digest(struct inspection *inspection, struct span content, const char *sha256,
                         struct error *error)
{
    inspection->verification->files++;
    return strcmp(digest_of(content).hex, sha256) == 0 ||
           error_set(error, ERROR_CORRUPT, "it differs from its SHA-256");
}

static bool check_dex_entries(struct inspection *inspection, struct error *error)
{
    struct dex_entry_uses entries;
    bool ok = store_list_dex_entries(inspection->tx, &inspection->arena, &entries, error);

    for (size_t i = 0; ok && i < entries.count; i++) {
        struct arena arena = {0};
        struct span content;
        if (!code_load_entry(inspection->tx, entries.at[i].sha256, &arena, &content, error) ||
            !check_digest(inspection, content, entries.at[i].sha256, error)) {
            error_prefix(error, "%s of the registered %s", entries.at[i].what, entries.at[i].jar);
            ok = note_lasting(inspection, error);
        }
        arena_fini(&arena);
    }
    return ok;
}

static bool check_result(struct inspection *inspection, const struct job_key *job, int64_t result,
                         struct error *error)
{
    struct result_file_rows files;
    bool ok = store_list_result_files(inspection->tx, result, &inspection->arena, &files, error);

    if (ok && files.count == 0) {
        error_format(error, ERROR_CORRUPT, "build %s, job %s, result %lld: its files are gone",
                     job->build, job->name, (long long)result);
        return note_lasting(inspection, error);
    }
    for (size_t i = 0; ok && i < files.count; i++) {
        struct buffer content = {0};
        if (!store_read_result_file(inspection->tx, result, files.at[i].name, &content, error) ||
            !check_digest(inspection, buffer_span(&content), files.at[i].sha256, error)) {
            error_prefix(error, "build %s, job %s, result %lld, %s", job->build, job->name,
                         (long long)result, files.at[i].name);
            ok = note_lasting(inspection, error);
        }
        buffer_fini(&content);
    }
    return ok;
}

static bool check_results(struct inspection *inspection, struct error *error)
{
    struct job_rows jobs;
    bool ok = store_list_jobs(inspection->tx, &inspection->arena, &jobs, error);

    for (size_t i = 0; ok && i < jobs.count; i++) {
        struct id_rows results;
        ok = store_list_results(inspection->tx, jobs.at[i].id, &inspection->arena, &results, error);
        for (size_t j = 0; ok && j < results.count; j++) {
            ok = check_result(inspection, &jobs.at[i].key, results.at[j], error);
        }
    }
    return ok;
}

static bool check_stored_files(struct inspection *inspection, struct error *error)
{
    struct file_rows files;
    bool ok = store_list_files(inspection->tx, &inspection->arena, &files, error);

    for (size_t i = 0; ok && i < files.count; i++) {
        struct arena arena = {0};
        struct file_row file;
        if (!store_get_file(inspection->tx, files.at[i].name, &arena, &file, error) ||
            !check_digest(inspection, file.content, file.sha256, error)) {
            error_prefix(error, "the stored file %s", files.at[i].name);
            ok = note_lasting(inspection, error);
        }
        arena_fini(&arena);
    }
    return ok;
}

static bool inspect(struct tx *tx, void *verification, struct error *error)
{
    struct inspection inspection = {.tx = tx, .verification = verification};
    bool ok = store_check(tx, error) && check_streams(&inspection, error) &&
              check_orphans(&inspection, error) && check_dex_entries(&inspection, error) &&
              check_results(&inspection, error) && check_stored_files(&inspection, error);

    arena_fini(&inspection.arena);
    return ok;
}

bool verify_store(struct store *store, struct verification *verification, struct error *error)
{
    return (verification->rebuild ? store_write : store_read)(store, inspect, verification, error);
}

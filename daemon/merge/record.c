/* Stores a merge's outcome or failure, with its result and the audit trail, in one transaction. */
#include "merge/attempt.h"

#include <ctype.h>

#include "archive/compress.h"
#include "base/log.h"
#include "base/shell.h"
#include "merge/result_snapshot.h"
#include "store/schedules.h"

/* Leaves the file's content deflated, if that is smaller. */
static bool pack_file(struct result_file *file, struct result_file_row *row, struct error *error)
{
    struct buffer spare = {0};
    bool ok = true;

    *row = (struct result_file_row){.name = file->name,
                                    .size = (int64_t)file->content.size,
                                    .sha256 = file->digest.hex,
                                    .methods = file->methods,
                                    .classes = file->classes};
    if (!file->compressed) {
        ok = compress_append(buffer_span(&file->content), &spare, error);
        if (ok && spare.size < file->content.size) {
            struct buffer plain = file->content;
            file->content = spare;
            spare = plain;
        }
    }
    row->stored = buffer_span(&file->content);
    buffer_fini(&spare);
    return ok;
}

static bool pack_result(struct merge *merge, struct span report, struct run_record *record,
                        struct error *error)
{
    struct result_file_rows *rows = &record->files;
    struct result_file file = {.name = REPORT_FILE, .methods = -1, .classes = -1};

    buffer_append(&file.content, report.data, report.size);
    if (!merge_add_file(merge, file, error)) {
        return false;
    }
    if (!result_snapshot_pack(merge, record, error)) {
        return false;
    }
    rows->at = arena_array(&merge->arena, merge->files.count, sizeof *rows->at);
    if (!rows->at) {
        return error_no_memory(error);
    }
    for (; rows->count < merge->files.count; rows->count++) {
        if (!pack_file(&merge->files.at[rows->count], &rows->at[rows->count], error)) {
            return false;
        }
    }
    return true;
}

/* A daemon that was frozen must not put its old outcome over that of the one which took over. */
static bool check_no_later_run(struct tx *tx, struct merge_attempt *attempt, struct error *error)
{
    struct job_row job;

    if (!attempt->request->options->scheduled || !attempt->has_looked) {
        return true;
    }
    if (!store_find_job(tx, &attempt->record.key, &attempt->merge.arena, &job, error)) {
        return false;
    }
    if (job.last_run != attempt->last_run) {
        return error_set(error, ERROR_CONFLICT, "another daemon ran this job meanwhile");
    }
    return true;
}

static bool write_record(struct tx *tx, void *context, struct error *error)
{
    struct merge_attempt *attempt = context;
    const struct job_key *key = &attempt->record.key;
    int64_t result;

    if (!check_no_later_run(tx, attempt, error)) {
        return false;
    }
    if (!attempt->leaves_no_job && !store_commit_run(tx, &attempt->record, &result, error)) {
        return false;
    }
    /* A run that failed, or took a result's votes, has found out nothing about the devices. */
    bool has_counted = *attempt->record.stamp && !attempt->request->result;
    if (has_counted && !store_put_outliers(tx, key, &attempt->merge.counts.set_aside, error)) {
        return false;
    }
    /* The daemon has survived the merge, whoever asked for it. */
    bool has_ended = attempt->has_begun || has_counted;
    if (has_ended && !store_forget_merge(tx, key->name, target_number(key), error)) {
        return false;
    }
    if (!attempt->request->actor) {
        return true;
    }
    const char *subject = arena_printf(&attempt->merge.arena, "%s: %s", key->build, key->name);
    if (!subject) {
        return error_no_memory(error);
    }
    return store_audit(tx, attempt->request->actor, "merge", subject, error);
}

bool attempt_record_outcome(struct merge_attempt *attempt, struct span report, struct error *error)
{
    struct merge *merge = &attempt->merge;
    struct run_record *record = &attempt->record;

    record->outcome = outcome_name(merge->outcome);
    record->held = merge->outcome == OUTCOME_HELD;
    record->message = record->held ? merge->reason : "";
    record->inconclusive = merge->outcome == OUTCOME_EMPTY;
    record->witness = merge->counts.voters.count > 0 ? *vec_last(&merge->counts.voters) : 0;
    record->pools = attempt->request->result ? merge->inputs.options->also_builds.count > 0
                                             : merge->inputs.builds > 1;
    record->by_publisher = attempt->request->by_publisher;
    record->build = merge->inputs.build;
    record->newest_result = merge->inputs.job.newest_result;
    record->stamp = merge->inputs.stamp.hex;
    record->fingerprint = merge->inputs.fingerprint.hex;

    /* A request that finds nothing to merge is likely mistyped, so it starts no job. */
    bool is_first_request = !merge->inputs.options->scheduled && !merge->inputs.job.id;
    bool found_nothing = merge->outcome == OUTCOME_EMPTY || merge->is_misdirected;
    attempt->leaves_no_job = is_first_request && found_nothing;

    /* A held result is stored too, so that an admin can look at it and release it. */
    bool has_result = merge->files.count > 0 && merge->outcome != OUTCOME_SMALL_DELTA;
    if (has_result && !pack_result(merge, report, record, error)) {
        return false;
    }
    return store_write(merge->store, write_record, attempt, error);
}

/*
 * Any reader sees a job's message, and it may outlive a package's devices, so the names are cut
 * out. A message may advise a command with the job's `package`, or quote a key, which ends in
 * ":PACKAGE". A port or "stored:NAME" is no package.
 */
static void cut_packages(struct error *cause, const char *package)
{
    char *message = cause->message;
    struct shell_words option = shell_option("--package", package);
    const struct error uncut = *cause;
    const char *advised = *option.text ? strstr(uncut.message, option.text) : NULL;

    if (advised) {
        error_format(cause, uncut.code, "%.*s --package APP%s", (int)(advised - uncut.message),
                     uncut.message, advised + strlen(option.text));
    }
    for (char *colon = strchr(message, ':'); colon; colon = strchr(colon + 1, ':')) {
        struct span before = {(const uint8_t *)message, (size_t)(colon - message)};
        if ((isalpha((unsigned char)colon[1]) || colon[1] == '_') &&
            !span_has_suffix(before, "stored")) {
            const char *rest = colon + strcspn(colon, " \"");
            memmove(colon + 1, rest, strlen(rest) + 1);
        }
    }
}

void attempt_record_failure(struct merge_attempt *attempt, struct error cause)
{
    struct error ignored; /* the cause is logged, and matters more */

    cut_packages(&cause, attempt->record.key.package);
    log_warning("job %s, build %s: failed: %s", attempt->record.key.name, attempt->record.key.build,
                cause.message);
    attempt->record = (struct run_record){
        .key = attempt->record.key,
        .time = attempt->record.time,
        .outcome = "failed",
        .message = cause.message,
        .stamp = "", /* so that the next scheduled run tries again */
        .inconclusive = true,
    };
    attempt->leaves_no_job = false;
    store_write(attempt->merge.store, write_record, attempt, &ignored);
}

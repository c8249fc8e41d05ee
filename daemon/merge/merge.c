/*
 * A merge folds its stream, and then reads all that it needs in one snapshot. The kind makes the
 * files, the change test and the gates decide on them, and one transaction stores the outcome.
 *
 * Any step may conclude the merge early, as empty or held; it then still has a report. A failure is
 * recorded with the job, unless a caller has only made a mistake. If another daemon has given the
 * job a result meanwhile, the commit fails with a conflict, and the merge starts again to compare
 * with that one.
 */
#include "merge/merge.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>

#include "archive/compress.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/shell.h"
#include "merge/counting.h"
#include "merge/expectation.h"
#include "merge/kept_result.h"
#include "merge/result_snapshot.h"
#include "store/schedules.h"
#include "tally/fold.h"

enum {
    /* Each conflict is another daemon's success, so few attempts are needed. */
    MAX_ATTEMPTS = 16
};

struct change spans_change(struct spans *before, struct spans *after)
{
    int64_t shared = 0;

    spans_sort_unique(before);
    spans_sort_unique(after);
    for (size_t i = 0; i < after->count; i++) {
        shared += vec_find(before, &after->at[i], spans_compare) != NULL;
    }
    return (struct change){.before = (int64_t)before->count,
                           .added = (int64_t)after->count - shared,
                           .removed = (int64_t)before->count - shared};
}

bool merge_has_file(const struct merge *merge, const char *name)
{
    for (size_t i = 0; i < merge->files.count; i++) {
        if (strcmp(merge->files.at[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

bool merge_add_file(struct merge *merge, struct result_file file, struct error *error)
{
    if (file.name && merge_has_file(merge, file.name)) {
        buffer_fini(&file.content);
        return error_set(error, ERROR_INVALID, "two jars would both give the file %s", file.name);
    }
    file.digest = digest_of(buffer_span(&file.content));
    if (!file.name || file.content.failed || !vec_push(&merge->files, file)) {
        buffer_fini(&file.content);
        return error_no_memory(error);
    }
    return true;
}

bool merge_conclude(struct merge *merge, enum outcome outcome, struct error *error,
                    const char *format, ...)
{
    va_list arguments;

    merge->outcome = outcome;
    va_start(arguments, format);
    merge->reason = arena_vprintf(&merge->arena, format, arguments);
    va_end(arguments);
    return merge->reason ? true : error_no_memory(error);
}

bool merge_object(struct merge *merge, const char *gate, const char *file, struct error *error,
                  const char *format, ...)
{
    va_list arguments;

    if (merge->objection.gate) {
        return true;
    }
    merge->objection.gate = gate;
    merge->objection.file = file;
    va_start(arguments, format);
    merge->objection.reason = arena_vprintf(&merge->arena, format, arguments);
    va_end(arguments);
    return merge->objection.reason ? true : error_no_memory(error);
}

cJSON *merge_list(struct merge *merge, const char *name)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(merge->details, name);
    return list ? list : json_array(merge->details, name);
}

static void merge_fini(struct merge *merge)
{
    for (size_t i = 0; i < merge->files.count; i++) {
        buffer_fini(&merge->files.at[i].content);
    }
    vec_free(&merge->files);
    cJSON_Delete(merge->details);
    cJSON_Delete(merge->kept_report);
    merge_counts_fini(&merge->counts);
    inputs_fini(&merge->inputs);
    arena_fini(&merge->arena);
}

struct merge_attempt {
    const struct merge_request *request;
    struct merge merge;
    struct run_record record;
    bool leaves_no_job; /* only the audit trail learns of it */

    /* From the look ahead. */
    bool has_looked;
    bool unchanged;
    struct digest stamp;
    int64_t last_run; /* the job's */
    int64_t stream;

    bool has_begun; /* the request's begin() has let it */
};

static bool hides_rare_packages(const struct merge_request *request)
{
    return request->by_publisher && request->min_package_devices > 1;
}

/* The error may name rare packages. */
static bool check_package(struct tx *tx, const struct merge_options *options, struct error *error)
{
    struct nearest nearest;
    bool found;

    nearest_init(&nearest, options->package);
    if (!find_package(tx, options, options->build, &nearest, &found, error)) {
        return false;
    }
    if (found) {
        return true;
    }
    error_format(error, ERROR_NOT_FOUND,
                 "build \"%s\"%s has no samples or code of the package \"%s\"", options->build,
                 options->also_builds.count > 0 ? ", with those that it pools," : "",
                 options->package);
    return nearest_suggest(&nearest, error);
}

/* Most scheduled runs have nothing to do, and find that out here without reading a sample. */
static bool look_ahead(struct tx *tx, void *context, struct error *error)
{
    struct merge_attempt *attempt = context;
    struct merge_options *options = attempt->request->options;

    /* A schedule has checked the package as it chose its targets. */
    bool needs_check = !options->scheduled && !hides_rare_packages(attempt->request);
    if (options->package && needs_check && !check_package(tx, options, error)) {
        return false;
    }
    struct inputs inputs = inputs_for(options);
    bool ok = inputs_read(&inputs, tx, attempt->request->min_package_devices, error);

    if (ok) {
        bool same_inputs = inputs.job.id && strcmp(inputs.job.stamp, inputs.stamp.hex) == 0;
        /* Time alone can change who has uploaded "since". */
        attempt->unchanged = same_inputs && options->scheduled && !options->since;
        attempt->has_looked = true;
        attempt->stamp = inputs.stamp;
        attempt->last_run = inputs.job.last_run;
        attempt->stream = inputs.sources.at[0].stream.id;
    }
    inputs_fini(&inputs);
    return ok;
}

static bool read_and_count(struct tx *tx, void *context, struct error *error)
{
    struct merge_attempt *attempt = context;
    struct merge *merge = &attempt->merge;

    if (attempt->request->result) {
        return kept_result_feed(merge, tx, attempt->request->result, error);
    }
    if (!inputs_read(&merge->inputs, tx, merge->min_package_devices, error)) {
        return false;
    }
    if (!inputs_prepare(&merge->inputs, tx, error)) {
        return false;
    }
    return count_merge(&merge->counts, tx, &merge->inputs, merge->now, error);
}

/* A rare package gets the same answer as one that is not there. */
static bool check_enough_devices(const struct merge *merge, struct error *error)
{
    const struct merge_options *options = merge->inputs.options;
    long long least = merge->min_package_devices;

    if (merge->counts.devices >= least) {
        return true;
    }
    if (options->package) {
        return error_set(
            error, ERROR_NOT_FOUND,
            "the package \"%s\" has no samples that count, or has them from fewer than "
            "the %lld devices that packages.min_devices demands",
            options->package, least);
    }
    /* The report of an empty merge says why it is empty, and gives no device away. */
    if (merge->counts.devices == 0) {
        return true;
    }
    return error_set(error, ERROR_FORBIDDEN,
                     "only an admin may merge fewer than the %lld devices that "
                     "packages.min_devices demands",
                     least);
}

static bool make_and_judge_files(struct merge *merge, struct error *error)
{
    if (!decide_on_counts(merge, error)) {
        return false;
    }
    if (!merge->reason && !merge->inputs.kind->add_files(merge, error)) {
        return false;
    }
    if (!inputs_check_verdicts(&merge->inputs, error)) {
        return false;
    }
    return decide_on_files(merge, error);
}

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

static bool record_outcome(struct merge_attempt *attempt, struct span report, struct error *error)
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

static bool merge_and_record(struct merge_attempt *attempt, struct buffer *report,
                             struct error *error)
{
    struct merge *merge = &attempt->merge;

    if (!attempt->request->result && !store_read(merge->store, look_ahead, attempt, error)) {
        return false;
    }
    if (attempt->unchanged) {
        return true;
    }
    if (attempt->request->begin) {
        if (!attempt->request->begin(attempt->request->context, error)) {
            return false;
        }
        attempt->has_begun = true;
    }
    /* Counting would apply the journal anyway. Folding first keeps that work for the next merge. */
    if (attempt->stream && !fold_backlog(merge->store, attempt->stream, error)) {
        return false;
    }
    merge->details = json_new();
    merge->warnings = json_array(merge->details, "warnings");
    if (!store_read(merge->store, read_and_count, attempt, error)) {
        return false;
    }
    if (hides_rare_packages(attempt->request)) {
        merge_counts_withhold(&merge->counts, merge->min_package_devices);
        if (!check_enough_devices(merge, error)) {
            return false;
        }
    }
    if (attempt->request->bypasses_job) {
        const char *job = merge->inputs.options->job;
        merge_warn(merge,
                   "The job %s is configured, but this merge has none of its options or gates. "
                   "To start from those, add --from-job %s.",
                   job, job);
    }
    if (!expectation_check(merge, error)) {
        return false;
    }
    if (!make_and_judge_files(merge, error)) {
        return false;
    }
    assert(merge->reason);
    if (!report_render(merge, report, error)) {
        return false;
    }
    return record_outcome(attempt, buffer_span(report), error);
}

bool merge_blames_request(const struct error *error)
{
    switch (error->code) {
    case ERROR_INVALID:
    case ERROR_BAD_FILE:
    case ERROR_TOO_LARGE:
    case ERROR_NOT_FOUND:
    case ERROR_FORBIDDEN:
        return true;
    default:
        return false;
    }
}

bool merge_failure_passes(const struct error *error)
{
    return error->code == ERROR_UNAVAILABLE || error->code == ERROR_BUSY;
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

static void record_failure(struct merge_attempt *attempt, struct error cause)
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

static bool is_worth_recording(const struct merge_request *request, const struct error *failure)
{
    if (failure->code == ERROR_CONFLICT) {
        return false;
    }
    return request->options->scheduled ? !merge_failure_passes(failure)
                                       : !merge_blames_request(failure);
}

static bool attempt_merge(struct store *store, const struct merge_request *request,
                          struct buffer *report, struct error *error)
{
    struct inputs inputs = inputs_for(request->options);
    struct job_key key = inputs.key;
    int64_t now = clock_now();
    struct merge_attempt attempt = {
        .request = request,
        .merge = {store, now, request->min_package_devices, .inputs = inputs},
        .record = {.key = key, .time = now},
    };

    json_forget();
    bool ok = merge_and_record(&attempt, report, error);
    if (ok && request->stamp) {
        *request->stamp = attempt.unchanged ? attempt.stamp : attempt.merge.inputs.stamp;
    }
    if (!ok && is_worth_recording(request, error)) {
        record_failure(&attempt, *error);
    } else if (ok && !attempt.unchanged) {
        log_info("job %s, build %s: %s in %lld ms: %s", key.name, key.build, attempt.record.outcome,
                 (long long)(clock_now() - now), attempt.merge.reason);
    }
    merge_fini(&attempt.merge);
    return ok;
}

bool merge_run(struct store *store, const struct merge_request *request, struct buffer *report,
               struct error *error)
{
    for (int attempts = 1; !attempt_merge(store, request, report, error); attempts++) {
        if (error->code != ERROR_CONFLICT || attempts == MAX_ATTEMPTS) {
            return false;
        }
        report->size = 0;
    }
    return true;
}

/*
 * A merge folds its stream, and then reads all that it needs in one snapshot. The kind makes the
 * files, the change test and the gates decide on them, and one transaction stores the outcome.
 *
 * Any step may conclude the merge early, as empty or held; it then still has a report. A failure is
 * recorded with the job, unless a caller has only made a mistake. If another daemon has given the
 * job a result meanwhile, the commit fails with a conflict, and the merge starts again to compare
 * with that one.
 */
#include "merge/attempt.h"

#include <assert.h>

#include "base/clock.h"
#include "base/log.h"
#include "merge/counting.h"
#include "merge/expectation.h"
#include "merge/kept_result.h"
#include "tally/fold.h"

enum {
    /* Each conflict is another daemon's success, so few attempts are needed. */
    MAX_ATTEMPTS = 16
};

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
    return attempt_record_outcome(attempt, buffer_span(report), error);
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
        attempt_record_failure(&attempt, *error);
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

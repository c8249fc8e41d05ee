#include "merge/run.h"

#include "archive/compress.h"
#include "base/clock.h"
#include "base/log.h"
#include "merge/decide.h"
#include "merge/report.h"
#include "merge/result_snapshot.h"
#include "tally/fold.h"

enum {
    MAX_ATTEMPTS = 16
};

struct run {
    const struct run_request *request;
    struct merge merge;
    bool unchanged;
    int64_t stream;
    struct run_record record;
};

static bool look_ahead(struct tx *tx, void *context, struct error *error)
{
    struct run *run = context;
    struct inputs inputs = {.options = run->request->options};
    bool ok = inputs_read(&inputs, tx, run->request->min_package_devices, error);

    if (ok) {
        /* Time alone can change who uploaded "since". */
        run->unchanged = inputs.options->scheduled && !inputs.options->since && inputs.job.id &&
                         strcmp(inputs.job.stamp, inputs.stamp.hex) == 0;
        run->stream = inputs.sources.at[0].stream.id;
    }
    inputs_fini(&inputs);
    return ok;
}

static bool pack_file(struct result_file *file, struct result_file_row *row, struct error *error)
{
    struct buffer deflated = {0};

    *row = (struct result_file_row){file->name,       (int64_t)file->content.size,
                                    file->digest.hex, file->methods,
                                    file->classes,    {0}};
    bool ok = file->compressed || compress_append(buffer_span(&file->content), &deflated, error);
    if (ok && !file->compressed && deflated.size < file->content.size) {
        struct buffer plain = file->content;
        file->content = deflated;
        deflated = plain;
    }
    row->stored = buffer_span(&file->content);
    buffer_fini(&deflated);
    return ok;
}

static bool pack_result(struct run *run, struct span report, struct error *error)
{
    struct merge *merge = &run->merge;
    struct result_file_rows *rows = &run->record.files;
    struct result_file file = {.name = "report.json", .methods = -1, .classes = -1};

    buffer_append(&file.content, report.data, report.size);
    if (!merge_add_file(merge, file, error) || !result_snapshot_pack(merge, &run->record, error)) {
        return false;
    }
    rows->at = arena_array(&merge->arena, merge->files.count, sizeof *rows->at);
    bool ok = rows->at || error_no_memory(error);
    for (; ok && rows->count < merge->files.count; rows->count++) {
        ok = pack_file(&merge->files.at[rows->count], &rows->at[rows->count], error);
    }
    return ok;
}

static bool write_record(struct tx *tx, void *context, struct error *error)
{
    struct run *run = context;
    const struct job_key *key = &run->record.key;
    const char *subject = arena_printf(&run->merge.arena, "%s: %s", key->build, key->name);
    int64_t result;

    return (subject || error_no_memory(error)) &&
           store_commit_run(tx, &run->record, &result, error) &&
           (!run->request->actor || store_audit(tx, run->request->actor, "merge", subject, error));
}

static bool merge_and_record(struct run *run, struct buffer *report, struct error *error)
{
    struct merge *merge = &run->merge;

    if ((run->stream && !fold_backlog(merge->store, run->stream, error)) ||
        !merge_read(merge, error) || !decide_on_counts(merge, error) ||
        (!merge->reason && !merge->inputs.options->recipe->add_files(merge, error)) ||
        !choices_check_pace(&merge->choices, error) ||
        (!merge->reason && !decide_on_files(merge, error)) ||
        !report_render(merge, report, error)) {
        return false;
    }
    run->record.outcome = outcome_name(merge->outcome);
    run->record.held = merge->outcome == OUTCOME_HELD;
    run->record.message = run->record.held ? merge->reason : "";
    run->record.build = merge->inputs.build;
    run->record.newest_result = merge->inputs.job.newest_result;
    run->record.stamp = merge->inputs.stamp.hex;
    run->record.fingerprint = merge->inputs.fingerprint.hex;
    bool has_result = merge->files.count > 0 && merge->outcome != OUTCOME_SMALL_DELTA;
    return (!has_result || pack_result(run, buffer_span(report), error)) &&
           store_write(merge->store, write_record, run, error);
}

static void record_failure(struct run *run, const struct error *cause)
{
    struct error ignored; /* the cause is logged, and matters more */

    run->record.outcome = "failed";
    run->record.message = cause->message;
    run->record.stamp = "";
    run->record.files.count = 0;
    store_write(run->merge.store, write_record, run, &ignored);
}

static bool attempt_run(struct store *store, const struct run_request *request,
                        struct buffer *report, struct error *error)
{
    struct merge_options *options = request->options;
    struct job_key key = {options->job, options->build, options->kind->name,
                          options->package ? options->package : ""};
    int64_t now = clock_now();
    struct run run = {
        .request = request,
        .merge = {store, now, request->min_package_devices, .inputs.options = options},
        .record = {.key = key, .time = now},
    };

    json_forget();
    bool ok = store_read(store, look_ahead, &run, error) &&
              (run.unchanged || merge_and_record(&run, report, error));
    if (!ok && error->code != ERROR_CONFLICT) {
        record_failure(&run, error);
        log_warning("job %s, build %s: failed: %s", key.name, key.build, error->message);
    } else if (ok && !run.unchanged) {
        log_info("job %s, build %s: %s in %lld ms: %s", key.name, key.build, run.record.outcome,
                 (long long)(clock_now() - now), run.merge.reason);
    }
    merge_fini(&run.merge);
    return ok;
}

/* Each conflict is another daemon's success, so few attempts are needed. */
bool job_run(struct store *store, const struct run_request *request, struct buffer *report,
             struct error *error)
{
    for (int attempts = 1; !attempt_run(store, request, report, error); attempts++) {
        if (error->code != ERROR_CONFLICT || attempts == MAX_ATTEMPTS) {
            return false;
        }
        report->size = 0;
    }
    return true;
}

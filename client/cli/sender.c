#include "sender.h"

#include "http.h"
#include "json.h"

enum {
    /* So many files in a row out of retries mean that the daemon is in trouble, not the files. */
    MAX_TROUBLE_IN_A_ROW = 4,
};

struct upload_progress {
    struct upload_run *run;
    cJSON **records;
    size_t trouble_in_a_row;
    bool fatal; /* a request has failed as all others would */
};

static struct client_request make_request(void *context, size_t index)
{
    const struct upload_run *run = ((struct upload_progress *)context)->run;
    return (struct client_request){
        .method = "POST",
        .route = run->route,
        .query = run->uploads.at[index].query,
        .body_path = run->uploads.at[index].path,
        .repeatable = true,
        .takes_long = run->takes_long,
    };
}

static void note_failure(struct upload_progress *progress, const char *path,
                         const struct client_request *request)
{
    struct upload_run *run = progress->run;
    struct client_failure failure = request->failure;
    if (!request->fatal) {
        failure.message = format("%s: %s", path, failure.message);
    }
    /* A fatal failure is not the file's fault, and is reported only once. */
    if (!request->fatal || !progress->fatal) {
        complain("%s", failure.message);
    }
    progress->fatal = progress->fatal || request->fatal;

    bool later = failure.status == STATUS_TRY_LATER;
    bool first_of_its_kind = later ? !run->postponed : !run->refused;
    /* A refusal outranks what may work later. */
    if (first_of_its_kind && !run->refused) {
        run->failure = failure;
    }
    run->postponed += later;
    run->refused += !later;
}

static bool request_ended(void *context, size_t index, struct client_request *request)
{
    struct upload_progress *progress = context;
    struct upload_run *run = progress->run;
    if (request->failure.status == STATUS_OK) {
        json_copy_members(progress->records[index], request->answer);
        run->accepted++;
    } else {
        failure_add_to(progress->records[index], &request->failure);
        note_failure(progress, run->uploads.at[index].path, request);
    }
    run->not_tried--;
    show_progress(run->uploads.count - run->not_tried, run->uploads.count);

    /* 429 is about one device, and says nothing about the next. */
    bool trouble = request->failure.status == STATUS_TRY_LATER && request->http_status != 429;
    progress->trouble_in_a_row = trouble ? progress->trouble_in_a_row + 1 : 0;
    return !progress->fatal && progress->trouble_in_a_row < MAX_TROUBLE_IN_A_ROW;
}

void upload_run_send(struct upload_run *run)
{
    size_t count = run->uploads.count;
    struct upload_progress progress = {run, allocate(count * sizeof(cJSON *)), 0, false};
    run->files = cJSON_CreateArray();
    run->not_tried = count;
    for (size_t i = 0; i < count; i++) {
        progress.records[i] = cJSON_CreateObject();
        cJSON_AddStringToObject(progress.records[i], "file", run->uploads.at[i].path);
        json_copy_members(progress.records[i], run->uploads.at[i].query);
        cJSON_AddItemToArray(run->files, progress.records[i]);
    }
    show_progress(0, count);
    http_send_batch(&(struct request_batch){.count = count,
                                            .parallel = run->parallel,
                                            .context = &progress,
                                            .make = make_request,
                                            .ended = request_ended});
    for (size_t i = count - run->not_tried; i < count; i++) {
        failure_add_to(
            progress.records[i],
            &(struct client_failure){.code = "not_tried", .message = "the run ended early"});
    }
}

cJSON *upload_run_document(const struct upload_run *run)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "accepted", (double)run->accepted);
    cJSON_AddNumberToObject(document, "refused", (double)run->refused);
    cJSON_AddNumberToObject(document, "postponed", (double)run->postponed);
    cJSON_AddNumberToObject(document, "not_tried", (double)run->not_tried);
    cJSON_AddItemToObject(document, "files", run->files);
    if (run->failure.status != STATUS_OK) {
        failure_add_to(document, &run->failure);
    }
    return document;
}

const char *upload_run_shortfall(const struct upload_run *run)
{
    return format("%s%s%s", run->refused ? format("; %zu refused", run->refused) : "",
                  run->postponed ? format("; %zu to send again later", run->postponed) : "",
                  run->not_tried ? format("; %zu not tried", run->not_tried) : "");
}

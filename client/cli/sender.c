#include "sender.h"

#include "http.h"
#include "json.h"

enum {
    /* So many files in a row out of retries mean that the daemon is in trouble, not the files. */
    MAX_TROUBLE_IN_A_ROW = 4,
};

struct progress {
    struct sending *sending;
    cJSON **records;
    size_t trouble_in_a_row;
    bool doomed;
};

static struct request make_request(void *context, size_t index)
{
    const struct sending *sending = ((struct progress *)context)->sending;
    return (struct request){
        .method = "POST",
        .route = sending->route,
        .query = sending->uploads.at[index].query,
        .body_path = sending->uploads.at[index].path,
        .repeatable = true,
        .takes_long = sending->takes_long,
    };
}

static void note_failure(struct progress *progress, const char *path, const struct request *request)
{
    struct sending *sending = progress->sending;
    struct failure failure = request->failure;
    if (!request->dooms_others) {
        failure.message = format("%s: %s", path, failure.message);
    }
    if (!request->dooms_others || !progress->doomed) {
        complain("%s", failure.message);
    }
    progress->doomed = progress->doomed || request->dooms_others;

    bool later = failure.status == STATUS_TRY_LATER;
    if (later ? !sending->refused && !sending->postponed : !sending->refused) {
        sending->failure = failure;
    }
    sending->postponed += later;
    sending->refused += !later;
}

static bool request_ended(void *context, size_t index, struct request *request)
{
    struct progress *progress = context;
    struct sending *sending = progress->sending;
    if (request->failure.status == STATUS_OK) {
        json_copy_members(progress->records[index], request->answer);
        sending->accepted++;
    } else {
        failure_add_to(progress->records[index], &request->failure);
        note_failure(progress, sending->uploads.at[index].path, request);
    }
    cJSON_Delete(request->answer);
    release(request->content.at);
    sending->not_tried--;
    show_progress(sending->uploads.count - sending->not_tried, sending->uploads.count);

    /* 429 is about one device, and says nothing about the next. */
    bool trouble = request->failure.status == STATUS_TRY_LATER && request->http_status != 429;
    progress->trouble_in_a_row = trouble ? progress->trouble_in_a_row + 1 : 0;
    return !progress->doomed && progress->trouble_in_a_row < MAX_TROUBLE_IN_A_ROW;
}

void send_all(struct sending *sending)
{
    size_t count = sending->uploads.count;
    struct progress progress = {sending, allocate(count * sizeof(cJSON *)), 0, false};
    sending->files = cJSON_CreateArray();
    sending->not_tried = count;
    for (size_t i = 0; i < count; i++) {
        progress.records[i] = cJSON_CreateObject();
        cJSON_AddStringToObject(progress.records[i], "file", sending->uploads.at[i].path);
        json_copy_members(progress.records[i], sending->uploads.at[i].query);
        cJSON_AddItemToArray(sending->files, progress.records[i]);
    }
    show_progress(0, count);
    http_send_batch(&(struct batch){.count = count,
                                    .parallel = sending->parallel,
                                    .context = &progress,
                                    .make = make_request,
                                    .ended = request_ended});
    for (size_t i = count - sending->not_tried; i < count; i++) {
        failure_add_to(progress.records[i],
                       &(struct failure){.code = "not_tried", .message = "the run ended early"});
    }
}

cJSON *sending_document(const struct sending *sending)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "accepted", (double)sending->accepted);
    cJSON_AddNumberToObject(document, "refused", (double)sending->refused);
    cJSON_AddNumberToObject(document, "postponed", (double)sending->postponed);
    cJSON_AddNumberToObject(document, "not_tried", (double)sending->not_tried);
    cJSON_AddItemToObject(document, "files", sending->files);
    if (sending->failure.status != STATUS_OK) {
        failure_add_to(document, &sending->failure);
    }
    return document;
}

const char *sending_shortfall(const struct sending *sending)
{
    return format("%s%s%s", sending->refused ? format("; %zu refused", sending->refused) : "",
                  sending->postponed ? format("; %zu to send again later", sending->postponed) : "",
                  sending->not_tried ? format("; %zu not tried", sending->not_tried) : "");
}

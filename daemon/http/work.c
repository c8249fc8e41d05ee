/*
 * Takes a request off the loop and back. Its connection is suspended; a queue, ingest or the
 * store's writer does the work and posts the request to the mailbox; the loop resumes the
 * connection. Nothing on that way allocates, so a request always comes back, with any failure in
 * its `error`.
 */
#include <malloc.h>

#include "http/request.h"

static void resume(struct task *task, size_t thread)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct server *server = request->server;

    (void)thread;
    peer_expect(request->peer);
    MHD_resume_connection(request->connection);
    pump_wake(request->peer->session ? &server->secure : &server->plain);
}

static void leave(struct request *request)
{
    peer_excuse(request->peer);
    MHD_suspend_connection(request->connection);
}

/* Any thread. `error` is NULL if all went well. */
static void come_back(struct request *request, const struct error *error)
{
    if (error) {
        request->error = *error;
    }
    request->task.run = resume;
    mailbox_post(&request->server->mailbox, &request->task);
}

static void run_step(struct task *task, size_t thread)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct error error;

    (void)thread;
    come_back(request, request->step(request, &error) ? NULL : &error);
}

void work_on_queue(struct request *request, enum server_queue queue, request_step *step)
{
    leave(request);
    request->step = step;
    request->task.run = run_step;
    work_queue_push(request->server->queues[queue], &request->task);
}

/* Renders within a write's transaction too, so that a change whose answer fails is not made. */
static bool run_handler(struct request *request, struct error *error)
{
    struct call *call = &request->call;

    json_forget();
    call->json = json_new();
    bool ok = (call->json || error_no_memory(error)) && request->route->handler(call, error) &&
              (call->content_type ? buffer_check(&call->answer, error)
                                  : json_render(call->json, false, &call->answer, error));
    cJSON_Delete(call->json);
    call->json = NULL;
    return ok;
}

static bool run_in_transaction(struct tx *tx, void *context, struct error *error)
{
    struct request *request = context;

    request->call.tx = tx;
    return run_handler(request, error);
}

static bool run_read(struct request *request, struct error *error)
{
    return store_read(request->call.services->store, run_in_transaction, request, error);
}

static bool run_question(struct request *request, struct error *error)
{
    bool ok = request->server->stopping ? error_set(error, ERROR_BUSY, "the daemon is stopping")
                                        : run_read(request, error);
    malloc_trim(0);
    return ok;
}

static bool run_long(struct request *request, struct error *error)
{
    struct call *call = &request->call;

    /* Waiting for a whole queue of these could keep a stop going for hours. */
    if (request->server->stopping) {
        return error_set(error, ERROR_BUSY, "the daemon is stopping");
    }
    if (request->route->body != BODY_SPOOLED) {
        return run_handler(request, error);
    }
    if (!body_spool(request, error)) {
        return false;
    }
    rewind(call->file);
    bool ok = run_handler(request, error);
    /* Here, since freeing a large file takes time. */
    fclose(call->file);
    call->file = NULL;
    return ok;
}

static void on_written(struct write *write)
{
    come_back(write->context, write->ok ? NULL : &write->error);
}

static void start_write(struct request *request)
{
    leave(request);
    request->write =
        (struct write){.work = run_in_transaction, .done = on_written, .context = request};
    store_write_later(request->call.services->store, &request->write);
}

static void on_ingested(struct upload *upload)
{
    struct request *request = CONTAINER_OF(upload, struct request, upload);

    request->call.answer = upload->answer;
    /* A device does not pay for our failures. */
    if (upload->ok || error_kinds[upload->error.code].status < MHD_HTTP_INTERNAL_SERVER_ERROR) {
        request->rate_taken = false;
    }
    come_back(request, upload->ok ? NULL : &upload->error);
}

static void start_upload(struct request *request)
{
    const struct call *call = &request->call;

    leave(request);
    request->upload = (struct upload){
        .build = query_text(&call->query, "build"),
        .device = query_text(&call->query, "device"),
        .package = query_text(&call->query, "package"),
        .labels = call->query.labels,
        .boot = query_switch(&call->query, "boot"),
        .list_unmatched = query_switch(&call->query, "list_unmatched"),
        .token = call->caller.token,
        .policy = &call->config->policy,
        .body = buffer_span(&call->body),
        .done = on_ingested,
    };
    ingest_submit(call->services->ingest, &request->upload);
}

bool work_start(struct request *request)
{
    struct error error;

    request->work_started = uv_hrtime();
    switch (request->route->run) {
    case RUN_UPLOAD:
        start_upload(request);
        return true;
    case RUN_READ:
        work_on_queue(request, QUEUE_QUICK, run_read);
        return true;
    case RUN_QUESTION:
        work_on_queue(request, QUEUE_QUESTIONS, run_question);
        return true;
    case RUN_WRITE:
        start_write(request);
        return true;
    case RUN_MERGE:
        work_on_queue(request, QUEUE_MERGES, run_long);
        return true;
    case RUN_SLOW:
        /* A device's removal must come after its refusals, to erase them. */
        arrivals_write(&request->server->arrivals, request->call.services->store);
        work_on_queue(request, QUEUE_SLOW, run_long);
        return true;
    default:
        if (!run_handler(request, &error)) {
            request->error = error;
        }
        return false;
    }
}

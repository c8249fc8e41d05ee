/*
 * The life of a request.
 *
 * libmicrohttpd calls request_on_data() on the loop: once with the headers, once for each piece of
 * the body, and once more at the body's end. The request passes through three stages.
 *
 *   headers  Find the route and the caller (callers.c), and check role, parameters and limits
 *            (admit.c).
 *   body     Collect it, in memory or in a file. At its end, run the route.
 *   answer   Queue it (answer.c). request_on_end() frees the request once it has been sent.
 *
 * The loop must never block. For work that does, the request suspends its connection and goes to
 * another thread: to one of the server's queues, to the store's writer or to ingest. That thread
 * has the request to itself until it posts it back. The loop then resumes the connection, and the
 * library repeats its last call. Nothing on this way allocates, so a request always comes back.
 *
 * The first failure, on whichever thread, is kept in `error` and becomes the answer.
 *
 *   - A refusal at the headers is sent at once, and closes the connection if a body was to follow.
 *   - The library cannot answer in the middle of a body. After a failure there the rest is
 *     discarded, for at most the idle timeout, and then the refusal is sent.
 *   - While it waits for its caller, it may be dropped in favour of another (portions.c), or
 * because its token has been revoked.
 *   - If the peer goes away, the request ends wherever it is, but never while it is suspended. A
 *     change whose body has been taken whole is still made. A read that waits in a queue is not
 *     started.
 *   - If there is no memory even for the request or its refusal, a prepared answer is sent.
 */
#include "http/request.h"

#include <assert.h>
#include <malloc.h>

#include "base/budget.h"
#include "base/clock.h"

enum {
    TRIM_AFTER_BYTES = 1 << 20
};

void request_resume(struct http_request *request)
{
    assert(request->paused);
    request->suspended = false;
    request->paused = false;
    peer_expect(request->peer);
    server_resume(request->server, request->peer, request->connection);
}

void request_suspend(struct http_request *request)
{
    assert(!request->suspended);
    request->suspended = true;
    if (!request->paused) {
        request->paused = true;
        peer_excuse(request->peer);
        MHD_suspend_connection(request->connection);
    }
}

static void resume(struct task *task, size_t thread)
{
    (void)thread;
    request_resume(CONTAINER_OF(task, struct http_request, task));
}

/* Any thread. `error` is NULL if all went well. */
static void return_to_loop(struct http_request *request, const struct error *error)
{
    if (error) {
        request->error = *error;
    }
    request->task.run = resume;
    server_post(request->server, &request->task);
}

static void run_step(struct task *task, size_t thread)
{
    struct http_request *request = CONTAINER_OF(task, struct http_request, task);
    struct error error;

    (void)thread;
    bool ok = request->step(request, &error);
    return_to_loop(request, ok ? NULL : &error);
}

/* Any thread that has the suspended request. */
static void queue_step(struct http_request *request, enum server_queue queue, request_step *step)
{
    request->step = step;
    request->task.run = run_step;
    work_queue_push(request->server->queues[queue], &request->task);
}

/* Suspends, runs the step and resumes. */
static void run_on_queue(struct http_request *request, enum server_queue queue, request_step *step)
{
    request_suspend(request);
    queue_step(request, queue, step);
}

static bool finish_answer(struct api_call *call, struct error *error)
{
    if (call->spooled) {
        return call_spool_answer(call, error);
    }
    if (call->content_type) {
        return buffer_check(&call->answer, error);
    }
    return json_render(call->json, false, &call->answer, error);
}

/* The answer is rendered inside a write's transaction: if that fails, the change is not made. */
static bool run_handler(struct http_request *request, struct error *error)
{
    struct api_call *call = &request->call;

    json_forget();
    call->json = json_new();
    if (!call->json) {
        return error_no_memory(error);
    }
    call->content_type = call->route->content_type;
    bool ok = call->route->handler(call, error);
    if (ok) {
        ok = finish_answer(call, error);
    }
    cJSON_Delete(call->json);
    call->json = NULL;
    return ok;
}

static bool run_in_transaction(struct tx *tx, void *context, struct error *error)
{
    struct http_request *request = context;

    request->call.tx = tx;
    return run_handler(request, error);
}

static bool run_read(struct http_request *request, struct error *error)
{
    /* A stop sets the flag too, after `stopping`, but it lets the reads in hand finish. */
    if (*request->call.abandoned && !request->server->stopping) {
        return error_set(error, ERROR_BUSY, "the caller has closed the connection");
    }
    return store_read(request->call.services->store, run_in_transaction, request, error);
}

struct budgeted_request {
    struct http_request *request;
    struct budget budget;
};

/* The budget lies within the transaction, whose end must not fail for it. */
static bool run_within_budget(struct tx *tx, void *context, struct error *error)
{
    struct budgeted_request *question = context;

    budget_enter(&question->budget);
    bool ok = run_in_transaction(tx, question->request, error);
    budget_leave();
    return ok;
}

static bool report_overrun(const struct http_request *request, const struct budget *budget,
                           struct error *error)
{
    static const char advice[] = "use fewer or simpler patterns, rules and outputs";

    if (budget->overrun == OVERRUN_TIME) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the query needs more than %.1f s of processor time "
                         "(limits.query_time, plus an allowance for the stored data); %s",
                         (double)budget->max_time / SECOND, advice);
    }
    if (budget->overrun == OVERRUN_MEMORY) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the query needs more than %.1f MiB of memory "
                         "(limits.query_bytes, plus an allowance for the stored data); %s",
                         (double)budget->max_bytes / (1 << 20), advice);
    }
    if (!admit_check_running(request, error)) {
        return false;
    }
    return error_set(error, ERROR_BUSY, "the caller has closed the connection");
}

static bool run_question(struct http_request *request, struct error *error)
{
    struct api_call *call = &request->call;
    struct budgeted_request question = {request,
                                        {.max_time = call->config->limits.question_time,
                                         .max_bytes = call->config->limits.question_bytes,
                                         .bytes = (int64_t)call->body.size,
                                         .abandoned = call->abandoned}};
    bool ok = false;

    /* It may have been abandoned while it waited. */
    if (*call->abandoned) {
        question.budget.overrun = OVERRUN_ABANDONED;
    } else {
        ok = store_read(call->services->store, run_within_budget, &question, error);
    }
    /* A question may take as much memory as a merge. Trimming holds up the other threads. */
    if (question.budget.peak_bytes > TRIM_AFTER_BYTES) {
        malloc_trim(0);
    }
    return question.budget.overrun ? report_overrun(request, &question.budget, error) : ok;
}

static bool run_long(struct http_request *request, struct error *error)
{
    struct api_call *call = &request->call;

    /* Waiting for a whole queue of these could keep a stop going for hours. */
    if (!admit_check_running(request, error)) {
        return false;
    }
    if (request->call.route->body != BODY_SPOOLED) {
        return run_handler(request, error);
    }
    if (!body_spool(request, error)) {
        return false;
    }
    rewind(call->file);
    bool ok = run_handler(request, error);
    /* Freeing a large file takes time, so it is not left to the loop. */
    fclose(call->file);
    call->file = NULL;
    return ok;
}

/* Probes that queued before a look at the store began share it, so none waits for more than two. */
static bool run_probe(struct http_request *request, struct error *error)
{
    struct probe *probe = &request->server->probe;

    if (probe->began <= request->work_started) {
        probe->began = uv_hrtime();
        probe->ok = store_check_ready(request->call.services->store, &probe->error);
    }
    if (!probe->ok) {
        *error = probe->error;
        return false;
    }
    return run_handler(request, error);
}

static void on_written(struct write *write)
{
    struct http_request *request = write->context;

    if (write->ok && request->call.revoked) {
        queue_step(request, QUEUE_QUICK, callers_outlast_leases);
    } else {
        return_to_loop(request, write->ok ? NULL : &write->error);
    }
}

static void start_write(struct http_request *request)
{
    request_suspend(request);
    request->write =
        (struct write){.work = run_in_transaction, .done = on_written, .context = request};
    if (request->call.route->run == RUN_OWN_WRITE) {
        request->write.scope = SCOPE_OWN_ROWS;
        request->write.device = request->call.caller.device;
    }
    store_write_later(request->call.services->store, &request->write);
}

static void on_ingested(struct upload *upload)
{
    struct http_request *request = CONTAINER_OF(upload, struct http_request, upload);

    request->call.answer = upload->answer;
    /* An upload uses up its device's allowance, unless the failure is ours. */
    if (upload->ok || error_kinds[upload->error.code].status < MHD_HTTP_INTERNAL_SERVER_ERROR) {
        request->rate_taken = false;
    }
    return_to_loop(request, upload->ok ? NULL : &upload->error);
}

static void start_upload(struct http_request *request)
{
    struct api_call *call = &request->call;

    call->upload = &request->upload;
    if (!call->route->handler(call, &request->error)) {
        return;
    }
    request->upload.done = on_ingested;
    request_suspend(request);
    ingest_submit(call->services->ingest, &request->upload);
}

/* Runs the route where its row says. That suspends the request, unless it is done at once. */
static void start_route(struct http_request *request)
{
    struct error error;

    request->work_started = uv_hrtime();
    switch (request->call.route->run) {
    case RUN_UPLOAD:
        start_upload(request);
        break;
    case RUN_READ:
        run_on_queue(request, QUEUE_QUICK, run_read);
        break;
    case RUN_QUESTION:
        if (hold_question(request, &request->error)) {
            request->task.caller = request->call.caller.token;
            run_on_queue(request, QUEUE_QUESTIONS, run_question);
        }
        break;
    case RUN_WRITE:
    case RUN_OWN_WRITE:
        start_write(request);
        break;
    case RUN_MERGE:
        run_on_queue(request, QUEUE_MERGES, run_long);
        break;
    case RUN_SLOW:
        /* A device's removal must come after its refusals, to erase them. */
        arrivals_write(&request->server->arrivals, request->call.services->store);
        run_on_queue(request, QUEUE_SLOW, run_long);
        break;
    case RUN_PROBE:
        run_on_queue(request, QUEUE_PROBES, run_probe);
        break;
    case RUN_AT_ONCE:
        if (!run_handler(request, &error)) {
            request->error = error;
        }
        break;
    }
}

/* The library would end a resumed connection whose caller has left, and the change with it. */
void request_proceed(struct http_request *request)
{
    request->suspended = false;
    if (!request_failed(request)) {
        start_route(request);
    }
    if (!request->suspended) {
        request_resume(request);
    }
}

static struct http_request *new_request(struct http_server *server,
                                        struct MHD_Connection *connection)
{
    struct peer *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct http_request *request = peer ? calloc(1, sizeof *request) : NULL;

    if (request) {
        request->server = server;
        request->peer = peer;
        request->connection = connection;
        request->config = config_retain(server->config);
        request->call.services = &server->services;
        request->call.config = request->config;
        request->call.abandoned = &peer->abandoned;
        server->requests++;
    }
    return request;
}

static enum MHD_Result answer(struct http_request *request)
{
    caller_pace(request);
    if (request->suspended) {
        return MHD_YES;
    }
    return answer_send(request);
}

static enum MHD_Result on_headers(struct http_request *request)
{
    if (!request_failed(request)) {
        admit_call(request, &request->error);
    }
    if (request_failed(request) && request->length != 0) {
        return answer(request);
    }
    /* Without a body a refusal waits for the last call, which keeps the connection open. */
    request->stage = STAGE_BODY;
    peer_expect(request->peer);
    return MHD_YES;
}

static void on_piece(struct http_request *request, const char *data, size_t *size)
{
    if (!request_failed(request)) {
        if (body_is_full(request)) {
            /* `*size` stays, so the library offers this piece again afterwards. */
            run_on_queue(request, QUEUE_QUICK, body_spool);
            return;
        }
        peer_progress(request->peer, *size);
        body_take(request, (struct span){(const uint8_t *)data, *size}, &request->error);
    }
    if (request_failed(request)) {
        request_drop(request, &request->error);
    }
    *size = 0;
}

/* Suspends the request, unless it is ready for its answer. */
static void on_body_end(struct http_request *request)
{
    request->stage = STAGE_ANSWER;
    if (request_failed(request)) {
        return;
    }
    caller_confirm(request);
    if (!request->suspended) {
        start_route(request);
    }
}

enum MHD_Result request_on_data(void *context, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *data,
                                size_t *size, void **request_context)
{
    struct http_server *server = context;
    struct http_request *request = *request_context;

    (void)version;
    if (!request) {
        request = new_request(server, connection);
        if (!request) {
            return MHD_queue_response(connection, MHD_HTTP_SERVICE_UNAVAILABLE, server->no_memory);
        }
        *request_context = request;
        if (admit_headers(request, method, path, &request->error)) {
            caller_find(request);
        }
        if (request->suspended) {
            return MHD_YES;
        }
    }
    assert(!request->suspended);
    if (request->stage == STAGE_HEADERS) {
        return on_headers(request);
    }
    if (request->stage == STAGE_BODY) {
        if (*size > 0) {
            on_piece(request, data, size);
            return MHD_YES;
        }
        on_body_end(request);
        if (request->suspended) {
            return MHD_YES;
        }
    }
    return answer(request);
}

void request_on_end(void *context, struct MHD_Connection *connection, void **request_context,
                    enum MHD_RequestTerminationCode code)
{
    struct http_server *server = context;
    struct http_request *request = *request_context;

    (void)connection, (void)code;
    if (!request) {
        return;
    }
    assert(!request->suspended);
    peer_expect(request->peer);
    admit_fini(request);
    body_release(request);
    portions_end(request);
    token_check_end(&request->token);
    server->requests--;
    buffer_fini(&request->call.answer);
    if (request->call.spooled) {
        fclose(request->call.spooled);
    }
    arena_fini(&request->call.arena);
    config_release(request->config);
    free(request);
    *request_context = NULL;
}

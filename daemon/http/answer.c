/*
 * Turns a finished request into a response, and counts and logs how it went. A small answer is
 * handed to the library whole. A large one goes piece by piece, so that a slow reader is noticed.
 */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/request.h"

enum {
    /* A larger answer counts against limits.bytes_in_flight. */
    LARGE_ANSWER_BYTES = 64 << 10,
    PIECE_BYTES = 64 << 10
};

/* Up to a row without a name; one without a value is left out. Returns false if memory runs out. */
static bool add_headers(struct MHD_Response *response, const struct http_header *headers)
{
    for (; headers && headers->name; headers++) {
        if (!headers->value) {
            continue;
        }
        if (MHD_add_response_header(response, headers->name, headers->value) != MHD_YES) {
            return false;
        }
    }
    return true;
}

struct MHD_Response *answer_for_no_memory(void)
{
    static char body[] = "{\"error\":{\"code\":\"no_memory\",\"message\":\"out of memory\"}}\n";
    static const struct http_header headers[] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, "application/json"},
        {MHD_HTTP_HEADER_RETRY_AFTER, "1"},
        {MHD_HTTP_HEADER_CONNECTION, "close"},
        {0},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(sizeof body - 1, body, MHD_RESPMEM_PERSISTENT);

    if (response && !add_headers(response, headers)) {
        MHD_destroy_response(response);
        return NULL;
    }
    return response;
}

static ssize_t give_piece(void *context, uint64_t position, char *out, size_t room)
{
    struct http_request *request = context;
    size_t size = MIN(room, request->call.answer.size - position);

    memcpy(out, request->call.answer.data + position, size);
    peer_progress(request->peer, size);
    return (ssize_t)size;
}

/* The file was written a moment ago, so this reads from memory. */
static ssize_t give_spooled_piece(void *context, uint64_t position, char *out, size_t room)
{
    struct http_request *request = context;
    ssize_t size = pread(fileno(request->call.spooled), out, room, (off_t)position);

    if (size <= 0) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    peer_progress(request->peer, (size_t)size);
    return size;
}

static struct MHD_Response *respond_with_answer(struct http_request *request)
{
    struct api_call *call = &request->call;

    if (call->spooled && !request_failed(request)) {
        return MHD_create_response_from_callback((uint64_t)call->spooled_bytes, PIECE_BYTES,
                                                 give_spooled_piece, request, NULL);
    }
    if (call->answer.size > LARGE_ANSWER_BYTES) {
        return MHD_create_response_from_callback(call->answer.size, PIECE_BYTES, give_piece,
                                                 request, NULL);
    }
    return MHD_create_response_from_buffer(call->answer.size, call->answer.data,
                                           MHD_RESPMEM_PERSISTENT);
}

/* Gives back all that the request holds, unless its answer is large and may take long to send. */
static void hold_for_answer(struct http_request *request)
{
    const struct api_call *call = &request->call;
    bool is_large = call->spooled || call->answer.size > LARGE_ANSWER_BYTES;

    body_release(request);
    portion_end(&request->question_portion);
    if (!request_failed(request) && is_large) {
        /* The answer to a change must not be lost. */
        bool only_reads = call->route->run == RUN_READ || call->route->run == RUN_QUESTION;
        if (hold_answer(request, only_reads, &request->error)) {
            request->is_download = only_reads;
            return;
        }
    }
    portions_end(request);
}

/* A TLS session ends after a reload, so that the new certificates apply to its client. */
static bool must_close(const struct http_request *request)
{
    const struct peer *peer = request->peer;
    bool outdated = peer->config && peer->config != request->server->config;

    return request->server->stopping || peer->excess || outdated;
}

static bool add_all_headers(const struct http_request *request, struct MHD_Response *response)
{
    const struct api_call *call = &request->call;
    enum error_code code = request->error.code;
    bool failed = request_failed(request);
    int64_t seconds = MAX(error_kinds[code].retry_seconds, (call->wait + SECOND - 1) / SECOND);
    char retry[24] = "";

    if (seconds > 0) {
        snprintf(retry, sizeof retry, "%" PRId64, seconds);
    }
    const struct http_header headers[] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE,
         call->content_type && !failed ? call->content_type : "application/json"},
        {MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff"},
        {MHD_HTTP_HEADER_CONNECTION, must_close(request) ? "close" : NULL},
        {MHD_HTTP_HEADER_RETRY_AFTER, text_or_null(retry)},
        {MHD_HTTP_HEADER_ALLOW, request->allowed},
        {MHD_HTTP_HEADER_WWW_AUTHENTICATE, code == ERROR_UNAUTHENTICATED ? "Bearer" : NULL},
        {MHD_HTTP_HEADER_ETAG, failed ? NULL : call->etag},
        {0},
    };
    if (!add_headers(response, headers)) {
        return false;
    }
    return add_headers(response, failed ? NULL : call->headers);
}

/* The response borrows the call's answer. Returns NULL if memory runs out. */
static struct MHD_Response *new_response(struct http_request *request)
{
    if (request_failed(request)) {
        buffer_fini(&request->call.answer);
        if (!error_render(&request->error, &request->call.answer)) {
            return NULL;
        }
    }
    struct MHD_Response *response = respond_with_answer(request);
    if (response && !add_all_headers(request, response)) {
        MHD_destroy_response(response);
        return NULL;
    }
    return response;
}

/* Neither the query nor a header is logged, since a token could be in them. */
static void log_outcome(const struct http_request *request, enum log_level level)
{
    const struct api_route *route = request->call.route;
    const char *actor = request->call.caller.actor;

    log_write(level, "%s %s by %s: %s%s%s", route ? route->method : "a request for",
              route ? route->path : "no route", actor ? actor : "a stranger",
              error_kinds[request->error.code].name, request_failed(request) ? ": " : "",
              request_failed(request) ? request->error.message : "");
}

/* A stranger's parameters are never read, so strangers share one entry for each cause. */
static void note_arrival(const struct http_request *request, const struct error *outcome)
{
    const struct query_string *query = &request->call.query;
    const struct api_caller *caller = &request->call.caller;
    struct arrival arrival = {
        .token = request->peer->trusted ? TOKEN_NOT_NEEDED : caller->token,
    };

    if (query->declared) {
        arrival.bound_device = caller->device ? caller->device : request->peer->device;
        arrival.device = query_declares(query, "device") ? query_text(query, "device") : NULL;
        arrival.build = query_text(query, "build");
    }
    arrivals_note(&request->server->arrivals, arrival, outcome);
}

/* Whether the route ran and may have changed something, other than for a device. */
static bool is_change(const struct http_request *request)
{
    const struct api_route *route = request->call.route;

    if (!request->work_started || route->run == RUN_UPLOAD || route->run == RUN_QUESTION) {
        return false;
    }
    if (route->role == ACCESS_ENROL || route->role == ACCESS_AGENT) {
        return false;
    }
    return strcmp(route->method, "GET") != 0;
}

/* Whether the daemon failed, and not the caller. */
static bool is_fault(const struct http_request *request)
{
    enum error_code code = request->error.code;

    if (code == ERROR_NO_SPACE) {
        /* A refusal that keeps the disk's reserve is no fault, nor is /readyz's report of it. */
        return request->work_started && request->call.caller.actor;
    }
    return code == ERROR_STORAGE || code == ERROR_CORRUPT || code == ERROR_NO_MEMORY;
}

static void note_outcome(const struct http_request *request)
{
    struct vitals *vitals = &request->server->vitals;
    const struct api_route *route = request->call.route;
    enum error_code code = request->error.code;
    bool is_upload = route && route->run == RUN_UPLOAD;
    enum log_level level = route && is_change(request) ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;

    vitals->requests[code]++;
    if (is_upload) {
        vitals->uploads[code]++;
        note_arrival(request, &request->error);
    }
    /* A phone that cannot enrol has no other way to be seen. */
    if (route && route->role == ACCESS_ENROL && code != ERROR_NONE) {
        struct error refusal = request->error;
        error_prefix(&refusal, "a phone cannot enrol");
        note_arrival(request, &refusal);
    }
    if (is_upload && code == ERROR_NONE) {
        vitals_note_ack(vitals, (size_t)request->received,
                        (double)(uv_hrtime() - request->work_started) / 1e9);
    }
    if (is_fault(request)) {
        int64_t now = clock_now();
        /* One error a second at most. A broken disk would otherwise log thousands. */
        if (now / SECOND != vitals->fault_time / SECOND) {
            level = LOG_LEVEL_ERROR;
        }
        vitals->fault_time = now;
        vitals->fault = request->error;
    }
    log_outcome(request, level);
}

enum MHD_Result answer_send(struct http_request *request)
{
    struct api_call *call = &request->call;

    peer_expect(request->peer);
    hold_for_answer(request);
    struct MHD_Response *response = new_response(request);
    if (!response) {
        (void)error_no_memory(&request->error);
    }
    note_outcome(request);

    bool not_modified = call->not_modified && !request_failed(request);
    enum MHD_Result result = MHD_queue_response(
        request->connection,
        not_modified ? MHD_HTTP_NOT_MODIFIED : error_kinds[request->error.code].status,
        response ? response : request->server->no_memory);
    if (response) {
        MHD_destroy_response(response);
    }
    return result;
}

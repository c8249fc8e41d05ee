/* Turns a finished request into a response, and notes how it went. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/request.h"

enum {
    /* A larger answer counts against limits.bytes_in_flight, and its reader's pace is watched. */
    LARGE_ANSWER_BYTES = 256 << 10,
    PIECE_BYTES = 64 << 10
};

static bool add_header(struct MHD_Response *response, const char *name, const char *value)
{
    return !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

static struct MHD_Response *keep_if(bool ok, struct MHD_Response *response)
{
    if (response && !ok) {
        MHD_destroy_response(response);
    }
    return ok ? response : NULL;
}

struct MHD_Response *answer_for_no_memory(void)
{
    static char body[] = "{\"error\":{\"code\":\"no_memory\",\"message\":\"out of memory\"}}\n";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(sizeof body - 1, body, MHD_RESPMEM_PERSISTENT);

    return keep_if(response &&
                       add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json") &&
                       add_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1") &&
                       add_header(response, MHD_HTTP_HEADER_CONNECTION, "close"),
                   response);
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
    return request->answer_held ? MHD_create_response_from_callback(call->answer.size, PIECE_BYTES,
                                                                    give_piece, request, NULL)
                                : MHD_create_response_from_buffer(
                                      call->answer.size, call->answer.data, MHD_RESPMEM_PERSISTENT);
}

/* Only reads are refused so, since the answer to a change must not be lost. */
static bool hold_large_answer(struct http_request *request, struct error *error)
{
    struct vitals *vitals = &request->server->vitals;
    int64_t size = (int64_t)request->call.answer.size;

    if ((request->call.route->run == RUN_READ || request->is_question) &&
        vitals->answer_bytes_held > 0 &&
        vitals->answer_bytes_held + size > request->config->limits.bytes_in_flight) {
        return error_set(error, ERROR_BUSY,
                         "too many downloads are under way (limits.bytes_in_flight)");
    }
    request->answer_held = size;
    vitals->answer_bytes_held += size;
    return true;
}

static bool add_error_headers(const struct http_request *request, struct MHD_Response *response)
{
    enum error_code code = request->error.code;
    int64_t seconds = MAX(error_kinds[code].retry_seconds, (request->wait + SECOND - 1) / SECOND);
    char retry[24];

    snprintf(retry, sizeof retry, "%" PRId64, seconds);
    return add_header(response, MHD_HTTP_HEADER_RETRY_AFTER, seconds ? retry : NULL) &&
           add_header(response, MHD_HTTP_HEADER_ALLOW, request->allowed) &&
           add_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                      code == ERROR_UNAUTHENTICATED ? "Bearer" : NULL);
}

static bool add_call_headers(const struct api_call *call, struct MHD_Response *response)
{
    bool ok = add_header(response, MHD_HTTP_HEADER_ETAG, call->etag);

    for (const struct http_header *header = call->headers; ok && header && header->name; header++) {
        ok = add_header(response, header->name, header->value);
    }
    return ok;
}

/* A TLS session ends after a reload, so that the new certificates apply to its client. */
static bool must_close(const struct http_request *request)
{
    const struct peer *peer = request->peer;
    const struct http_server *server = request->server;
    return server->stopping || peer->excess || (peer->config && peer->config != server->config);
}

/* It borrows the call's answer. NULL if memory runs out. */
static struct MHD_Response *new_response(struct http_request *request)
{
    struct api_call *call = &request->call;
    bool failed = request_failed(request);

    if (failed) {
        buffer_fini(&call->answer);
        if (!error_render(&request->error, &call->answer)) {
            return NULL;
        }
    }
    const char *type = call->content_type && !failed ? call->content_type : "application/json";
    struct MHD_Response *response = respond_with_answer(request);
    return keep_if(
        response && add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) &&
            add_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff") &&
            add_header(response, MHD_HTTP_HEADER_CONNECTION,
                       must_close(request) ? "close" : NULL) &&
            (failed ? add_error_headers(request, response) : add_call_headers(call, response)),
        response);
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

/* A stranger's parameters are never read, so all strangers share one entry. */
static void note_arrival(const struct http_request *request)
{
    const struct query_string *query = &request->call.query;

    arrivals_note(&request->server->arrivals, query->declared ? query_text(query, "device") : NULL,
                  query->declared ? query_text(query, "build") : NULL, &request->error);
}

static void note_outcome(const struct http_request *request)
{
    struct vitals *vitals = &request->server->vitals;
    const struct api_route *route = request->call.route;
    enum error_code code = request->error.code;
    bool is_upload = route && route->run == RUN_UPLOAD;
    bool is_change = route && !is_upload && !request->is_question && request->work_started &&
                     strcmp(route->method, "GET") != 0;
    enum log_level level = is_change ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;

    vitals->requests[code]++;
    vitals->uploads[code] += is_upload;
    if (is_upload) {
        note_arrival(request);
    }
    if (is_upload && code == ERROR_NONE) {
        vitals_note_ack(vitals, (size_t)request->received,
                        (double)(uv_hrtime() - request->work_started) / 1e9);
    }
    /* Not a refusal in advance, nor /readyz's. */
    bool disk_failed =
        code == ERROR_NO_SPACE && request->work_started && request->call.caller.actor;
    if (code == ERROR_STORAGE || code == ERROR_CORRUPT || code == ERROR_NO_MEMORY || disk_failed) {
        int64_t now = clock_now();
        /* A broken disk would otherwise log thousands of lines a second. */
        level = now / SECOND != vitals->fault_time / SECOND ? LOG_LEVEL_ERROR : level;
        vitals->fault_time = now;
        vitals->fault = request->error;
    }
    log_outcome(request, level);
}

enum MHD_Result answer_send(struct http_request *request)
{
    struct api_call *call = &request->call;

    body_release(request);
    peer_expect(request->peer);
    if (!request_failed(request) && call->answer.size > LARGE_ANSWER_BYTES) {
        hold_large_answer(request, &request->error);
    }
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

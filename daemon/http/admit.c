/*
 * Decides whether a request may go on, and collects its body within the limits on size, memory and
 * disk. All that the headers can tell is checked before any of the body is taken. A chunked body
 * announces no size, so it is checked as it grows. A body takes memory only as it arrives.
 */
#include <inttypes.h>
#include <strings.h>

#include "http/request.h"

enum {
    GROWTH = 4,            /* of a body's buffer, which is then seldom moved */
    SPOOL_BYTES = 1 << 20, /* of a spooled body, in memory at one time */
    SECRET_BYTES = 1 << 10
};

/* What the headers say about where the body ends. */
struct framing {
    int headers;
    bool unknown_coding;
    int64_t length;
};

static enum MHD_Result note_framing(void *context, enum MHD_ValueKind kind, const char *key,
                                    const char *value)
{
    struct framing *framing = context;

    (void)kind;
    if (strcasecmp(key, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0) {
        /* The library has refused all but digits. */
        unsigned long long length = strtoull(value, NULL, 10);
        framing->headers++;
        framing->length = (int64_t)MIN(length, INT64_MAX);
    } else if (strcasecmp(key, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0) {
        framing->headers++;
        framing->unknown_coding |= strcasecmp(value, "chunked") != 0;
        framing->length = LENGTH_UNKNOWN;
    }
    return MHD_YES;
}

bool admit_check_running(const struct http_request *request, struct error *error)
{
    if (request->server->stopping) {
        return error_set(error, ERROR_BUSY, "the daemon is stopping");
    }
    return true;
}

bool admit_headers(struct http_request *request, const char *method, const char *path,
                   struct error *error)
{
    struct framing framing = {0};

    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, note_framing, &framing);
    /* A proxy in front of us might see such a body end elsewhere. */
    bool ambiguous = framing.headers > 1 || framing.unknown_coding;
    request->length = ambiguous ? LENGTH_UNKNOWN : framing.length;

    if (!route_find(&request->call, method, path, &request->allowed, error)) {
        return false;
    }
    if (ambiguous) {
        return error_set(error, ERROR_INVALID,
                         "a body needs either one Content-Length or Transfer-Encoding: chunked");
    }
    if (!admit_check_running(request, error)) {
        return false;
    }
    if (request->peer->excess) {
        return error_set(error, ERROR_BUSY, "too many connections are open (limits.connections)");
    }
    return true;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                     size_t key_size, const char *value, size_t value_size)
{
    struct http_request *request = context;

    (void)kind;
    bool ok = query_add(&request->call.query, (struct span){(const uint8_t *)key, key_size},
                        (struct span){(const uint8_t *)value, value_size}, &request->call.arena,
                        &request->error);
    return ok ? MHD_YES : MHD_NO;
}

static bool read_query(struct http_request *request, struct error *error)
{
    request->call.query.declared = request->call.route->parameters;
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter, request);
    if (request_failed(request)) {
        return false;
    }
    return query_check(&request->call.query, error);
}

static struct allowance allowance_of(const struct http_request *request)
{
    const struct limits *limits = &request->config->limits;
    return (struct allowance){limits->device_uploads, limits->device_period};
}

static bool check_bound(const char *credential, const char *bound, const char *device,
                        struct error *error)
{
    if (bound && strcmp(bound, device) != 0) {
        return error_set(error, ERROR_FORBIDDEN, "the %s is for the device \"%s\", not \"%s\"",
                         credential, bound, device);
    }
    return true;
}

static bool admit_device(struct http_request *request, struct error *error)
{
    struct http_server *server = request->server;
    const char *device = query_text(&request->call.query, "device");
    const char *certified = NULL;

    if (!check_bound("token", request->call.caller.device, device, error)) {
        return false;
    }
    /* An agent's name is random, so no certificate can have it. Its credential proves as much. */
    if (!request->call.caller.agent.id && !peer_device(request->peer, &certified, error)) {
        return false;
    }
    if (!check_bound("client certificate", certified, device, error)) {
        return false;
    }
    request->call.is_certified = certified != NULL;
    if (allowance_of(request).count == 0) {
        return true;
    }
    request->rate_taken = rates_take(&server->rates, device, allowance_of(request),
                                     (int64_t)uv_now(server->loop), &request->call.wait, error);
    return request->rate_taken;
}

/* Copies what the loop may change or free while the route runs. */
static bool copy_for_handler(struct http_request *request, struct error *error)
{
    struct api_call *call = &request->call;
    const char *tags = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
                                                   MHD_HTTP_HEADER_IF_NONE_MATCH);

    request->server->vitals.upload_bytes_held = request->server->rooms.uploads.all.held;
    call->vitals = arena_copy(&call->arena, &request->server->vitals, sizeof *call->vitals);
    call->if_none_match = tags ? arena_text(&call->arena, tags) : NULL;
    if (!call->vitals || (tags && !call->if_none_match)) {
        return error_no_memory(error);
    }
    return true;
}

static bool check_size(const struct http_request *request, int64_t size, struct error *error)
{
    const struct limits *limits = &request->config->limits;
    const struct {
        int64_t bytes;
        const char *key;
    } by_body[] = {
        [BODY_UPLOAD] = {limits->upload_bytes, "upload_bytes"},
        [BODY_REQUEST] = {limits->request_bytes, "request_bytes"},
        [BODY_SPOOLED] = {limits->jar_bytes, "jar_bytes"},
        [BODY_SECRET] = {SECRET_BYTES, NULL},
    };
    enum route_body body = request->call.route->body;

    if (size <= by_body[body].bytes) {
        return true;
    }
    if (body == BODY_NONE) {
        return error_set(error, ERROR_INVALID,
                         "this route takes no body; its parameters go in the query string");
    }
    if (body == BODY_SECRET) {
        return error_set(error, ERROR_TOO_LARGE, "the body is larger than %d bytes", SECRET_BYTES);
    }
    return error_set(error, ERROR_TOO_LARGE,
                     "the body is larger than %" PRId64 " bytes (limits.%s)", by_body[body].bytes,
                     by_body[body].key);
}

/* Checks the limits for a body of `size` bytes in all. */
static bool check_body(const struct http_request *request, int64_t size, struct error *error)
{
    enum route_body body = request->call.route->body;

    if (!check_size(request, size, error)) {
        return false;
    }
    if (body != BODY_UPLOAD && body != BODY_SPOOLED) {
        return true;
    }
    return vitals_check_disk(&request->server->vitals, &request->config->limits, size, error);
}

static bool is_in_memory(const struct http_request *request)
{
    enum route_body body = request->call.route->body;

    return body != BODY_NONE && body != BODY_SPOOLED;
}

static bool prepare_body(struct http_request *request, struct error *error)
{
    if (!check_body(request, MAX(request->length, 0), error)) {
        return false;
    }
    if (!is_in_memory(request)) {
        return true;
    }
    /* Even an empty body has an address. */
    if (!buffer_reserve(&request->call.body, 0)) {
        return error_no_memory(error);
    }
    return hold_body_ahead(request, error);
}

bool admit_call(struct http_request *request, struct error *error)
{
    const struct api_route *route = request->call.route;

    /* The role comes first, so that a stranger learns nothing from the other checks. */
    if (!access_check(&request->call.caller, route->role, error)) {
        return false;
    }
    if (!read_query(request, error)) {
        return false;
    }
    if (route->run == RUN_UPLOAD) {
        if (!admit_device(request, error)) {
            return false;
        }
    } else if (!copy_for_handler(request, error)) {
        return false;
    }
    if (!prepare_body(request, error)) {
        return false;
    }
    return hold_connection(request, error);
}

void admit_fini(struct http_request *request)
{
    if (request->rate_taken) {
        rates_give_back(&request->server->rates, query_text(&request->call.query, "device"),
                        allowance_of(request));
    }
}

/* Makes room in memory for the piece that `received` has just counted. */
static bool grow_body(struct http_request *request, size_t more, struct error *error)
{
    struct buffer *body = &request->call.body;
    int64_t wanted = MIN(request->received * GROWTH, MAX(request->length, request->received));

    if (!hold_body(request, more, error)) {
        return false;
    }
    if (more >= body->capacity - body->size) {
        buffer_reserve(body, (size_t)wanted - body->size);
    }
    return buffer_check(body, error);
}

bool body_take(struct http_request *request, struct span piece, struct error *error)
{
    request->received += (int64_t)piece.size;
    if (request->length == LENGTH_UNKNOWN && !check_body(request, request->received, error)) {
        return false;
    }
    if (is_in_memory(request) && !grow_body(request, piece.size, error)) {
        return false;
    }
    buffer_append(&request->call.body, piece.data, piece.size);
    return buffer_check(&request->call.body, error);
}

bool body_is_full(const struct http_request *request)
{
    return request->call.route->body == BODY_SPOOLED && request->call.body.size >= SPOOL_BYTES;
}

bool body_spool(struct http_request *request, struct error *error)
{
    struct api_call *call = &request->call;
    struct span bytes = buffer_span(&call->body);

    call->body.size = 0;
    return call_spool(call, &call->file, bytes, error);
}

void body_release(struct http_request *request)
{
    portion_end(&request->body_portion);
    buffer_fini(&request->call.body);
    if (request->call.file) {
        fclose(request->call.file);
        request->call.file = NULL;
    }
}

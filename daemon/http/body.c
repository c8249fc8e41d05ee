/* Collects a request's body, within the limits on size, memory and disk. */
#include <inttypes.h>

#include "http/request.h"

enum {
    SPOOL_BYTES = 1 << 20
};

static bool check_size(const struct request *request, int64_t size, struct error *error)
{
    const struct limits *limits = &request->config->limits;
    const struct {
        int64_t bytes;
        const char *key;
    } by_body[] = {
        [BODY_UPLOAD] = {limits->upload_bytes, "upload_bytes"},
        [BODY_REQUEST] = {limits->request_bytes, "request_bytes"},
        [BODY_SPOOLED] = {limits->jar_bytes, "jar_bytes"},
    };
    enum route_body body = request->route->body;

    if (size <= by_body[body].bytes) {
        return true;
    }
    if (body == BODY_NONE) {
        return error_set(error, ERROR_INVALID,
                         "this route takes no body; its parameters go in the query string");
    }
    return error_set(error, ERROR_TOO_LARGE,
                     "the body is larger than %" PRId64 " bytes (limits.%s)", by_body[body].bytes,
                     by_body[body].key);
}

/* An upload that is alone is always let in, so that no size is refused for ever. */
static bool hold(struct request *request, int64_t size, struct error *error)
{
    struct vitals *vitals = &request->server->vitals;
    int64_t others = vitals->upload_bytes_held - request->body_held;

    if (others > 0 && others + size > request->config->limits.bytes_in_flight) {
        return error_set(error, ERROR_BUSY,
                         "too many uploads are under way (limits.bytes_in_flight)");
    }
    vitals->upload_bytes_held = others + size;
    request->body_held = size;
    return true;
}

/* For a body of `size` bytes in all. */
static bool make_room(struct request *request, int64_t size, struct error *error)
{
    enum route_body body = request->route->body;
    bool fills_disk = body == BODY_UPLOAD || body == BODY_SPOOLED;

    return check_size(request, size, error) &&
           (!fills_disk ||
            vitals_check_disk(&request->server->vitals, &request->config->limits, size, error)) &&
           (body != BODY_UPLOAD || hold(request, size, error));
}

bool body_prepare(struct request *request, struct error *error)
{
    enum route_body body = request->route->body;
    int64_t size = MAX(request->length, 0);

    if (!make_room(request, size, error)) {
        return false;
    }
    /* At its full size, so that it is never moved. */
    return body == BODY_NONE || body == BODY_SPOOLED ||
           buffer_reserve(&request->call.body, (size_t)size) || error_no_memory(error);
}

bool body_take(struct request *request, struct span piece, struct error *error)
{
    request->received += (int64_t)piece.size;
    if (request->length == LENGTH_UNKNOWN && !make_room(request, request->received, error)) {
        return false;
    }
    buffer_append(&request->call.body, piece.data, piece.size);
    return buffer_check(&request->call.body, error);
}

bool body_is_full(const struct request *request)
{
    return request->route->body == BODY_SPOOLED && request->call.body.size >= SPOOL_BYTES;
}

bool body_spool(struct request *request, struct error *error)
{
    struct call *call = &request->call;
    struct span bytes = buffer_span(&call->body);

    call->body.size = 0;
    return call_spool(call, &call->file, bytes, error);
}

void body_release(struct request *request)
{
    request->server->vitals.upload_bytes_held -= request->body_held;
    request->body_held = 0;
    buffer_fini(&request->call.body);
    if (request->call.file) {
        fclose(request->call.file);
        request->call.file = NULL;
    }
}

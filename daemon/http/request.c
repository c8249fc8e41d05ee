/*
 * libmicrohttpd calls once with the headers, then with each piece of the body, and then at its end.
 * After a suspension it repeats the call.
 *
 *   headers  find the route; look the token up on a queue; admit the request
 *   body     collect it; at its end run the route, with the connection suspended
 *   answer   queue it; the request ends when it has been sent
 *
 * A refusal at the headers is sent at once, and closes the connection if a body was to follow. The
 * library cannot answer in the middle of a body, so after a failure there the rest is discarded,
 * for at most the idle timeout. If the peer goes away, the request ends wherever it is, but never
 * while suspended.
 */
#include "http/request.h"

static struct request *new_request(struct server *server, struct MHD_Connection *connection)
{
    struct peer *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct request *request = peer ? calloc(1, sizeof *request) : NULL;

    if (request) {
        request->server = server;
        request->peer = peer;
        request->connection = connection;
        request->config = config_retain(server->config);
        request->call.services = &server->services;
        request->call.config = request->config;
        server->requests++;
    }
    return request;
}

static bool identify(struct request *request, struct error *error)
{
    return access_identify(request->call.services->store, &request->token, &request->call.arena,
                           &request->call.caller, error);
}

/* True if it suspended the connection to look a token up. */
static bool find_caller(struct request *request)
{
    struct caller *caller = &request->call.caller;

    if (request->route->role == ACCESS_ANYONE) {
        return false;
    }
    if (request->peer->trusted) {
        caller->role = ACCESS_ADMIN;
        caller->actor = arena_printf(&request->call.arena, "uid %u", request->peer->user);
        if (!caller->actor) {
            (void)error_no_memory(&request->error);
        }
        return false;
    }
    const char *header = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
                                                     MHD_HTTP_HEADER_AUTHORIZATION);
    if (!access_read_header(header, &request->token, &request->error)) {
        return false;
    }
    work_on_queue(request, QUEUE_TOKENS, identify);
    return true;
}

static enum MHD_Result on_headers(struct request *request)
{
    if (!request_failed(request)) {
        admit_call(request, &request->error);
    }
    if (request_failed(request) && request->length != 0) {
        return answer_send(request);
    }
    /* Without a body a refusal waits for the last call, which keeps the connection open. */
    request->stage = STAGE_BODY;
    peer_expect(request->peer);
    return MHD_YES;
}

static void on_piece(struct request *request, const char *data, size_t *size)
{
    if (request_failed(request)) {
        body_release(request);
    } else if (body_is_full(request)) {
        work_on_queue(request, QUEUE_QUICK, body_spool);
        return;
    } else if (body_take(request, (struct span){(const uint8_t *)data, *size}, &request->error)) {
        peer_progress(request->peer, *size);
    }
    *size = 0;
}

enum MHD_Result request_on_data(void *context, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *data,
                                size_t *size, void **request_context)
{
    struct server *server = context;
    struct request *request = *request_context;

    (void)version;
    if (!request) {
        request = *request_context = new_request(server, connection);
        if (!request) {
            return MHD_queue_response(connection, MHD_HTTP_SERVICE_UNAVAILABLE, server->no_memory);
        }
        if (admit_headers(request, method, path, &request->error) && find_caller(request)) {
            return MHD_YES;
        }
    }
    if (request->stage == STAGE_HEADERS) {
        return on_headers(request);
    }
    if (request->stage == STAGE_BODY) {
        if (*size > 0) {
            on_piece(request, data, size);
            return MHD_YES;
        }
        request->stage = STAGE_ANSWER;
        if (!request_failed(request) && work_start(request)) {
            return MHD_YES;
        }
    }
    return answer_send(request);
}

void request_on_end(void *context, struct MHD_Connection *connection, void **request_context,
                    enum MHD_RequestTerminationCode code)
{
    struct server *server = context;
    struct request *request = *request_context;

    (void)connection, (void)code;
    if (!request) {
        return;
    }
    peer_expect(request->peer);
    admit_fini(request);
    body_release(request);
    server->vitals.answer_bytes_held -= request->answer_held;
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

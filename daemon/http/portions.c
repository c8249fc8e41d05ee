/*
 * What a request holds in the server's rooms (room.h), and what an eviction does to it.
 *
 * Only a request that waits for its caller can be evicted. One that is being worked on ends at our
 * pace, and its room comes free then.
 */
#include "http/request.h"

enum {
    MAX_QUESTIONS = 16,
    BYTES_PER_CLAIM = 1 << 20 /* on a connection, which a large body keeps for longer */
};

bool request_can_be_dropped(const struct http_request *request)
{
    if (request->suspended) {
        return false;
    }
    return request->stage == STAGE_BODY || request->is_download;
}

void request_drop(struct http_request *request, const struct error *cause)
{
    if (request->is_download) {
        peer_cut(request->peer);
    } else if (!request_failed(request)) {
        request->error = *cause;
    }
    body_release(request);
    portions_end(request);
}

static enum standing standing_of(const void *owner)
{
    const struct http_request *request = owner;

    if (!request_can_be_dropped(request)) {
        return STANDING_FIRM;
    }
    return peer_has_stalled(request->peer) ? STANDING_STALLED : STANDING_ACTIVE;
}

static bool lack_memory(const char *transfers, struct error *error)
{
    return error_set(error, ERROR_BUSY, "too many %s are under way (limits.bytes_in_flight)",
                     transfers);
}

static bool lack_memory_for_body(const struct http_request *request, struct error *error)
{
    bool is_upload = request->call.route->body == BODY_UPLOAD;

    return lack_memory(is_upload ? "uploads" : "large requests", error);
}

static bool lack_connections(struct error *error)
{
    return error_set(error, ERROR_BUSY, "too many requests are under way (limits.connections)");
}

static void evict_from_memory(void *owner)
{
    struct error cause;

    (void)lack_memory_for_body(owner, &cause);
    request_drop(owner, &cause);
}

static void evict_from_connections(void *owner)
{
    struct error cause;

    (void)lack_connections(&cause);
    request_drop(owner, &cause);
}

void portions_init(struct rooms *rooms)
{
    const struct room memory = {.standing = standing_of, .evict = evict_from_memory};

    rooms->uploads = memory;
    rooms->bodies = memory;
    rooms->answers = memory;
    rooms->connections = (struct room){.standing = standing_of, .evict = evict_from_connections};
    /* Its portions are all firm. */
    rooms->questions = (struct room){.standing = standing_of};
}

static bool begin(struct http_request *request, struct portion *portion, struct room *room,
                  int64_t claim, struct error *error)
{
    const struct api_call *call = &request->call;
    const char *device = call->route->run == RUN_UPLOAD ? query_text(&call->query, "device") : NULL;

    if (!portion_begin(portion, room, request, call->caller.token, device, claim)) {
        return error_no_memory(error);
    }
    return true;
}

bool hold_connection(struct http_request *request, struct error *error)
{
    struct http_server *server = request->server;
    int64_t claim = 1 + MAX(request->length, 0) / BYTES_PER_CLAIM;

    /* Admins on a Unix socket are beyond the limit, and a stranger's connection stays spare. */
    if (request->call.caller.token == 0) {
        return true;
    }
    if (!begin(request, &request->connection_portion, &server->rooms.connections, claim, error)) {
        return false;
    }
    /* Some connections must stay spare, or a newcomer could not even say who it is. */
    if (!portion_grow(&request->connection_portion, 1, room_leave_some(peers_limit(server)))) {
        return lack_connections(error);
    }
    peer_set_in_use(request->peer, true);
    return true;
}

bool hold_body_ahead(struct http_request *request, struct error *error)
{
    struct rooms *rooms = &request->server->rooms;
    struct room *room = request->call.route->body == BODY_UPLOAD ? &rooms->uploads : &rooms->bodies;
    int64_t size = MAX(request->length, 0);

    if (!begin(request, &request->body_portion, room, size, error)) {
        return false;
    }
    if (!portion_could_grow(&request->body_portion, size,
                            request->config->limits.bytes_in_flight)) {
        return lack_memory_for_body(request, error);
    }
    return true;
}

bool hold_body(struct http_request *request, size_t more, struct error *error)
{
    if (!portion_grow(&request->body_portion, (int64_t)more,
                      request->config->limits.bytes_in_flight)) {
        return lack_memory_for_body(request, error);
    }
    return true;
}

bool hold_question(struct http_request *request, struct error *error)
{
    if (!begin(request, &request->question_portion, &request->server->rooms.questions, 1, error)) {
        return false;
    }
    if (!portion_grow(&request->question_portion, 1, MAX_QUESTIONS)) {
        return error_set(error, ERROR_BUSY, "too many questions are under way");
    }
    return true;
}

bool hold_answer(struct http_request *request, bool may_refuse, struct error *error)
{
    struct portion *portion = &request->answer_portion;
    int64_t size = (int64_t)request->call.answer.size;

    if (!begin(request, portion, &request->server->rooms.answers, size, error)) {
        return !may_refuse;
    }
    if (!may_refuse) {
        portion_force(portion, size);
    } else if (!portion_grow(portion, size, request->config->limits.bytes_in_flight)) {
        return lack_memory("downloads", error);
    }
    return true;
}

void portions_end(struct http_request *request)
{
    portion_end(&request->connection_portion);
    portion_end(&request->body_portion);
    portion_end(&request->question_portion);
    portion_end(&request->answer_portion);
    peer_set_in_use(request->peer, false);
}

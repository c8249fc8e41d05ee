/*
 * Finds out who is calling, keeps track of whether their token still holds, and paces strangers.
 *
 * A token is checked when the headers have arrived, and then about once a second, so that a
 * transfer whose token is revoked gives its memory back. A body must not be acted on after a
 * revocation, but a second look-up for each would be a waste. So a look-up stays good for a moment,
 * its lease, and a revocation is answered only once every lease has run out, on any daemon.
 */
#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "http/request.h"

enum {
    LEASE_NANOSECONDS = 50000000,
    /* In each second: */
    PROMPT_REFUSALS = 100, /* of strangers */
    PROMPT_VISITORS = 32   /* connections that may ask an open route as often as they like */
};

static struct http_request *request_of(struct token_check *check)
{
    return CONTAINER_OF(check, struct http_request, token);
}

/* Nothing waits for this outcome, so a failure to look the token up is left to the next one. */
static void on_repeated_check(struct token_check *check, const struct token_row *token,
                              const struct error *failure)
{
    struct http_request *request = request_of(check);
    struct error cause;

    if (failure || access_check_token(token, &cause) || !request_can_be_dropped(request)) {
        return;
    }
    token_check_end(check);
    request_drop(request, &cause);
}

static void on_awaited_check(struct token_check *check, const struct token_row *token,
                             const struct error *failure)
{
    struct http_request *request = request_of(check);
    struct api_call *call = &request->call;

    if (failure) {
        request->error = *failure;
    } else if (access_check_token(token, &request->error)) {
        access_identify(token, &call->arena, &call->caller, &request->error);
    }
    request->lease_ends = check->asked + LEASE_NANOSECONDS;
    check->done = on_repeated_check;
    if (request_failed(request)) {
        token_check_end(check);
    }
    if (request->stage == STAGE_HEADERS) {
        request_resume(request);
    } else {
        request_proceed(request);
    }
}

static void await_check(struct http_request *request)
{
    request_suspend(request);
    request->token.done = on_awaited_check;
    token_check_start(&request->server->token_checks, &request->token);
}

void caller_find(struct http_request *request)
{
    struct api_caller *caller = &request->call.caller;

    if (request->call.route->role == ACCESS_ANYONE) {
        return;
    }
    if (request->peer->trusted) {
        caller->role = ACCESS_ADMIN;
        caller->actor = arena_printf(&request->call.arena, "uid %u", request->peer->user);
        if (!caller->actor) {
            (void)error_no_memory(&request->error);
        }
        return;
    }
    const char *header = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
                                                     MHD_HTTP_HEADER_AUTHORIZATION);
    if (access_read_header(header, &request->token.digest, &request->error)) {
        await_check(request);
    }
}

void caller_confirm(struct http_request *request)
{
    bool came_late = request->length != 0 && uv_hrtime() >= request->lease_ends;

    if (request->call.caller.token != 0 && came_late) {
        await_check(request);
    }
}

bool callers_outlast_leases(struct http_request *request, struct error *error)
{
    struct timespec left = {.tv_nsec = LEASE_NANOSECONDS};

    (void)request, (void)error;
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
    return true;
}

/* A delayed answer keeps its connection, so there are none while connections are short. */
static bool can_delay(const struct http_server *server)
{
    return !server->stopping && server->vitals.connections < peers_limit(server);
}

/* A connection's first request in a second is never too many, so a probe passes a flood. */
static bool count_visit(struct strangers *strangers, struct peer *peer)
{
    if (peer->visited == strangers->since) {
        return strangers->visitors > PROMPT_VISITORS;
    }
    peer->visited = strangers->since;
    strangers->visitors++;
    return false;
}

/* Counts a stranger's request, and returns whether it is one too many. */
static bool count_stranger(struct strangers *strangers, const struct http_request *request)
{
    if (!request_failed(request)) {
        return count_visit(strangers, request->peer);
    }
    if (error_kinds[request->error.code].status >= MHD_HTTP_INTERNAL_SERVER_ERROR) {
        return false;
    }
    strangers->refused++;
    return strangers->refused > PROMPT_REFUSALS;
}

void caller_pace(struct http_request *request)
{
    struct strangers *strangers = &request->server->strangers;

    if (request->call.caller.actor || request->peer->trusted || request->paced) {
        return;
    }
    request->paced = true;
    if (count_stranger(strangers, request) && can_delay(request->server)) {
        request_suspend(request);
        request->task.next = strangers->delayed;
        strangers->delayed = &request->task;
    }
}

void callers_tick(struct http_server *server)
{
    struct strangers *strangers = &server->strangers;
    uint64_t now = uv_now(server->loop);

    token_checks_tick(&server->token_checks);
    if (now - strangers->since < SECOND && can_delay(server)) {
        return;
    }
    for (struct task *task = strangers->delayed; task; task = task->next) {
        request_resume(CONTAINER_OF(task, struct http_request, task));
    }
    *strangers = (struct strangers){.since = now};
}

/*
 * Looks tokens up in the store. Loop thread only.
 *
 * Nothing is remembered from one request to the next, so a new token works at once and a revoked
 * one stops at once, on every daemon. All the checks that wait share one transaction, so a check
 * waits for two of those at most, unless hundreds of different tokens are ahead of it.
 *
 * A check is repeated about once a second until it is ended, for requests that last.
 */
#ifndef FLEETPROF_HTTP_TOKEN_CHECKS_H
#define FLEETPROF_HTTP_TOKEN_CHECKS_H

#include <sys/queue.h>

#include "base/digest.h"
#include "base/work_queue.h"
#include "store/store.h"

enum {
    TOKENS_AT_ONCE = 256
};

struct http_server;

TAILQ_HEAD(token_check_list, token_check);

/* The caller owns it. It starts zeroed, but for the first two members. */
struct token_check {
    struct digest digest;
    /* One of `token` and `failure` is NULL. An unknown token has the id 0. It may end the check. */
    void (*done)(struct token_check *check, const struct token_row *token,
                 const struct error *failure);
    uint64_t asked; /* the outcome is no older than this time of uv_hrtime() */

    TAILQ_ENTRY(token_check) link;
    struct token_check_list *list; /* NULL if it is in none */
    size_t place;                  /* in the batch */
};

struct token_checks {
    struct http_server *server;
    struct token_check_list waiting;
    struct token_check_list in_batch;
    struct token_check_list answered; /* the oldest first */

    /* The rest belongs to the tokens' queue while `busy` is set. */
    bool busy;
    struct task task;
    size_t count;
    struct digest digests[TOKENS_AT_ONCE];
    struct token_row rows[TOKENS_AT_ONCE];
    struct arena arena;
    bool ok;
    struct error error;
};

void token_checks_init(struct token_checks *checks, struct http_server *server);
/* For a timer. Repeats the checks that are due. */
void token_checks_tick(struct token_checks *checks);

/* `done` is called later, with the outcome of a look-up that begins after this call. */
void token_check_start(struct token_checks *checks, struct token_check *check);
/* `done` is not called again. Accepts a check that was never started. */
void token_check_end(struct token_check *check);

#endif

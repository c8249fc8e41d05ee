/*
 * A check goes round three lists: it waits, is in the batch, and is answered. The batch has its own
 * copy of the digests, so a check can end while the store is being asked.
 */
#include "http/token_checks.h"

#include "http/server.h"

#define REPEAT_NANOSECONDS UINT64_C(1000000000)

void token_checks_init(struct token_checks *checks, struct http_server *server)
{
    checks->server = server;
    TAILQ_INIT(&checks->waiting);
    TAILQ_INIT(&checks->in_batch);
    TAILQ_INIT(&checks->answered);
}

void token_check_end(struct token_check *check)
{
    if (check->list) {
        TAILQ_REMOVE(check->list, check, link);
        check->list = NULL;
    }
}

static void move(struct token_check *check, struct token_check_list *list)
{
    token_check_end(check);
    TAILQ_INSERT_TAIL(list, check, link);
    check->list = list;
}

static void start_batch(struct token_checks *checks);

static void finish_batch(struct task *task, size_t thread)
{
    struct token_checks *checks = CONTAINER_OF(task, struct token_checks, task);

    (void)thread;
    while (!TAILQ_EMPTY(&checks->in_batch)) {
        struct token_check *check = TAILQ_FIRST(&checks->in_batch);
        move(check, &checks->answered);
        if (checks->ok) {
            check->done(check, &checks->rows[check->place], NULL);
        } else {
            check->done(check, NULL, &checks->error);
        }
    }
    arena_fini(&checks->arena);
    checks->busy = false;
    start_batch(checks);
}

static bool find_tokens(struct tx *tx, void *context, struct error *error)
{
    struct token_checks *checks = context;

    return store_find_tokens(tx, checks->digests, checks->count, &checks->arena, checks->rows,
                             error);
}

static void run_batch(struct task *task, size_t thread)
{
    struct token_checks *checks = CONTAINER_OF(task, struct token_checks, task);
    struct http_server *server = checks->server;

    (void)thread;
    checks->ok = store_glance(server->services.store, find_tokens, checks, &checks->error);
    task->run = finish_batch;
    server_post(server, task);
}

/* A fleet that shares a token takes one place in the batch. */
static size_t place_for(struct token_checks *checks, const struct digest *digest)
{
    for (size_t place = 0; place < checks->count; place++) {
        if (strcmp(checks->digests[place].hex, digest->hex) == 0) {
            return place;
        }
    }
    checks->digests[checks->count] = *digest;
    return checks->count++;
}

static void start_batch(struct token_checks *checks)
{
    if (checks->busy || TAILQ_EMPTY(&checks->waiting)) {
        return;
    }
    uint64_t now = uv_hrtime();
    checks->count = 0;
    while (!TAILQ_EMPTY(&checks->waiting) && checks->count < TOKENS_AT_ONCE) {
        struct token_check *check = TAILQ_FIRST(&checks->waiting);
        check->asked = now;
        check->place = place_for(checks, &check->digest);
        move(check, &checks->in_batch);
    }
    checks->busy = true;
    checks->task.run = run_batch;
    work_queue_push(checks->server->queues[QUEUE_TOKENS], &checks->task);
}

void token_check_start(struct token_checks *checks, struct token_check *check)
{
    move(check, &checks->waiting);
    start_batch(checks);
}

void token_checks_tick(struct token_checks *checks)
{
    uint64_t now = uv_hrtime();

    /* One batch at most, so that thousands of slow transfers cost the database little. */
    for (size_t i = 0; i < TOKENS_AT_ONCE; i++) {
        struct token_check *check = TAILQ_FIRST(&checks->answered);
        if (!check || now - check->asked < REPEAT_NANOSECONDS) {
            break;
        }
        move(check, &checks->waiting);
    }
    start_batch(checks);
}

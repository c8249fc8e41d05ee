/*
 * Breaks the connection to PostgreSQL after the n-th message of each operation. The server acts on
 * all up to that one, and then either none of its answer arrives, or the first half. With
 * FLEETPROF_FULL=1 that is every n; otherwise it is a sample.
 */
#include <fcntl.h>
#include <libpq-fe.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "faults/scene.h"

enum {
    QUICK_STRIDE = 23,
    MAX_ANSWER_BYTES = 1 << 16 /* of which a socket pair takes half without a reader */
};

static atomic_long messages_left; /* the break comes as this reaches 0 */
static bool keeps_half;

/* Returns once the server has done all that it was sent, and ended the session. */
static size_t drain(int socket, uint8_t *answer)
{
    uint8_t rest[4096];
    size_t size = 0;
    ssize_t got;

    shutdown(socket, SHUT_WR);
    fcntl(socket, F_SETFL, 0);
    while (size < MAX_ANSWER_BYTES &&
           (got = read(socket, answer + size, MAX_ANSWER_BYTES - size)) > 0) {
        size += (size_t)got;
    }
    while (read(socket, rest, sizeof rest) > 0) {
    }
    return size;
}

/* Puts a socket that ends after the part of the answer in place of the connection's own. */
static void break_connection(PGconn *connection)
{
    static uint8_t answer[MAX_ANSWER_BYTES];
    int pair[2];

    PQflush(connection);
    size_t size = drain(PQsocket(connection), answer);
    size_t kept = keeps_half ? size / 2 : 0;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    ck_assert_int_eq(write(pair[1], answer, kept), (ssize_t)kept);
    ck_assert_int_ge(dup2(pair[0], PQsocket(connection)), 0);
    close(pair[0]);
    close(pair[1]);
}

static int count_message(PGconn *connection, int sent)
{
    if (atomic_fetch_sub(&messages_left, 1) == 1) {
        break_connection(connection);
    }
    return sent;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(PQsendQuery) __real_PQsendQuery, __wrap_PQsendQuery;
__typeof__(PQsendQueryPrepared) __real_PQsendQueryPrepared, __wrap_PQsendQueryPrepared;
__typeof__(PQpipelineSync) __real_PQpipelineSync, __wrap_PQpipelineSync;

int __wrap_PQsendQuery(PGconn *connection, const char *query)
{
    return count_message(connection, __real_PQsendQuery(connection, query));
}

int __wrap_PQsendQueryPrepared(PGconn *connection, const char *name, int count,
                               const char *const *values, const int *sizes, const int *formats,
                               int format)
{
    return count_message(connection, __real_PQsendQueryPrepared(connection, name, count, values,
                                                                sizes, formats, format));
}

int __wrap_PQpipelineSync(PGconn *connection)
{
    return count_message(connection, __real_PQpipelineSync(connection));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

struct trial {
    struct scene scene;
    const struct operation *operation;
    struct digest before;
    struct digest after;
    long n;
    size_t errors;
};

#define EXPECT(trial, condition, what)                                                             \
    ck_assert_msg((condition), "%s, at message %ld: %s", (trial)->operation->name, (trial)->n,     \
                  (what))

static bool equal(const struct digest *one, const struct digest *other)
{
    return strcmp(one->hex, other->hex) == 0;
}

static void expect_second_try(struct trial *trial)
{
    struct error error;

    EXPECT(trial, trial->operation->run(&trial->scene, &error), error.message);
    struct digest outcome = scene_inspect(&trial->scene);
    EXPECT(trial, equal(&outcome, &trial->after), "the outcome differs from an undisturbed one");
}

/* After a failure to connect, the store does not try again at once. */
static void wait_until_ready(struct scene *scene)
{
    struct error error;

    while (scene->rig.ingest && !store_check_ready(scene->rig.store, &error)) {
        usleep(20000);
    }
}

/* False once the operation has fewer than n messages. */
static bool try_break(struct trial *trial)
{
    struct error error = {0};

    atomic_store(&messages_left, trial->n);
    bool ok = trial->operation->run(&trial->scene, &error);
    bool struck = atomic_exchange(&messages_left, 0) <= 0;

    wait_until_ready(&trial->scene);
    struct digest outcome = scene_inspect(&trial->scene);
    bool is_done = equal(&outcome, &trial->after);

    trial->errors += !ok;
    EXPECT(trial, ok || (struck && error.code == ERROR_UNAVAILABLE), error.message);
    /* A commit whose answer is lost has happened, although the operation fails. */
    EXPECT(trial, is_done || (!ok && equal(&outcome, &trial->before)), "a half is stored");
    /* A store that is as it was needs no reset, and the next trial is its second try. */
    if (is_done && !equal(&trial->before, &trial->after)) {
        expect_second_try(trial);
        scene_reset_on_server(&trial->scene);
    }
    return struck;
}

TEST_EACH(a_break_stores_all_or_nothing_and_a_second_try_works, 2 * OPERATION_COUNT)
{
    struct trial trial = {.operation = &operations[_i % OPERATION_COUNT]};
    long stride = getenv("FLEETPROF_FULL") ? 1 : QUICK_STRIDE;
    struct error error;

    keeps_half = _i >= OPERATION_COUNT;
    log_set_level(LOG_LEVEL_ERROR);
    scene_init(&trial.scene);
    scene_reset_on_server(&trial.scene);
    trial.before = scene_inspect(&trial.scene);
    ASSERT_OK(trial.operation->run(&trial.scene, &error));
    trial.after = scene_inspect(&trial.scene);
    scene_reset_on_server(&trial.scene);

    for (trial.n = 1 + keeps_half * (stride / 2); try_break(&trial);) {
        trial.n += stride;
    }
    scene_fini(&trial.scene);
    printf("%s: up to message %ld, %zu errors\n", trial.operation->name, trial.n, trial.errors);
    ck_assert_uint_gt(trial.errors, 0);
}

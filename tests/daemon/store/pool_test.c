/* What pools remember of a server that was away. */
#include "store/pool.h"
#include "support/suite.h"

static struct error error;
static struct connection_pool readers, writing;
static struct tx connection;
static struct pool_counts counts;

static struct {
    bool up;
    bool returns_during_attempt;
    int attempts;
} server;

static bool take(struct connection_pool *pool)
{
    struct tx *tx;
    return pool_take(pool, &tx, &error);
}

static bool connect_to_server(const char *address, enum connect_mode mode, struct tx **tx,
                              struct error *failure)
{
    (void)address, (void)mode;
    server.attempts++;
    *tx = server.up ? &connection : NULL;
    if (!server.up && server.returns_during_attempt) {
        server.up = true;
        ASSERT_OK(take(&readers));
    }
    return *tx || error_set(failure, ERROR_UNAVAILABLE, "refused");
}

static void open_pools(void)
{
    static const struct backend backend = {.connect = connect_to_server};

    memset(&server, 0, sizeof server);
    pool_init(&readers, &backend, "", CONNECT_READER, &counts);
    pool_init(&writing, &backend, "", CONNECT_WRITER, &counts);
}

static void close_pools(void)
{
    pool_fini(&readers);
    pool_fini(&writing);
}

TEST(not_every_request_tries_a_server_that_is_away)
{
    const int requests = 100;

    open_pools();
    for (int i = 0; i < requests; i++) {
        ASSERT_FAILS(take(&writing), ERROR_UNAVAILABLE, "refused");
    }
    ck_assert_int_lt(server.attempts, requests);
    close_pools();
}

TEST(the_writer_tries_again_once_a_reader_has_connected)
{
    open_pools();
    ASSERT_FAILS(take(&writing), ERROR_UNAVAILABLE, "refused");
    server.up = true;
    ASSERT_OK(take(&readers));
    ASSERT_OK(take(&writing));
    close_pools();
}

TEST_EACH(a_failure_that_a_success_overtook_is_not_remembered, 2)
{
    struct connection_pool *pool = _i ? &readers : &writing;

    open_pools();
    server.returns_during_attempt = true;
    ASSERT_FAILS(take(pool), ERROR_UNAVAILABLE, "refused");
    ASSERT_OK(take(pool));
    close_pools();
}

/* A database's address, and the idle connections to it. Any thread. */
#ifndef FLEETPROF_STORE_POOL_H
#define FLEETPROF_STORE_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "store/backend.h"

/* What all pools of one database count together. */
struct pool_counts {
    atomic_uint connects; /* that succeeded */
    atomic_uint losses;   /* of a connection in use. Those made before it are not trusted */
};

struct connection_pool {
    const struct backend *backend;
    const char *address;
    enum connect_mode mode;
    struct pool_counts *counts;

    pthread_mutex_t mutex; /* for the rest */
    struct tx *idle;       /* as many as were ever in use at once */
    bool has_connected;
    struct error outage; /* why the last connection failed, until one succeeds */
    int64_t outage_time;
    unsigned connects_before_outage;
};

/* Borrows the address and the counts. */
void pool_init(struct connection_pool *pool, const struct backend *backend, const char *address,
               enum connect_mode mode, struct pool_counts *counts);
void pool_fini(struct connection_pool *pool);

/* Lends an idle connection, or makes one. Right after a failure to connect it fails at once. */
bool pool_take(struct connection_pool *pool, struct tx **tx, struct error *error);
/* Fails if it cannot connect. */
bool pool_try(struct connection_pool *pool, struct error *error);
/* Rolls back whatever is still open. */
void pool_give_back(struct connection_pool *pool, struct tx *tx);

#endif

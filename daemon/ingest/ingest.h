/*
 * Takes uploads from their bytes to a durable commit. Any thread may submit.
 *
 * An upload queues behind its device's earlier ones; an app's own profiles have a queue for each
 * app. A worker then validates it whole and unites it with the stored samples, and the store's
 * writer commits the change. If anything else changed the samples meanwhile, the work starts again.
 * A failure at any step stores nothing.
 */
#ifndef FLEETPROF_INGEST_INGEST_H
#define FLEETPROF_INGEST_INGEST_H

#include "api/limits.h"
#include "store/store.h"

struct upload_policy {
    struct profile_limits limits;
    struct quota quota;
    struct device_limits device_limits;
    /* Globs. With any allowed, all other packages are dropped; a denied one always is. */
    struct strings allowed_packages;
    struct strings denied_packages;
    struct agent_policy agents;
};

/* The caller owns it, and keeps it and all that it points to alive until `done` is called. */
struct upload {
    /* The names are checked labels. */
    const char *build;
    const char *device;
    const char *package; /* may be NULL */
    struct labels labels;
    int64_t token; /* whose quota it counts against; 0 for none */
    struct agent_upload agent;
    const struct upload_policy *policy;
    struct span body;
    /* Called once, on any thread, perhaps before ingest_submit() returns. It must not block. */
    void (*done)(struct upload *upload);
    bool boot; /* for a text profile */
    bool list_unmatched;
    bool knows_device; /* the sender is the device or an admin, and may learn what it has stored */

    bool ok;
    struct error error;
    struct buffer answer; /* JSON, if all went well; the caller frees it in any case */
};

struct ingest;

bool ingest_start(struct store *store, size_t workers, struct ingest **ingest, struct error *error);
/* Finishes the uploads in hand. Accepts NULL. */
void ingest_stop(struct ingest *ingest);

void ingest_submit(struct ingest *ingest, struct upload *upload);

#endif

/*
 * The daemon's settings, as docs/service.md describes them.
 *
 * A configuration never changes, so any thread may read it. A reload makes a new one, and whoever
 * still needs the old one holds a reference. References are counted on one thread at a time.
 */
#ifndef FLEETPROF_CONFIG_CONFIG_H
#define FLEETPROF_CONFIG_CONFIG_H

#include "config/address.h"
#include "config/tls.h"
#include "ingest/ingest.h"
#include "maintenance/jobs.h"

#define DEFAULT_DATA_DIR "/var/lib/fleetprof"
#define DEFAULT_LISTEN "unix:/run/fleetprof/socket"

/* From the command line, which wins over the file. Each may be empty. */
struct config_source {
    const char *file;
    const char *data_dir;
    const char *database;
    struct strings listen;
};

struct limits {
    int64_t upload_bytes;
    int64_t inflated_bytes;
    int64_t groups;
    int64_t items;
    int64_t jar_bytes;
    int64_t request_bytes;
    int64_t question_time;
    int64_t question_bytes;
    int64_t bytes_in_flight;
    int64_t connections;
    int64_t idle_timeout;
    int64_t min_bytes_per_second;
    int64_t min_free_disk;
    int64_t device_uploads; /* in each period; 0 for any number */
    int64_t device_period;
};

/* The rest of the section "agents" is in the upload policy. A limit of 0 is none. */
struct agents_settings {
    int64_t every;
    int64_t credential_lifetime;
    int64_t devices_per_token;
    int64_t enrolments_per_hour;
};

struct config {
    size_t references;
    struct arena arena;
    cJSON *document;

    const char *data_dir;
    const char *database; /* a URL, never logged for its password; NULL for SQLite */
    struct strings listen;
    struct address *addresses; /* one for each of `listen` */
    bool allow_plain_tcp;
    int64_t log_level;
    int64_t workers;
    struct tls tls;
    struct limits limits;
    struct upload_policy policy;
    struct agents_settings agents;
    struct jobs_settings jobs;
};

/*
 * Reads and checks all but the jobs, which are for jobs_check(). It blocks. The caller gets the one
 * reference, and `source` must outlive the configuration.
 */
bool config_load(const struct config_source *source, struct config **config, struct error *error);
/* Fails if `next` differs in what only a restart can change. */
bool config_check_reload(const struct config *current, const struct config *next,
                         struct error *error);

struct config *config_retain(struct config *config);
/* Accepts NULL. */
void config_release(struct config *config);

#endif

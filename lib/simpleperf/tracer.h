/* Adds up stacks for the readers of both simpleperf formats. Starts zeroed; one thread. */
#ifndef FLEETPROF_SIMPLEPERF_TRACER_H
#define FLEETPROF_SIMPLEPERF_TRACER_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "simpleperf/recording.h"

/*
 * The memory maps of a recording's processes. A fork shares its parent's maps until either changes
 * them, so that every step takes logarithmic time. One thread at a time.
 */

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint32_t file; /* the caller's number for it */
    bool is_jit;
};

/* Holds the maps of all spaces. Zero it and set `max_nodes`. */
struct map_pool {
    size_t max_nodes;
    VEC(struct map_node) nodes;
    uint32_t last_owner;
    uint64_t random;
    bool out_of_memory;
    bool full;
};

/* A zeroed space is empty. */
struct address_space {
    uint32_t root;
    uint32_t owner; /* the nodes that bear this number are its own to change */
};

void map_pool_fini(struct map_pool *pool);

/* Replaces whatever the mapping overlaps. After a failure the pool is only good for its end. */
bool space_map(struct map_pool *pool, struct address_space *space, struct mapping mapping,
               struct error *error);
void space_fork(struct address_space *parent, struct address_space *child);
/* NULL if nothing is mapped there. The mapping lasts until the next change. */
const struct mapping *space_find(const struct map_pool *pool, const struct address_space *space,
                                 uint64_t address);

/*
 * Finds the package of a process whose name was cut. Android keeps only the last 15 bytes of
 * "PACKAGE" or "PACKAGE:SERVICE" as a thread's name, but the paths of an app's files have it whole.
 * Any thread.
 */

/* The apps whose files a process used, the latest first. Lists share their tails. */
struct app_list {
    struct span package; /* empty for a preinstalled app, whose path does not tell */
    const struct app_list *next;
};

/* False unless the file is an app's. The package borrows from the path, and is as in a list. */
bool app_of_path(struct span path, struct span *package);

/*
 * The package of the process called `name`, which borrows from the name or a list. `own` has that
 * process's apps and `all` the whole recording's; either may be NULL. If they do not settle it, it
 * is the name up to its colon, which may be empty.
 */
struct span app_of_process(struct span name, const struct app_list *own,
                           const struct app_list *all);

/* A method is a number in `methods`. A zeroed symbol's is not looked up yet. */
#define METHOD_NOT_JAVA UINT32_MAX

struct symbol {
    struct span name;
    uint32_t method;
    uint32_t last_charge; /* plus one */
};

struct process {
    struct span name; /* of its main thread */
    const struct app_list *apps;
    struct address_space space;
    bool ran_java;
};

struct charge {
    struct charge_key {
        uint32_t event;
        uint32_t process;
        uint32_t method;
    } key;
    uint64_t last_sample;
    uint64_t weights[WEIGHT_COUNT];
};

struct trace_sample {
    size_t event;
    size_t process;
    uint32_t thread;
    uint64_t time;
    uint64_t weight;
};

struct tracer {
    struct span package; /* that the file names */
    size_t size;         /* of the file, and what was inflated from it */
    struct intern_table events;
    struct intern_table methods; /* the first is the empty one */
    VEC(uint64_t) method_hashes;
    struct intern_table pids;
    VEC(struct process) processes; /* beside them */
    struct intern_table app_names;
    const struct app_list *apps; /* of all processes, each once */
    struct intern_table charge_keys;
    VEC(struct charge) charges; /* beside them */
    struct arena arena;

    struct trace_sample sample; /* the one in hand */
    size_t total_charge;        /* that of its process and event */
    bool has_java;
    uint64_t samples;
    uint64_t weight;
    uint64_t checksum; /* of the samples, in any order */
};

bool path_is_java(struct span path);

void tracer_fini(struct tracer *tracer);

bool tracer_event(struct tracer *tracer, struct span name, size_t *event, struct error *error);
bool tracer_process(struct tracer *tracer, uint32_t pid, size_t *process, struct error *error);
bool tracer_name_process(struct tracer *tracer, uint32_t pid, struct span name,
                         struct error *error);
/* Notes that the process used a file of this app, as app_of_path() gives it. */
bool tracer_note_app(struct tracer *tracer, size_t process, struct span package,
                     struct error *error);

/* False for the samples that only mark where a thread stopped running. */
bool tracer_counts_event(const struct tracer *tracer, size_t event);
bool tracer_sample(struct tracer *tracer, struct trace_sample sample, struct error *error);
/* A frame of that sample in a Java file, from the leaf outwards. */
bool tracer_frame(struct tracer *tracer, struct symbol *symbol, struct error *error);

/* Reads the output of `simpleperf record`, by replaying its processes' memory maps. */

#define PERF_DATA_MAGIC "PERFILE2"

/* Compressed records may give `max_inflated` bytes. The tracer borrows from the file. */
bool perf_data_read(struct span file, size_t max_inflated, struct tracer *tracer,
                    struct error *error);

/* Reads the output of `simpleperf report-sample --protobuf`. */

#define PERF_REPORT_MAGIC "SIMPLEPERF"

/* The tracer borrows from the file. */
bool perf_report_read(struct span file, struct tracer *tracer, struct error *error);

#endif

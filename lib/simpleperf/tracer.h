/*
 * What the readers of both simpleperf formats fill: a recording's processes, with their names and
 * memory maps, and the weight of each Java method in their samples. A tracer starts zeroed, and
 * belongs to one thread.
 */
#ifndef FLEETPROF_SIMPLEPERF_TRACER_H
#define FLEETPROF_SIMPLEPERF_TRACER_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "simpleperf/recording.h"

/*
 * A range of a process's memory. A fork shares its parent's maps until either changes them, so that
 * every step takes logarithmic time.
 */
struct memory_map {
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

/* Replaces whatever the map overlaps. After a failure the pool may only be freed. */
bool space_map(struct map_pool *pool, struct address_space *space, struct memory_map map,
               struct error *error);
void space_fork(struct address_space *parent, struct address_space *child);
/* NULL if nothing is mapped there. The map lasts until the next change. */
const struct memory_map *space_find(const struct map_pool *pool, const struct address_space *space,
                                    uint64_t address);

/* The apps whose files a process used, the latest first. Lists share their tails. */
struct app_list {
    struct span package; /* empty for a preinstalled app, whose path does not tell */
    const struct app_list *next;
};

/* False unless the file is an app's. The package borrows from the path, and may be empty. */
bool app_of_path(struct span path, struct span *package);

/*
 * The package of the process called `name`, which borrows from the name or a list. `own` has that
 * process's apps and `all` the whole recording's; either may be NULL. If they do not settle it, it
 * is the name up to its colon, which may be empty.
 *
 * Android keeps only the last 15 bytes of "PACKAGE" or "PACKAGE:SERVICE" as a thread's name, but
 * the paths of an app's files have the whole package.
 */
struct span app_of_process(struct span name, const struct app_list *own,
                           const struct app_list *all);

#define METHOD_NOT_JAVA UINT32_MAX

struct traced_symbol {
    struct span name;
    uint32_t method; /* a number in `methods`, or METHOD_NOT_JAVA; zero until it is looked up */
    uint32_t last_charge; /* its number plus one, or zero */
};

struct traced_process {
    struct span name; /* of its main thread */
    const struct app_list *apps;
    struct address_space space;
    bool ran_java;
};

/* The weights of one method, in one process and event. */
struct charge {
    struct charge_key {
        uint32_t event;
        uint32_t process;
        uint32_t method;
    } key;
    uint64_t method_hash; /* a copy, which spares each frame a miss of the cache */
    uint64_t last_sample; /* so that a method counts once in a stack */
    uint64_t weights[WEIGHT_COUNT];
};

struct trace_sample {
    size_t event;
    size_t process;
    uint32_t thread;
    uint64_t time;
    uint64_t weight;
};

enum {
    TRACER_FRAMES = 32
};

struct tracer {
    struct span package; /* that the file names */
    size_t size;         /* of the file, and what was inflated from it */
    struct intern_table events;
    struct intern_table methods; /* the first is the empty one */
    VEC(uint64_t) method_hashes;
    struct intern_table pids;
    VEC(struct traced_process) processes; /* by the same numbers */
    struct intern_table app_names;
    const struct app_list *apps; /* of all processes, each once */
    struct intern_table charge_keys;
    VEC(struct charge) charges; /* by the same numbers */
    struct arena arena;

    struct trace_sample sample; /* the one being read */
    size_t total_charge;        /* that of its process and event */
    bool has_java;
    struct traced_symbol *frames[TRACER_FRAMES]; /* of that sample, which are not yet charged */
    size_t frame_count;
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
/* A frame of that sample in a Java file, from the leaf outwards. The symbol is used until... */
bool tracer_frame(struct tracer *tracer, struct traced_symbol *symbol, struct error *error);
/* ...this, which must follow the sample's last frame. */
bool tracer_charge_frames(struct tracer *tracer, struct error *error);

#define PERF_DATA_MAGIC "PERFILE2"
#define PERF_REPORT_MAGIC "SIMPLEPERF"

/*
 * Reads the output of `simpleperf record`, whose compressed records may give `max_inflated` bytes.
 * The tracer borrows from the file.
 */
bool perf_data_read(struct span file, size_t max_inflated, struct tracer *tracer,
                    struct error *error);

/* Reads the output of `simpleperf report-sample --protobuf`. The tracer borrows from the file. */
bool perf_report_read(struct span file, struct tracer *tracer, struct error *error);

#endif

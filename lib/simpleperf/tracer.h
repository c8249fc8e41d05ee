/* Adds up stacks for the readers of both simpleperf formats. Starts zeroed; one thread. */
#ifndef FLEETPROF_SIMPLEPERF_TRACER_H
#define FLEETPROF_SIMPLEPERF_TRACER_H

#include "simpleperf/address_space.h"
#include "simpleperf/app_name.h"
#include "simpleperf/recording.h"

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

#endif

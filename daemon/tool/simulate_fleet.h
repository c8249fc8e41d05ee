/* What each package of a simulated fleet uses, from which the devices' samples are drawn. */
#ifndef FLEETPROF_TOOL_SIMULATE_FLEET_H
#define FLEETPROF_TOOL_SIMULATE_FLEET_H

#include "tool/simulate.h"

enum {
    CERTAIN = 1 << 16, /* chances are fractions of this */
    RECEIVER_CHOICES = 16,
};

/* The first packages run on every device. */
enum {
    SYSTEM_SERVER,
    SYSTEM_UI,
    OPTIONAL_PACKAGES,
};

/* A class or a method, as some package uses it. */
struct use {
    uint32_t name; /* its hash */
    uint32_t index;
    uint16_t chance;
    uint16_t flags;
};

struct uses {
    VEC_FIELDS(struct use);
};

/* What one package uses of one dex file. */
struct usage {
    const char *key;
    struct uses classes;
    struct uses methods;
};

struct site {
    uint16_t pc;
    uint16_t declared_type;
};

struct fleet_dex {
    const struct named_dex *named;
    uint32_t *first_site; /* by method, and one more */
    VEC(struct site) sites;
    const char *receivers[RECEIVER_CHOICES]; /* from its own jar and from the first */
    struct usage *usage;                     /* by package */
};

struct fleet {
    const struct simulation *simulation;
    uint32_t packages;
    uint32_t *package_sizes; /* each the share of classes that it is certain to use */
    VEC(struct fleet_dex) dex_files;
    struct arena arena;
};

#endif

/*
 * A simulated platform or app, and a fleet that runs it.
 *
 * Nothing is drawn from a running generator. Each choice is a hash of the seed and of what it is
 * about: a name, a package, a device, a day. So any device can be made alone, and a method keeps
 * its usage when a release gives it another index. The order of the draws is part of the output:
 * changing it changes every simulated file. Any thread.
 */
#ifndef FLEETPROF_TOOL_SIMULATE_H
#define FLEETPROF_TOOL_SIMULATE_H

#include "art/profile.h"
#include "dex/dex_set.h"

struct simulation {
    uint32_t seed;
    uint32_t packages;
    uint32_t methods;
    uint32_t day;
    uint32_t age; /* the days for which the devices have been in use, or 0 for all time */
    uint32_t release;
    int version;
    bool app;
};

/* The finalizer of SplitMix64, over two numbers. */
static inline uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t bits = a + (b + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Turns `*bits` into the next of its own series, and gives a number below `bound` from it. */
static inline uint32_t draw(uint64_t *bits, uint32_t bound)
{
    *bits = mix(*bits, 0);
    return (uint32_t)((*bits >> 32) * bound >> 32);
}

size_t simulated_jar_count(const struct simulation *simulation);
const char *simulated_jar_name(const struct simulation *simulation, size_t jar);
/* Fills the empty `out` with the jar's file, and adds its dex files to `code`. */
bool simulated_jar_build(const struct simulation *simulation, size_t jar, struct buffer *out,
                         struct dex_set *code, struct error *error);
/* One of the base classes that every release of the jar has, for any `choice`. NULL if memory runs
 * out. */
const char *simulated_base_class(const struct simulation *simulation, size_t jar, uint32_t choice,
                                 struct arena *arena);

/* What each package uses of `code`, which holds the jars in order. It borrows both arguments. */
struct fleet;

bool fleet_new(const struct simulation *simulation, const struct dex_set *code,
               struct fleet **fleet, struct error *error);
/* Accepts NULL. */
void fleet_free(struct fleet *fleet);
/* What one device saw. The profile borrows from the fleet; profile_fini() it even on failure. */
bool fleet_profile(const struct fleet *fleet, uint32_t device, struct profile *profile,
                   struct error *error);

#endif

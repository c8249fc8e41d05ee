/* A small store, the operations whose failures are tried on it, and a digest of what it holds. */
#ifndef FLEETPROF_TESTS_SCENE_H
#define FLEETPROF_TESTS_SCENE_H

#include "base/digest.h"
#include "daemon/store/rig.h"

struct scene {
    struct rig rig;
    struct span jars[2];
    struct span profiles[3];
    struct buffer database; /* as it is before an operation */
};

struct operation {
    const char *name;
    bool (*run)(struct scene *scene, struct error *error); /* asserts nothing */
};

enum {
    OPERATION_COUNT = 9
};
extern const struct operation operations[OPERATION_COUNT];

void scene_init(struct scene *scene);
void scene_fini(struct scene *scene);
/* Opens the store afresh, as it was before any operation. */
void scene_reset(struct scene *scene);
/* The same in a new schema, under contrib/with-postgresql. */
void scene_reset_on_server(struct scene *scene);

/* Asserts that the store is sound. The digest covers samples, code and results, but no times. */
struct digest scene_inspect(struct scene *scene);

#endif

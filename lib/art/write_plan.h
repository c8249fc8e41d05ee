/* Decides which groups a file of some version will list, and under which keys and id counts. */
#ifndef FLEETPROF_ART_WRITE_PLAN_H
#define FLEETPROF_ART_WRITE_PLAN_H

#include "art/layout.h"
#include "art/profile_write.h"

/* One of the profile's groups. */
struct member {
    size_t group;
    const char *key;     /* in the profile */
    const char *spelled; /* in the file */
    struct dex_id dex;
    const struct dex *code; /* NULL if not given */
    size_t target;
};

/* One of the file's groups: its members, which share a spelled key, are united. */
struct target {
    const struct member *members; /* the first speaks for all */
    size_t count;
};

/* Borrows the profile and the code, and belongs to the profile's thread. */
struct plan {
    const struct profile *profile;
    const struct profile_version *layout;
    const struct dex_set *code;
    struct arena arena;

    struct target *targets; /* in the profile's order */
    size_t count;
    size_t lost_annotations;

    struct member *members; /* sorted by spelled key */
    struct member **by_key;
    struct member **by_code;
};

/* Without `unite`, each group is a target of its own. Call plan_fini() even after a failure. */
bool plan_init(struct plan *plan, const struct profile *profile, int version,
               const struct dex_set *code, bool unite, struct error *error);
void plan_fini(struct plan *plan);

/* The group that a foreign type refers to, or NULL. */
const struct member *plan_find_owner(const struct plan *plan, struct foreign_type type);

/*
 * Finds a group with the annotation of `user` whose dex file defines the class, or else mentions
 * it. False if there is none.
 */
bool plan_find_class(const struct plan *plan, const struct member *user, const char *descriptor,
                     struct foreign_type *type);

#endif

#ifndef FLEETPROF_ART_WRITER_H
#define FLEETPROF_ART_WRITER_H

#include "art/layout.h"
#include "art/profile_write.h"

/* Decides which groups a file of some version will list, and under which keys and id counts. */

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

/* Loads a group and leaves of it what a version can hold, counting the rest as lost. */

/* What writing needs from group to group. Start with a zeroed one, and set the first fields. */
struct writer {
    const struct plan *plan;
    size_t max_plain_bytes;
    struct write_summary summary;

    /*
     * The loaded group, in normal form. Every index is in range and every call site is settled.
     * Its names are descriptors in 015 and 016, else foreign types of the plan's other targets.
     */
    struct items items;
    const struct member *group;
    uint32_t flags; /* that any of its methods has */

    struct items scratch;
    struct arena names;
    VEC(struct translation) translations;
};

void writer_fini(struct writer *writer);

bool writer_load(struct writer *writer, size_t target, struct error *error);

/* ERROR_TOO_LARGE if a file with that much content is past the writer's limit. */
bool writer_check_size(const struct writer *writer, uint64_t plain_bytes, struct error *error);

/* Writes the list of hot methods, which all versions lay out alike but for the receivers. */

/* Appends the count and the types of a call site whose state is CALL_TYPES. */
typedef void receivers_writer(void *context, const struct call_site *site, struct buffer *out);

/* Appends those of the loaded group. */
void write_hot_methods(const struct writer *writer, receivers_writer *write_receivers,
                       void *context, struct buffer *out);

/* The most that they take. */
uint64_t measure_hot_methods(const struct writer *writer, size_t receiver_bytes);

/* Overwrites `size` bytes that were appended at `offset`, unless the buffer has failed. */
void patch_integer(struct buffer *out, size_t offset, uint64_t value, size_t size);

/* Appends the magic and the version. */
void write_signature(const struct profile_version *layout, struct buffer *out);

/* Writes versions 015 and 016. */

bool write_sections(struct writer *writer, struct buffer *out, struct error *error);

/* The most that the loaded group takes, whichever other groups are written. */
uint64_t measure_sections(const struct writer *writer);

#endif

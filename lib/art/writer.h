/*
 * What the parts of profile_write() share. write_convert.c plans which groups the file lists, and
 * then loads one at a time and reduces it to what the version holds. profile_write.c lays that out
 * for the flat versions, and write_sections.c for the rest. All of it runs on the profile's thread.
 */
#ifndef FLEETPROF_ART_WRITER_H
#define FLEETPROF_ART_WRITER_H

#include "art/layout.h"
#include "art/profile_write.h"

/* One of the profile's groups. */
struct plan_member {
    size_t group;
    const char *key;     /* in the profile */
    const char *spelled; /* in the file */
    struct dex_id dex;
    const struct dex *code; /* NULL if not given */
    size_t target;          /* its number in the file */
};

/* One of the file's groups: its members, which share a spelled key, are united. */
struct plan_target {
    const struct plan_member *members; /* the first gives the key and the id counts */
    size_t count;
};

/* Which groups the file lists, under which keys and id counts. Borrows the profile and the code. */
struct write_plan {
    const struct profile *profile;
    const struct profile_version *version;
    const struct dex_set *code;
    struct arena arena;

    struct plan_target *targets; /* in the profile's order */
    size_t count;
    size_t lost_annotations;

    struct plan_member *members; /* sorted by spelled key */
    struct plan_member **by_key;
    struct plan_member **by_code;
};

/* Without `unite`, each group is a target of its own. Call plan_fini() even after a failure. */
bool plan_init(struct write_plan *plan, const struct profile *profile, int version,
               const struct dex_set *code, bool unite, struct error *error);
void plan_fini(struct write_plan *plan);

/* The group that a foreign type refers to, or NULL. */
const struct plan_member *plan_find_owner(const struct write_plan *plan, struct foreign_type type);

/* What writing needs from group to group. Start with a zeroed one, and set the first fields. */
struct profile_writer {
    const struct write_plan *plan;
    size_t max_plain_bytes;
    struct write_summary summary;

    /*
     * The loaded group, in normal form. Every index is in range and every call site is settled.
     * Its names are descriptors in a version with sections, else foreign types of the plan's other
     * targets.
     */
    struct items items;
    const struct plan_member *group;
    uint32_t flags; /* that any of its methods has */

    struct items scratch;
    struct arena names;
    VEC(struct name_translation) translations;
};

void writer_fini(struct profile_writer *writer);

/* Makes a target the loaded group, and adds what it loses to the summary. */
bool writer_load(struct profile_writer *writer, size_t target, struct error *error);

/* ERROR_TOO_LARGE if a file with that much content is past the writer's limit. */
bool writer_check_size(const struct profile_writer *writer, uint64_t plain_bytes,
                       struct error *error);

/* Appends the count and the types of a call site whose state is CALL_TYPES. */
typedef void receivers_writer(void *context, const struct call_site *site, struct buffer *out);

/* Appends the loaded group's hot methods, which all versions lay out alike but for the receivers.
 */
void write_hot_methods(const struct profile_writer *writer, receivers_writer *write_receivers,
                       void *context, struct buffer *out);

/* The most bytes that they can take. */
uint64_t measure_hot_methods(const struct profile_writer *writer, size_t receiver_bytes);

/* Overwrites `size` bytes that were appended at `offset`, unless the buffer has failed. */
void patch_integer(struct buffer *out, size_t offset, uint64_t value, size_t size);

/* Appends the magic and the version. */
void write_signature(const struct profile_version *version, struct buffer *out);

bool write_sections(struct profile_writer *writer, struct buffer *out, struct error *error);

/* The most that the loaded group takes, whichever other groups are written. */
uint64_t measure_sections(const struct profile_writer *writer);

#endif

/*
 * An ART profile, whatever it comes from: a list of groups whose items are loaded one group at a
 * time. So a profile of any size is read, converted or written in the memory of its largest group.
 *
 * A profile belongs to one thread at a time.
 */
#ifndef FLEETPROF_ART_PROFILE_H
#define FLEETPROF_ART_PROFILE_H

#include "art/items.h"
#include "art/version.h"
#include "base/arena.h"
#include "dex/dex_id.h"
#include "dex/key.h"

struct method_bits;

struct group {
    const char *key; /* "framework.jar!classes2.dex:com.android.systemui" */
    struct dex_id dex;
};

struct profile {
    int version;
    VEC(struct group) groups; /* no key twice */
    struct arena arena;       /* for the keys and whatever else the source keeps */

    /* Fills the empty `items` in normal form. Their names live as long as the profile. */
    bool (*load)(void *source, size_t group, struct items *items, struct error *error);
    /* The same, but it may put all of the methods into the empty `set` instead. May be NULL. */
    bool (*load_bits)(void *source, size_t group, struct items *items, struct method_bits *set,
                      struct error *error);
    void (*release)(void *source); /* may be NULL */
    void *source;
};

/* Replaces `items` with a group's. Groups may be loaded in any order, and again. */
bool profile_load(const struct profile *profile, size_t group, struct items *items,
                  struct error *error);
/* The same, but with the methods in `set`. That is quicker, if the source has them as bitmaps. */
bool profile_load_bits(const struct profile *profile, size_t group, struct items *items,
                       struct method_bits *set, struct error *error);
/* Also safe on a zeroed profile. */
void profile_fini(struct profile *profile);

/*
 * Makes `profile` hold its groups in memory. profile_add() then takes over `items`, which are in
 * normal form, and leaves them zeroed; their names must outlive the profile or be in its arena.
 */
bool profile_init(struct profile *profile, int version, struct error *error);
bool profile_add(struct profile *profile, const char *key, struct dex_id dex, struct items *items,
                 struct error *error);

/* The newest version, up to `newest`, that needs no id count which a group lacks. */
int profile_fitting_version(const struct profile *profile, int newest);

/* Names a group before the message, with its key made printable. Returns false. */
bool error_in_group(struct error *error, const char *key);

/* Whether some key was made by a device, and not by an app's build. */
bool profile_has_device_keys(const struct profile *profile);

/*
 * Makes `view` a profile that will show some groups of `whole`, perhaps under other keys. It
 * borrows `whole` and the keys, and needs profile_fini() even after a failure.
 */
bool profile_view_init(struct profile *view, const struct profile *whole, struct error *error);

/* Shows a group of the whole. Under the same key as the last one, the two are united. */
bool profile_view_add(struct profile *view, size_t group, const char *key, struct error *error);

#endif

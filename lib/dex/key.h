/*
 * A key names a dex file in a profile. In "framework.jar!classes2.dex:com.android.systemui" the
 * container comes first, then the entry (absent for the first dex file), then an optional
 * annotation: the package whose process ran the code. Results point into the key. Any thread.
 */
#ifndef FLEETPROF_DEX_KEY_H
#define FLEETPROF_DEX_KEY_H

#include "base/arena.h"
#include "base/buffer.h"

/* The package after a key's last colon, or NULL. */
const char *key_package(const char *key);
/* The size of a key without its annotation. */
size_t key_base_size(const char *key);
/* The size of the container's name: a key without "!classesN.dex" and its annotation. */
size_t key_container_size(const char *key);
/* That name without folders. Devices give a jar's path in some versions, and not in others. */
struct span key_container(const char *key);
/* Whether an app's build made the key, which then has no container: "classes2.dex". */
bool key_is_build_tools(const char *key);
/* The dex file's position in its container, from 0. */
size_t key_position(const char *key);
/* By container, then dex number (classes2 before classes10), then annotation. A total order. */
int key_compare(const char *a, const char *b);

/*
 * Profile versions 005 to 012 give a receiver from another dex file as that group's key and a type
 * index. Such a type is kept among a profile's type names, in a spelling that no descriptor has.
 */
struct foreign_type {
    const char *key;
    uint32_t checksum;
    uint32_t index;
};

/* Returns NULL if memory runs out. */
const char *foreign_type_name(struct arena *arena, struct foreign_type type);
/* False for a descriptor. `type->key` points into `name`. */
bool foreign_type_parse(const char *name, struct foreign_type *type);

#endif

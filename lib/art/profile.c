#include "art/profile.h"

#include <stdio.h>

#include "base/utf8.h"

bool profile_load(const struct profile *profile, size_t group, struct items *items,
                  struct error *error)
{
    items_clear(items);
    return profile->load(profile->source, group, items, error);
}

void profile_fini(struct profile *profile)
{
    if (profile->release) {
        profile->release(profile->source);
    }
    vec_free(&profile->groups);
    arena_fini(&profile->arena);
    *profile = (struct profile){0};
}

struct held_groups {
    VEC_FIELDS(struct items);
};

static bool load_held(void *source, size_t group, struct items *items, struct error *error)
{
    const struct held_groups *held = source;
    return items_append(items, &held->at[group], error);
}

static void release_held(void *source)
{
    struct held_groups *held = source;
    for (size_t i = 0; i < held->count; i++) {
        items_fini(&held->at[i]);
    }
    vec_free(held);
}

bool profile_init(struct profile *profile, int version, struct error *error)
{
    *profile = (struct profile){.version = version, .load = load_held};
    profile->source = arena_array(&profile->arena, 1, sizeof(struct held_groups));
    if (!profile->source) {
        return error_no_memory(error);
    }
    profile->release = release_held;
    return true;
}

bool profile_add(struct profile *profile, const char *key, struct dex_id dex, struct items *items,
                 struct error *error)
{
    struct held_groups *held = profile->source;
    struct group group = {arena_text(&profile->arena, key), dex};

    if (!group.key || !vec_reserve(held, held->count + 1) || !vec_push(&profile->groups, group)) {
        return error_no_memory(error);
    }
    held->at[held->count++] = *items;
    *items = (struct items){0};
    return true;
}

static bool is_known_version(int version)
{
    return version == 1 || version == 5 || version == 9 || version == 10 || version == 15 ||
           profile_version_is_boot(version);
}

bool profile_version_is_boot(int version)
{
    return version == 12 || version == 16;
}

bool profile_version_parse(const char *text, int *version, struct error *error)
{
    size_t digits = strspn(text, "0123456789");
    *version = digits <= 3 && text[digits] == '\0' ? (int)strtol(text, NULL, 10) : 0;
    return is_known_version(*version) ||
           error_set(error, ERROR_INVALID,
                     "\"%s\" is no profile version: regular profiles are 001, 005, 009, 010 or "
                     "015, and boot profiles 012 or 016",
                     text);
}

bool error_in_group(struct error *error, const char *key)
{
    struct buffer printable = {0};
    utf8_append_printable(&printable, key);
    const char *text = buffer_string(&printable);
    if (text) {
        error_prefix(error, "group \"%.300s\"", text);
    } else {
        error_format(error, ERROR_NO_MEMORY, "out of memory");
    }
    buffer_fini(&printable);
    return false;
}

bool profile_has_device_keys(const struct profile *profile)
{
    for (size_t i = 0; i < profile->groups.count; i++) {
        if (!key_is_build_tools(profile->groups.at[i].key)) {
            return true;
        }
    }
    return false;
}

/* Versions from 015 need each dex file's count of types, and from 009 its count of methods. */
int profile_fitting_version(const struct profile *profile, int newest)
{
    int version = newest;

    for (size_t i = 0; i < profile->groups.count; i++) {
        struct dex_id dex = profile->groups.at[i].dex;
        if (dex.method_ids == COUNT_UNKNOWN) {
            version = MIN(version, 5);
        } else if (dex.type_ids == COUNT_UNKNOWN) {
            version = MIN(version, profile_version_is_boot(newest) ? 12 : 10);
        }
    }
    return version;
}

int profile_regular_version(int boot_version)
{
    return boot_version == 12 ? 10 : 15;
}

/* A profile, and two sources of its groups: arrays in memory, and a view of another profile. */
#include "art/profile.h"

#include <assert.h>

#include "art/method_bits.h"
#include "base/utf8.h"

bool profile_load(const struct profile *profile, size_t group, struct items *items,
                  struct error *error)
{
    assert(group < profile->groups.count);
    items_clear(items);
    return profile->load(profile->source, group, items, error);
}

bool profile_load_bits(const struct profile *profile, size_t group, struct items *items,
                       struct method_bits *set, struct error *error)
{
    assert(group < profile->groups.count);
    items_clear(items);
    method_bits_clear(set);
    bool ok = profile->load_bits ? profile->load_bits(profile->source, group, items, set, error)
                                 : profile->load(profile->source, group, items, error);
    if (!ok) {
        return false;
    }
    if (items->methods.count > 0 && !method_bits_from_items(set, items)) {
        return error_no_memory(error);
    }
    items->methods.count = 0;
    return true;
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

    assert(profile->load == load_held);
    if (!group.key || !vec_reserve(held, held->count + 1) || !vec_push(&profile->groups, group)) {
        return error_no_memory(error);
    }
    held->at[held->count++] = *items;
    *items = (struct items){0};
    return true;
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

/* A packed version needs each dex file's count of methods, and sections need its count of types. */
int profile_fitting_version(const struct profile *profile, int newest)
{
    const struct profile_version *version;
    bool lacks_methods = false;
    bool lacks_types = false;
    int fitting = newest;

    for (size_t i = 0; i < profile->groups.count; i++) {
        lacks_methods |= profile->groups.at[i].dex.method_ids == COUNT_UNKNOWN;
        lacks_types |= profile->groups.at[i].dex.type_ids == COUNT_UNKNOWN;
    }
    for (size_t i = 0; (version = profile_version_at(i)) && version->number <= newest; i++) {
        bool lacks_count =
            (version->is_packed && lacks_methods) || (version->has_sections && lacks_types);
        if (!lacks_count && (!version->is_boot || profile_version_is_boot(newest))) {
            fitting = version->number;
        }
    }
    return fitting;
}

struct profile_view {
    const struct profile *whole;
    VEC(size_t) shown; /* groups of the whole */
    VEC(size_t) ends;  /* for each of the view's groups, where its run in `shown` ends */
    struct items more;
};

static bool load_shown(void *source, size_t group, struct items *items, struct error *error)
{
    struct profile_view *view = source;
    size_t first = group > 0 ? view->ends.at[group - 1] : 0;

    if (!profile_load(view->whole, view->shown.at[first], items, error)) {
        return false;
    }
    for (size_t i = first + 1; i < view->ends.at[group]; i++) {
        if (!profile_load(view->whole, view->shown.at[i], &view->more, error)) {
            return false;
        }
        if (!items_append(items, &view->more, error)) {
            return false;
        }
        if (!items_normalize(items, error)) {
            return false;
        }
    }
    return true;
}

static void release_view(void *source)
{
    struct profile_view *view = source;

    vec_free(&view->shown);
    vec_free(&view->ends);
    items_fini(&view->more);
}

bool profile_view_init(struct profile *view, const struct profile *whole, struct error *error)
{
    *view = (struct profile){.version = whole->version, .load = load_shown};
    struct profile_view *source = arena_array(&view->arena, 1, sizeof *source);
    if (!source) {
        return error_no_memory(error);
    }
    source->whole = whole;
    view->source = source;
    view->release = release_view;
    return true;
}

bool profile_view_add(struct profile *view, size_t group, const char *key, struct error *error)
{
    struct profile_view *source = view->source;
    bool is_new = view->groups.count == 0 || strcmp(vec_last(&view->groups)->key, key) != 0;

    assert(view->load == load_shown);
    if (!vec_push(&source->shown, group)) {
        return error_no_memory(error);
    }
    if (is_new) {
        struct group added = {key, source->whole->groups.at[group].dex};
        if (!vec_push(&source->ends, 0) || !vec_push(&view->groups, added)) {
            return error_no_memory(error);
        }
    }
    *vec_last(&source->ends) = source->shown.count;
    return true;
}

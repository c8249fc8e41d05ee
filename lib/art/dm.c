/*
 * Splitting finds each group's place, which is an APK and a position in it: from the code if there
 * is any, or else from the group's key. Each APK then gets a view of the groups placed in it.
 */
#include "art/dm.h"

#include "archive/zip.h"
#include "art/profile.h"

/* A group, and the dex file of an APK that it is for. */
struct dm_place {
    const char *apk;
    size_t position;
    size_t group;
};

struct dm_places {
    VEC_FIELDS(struct dm_place);
};

void dm_parts_fini(struct dm_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        profile_fini(&parts->at[i].profile);
    }
    vec_free(parts);
    arena_fini(&parts->arena);
}

static int compare_places(const void *left, const void *right)
{
    const struct dm_place *a = left;
    const struct dm_place *b = right;
    int order = strcmp(a->apk, b->apk);

    if (order == 0) {
        order = COMPARE(a->position, b->position);
    }
    return order ? order : COMPARE(a->group, b->group);
}

static bool is_of_dex(const struct group *group, const struct dex *dex)
{
    struct dex_id other = dex->id;

    other.checksum = dex->other_checksum;
    return dex_ids_agree(group->dex, dex->id) || dex_ids_agree(group->dex, other);
}

/* A bare dex file was taken out of the base APK, and its name says from where. */
static struct dm_place place_of(const struct named_dex *dex)
{
    if (span_has_suffix(span_of_text(dex->jar), ".dex")) {
        return (struct dm_place){.apk = "base.apk", key_position(dex->jar) + dex->position};
    }
    return (struct dm_place){.apk = dex->jar, dex->position};
}

/* A dex file that two splits hold gets a place in each, but never two places in one APK. */
static bool place_by_code(const struct profile *whole, const struct dex_set *code,
                          struct dm_places *places)
{
    for (size_t group = 0; group < whole->groups.count; group++) {
        const char *last_apk = "";
        for (const struct named_dex *dex = code->at; dex < code->at + code->count; dex++) {
            struct dm_place place = place_of(dex);
            if (!is_of_dex(&whole->groups.at[group], &dex->dex) || !strcmp(place.apk, last_apk)) {
                continue;
            }
            last_apk = place.apk;
            place.group = group;
            if (!vec_push(places, place)) {
                return false;
            }
        }
    }
    return true;
}

/* The name comes from a device and ends up in a file's name, so it must be harmless. */
static bool is_plain_apk_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    size_t size = strlen(name);

    if (size >= 128 || strspn(name, allowed) != size) {
        return false;
    }
    return !strchr(".-", name[0]) && span_has_suffix(span_of_text(name), ".apk");
}

/*
 * An app's build does not say which APK its groups are for. They count as the base APK's only if
 * the profile has no key from a device, whose app may be of another version.
 */
static bool place_by_keys(const struct profile *whole, struct arena *arena,
                          struct dm_places *places)
{
    bool has_device_keys = profile_has_device_keys(whole);

    for (size_t group = 0; group < whole->groups.count; group++) {
        const char *key = whole->groups.at[group].key;
        struct span name = has_device_keys ? key_container(key) : span_of_text("base.apk");
        struct dm_place place = {arena_copy(arena, name.data, name.size), key_position(key), group};
        if (!place.apk) {
            return false;
        }
        if (is_plain_apk_name(place.apk) && !vec_push(places, place)) {
            return false;
        }
    }
    return true;
}

/*
 * The installer renames each group after its dex file, and up to Android 13 fails if another group
 * has that key still. So a device's key is kept only with the position that the dex file has here.
 */
static const char *key_for(const struct dm_place *place, const char *old_key, struct arena *arena)
{
    if (key_is_build_tools(old_key) && key_position(old_key) == place->position) {
        return arena_copy(arena, old_key, key_base_size(old_key));
    }
    struct span apk =
        key_is_build_tools(old_key) ? span_of_text(place->apk) : key_container(old_key);
    if (place->position == 0) {
        return arena_copy(arena, apk.data, apk.size);
    }
    return arena_printf(arena, "%.*s!classes%zu.dex", (int)apk.size, (const char *)apk.data,
                        place->position + 1);
}

static bool add_part(struct dm_parts *parts, const char *apk, const struct profile *whole,
                     struct error *error)
{
    if (!vec_push(parts, (struct dm_part){.apk = apk})) {
        return error_no_memory(error);
    }
    return profile_view_init(&vec_last(parts)->profile, whole, error);
}

static struct dm_part *find_part(const struct dm_parts *parts, const char *apk)
{
    for (size_t i = parts->count; i-- > 0;) {
        if (strcmp(parts->at[i].apk, apk) == 0) {
            return &parts->at[i];
        }
    }
    return NULL;
}

/* The places must come in sorted order. `before` is the previous one, or NULL. */
static bool add_to_part(struct dm_parts *parts, struct dm_part *part, const struct profile *whole,
                        const struct dm_place *place, const struct dm_place *before,
                        struct error *error)
{
    const struct group *group = &whole->groups.at[place->group];
    bool is_taken =
        before && !strcmp(before->apk, place->apk) && before->position == place->position;
    const char *key =
        is_taken ? vec_last(&part->profile.groups)->key : key_for(place, group->key, &parts->arena);

    if (!key) {
        return error_no_memory(error);
    }
    if (is_taken && !dex_ids_agree(vec_last(&part->profile.groups)->dex, group->dex)) {
        part->is_mixed = true;
        return true;
    }
    part->groups_taken++;
    return profile_view_add(&part->profile, place->group, key, error);
}

static bool fill_parts(struct dm_parts *parts, const struct profile *whole,
                       const struct dex_set *code, const struct dm_places *places,
                       struct error *error)
{
    for (size_t i = 0; i < code->count; i++) {
        const char *apk = place_of(&code->at[i]).apk;
        if (!find_part(parts, apk) && !add_part(parts, apk, whole, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < places->count; i++) {
        const struct dm_place *place = &places->at[i];
        struct dm_part *part = find_part(parts, place->apk);
        /* Keys can name any number of APKs. Those past the limit are left out. */
        if (!part && parts->count < DM_MAX_GUESSED_APKS) {
            if (!add_part(parts, place->apk, whole, error)) {
                return false;
            }
            part = vec_last(parts);
        }
        if (part && !add_to_part(parts, part, whole, place, i > 0 ? place - 1 : NULL, error)) {
            return false;
        }
    }
    return true;
}

bool dm_split(const struct profile *whole, const struct dex_set *code, struct dm_parts *parts,
              struct error *error)
{
    struct dm_places places = {0};
    bool placed = code->count > 0 ? place_by_code(whole, code, &places)
                                  : place_by_keys(whole, &parts->arena, &places);

    if (!placed) {
        vec_free(&places);
        return error_no_memory(error);
    }
    vec_sort(&places, compare_places);
    bool ok = fill_parts(parts, whole, code, &places, error);
    vec_free(&places);
    return ok;
}

int dm_choose_version(int asked, int of_samples, bool samples_are_from_devices)
{
    if (asked) {
        return asked;
    }
    /* An app's build writes 010 for every Android, so only a device's version tells anything. */
    return of_samples && samples_are_from_devices ? of_samples : profile_default_version(false);
}

bool dm_write(const struct dm_part *part, int version, const struct dex_set *code,
              struct buffer *out, struct write_summary *summary, struct error *error)
{
    size_t limit = profile_art_limits(version).plain_bytes;
    struct buffer profile = {0};
    bool ok = false;

    if (part->is_mixed) {
        return error_set(error, ERROR_INVALID, "the samples are of several versions of %s",
                         part->apk);
    }
    if (!profile_write(&part->profile, version, code, limit, &profile, summary, error)) {
        goto done;
    }
    if (summary->hot_methods + summary->classes == 0) {
        error_format(error, ERROR_INVALID,
                     "%s has no hot method or class, and the installer refuses an empty profile",
                     part->apk);
        goto done;
    }
    /* The entry is not deflated, since a profile is compressed already. */
    struct zip_item entry = {"primary.prof", buffer_span(&profile), .stored = true};
    ok = zip_write(&entry, 1, out, error);
done:
    buffer_fini(&profile);
    return ok;
}

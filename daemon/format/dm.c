#include "format/dm.h"

#include "format/profile_view.h"

/* A group, and the dex file of an APK that it is for. */
struct seat {
    const char *apk;
    size_t position;
    size_t group;
};

struct seats {
    VEC_FIELDS(struct seat);
};

void dm_parts_fini(struct dm_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        profile_fini(&parts->at[i].profile);
    }
    vec_free(parts);
    arena_fini(&parts->arena);
}

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left;
    const struct seat *b = right;
    int order = strcmp(a->apk, b->apk);

    order = order ? order : COMPARE(a->position, b->position);
    return order ? order : COMPARE(a->group, b->group);
}

static bool is_of_dex(const struct group *group, const struct dex *dex)
{
    struct dex_id other = dex->id;

    other.checksum = dex->other_checksum;
    return dex_ids_agree(group->dex, dex->id) || dex_ids_agree(group->dex, other);
}

/* Two splits may hold the same dex file. Twice in one APK, it is still one group. */
static bool seat_by_code(const struct profile *whole, const struct dex_set *code,
                         struct seats *seats)
{
    for (size_t group = 0; group < whole->groups.count; group++) {
        const char *last_apk = "";
        for (const struct named_dex *dex = code->at; dex < code->at + code->count; dex++) {
            if (!is_of_dex(&whole->groups.at[group], &dex->dex) || !strcmp(dex->jar, last_apk)) {
                continue;
            }
            last_apk = dex->jar;
            if (!vec_push(seats, (struct seat){dex->jar, dex->position, group})) {
                return false;
            }
        }
    }
    return true;
}

/* A device chose the name, and it becomes a file's. */
static bool is_plain_apk_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    size_t size = strlen(name);

    return size < 128 && strspn(name, allowed) == size && !strchr(".-", name[0]) &&
           span_has_suffix(span_of_text(name), ".apk");
}

/*
 * An app's build does not say which APK its groups are for. They pass for the base APK's only if
 * no device names one, since beside a device's they may be of another version.
 */
static bool seat_by_keys(const struct profile *whole, struct arena *arena, struct seats *seats)
{
    bool has_device_keys = profile_has_device_keys(whole);

    for (size_t group = 0; group < whole->groups.count; group++) {
        const char *key = whole->groups.at[group].key;
        struct span name = has_device_keys ? key_container(key) : span_of_text("base.apk");
        struct seat seat = {arena_copy(arena, name.data, name.size), key_position(key), group};
        if (!seat.apk || (is_plain_apk_name(seat.apk) && !vec_push(seats, seat))) {
            return false;
        }
    }
    return true;
}

/*
 * The installer renames each group after its dex file, and up to Android 13 fails if another group
 * has that key still. So a device's key is kept only with the position that the dex file has here.
 */
static const char *key_for(const struct seat *seat, const char *old_key, struct arena *arena)
{
    if (key_is_build_tools(old_key) && key_position(old_key) == seat->position) {
        return arena_copy(arena, old_key, key_base_size(old_key));
    }
    struct span apk =
        key_is_build_tools(old_key) ? span_of_text(seat->apk) : key_container(old_key);
    if (seat->position == 0) {
        return arena_copy(arena, apk.data, apk.size);
    }
    return arena_printf(arena, "%.*s!classes%zu.dex", (int)apk.size, (const char *)apk.data,
                        seat->position + 1);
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

/* Takes the seats in order. `before` is the one before, or NULL. */
static bool fill_seat(struct dm_parts *parts, struct dm_part *part, const struct profile *whole,
                      const struct seat *seat, const struct seat *before, struct error *error)
{
    const struct group *group = &whole->groups.at[seat->group];
    bool is_taken = before && !strcmp(before->apk, seat->apk) && before->position == seat->position;
    const char *key =
        is_taken ? vec_last(&part->profile.groups)->key : key_for(seat, group->key, &parts->arena);

    if (!key) {
        return error_no_memory(error);
    }
    if (is_taken && !dex_ids_agree(vec_last(&part->profile.groups)->dex, group->dex)) {
        part->is_mixed = true;
        return true;
    }
    part->groups_taken++;
    return profile_view_add(&part->profile, seat->group, key, error);
}

static bool fill_parts(struct dm_parts *parts, const struct profile *whole,
                       const struct dex_set *code, const struct seats *seats, struct error *error)
{
    for (size_t i = 0; i < code->count; i++) {
        if (!find_part(parts, code->at[i].jar) && !add_part(parts, code->at[i].jar, whole, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < seats->count; i++) {
        const struct seat *seat = &seats->at[i];
        if (!find_part(parts, seat->apk) && parts->count < DM_MAX_GUESSED_APKS &&
            !add_part(parts, seat->apk, whole, error)) {
            return false;
        }
        struct dm_part *part = find_part(parts, seat->apk);
        if (part && !fill_seat(parts, part, whole, seat, i > 0 ? seat - 1 : NULL, error)) {
            return false;
        }
    }
    return true;
}

bool dm_split(const struct profile *whole, const struct dex_set *code, struct dm_parts *parts,
              struct error *error)
{
    struct seats seats = {0};
    bool ok = code->count > 0 ? seat_by_code(whole, code, &seats)
                              : seat_by_keys(whole, &parts->arena, &seats);

    if (ok) {
        vec_sort(&seats, compare_seats);
        ok = fill_parts(parts, whole, code, &seats, error);
    } else {
        (void)error_no_memory(error);
    }
    vec_free(&seats);
    return ok;
}

bool dm_write(const struct dm_part *part, int version, const struct dex_set *code,
              struct buffer *out, struct write_summary *summary, struct error *error)
{
    size_t limit = profile_art_limits(version).plain_bytes;
    struct buffer profile = {0};

    if (part->is_mixed) {
        return error_set(error, ERROR_INVALID, "the samples are of several versions of %s",
                         part->apk);
    }
    bool ok = profile_write(&part->profile, version, code, limit, &profile, summary, error);
    if (ok && summary->hot_methods + summary->classes == 0) {
        ok = error_set(error, ERROR_INVALID,
                       "%s has no hot method or class, and the installer refuses an empty profile",
                       part->apk);
    }
    ok = ok && profile_write_dm(buffer_span(&profile), out, error);
    buffer_fini(&profile);
    return ok;
}

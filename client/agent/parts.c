/*
 * Samples join the current part in their order, until it is full or their app or version changes.
 * A profile lists a key only once. So after an update of a dex file, a sample may find its key
 * taken by the other version, and then waits for a further pass.
 */
#include "parts.h"

#include "art/bitmap.h"
#include "art/profile_write.h"
#include "deflate.h"

enum {
    /* Before compression, and by estimate. */
    PART_BYTES = 4 << 20,
    ITEM_BYTES = 4,
    /* Leaves room under the 255 of version 010 for the last sample's owners. */
    PART_SAMPLES_OF_AN_APP = 128,
    PART_SAMPLES = 4096,
};

struct division {
    struct history *history;
    struct upload_parts *parts;
    size_t bytes;          /* of the last part */
    VEC(size_t) listed_in; /* for each sample, the last part that lists it */
    struct items items;    /* the backlog of the sample in hand */
    /* That sample, and the owners of the foreign types in its backlog. */
    VEC(struct history_sample *) needed;
};

void parts_fini(struct upload_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        vec_free(&parts->at[i].samples);
    }
    vec_free(parts);
}

/* Returns NULL for a descriptor, and for the type of a package that the plan does not want. */
static struct history_sample *find_owner(const struct history *history,
                                         const struct history_sample *user, const char *name)
{
    struct foreign_type type;

    if (!foreign_type_parse(name, &type)) {
        return NULL;
    }
    struct history_sample wanted = {.app = user->app,
                                    .version = user->version,
                                    .key = type.key,
                                    .dex = {type.checksum, COUNT_UNKNOWN, COUNT_UNKNOWN}};
    return vec_find(&history->samples, &wanted, history_compare);
}

static bool find_needed(struct division *division, struct history_sample *sample,
                        struct error *error)
{
    const struct strings *names = &division->items.names;

    if (!history_unpack(division->history, sample, &division->items, error)) {
        return false;
    }
    division->needed.count = 0;
    if (!vec_push(&division->needed, sample)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < names->count; i++) {
        struct history_sample *owner = find_owner(division->history, sample, names->at[i]);
        if (owner && owner != *vec_last(&division->needed) && !vec_push(&division->needed, owner)) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* The sample that has this one's key in the last part, or NULL. It can only be a neighbour. */
static const struct history_sample *holder_of_key(const struct division *division,
                                                  const struct history_sample *sample)
{
    const struct history_sample *all = division->history->samples.at;
    size_t count = division->history->samples.count;
    size_t at = (size_t)(sample - all);

    while (at > 0 && history_compare_keys(&all[at - 1], sample) == 0) {
        at--;
    }
    for (; at < count && history_compare_keys(&all[at], sample) == 0; at++) {
        if (division->listed_in.at[at] == division->parts->count) {
            return &all[at];
        }
    }
    return NULL;
}

static bool needs_a_taken_key(const struct division *division)
{
    for (size_t i = 0; i < division->needed.count; i++) {
        const struct history_sample *holder = holder_of_key(division, division->needed.at[i]);
        if (holder && holder != division->needed.at[i]) {
            return true;
        }
    }
    return false;
}

static bool has_room_for(const struct division *division, const struct history_sample *sample)
{
    const struct upload_part *part = vec_last(division->parts);
    const struct history_sample *first = part->samples.at[0];
    size_t most = profile_version_is_boot(sample->version) ? PART_SAMPLES : PART_SAMPLES_OF_AN_APP;

    if (first->version != sample->version || strcmp(first->app, sample->app) != 0) {
        return false;
    }
    return division->bytes < PART_BYTES && part->samples.count < most;
}

/* A flat version has a bitmap for every flag, and the others only for the flags in use. */
static size_t estimate_bytes(const struct history_sample *sample, const struct items *items)
{
    const struct profile_version *version = profile_version_find(sample->version);
    struct bitmaps shape = {version->has_sections ? 0 : version->flags,
                            (uint32_t)MAX(sample->dex.method_ids, 0)};
    size_t bytes = strlen(sample->key) + items_count(items) * ITEM_BYTES;

    for (size_t i = 0; i < items->methods.count; i++) {
        shape.flags |= items->methods.at[i].flags;
    }
    for (size_t i = 0; i < items->names.count; i++) {
        bytes += strlen(items->names.at[i]);
    }
    return bytes + (size_t)bitmaps_size(shape);
}

static bool join_last_part(struct division *division, struct history_sample *sample,
                           struct error *error)
{
    struct upload_part *part = vec_last(division->parts);

    sample->part = part->number;
    division->bytes += estimate_bytes(sample, &division->items);
    for (size_t i = 0; i < division->needed.count; i++) {
        struct history_sample *needed = division->needed.at[i];
        if (holder_of_key(division, needed)) {
            continue;
        }
        if (!vec_push(&part->samples, needed)) {
            return error_no_memory(error);
        }
        division->listed_in.at[needed - division->history->samples.at] = part->number;
        if (needed != sample) {
            division->bytes += estimate_bytes(needed, &(struct items){0});
        }
    }
    return true;
}

static bool run_pass(struct division *division, bool *some_wait, struct error *error)
{
    struct upload_parts *parts = division->parts;
    size_t earlier_parts = parts->count;

    *some_wait = false;
    for (size_t i = 0; i < division->history->samples.count; i++) {
        struct history_sample *sample = &division->history->samples.at[i];
        if (sample->backlog == BACKLOG_NONE || sample->part > 0) {
            continue;
        }
        if (!find_needed(division, sample, error)) {
            return false;
        }
        if (parts->count == earlier_parts || !has_room_for(division, sample)) {
            division->bytes = 0;
            if (!vec_push(parts, (struct upload_part){.number = parts->count + 1})) {
                return error_no_memory(error);
            }
        }
        if (needs_a_taken_key(division)) {
            *some_wait = true;
        } else if (!join_last_part(division, sample, error)) {
            return false;
        }
    }
    return true;
}

bool parts_divide(struct upload_parts *parts, struct history *history, struct error *error)
{
    struct division division = {.history = history, .parts = parts};
    bool ok = true;

    if (!vec_zeroed(&division.listed_in, history->samples.count)) {
        return error_no_memory(error);
    }
    /* A pass starts an empty part, which takes any sample. So the passes come to an end. */
    for (bool some_wait = true; ok && some_wait;) {
        ok = run_pass(&division, &some_wait, error);
    }
    vec_free(&division.listed_in);
    vec_free(&division.needed);
    items_fini(&division.items);
    return ok;
}

struct part_source {
    const struct upload_part *part;
    struct history *history;
};

static bool load_backlog(void *context, size_t group, struct items *items, struct error *error)
{
    const struct part_source *source = context;
    const struct history_sample *sample = source->part->samples.at[group];

    if (sample->part != source->part->number) {
        return true;
    }
    return history_unpack(source->history, sample, items, error);
}

bool part_write(const struct upload_part *part, struct history *history, struct buffer *out,
                struct error *error)
{
    static const struct dex_set no_code;
    struct part_source source = {part, history};
    struct profile profile = {
        .version = part->samples.at[0]->version, .load = load_backlog, .source = &source};
    struct write_summary summary;
    struct buffer file = {0};

    if (!vec_reserve(&profile.groups, part->samples.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < part->samples.count; i++) {
        const struct history_sample *sample = part->samples.at[i];
        profile.groups.at[profile.groups.count++] = (struct group){sample->key, sample->dex};
    }
    bool ok = profile_write(&profile, profile.version, &no_code, SIZE_MAX, &file, &summary, error);
    /* The keys are still plain, and long runs still repeat. A difference shrinks by a quarter. */
    if (ok) {
        ok = deflate_as_gzip(buffer_span(&file), out, error);
    }
    buffer_fini(&file);
    profile_fini(&profile);
    return ok;
}

void part_withdraw(const struct upload_part *part)
{
    for (size_t i = 0; i < part->samples.count; i++) {
        if (part->samples.at[i]->part == part->number) {
            part->samples.at[i]->part = 0;
        }
    }
}

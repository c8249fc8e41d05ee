/*
 * Samples join the last part in their order, until it is full or their app or version changes.
 *
 * A profile lists a key only once, but a history can have several dex files under one. So a sample
 * may find a key taken, and then waits for a further pass. In a flat version, it also needs the
 * owners of its foreign receivers. If two of those share a key, it goes into several parts, and
 * each has the receivers that it can name.
 */
#include "parts.h"

#include <assert.h>

#include "art/bitmap.h"
#include "art/profile_write.h"
#include "deflate.h"

enum {
    /* Before compression, and by an estimate that errs on the high side. */
    PART_BYTES = 8 << 20,
    ITEM_BYTES = 8,
    GROUP_BYTES = 128,
};

struct division {
    struct history *history;
    const struct agent_plan *plan;
    struct upload_parts *parts;
    size_t bytes; /* of the last part */
    /* For each sample: the last part that lists it, and its entry there. */
    VEC(size_t) listed_in;
    VEC(size_t) listed_at;

    struct history_sample *sample; /* in hand */
    struct items items;            /* its backlog */
    VEC(struct history_sample *) owners;
};

void parts_fini(struct upload_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        vec_free(&parts->at[i].entries);
    }
    vec_free(parts);
}

/* Returns NULL if the history lacks the type's dex file, as for a package that is not wanted. */
static struct history_sample *find_owner(const struct history *history,
                                         const struct history_sample *user,
                                         struct foreign_type type)
{
    struct history_sample wanted = {.app = user->app,
                                    .version = user->version,
                                    .key = type.key,
                                    .dex = {type.checksum, COUNT_UNKNOWN, COUNT_UNKNOWN}};

    return vec_find(&history->samples, &wanted, history_compare);
}

static bool add_owner(struct division *division, struct history_sample *owner, struct error *error)
{
    for (size_t i = division->owners.count; i > 0; i--) {
        if (division->owners.at[i - 1] == owner) {
            return true;
        }
    }
    if (!vec_push(&division->owners, owner)) {
        return error_no_memory(error);
    }
    return true;
}

static bool take_in_hand(struct division *division, struct history_sample *sample,
                         struct error *error)
{
    division->sample = sample;
    division->owners.count = 0;
    if (!history_unpack(division->history, sample, &division->items, error)) {
        return false;
    }
    for (size_t i = 0; i < division->items.names.count; i++) {
        struct foreign_type type;
        if (!foreign_type_parse(division->items.names.at[i], &type)) {
            continue;
        }
        struct history_sample *owner = find_owner(division->history, sample, type);
        /* One under the sample's own key could never share a part with it. */
        if (owner && history_compare_keys(owner, sample) != 0 &&
            !add_owner(division, owner, error)) {
            return false;
        }
    }
    return true;
}

/* Whether the last part lists another sample under this one's key. That can only be a neighbour. */
static bool key_is_taken(const struct division *division, const struct history_sample *sample)
{
    const struct history_sample *all = division->history->samples.at;
    size_t count = division->history->samples.count;
    size_t at = (size_t)(sample - all);

    while (at > 0 && history_compare_keys(&all[at - 1], sample) == 0) {
        at--;
    }
    for (; at < count && history_compare_keys(&all[at], sample) == 0; at++) {
        if (&all[at] != sample && division->listed_in.at[at] == division->parts->count) {
            return true;
        }
    }
    return false;
}

static bool needs_a_taken_key(const struct division *division)
{
    for (size_t i = 0; i < division->owners.count; i++) {
        if (key_is_taken(division, division->owners.at[i])) {
            return true;
        }
    }
    return key_is_taken(division, division->sample);
}

/* A flat version has a bitmap for every flag, and the others only for the flags in use. */
static size_t estimate_bytes(const struct history_sample *sample, const struct items *items)
{
    const struct profile_version *version = profile_version_find(sample->version);
    struct bitmaps shape = {version->has_sections ? 0 : version->flags,
                            (uint32_t)MAX(sample->dex.method_ids, 0)};
    size_t bytes = GROUP_BYTES + strlen(sample->key) + items_count(items) * ITEM_BYTES;

    for (size_t i = 0; i < items->methods.count; i++) {
        shape.flags |= items->methods.at[i].flags;
    }
    for (size_t i = 0; i < items->names.count; i++) {
        bytes += strlen(items->names.at[i]);
    }
    return bytes + (size_t)bitmaps_size(shape);
}

static size_t lower_limit(size_t own, int64_t of_the_plan)
{
    return of_the_plan > 0 && (uint64_t)of_the_plan < own ? (size_t)of_the_plan : own;
}

static bool has_room(const struct division *division)
{
    const struct upload_part *part = vec_last(division->parts);
    const struct history_sample *first = part->entries.at[0].sample;
    const struct history_sample *sample = division->sample;
    size_t max_groups = profile_version_find(sample->version)->max_groups;
    size_t groups = part->entries.count + 1 + division->owners.count;
    size_t bytes = division->bytes + estimate_bytes(sample, &division->items);

    if (first->version != sample->version || strcmp(first->app, sample->app) != 0) {
        return false;
    }
    for (size_t i = 0; i < division->owners.count; i++) {
        bytes += estimate_bytes(division->owners.at[i], &(struct items){0});
    }
    return bytes <= lower_limit(PART_BYTES, division->plan->max_bytes) &&
           groups <= lower_limit(max_groups, division->plan->max_groups);
}

static bool start_part(struct division *division, struct error *error)
{
    division->bytes = 0;
    if (!vec_push(division->parts, (struct upload_part){.number = division->parts->count + 1})) {
        return error_no_memory(error);
    }
    return true;
}

/* Makes sure that the last part lists the sample. Returns NULL if memory runs out. */
static struct part_entry *list_sample(struct division *division, struct history_sample *sample)
{
    struct upload_part *part = vec_last(division->parts);
    size_t at = (size_t)(sample - division->history->samples.at);

    if (division->listed_in.at[at] != part->number) {
        division->listed_in.at[at] = part->number;
        division->listed_at.at[at] = part->entries.count;
        division->bytes += estimate_bytes(sample, &(struct items){0});
        if (!vec_push(&part->entries, (struct part_entry){.sample = sample})) {
            return NULL;
        }
    }
    return &part->entries.at[division->listed_at.at[at]];
}

/* The owners that find their key taken stay in `owners`. */
static bool join_last_part(struct division *division, struct error *error)
{
    struct history_sample *sample = division->sample;
    size_t bytes_before = division->bytes;
    struct part_entry *entry = list_sample(division, sample);
    size_t left = 0;

    if (!entry) {
        return error_no_memory(error);
    }
    entry->has_backlog = true;
    sample->part = division->parts->count;
    division->bytes = bytes_before + estimate_bytes(sample, &division->items);
    for (size_t i = 0; i < division->owners.count; i++) {
        struct history_sample *owner = division->owners.at[i];
        if (key_is_taken(division, owner)) {
            division->owners.at[left++] = owner;
        } else if (!list_sample(division, owner)) {
            return error_no_memory(error);
        }
    }
    division->owners.count = left;
    return true;
}

static bool place_sample(struct division *division, struct error *error)
{
    bool ok = join_last_part(division, error);

    while (ok && division->owners.count > 0) {
        ok = start_part(division, error);
        if (ok) {
            ok = join_last_part(division, error);
        }
    }
    return ok;
}

static bool run_pass(struct division *division, bool *some_wait, struct error *error)
{
    size_t earlier_parts = division->parts->count;

    *some_wait = false;
    for (size_t i = 0; i < division->history->samples.count; i++) {
        struct history_sample *sample = &division->history->samples.at[i];
        if (sample->backlog == BACKLOG_NONE || sample->part > 0) {
            continue;
        }
        if (!take_in_hand(division, sample, error)) {
            return false;
        }
        bool needs_new_part = division->parts->count == earlier_parts || !has_room(division);
        if (needs_new_part && !start_part(division, error)) {
            return false;
        }
        if (needs_a_taken_key(division)) {
            *some_wait = true;
        } else if (!place_sample(division, error)) {
            return false;
        }
    }
    return true;
}

bool parts_divide(struct upload_parts *parts, struct history *history,
                  const struct agent_plan *plan, struct error *error)
{
    struct division division = {.history = history, .plan = plan, .parts = parts};
    size_t count = history->samples.count;
    bool ok = true;

    if (!vec_zeroed(&division.listed_in, count) || !vec_zeroed(&division.listed_at, count)) {
        ok = error_no_memory(error);
    }
    /* A pass starts an empty part, which takes any sample. So the passes come to an end. */
    for (bool some_wait = true; ok && some_wait;) {
        ok = run_pass(&division, &some_wait, error);
    }
    vec_free(&division.listed_in);
    vec_free(&division.listed_at);
    vec_free(&division.owners);
    items_fini(&division.items);
    return ok;
}

/* A part as the source of a profile. */
struct part_source {
    const struct upload_part *part;
    struct history *history;
    VEC(bool) lists;    /* for each of the history's samples */
    VEC(bool) can_name; /* for each name of the loaded sample */
};

/* The writer would put "missing types" in their place, and that overrides all other receivers. */
static bool drop_nameless_receivers(struct part_source *source, const struct history_sample *sample,
                                    struct items *items, struct error *error)
{
    struct facts *calls = &items->facts[FACTS_CALLS];
    size_t kept = 0;

    if (!vec_zeroed(&source->can_name, items->names.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < items->names.count; i++) {
        struct foreign_type type;
        bool is_foreign = foreign_type_parse(items->names.at[i], &type);
        struct history_sample *owner =
            is_foreign ? find_owner(source->history, sample, type) : NULL;
        source->can_name.at[i] =
            !is_foreign || (owner && source->lists.at[owner - source->history->samples.at]);
    }
    for (size_t i = 0; i < calls->count; i++) {
        uint32_t type = fact_type(calls->at[i]);
        if (!type_is_named(type) || source->can_name.at[type - TYPE_NAMED]) {
            calls->at[kept++] = calls->at[i];
        }
    }
    calls->count = kept;
    return true;
}

static bool load_backlog(void *context, size_t group, struct items *items, struct error *error)
{
    struct part_source *source = context;
    struct part_entry entry = source->part->entries.at[group];

    if (!entry.has_backlog) {
        return true;
    }
    if (!history_unpack(source->history, entry.sample, items, error)) {
        return false;
    }
    return drop_nameless_receivers(source, entry.sample, items, error);
}

static bool list_groups(struct part_source *source, struct profile *profile, struct error *error)
{
    assert(source->history->samples.count > 0);
    if (!vec_zeroed(&source->lists, source->history->samples.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < source->part->entries.count; i++) {
        const struct history_sample *sample = source->part->entries.at[i].sample;
        source->lists.at[sample - source->history->samples.at] = true;
        if (!vec_push(&profile->groups, (struct group){sample->key, sample->dex})) {
            return error_no_memory(error);
        }
    }
    return true;
}

bool part_write(const struct upload_part *part, struct history *history, struct buffer *out,
                struct error *error)
{
    static const struct dex_set no_code;
    struct part_source source = {.part = part, .history = history};
    struct profile profile = {
        .version = part->entries.at[0].sample->version, .load = load_backlog, .source = &source};
    struct write_summary summary;
    struct buffer file = {0};
    bool ok = list_groups(&source, &profile, error);

    if (ok) {
        ok = profile_write(&profile, profile.version, &no_code, SIZE_MAX, &file, &summary, error);
    }
    /* The keys are still plain, and long runs still repeat. A difference shrinks by a quarter. */
    if (ok) {
        ok = deflate_as_gzip(buffer_span(&file), out, error);
    }
    buffer_fini(&file);
    profile_fini(&profile);
    vec_free(&source.lists);
    vec_free(&source.can_name);
    return ok;
}

void part_withdraw(const struct upload_part *part)
{
    for (size_t i = 0; i < part->entries.count; i++) {
        if (part->entries.at[i].has_backlog) {
            part->entries.at[i].sample->part = 0;
        }
    }
}

#include "history.h"

#include <stdio.h>

#include "archive/compress.h"
#include "art/profile_read.h"
#include "base/pattern.h"
#include "chance.h"
#include "deflate.h"

enum {
    /* Or else each update of an app would stay until the next build. */
    MAX_ABSENCE = 30
};

/* One profile on its way into the history. */
struct addition {
    struct history *history;
    size_t known; /* how many samples were there before, and so are sorted */
    struct items items;
    struct buffer sample;
    struct buffer united;
    struct buffer added;
};

static void free_sample(struct history_sample *sample)
{
    buffer_fini(&sample->all);
    buffer_fini(&sample->unsent);
}

void history_fini(struct history *history)
{
    for (size_t i = 0; i < history->samples.count; i++) {
        free_sample(&history->samples.at[i]);
    }
    vec_free(&history->samples);
    arena_fini(&history->arena);
    uniter_fini(&history->uniter);
    buffer_fini(&history->unpacked);
    *history = (struct history){0};
}

int history_compare_keys(const struct history_sample *a, const struct history_sample *b)
{
    const char *a_package = key_package(a->key);
    const char *b_package = key_package(b->key);
    int order = strcmp(a->app, b->app);

    order = order ? order : COMPARE(a->version, b->version);
    /* A package's samples refer to each other, so they are best sent together. */
    order = order ? order : strcmp(a_package ? a_package : "", b_package ? b_package : "");
    return order ? order : strcmp(a->key, b->key);
}

int history_compare(const void *left, const void *right)
{
    const struct history_sample *a = left;
    const struct history_sample *b = right;
    int order = history_compare_keys(a, b);

    order = order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
    if (order != 0 || a->dex.method_ids == COUNT_UNKNOWN || b->dex.method_ids == COUNT_UNKNOWN) {
        return order;
    }
    order = COMPARE(a->dex.method_ids, b->dex.method_ids);
    return order ? order : COMPARE(a->dex.type_ids, b->dex.type_ids);
}

size_t history_bytes(const struct history *history)
{
    size_t bytes = history->arena.total + history->samples.count * sizeof *history->samples.at;

    for (size_t i = 0; i < history->samples.count; i++) {
        bytes += history->samples.at[i].all.size + history->samples.at[i].unsent.size;
    }
    return bytes;
}

struct upload_mark history_mark(const struct history *history, size_t part)
{
    struct upload_mark mark;

    snprintf(mark.text, sizeof mark.text, "%s-%zu", history->series, part);
    return mark;
}

/* Packing. A sample's names repeat each other, and can be most of its bytes. */

static bool pack(struct span sample, struct buffer *packed, struct error *error)
{
    struct buffer fresh = {0};

    buffer_u32(&fresh, (uint32_t)sample.size);
    if (!deflate_as_zlib(sample, &fresh, error)) {
        buffer_fini(&fresh);
        return false;
    }
    /* The room that compressing needed would add up over thousands of samples. */
    struct buffer exact = {.data = malloc(fresh.size), .size = fresh.size, .capacity = fresh.size};
    if (!exact.data) {
        buffer_fini(&fresh);
        return error_no_memory(error);
    }
    memcpy(exact.data, fresh.data, fresh.size);
    buffer_fini(&fresh);
    buffer_fini(packed);
    *packed = exact;
    return true;
}

/* `*sample` lasts until the next call. */
static bool unpack(struct history *history, const struct buffer *packed, struct span *sample,
                   struct error *error)
{
    struct cursor in = cursor_over(buffer_span(packed));
    size_t size = cursor_u32(&in);
    uint8_t *room = buffer_reserve(&history->unpacked, size);

    if (!room) {
        return error_no_memory(error);
    }
    *sample = (struct span){room, size};
    return inflate_exactly(cursor_take_rest(&in), room, size, error);
}

bool history_unpack(struct history *history, const struct history_sample *sample,
                    struct items *items, struct error *error)
{
    const struct buffer *packed = sample->backlog == BACKLOG_ALL ? &sample->all : &sample->unsent;
    struct span blob;

    if (!unpack(history, packed, &blob, error)) {
        return false;
    }
    return sample_decode(blob, items, error);
}

/* Following the plan */

static bool is_wanted(const struct agent_plan *plan, const struct history_sample *sample)
{
    const char *package = *sample->app ? sample->app : key_package(sample->key);

    if (*sample->app && !strings_contain(&plan->apps, sample->app)) {
        return false;
    }
    return patterns_admit(&plan->allowed_packages, &plan->denied_packages, package ? package : "");
}

/* Gives the number of the last part that the mark stands for. False for an unknown mark. */
static bool read_mark(const struct history *history, const char *mark, size_t *part)
{
    const char *dash = strchr(mark, '-');

    if (strcmp(mark, history->base.text) == 0) {
        *part = 0;
        return true;
    }
    *part = dash ? strtoul(dash + 1, NULL, 10) : 0;
    return strcmp(mark, history_mark(history, *part).text) == 0;
}

void history_follow_plan(struct history *history, const struct agent_plan *plan)
{
    size_t arrived;
    bool is_known = read_mark(history, plan->mark, &arrived);
    size_t kept = 0;

    snprintf(history->base.text, sizeof history->base.text, "%s", is_known ? plan->mark : "");
    for (size_t i = 0; i < history->samples.count; i++) {
        struct history_sample sample = history->samples.at[i];
        if (!is_wanted(plan, &sample)) {
            free_sample(&sample);
            history->changed = true;
            continue;
        }
        if (!is_known || (sample.part > 0 && sample.part <= arrived)) {
            sample.backlog = is_known ? BACKLOG_NONE : BACKLOG_ALL;
            buffer_fini(&sample.unsent);
        }
        sample.part = 0;
        history->samples.at[kept++] = sample;
    }
    history->samples.count = kept;
}

void history_begin_series(struct history *history)
{
    size_t kept = 0;

    chance_digits(history->series, sizeof history->series);
    for (size_t i = 0; i < history->samples.count; i++) {
        struct history_sample sample = history->samples.at[i];
        sample.absence++;
        if (sample.backlog == BACKLOG_NONE && sample.absence > MAX_ABSENCE) {
            free_sample(&sample);
        } else {
            history->samples.at[kept++] = sample;
        }
    }
    history->samples.count = kept;
}

/* Adding a profile */

/* Turns what sample_unite() has added into a sample that a profile can hold. */
static bool complete_gain(struct addition *addition, struct error *error)
{
    struct items *gain = &addition->items;
    const struct facts *calls = &gain->facts[FACTS_CALLS];

    if (!sample_decode(buffer_span(&addition->added), gain, error)) {
        return false;
    }
    for (size_t i = 0; i < gain->methods.count; i++) {
        gain->methods.at[i].flags &= ~METHOD_VOTED;
    }
    /* Only a hot method has call sites, so it is listed again with each new one. */
    for (size_t i = 0; i < calls->count; i++) {
        if (!vec_push(&gain->methods, (struct method){fact_method(calls->at[i]), METHOD_HOT})) {
            return error_no_memory(error);
        }
    }
    if (!items_normalize(gain, error)) {
        return false;
    }
    addition->sample.size = 0;
    return sample_encode(gain, &addition->sample, error);
}

/* Makes `united` the union of the packed sample and `sample`. It stays empty if nothing is new. */
static bool unite(struct addition *addition, const struct buffer *packed, struct buffer *united,
                  struct error *error)
{
    struct span old;

    united->size = 0;
    addition->added.size = 0;
    if (!unpack(addition->history, packed, &old, error)) {
        return false;
    }
    return sample_unite(&addition->history->uniter, old, buffer_span(&addition->sample), united,
                        &addition->added, error);
}

static bool add_to_backlog(struct addition *addition, struct history_sample *sample,
                           struct error *error)
{
    struct buffer united = {0};

    if (!complete_gain(addition, error)) {
        return false;
    }
    if (sample->backlog == BACKLOG_NONE) {
        if (!pack(buffer_span(&addition->sample), &sample->unsent, error)) {
            return false;
        }
        sample->backlog = BACKLOG_SOME;
        return true;
    }
    bool ok = unite(addition, &sample->unsent, &united, error);
    if (ok && united.size > 0) {
        ok = pack(buffer_span(&united), &sample->unsent, error);
    }
    buffer_fini(&united);
    return ok;
}

static bool add_to_known(struct addition *addition, struct history_sample *sample,
                         struct error *error)
{
    sample->absence = 0;
    if (!unite(addition, &sample->all, &addition->united, error)) {
        return false;
    }
    if (addition->united.size == 0) {
        return true;
    }
    /* The backlog comes first, so that a failure leaves nothing both known and never sent. */
    if (sample->backlog != BACKLOG_ALL && !add_to_backlog(addition, sample, error)) {
        return false;
    }
    return pack(buffer_span(&addition->united), &sample->all, error);
}

static bool add_new(struct addition *addition, struct history_sample sample, struct error *error)
{
    struct history *history = addition->history;

    sample.app = arena_text(&history->arena, sample.app);
    sample.key = arena_text(&history->arena, sample.key);
    sample.backlog = BACKLOG_ALL;
    if (!sample.app || !sample.key || !vec_reserve(&history->samples, history->samples.count + 1)) {
        return error_no_memory(error);
    }
    if (!pack(buffer_span(&addition->sample), &sample.all, error)) {
        return false;
    }
    history->samples.at[history->samples.count++] = sample;
    return true;
}

static bool add_group(struct addition *addition, struct history_sample sample, struct error *error)
{
    struct history_sample *known = NULL;

    addition->sample.size = 0;
    if (!sample_encode(&addition->items, &addition->sample, error)) {
        return false;
    }
    if (addition->known > 0) {
        known = bsearch(&sample, addition->history->samples.at, addition->known, sizeof sample,
                        history_compare);
    }
    return known ? add_to_known(addition, known, error) : add_new(addition, sample, error);
}

static bool add_groups(struct addition *addition, const struct profile *profile, const char *app,
                       const struct agent_plan *plan, struct error *error)
{
    /* While boot profiling is on, an app's own file has the boot format too. */
    bool is_boot = profile_version_is_boot(profile->version);

    for (size_t i = 0; i < profile->groups.count; i++) {
        struct history_sample sample = {.app = is_boot || !app ? "" : app,
                                        .version = profile->version,
                                        .key = profile->groups.at[i].key,
                                        .dex = profile->groups.at[i].dex};
        if (!is_wanted(plan, &sample)) {
            continue;
        }
        if (!profile_load(profile, i, &addition->items, error)) {
            return false;
        }
        if (!add_group(addition, sample, error)) {
            return false;
        }
    }
    return true;
}

bool history_add(struct history *history, struct span file, const char *app,
                 const struct profile_limits *limits, const struct agent_plan *plan,
                 struct error *error)
{
    struct addition addition = {.history = history, .known = history->samples.count};
    struct profile profile;
    bool ok = profile_read(&profile, file, app, limits, error);

    if (ok) {
        ok = add_groups(&addition, &profile, app, plan, error);
    }
    vec_sort(&history->samples, history_compare);
    profile_fini(&profile);
    items_fini(&addition.items);
    buffer_fini(&addition.sample);
    buffer_fini(&addition.united);
    buffer_fini(&addition.added);
    return ok;
}

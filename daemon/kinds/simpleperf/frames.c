/*
 * A device has a sample for each event and package, and one for each event in the whole build. The
 * latter no longer tells which app a frame is from, so it is made anew from the former.
 */
#include "kinds/simpleperf/frames.h"

#include "dex/mapping.h"
#include "kinds/art/count/app_code.h"
#include "simpleperf/recording.h"
#include "tally/named_counts.h"

/* NULL if the version that profiles are written for has none. */
static const char *own_mapping(struct dex_file_rows files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (!files.at[i].is_update && *files.at[i].mapping) {
            return files.at[i].mapping;
        }
    }
    return NULL;
}

/* A frame does not tell its app's version, so the mapping is that of the app's own merge. */
static bool find_mapping(struct tx *tx, int64_t build, struct arena *arena, struct app_mapping *app,
                         struct error *error)
{
    struct app_code code;
    bool has_any;

    /* Most packages have none on any build, and finding their code costs far more than this. */
    if (!store_package_has_mapping(tx, app->package, &has_any, error)) {
        return false;
    }
    if (!has_any) {
        return true;
    }
    if (!app_code_find(tx, build, app->package, arena, &code, error)) {
        return false;
    }
    app->digest = own_mapping(code.files);
    return true;
}

bool frames_find_mappings(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error)
{
    struct source *source = vec_last(&inputs->sources);
    struct app_mappings *mappings = &source->mappings;
    struct slot_rows slots;

    if (!store_list_slots(tx, source->stream.id, &inputs->arena, &slots, error)) {
        return false;
    }
    struct strings packages = {.at = arena_array(&inputs->arena, slots.count, sizeof(char *))};
    mappings->at = arena_array(&inputs->arena, slots.count, sizeof *mappings->at);
    if (!packages.at || !mappings->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < slots.count; i++) {
        packages.at[packages.count++] = package_of_key(slots.at[i].key);
    }
    strings_sort_unique(&packages);
    for (size_t i = 0; i < packages.count; i++) {
        struct app_mapping app = {.package = packages.at[i]};
        if (*app.package && !find_mapping(tx, build, &inputs->arena, &app, error)) {
            return false;
        }
        if (app.digest) {
            mappings->at[mappings->count++] = app;
        }
    }
    return true;
}

/* Devices send much the same frames, so each is looked up once. */
struct frame_namer {
    const char *digest;
    struct mapping *mapping;
    struct intern_table frames;
    struct strings names; /* beside them */
};

struct frames {
    const struct counting *counting;
    VEC(struct frame_namer) namers; /* one for each mapping that was needed so far */
    struct arena arena;
};

struct kept_sample {
    const char *key;
    struct blob_row row;
};

/* One device's samples in one build. */
struct device_samples {
    struct frames *frames;
    size_t source;
    VEC(struct kept_sample) samples;
    struct buffer name;
    struct buffer encoded;
    struct arena arena;
};

static void frames_fini(struct frames *frames)
{
    for (size_t i = 0; i < frames->namers.count; i++) {
        mapping_free(frames->namers.at[i].mapping);
        intern_table_fini(&frames->namers.at[i].frames);
        vec_free(&frames->namers.at[i].names);
    }
    vec_free(&frames->namers);
    arena_fini(&frames->arena);
}

static bool frames_are_mapped(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->sources.count; i++) {
        if (inputs->sources.at[i].mappings.count > 0) {
            return true;
        }
    }
    return false;
}

static bool open_namer(struct frames *frames, const char *digest, struct frame_namer **namer,
                       struct error *error)
{
    for (size_t i = 0; i < frames->namers.count; i++) {
        if (strcmp(frames->namers.at[i].digest, digest) == 0) {
            *namer = &frames->namers.at[i];
            return true;
        }
    }
    struct frame_namer opened = {.digest = digest};
    if (!code_load_mapping(frames->counting->tx, digest, &frames->arena, &opened.mapping, error)) {
        return false;
    }
    if (!vec_push(&frames->namers, opened)) {
        mapping_free(opened.mapping);
        return error_no_memory(error);
    }
    *namer = vec_last(&frames->namers);
    return true;
}

/* Leaves `namer` NULL for a package without a mapping. */
static bool find_namer(const struct device_samples *device, const char *package,
                       struct frame_namer **namer, struct error *error)
{
    const struct inputs *inputs = device->frames->counting->inputs;
    struct app_mappings mappings = inputs->sources.at[device->source].mappings;

    *namer = NULL;
    for (size_t i = 0; i < mappings.count; i++) {
        if (strcmp(mappings.at[i].package, package) == 0) {
            return open_namer(device->frames, mappings.at[i].digest, namer, error);
        }
    }
    return true;
}

/* A NUL follows the frame. */
static bool rename_frame(struct device_samples *device, struct frame_namer *namer,
                         struct span *frame, struct error *error)
{
    size_t number;

    if (!intern_table_add(&namer->frames, *frame, &number, error)) {
        return false;
    }
    if (number == namer->names.count) {
        device->name.size = 0;
        mapping_append_frame(namer->mapping, (const char *)frame->data, &device->name);
        const char *name = buffer_string(&device->name);
        name = name ? arena_text(&device->frames->arena, name) : NULL;
        if (!name || !vec_push(&namer->names, name)) {
            return error_no_memory(error);
        }
    }
    *frame = span_of_text(namer->names.at[number]);
    return true;
}

static bool add_renamed(struct device_samples *device, const struct kept_sample *sample,
                        struct named_counts *counts, struct error *error)
{
    struct frame_namer *namer;

    if (!find_namer(device, key_package(sample->key), &namer, error)) {
        return false;
    }
    struct named_reader reader = named_reader_open(sample->row.blob);
    bool ok = true;
    while (ok && named_reader_next(&reader)) {
        struct span frame = reader.row.key;
        if (namer) {
            ok = rename_frame(device, namer, &frame, error);
        }
        if (ok) {
            ok = named_counts_add(counts, frame, reader.row.weights, error);
        }
    }
    return named_reader_close(&reader, ok, error);
}

static bool is_of_whole_build(const struct kept_sample *sample)
{
    return *key_package(sample->key) == '\0';
}

static struct span event_of(const struct kept_sample *sample)
{
    return (struct span){(const uint8_t *)sample->key, key_base_size(sample->key)};
}

/* By event, with the whole build's sample before those of the event's packages. */
static int compare_samples(const void *left, const void *right)
{
    struct span a = event_of(left);
    struct span b = event_of(right);
    int order = spans_compare(&a, &b);

    return order ? order : COMPARE(!is_of_whole_build(left), !is_of_whole_build(right));
}

/* `sample` is one of the device's, which are sorted. Leaves it renamed in `encoded`. */
static bool rename_sample(struct device_samples *device, const struct kept_sample *sample,
                          struct error *error)
{
    const struct kept_sample *end = device->samples.at + device->samples.count;
    struct named_counts counts = {.weights = WEIGHT_COUNT};
    struct named_reader reader = named_reader_open(sample->row.blob);
    bool ok = true;

    if (is_of_whole_build(sample)) {
        const struct kept_sample *part = sample + 1;
        for (; ok && part < end && span_equal(event_of(part), event_of(sample)); part++) {
            ok = add_renamed(device, part, &counts, error);
        }
    } else {
        ok = add_renamed(device, sample, &counts, error);
    }
    device->encoded.size = 0;
    if (ok) {
        ok = named_counts_encode_with(&counts, reader.recordings, &device->encoded, error);
    }
    named_counts_fini(&counts);
    return named_reader_close(&reader, ok, error);
}

static bool keep_sample(void *context, const struct blob_row *row, struct error *error)
{
    struct device_samples *device = context;
    const struct counted_slot *slot =
        counting_slot(device->frames->counting, device->source, row->slot);

    if (!slot) {
        return true;
    }
    struct kept_sample sample = {slot->key, *row};
    if (!arena_keep(&device->arena, &sample.row.blob, error)) {
        return false;
    }
    if (!vec_push(&device->samples, sample)) {
        return error_no_memory(error);
    }
    return true;
}

static bool each_renamed_sample(void *self, const struct counting *counting,
                                const struct voter *voter, blob_visitor *visit, void *context,
                                struct error *error)
{
    struct device_samples device = {.frames = self, .source = voter->source};

    if (counting->inputs->sources.at[voter->source].mappings.count == 0) {
        return store_each_sample(counting->tx, voter->member, visit, context, error);
    }
    device.frames->counting = counting;

    bool ok = store_each_sample(counting->tx, voter->member, keep_sample, &device, error);
    vec_sort(&device.samples, compare_samples);
    for (size_t i = 0; ok && i < device.samples.count; i++) {
        struct blob_row row = device.samples.at[i].row;
        ok = rename_sample(&device, &device.samples.at[i], error);
        if (ok) {
            row.blob = buffer_span(&device.encoded);
            ok = visit(context, &row, error);
        }
    }
    vec_free(&device.samples);
    buffer_fini(&device.name);
    buffer_fini(&device.encoded);
    arena_fini(&device.arena);
    return ok;
}

bool frames_count(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                  struct error *error)
{
    struct frames frames = {0};
    struct sample_rewriter renamer = {each_renamed_sample, &frames};
    bool ok =
        count_by_key(counts, tx, inputs, now, frames_are_mapped(inputs) ? &renamer : NULL, error);

    frames_fini(&frames);
    return ok;
}

/*
 * A device has a sample for each event and package, and one for each event in the whole build. The
 * latter no longer tells which app a frame is from, so it is made anew from the former.
 */
#include "kinds/simpleperf/frames.h"

#include "art/profile.h"
#include "dex/mapping.h"
#include "simpleperf/recording.h"
#include "tally/named_counts.h"

/* Devices send much the same frames, so each is looked up once. */
struct frame_namer {
    const char *digest;
    struct mapping *mapping;
    struct intern_table frames;
    struct strings names; /* beside them */
};

struct kept_sample {
    const char *key;
    struct blob_row row;
};

/* One device's samples in one build. */
struct device {
    struct frames *frames;
    size_t source;
    VEC(struct kept_sample) samples;
    struct buffer name;
    struct buffer encoded;
    struct arena arena;
};

void frames_fini(struct frames *frames)
{
    for (size_t i = 0; i < frames->namers.count; i++) {
        mapping_free(frames->namers.at[i].mapping);
        intern_table_fini(&frames->namers.at[i].frames);
        vec_free(&frames->namers.at[i].names);
    }
    vec_free(&frames->namers);
    arena_fini(&frames->arena);
}

bool frames_are_mapped(const struct inputs *inputs)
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
    if (!code_load_mapping(frames->gathering->tx, digest, &frames->arena, &opened.mapping, error)) {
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
static bool find_namer(const struct device *device, const char *package, struct frame_namer **namer,
                       struct error *error)
{
    const struct inputs *inputs = device->frames->gathering->inputs;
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
static bool rename_frame(struct device *device, struct frame_namer *namer, struct span *frame,
                         struct error *error)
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

static bool add_renamed(struct device *device, const struct kept_sample *sample,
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
        ok = !namer || rename_frame(device, namer, &frame, error);
        ok = ok && named_counts_add(counts, frame, reader.row.weights, error);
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
static bool rename_sample(struct device *device, const struct kept_sample *sample,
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
    ok = ok && named_counts_encode_with(&counts, reader.recordings, &device->encoded, error);
    named_counts_fini(&counts);
    return named_reader_close(&reader, ok, error);
}

static bool keep_sample(void *context, const struct blob_row *row, struct error *error)
{
    struct device *device = context;
    const struct origin *origin = origin_at(device->frames->gathering, device->source, row->slot);

    if (!origin) {
        return true;
    }
    struct kept_sample sample = {origin->key, *row};
    if (!arena_keep(&device->arena, &sample.row.blob, error)) {
        return false;
    }
    return vec_push(&device->samples, sample) || error_no_memory(error);
}

bool frames_each_sample(struct frames *frames, const struct voter *voter, blob_visitor *visit,
                        void *context, struct error *error)
{
    struct device device = {.frames = frames, .source = voter->source};
    bool ok = store_each_sample(frames->gathering->tx, voter->member, keep_sample, &device, error);

    vec_sort(&device.samples, compare_samples);
    for (size_t i = 0; ok && i < device.samples.count; i++) {
        struct blob_row row = device.samples.at[i].row;
        ok = rename_sample(&device, &device.samples.at[i], error);
        row.blob = buffer_span(&device.encoded);
        ok = ok && visit(context, &row, error);
    }
    vec_free(&device.samples);
    buffer_fini(&device.name);
    buffer_fini(&device.encoded);
    arena_fini(&device.arena);
    return ok;
}

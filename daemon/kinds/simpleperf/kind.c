/*
 * simpleperf's recordings. A recording may hold several packages, and an upload goes to one stream.
 * So all of a build's recordings share a stream, with a sample for each event and package: see
 * timing.h. A merge writes their weights as one table.
 */
#include <assert.h>
#include <inttypes.h>

#include "base/utf8.h"
#include "ingest/draft.h"
#include "kinds/simpleperf/frames.h"
#include "kinds/simpleperf/measure.h"
#include "merge/merge.h"
#include "tally/named_counts.h"

#define HEADING "event\tmethod\tdevices\tself\tself_samples\tinclusive\tinclusive_samples\n"

/* Sorts a recording's costs into samples. */
struct cost_sorter {
    const struct decoding *decoding;
    struct intern_table keys;
    VEC(struct named_counts) samples; /* beside them */
    struct buffer key;
    struct strings packages;
    struct strings dropped;
    uint64_t java_samples;
    uint64_t nameless_samples;
};

static bool add_cost(struct cost_sorter *sorter, const struct cost *cost, const char *package,
                     struct error *error)
{
    size_t limit = sorter->decoding->upload->policy->limits.groups;
    size_t number;

    sorter->key.size = 0;
    buffer_text(&sorter->key, cost->event);
    buffer_u8(&sorter->key, ':');
    buffer_text(&sorter->key, package);
    if (!buffer_check(&sorter->key, error)) {
        return false;
    }
    if (!intern_table_add(&sorter->keys, buffer_span(&sorter->key), &number, error)) {
        return false;
    }
    if (number >= limit) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the recording's events and packages make over %zu groups, the limit",
                         limit);
    }
    if (number == sorter->samples.count &&
        !vec_push(&sorter->samples, (struct named_counts){.weights = WEIGHT_COUNT})) {
        return error_no_memory(error);
    }
    return named_counts_add(&sorter->samples.at[number], span_of_text(cost->method), cost->weights,
                            error);
}

static bool sort_cost(struct cost_sorter *sorter, const struct cost *cost, struct error *error)
{
    bool kept = cost->package && decode_keeps_package(sorter->decoding, cost->package);

    /* The cost without a method has a package's totals. */
    if (!*cost->method) {
        uint64_t samples = cost->weights[WEIGHT_SELF_SAMPLES];
        sorter->java_samples += samples;
        sorter->nameless_samples += cost->package ? 0 : samples;
        if (cost->package &&
            !vec_push(kept ? &sorter->packages : &sorter->dropped, cost->package)) {
            return error_no_memory(error);
        }
    }
    if (!kept) {
        return true;
    }
    if (!decode_check_package(cost->package, error)) {
        return false;
    }
    if (!add_cost(sorter, cost, cost->package, error)) {
        return false;
    }
    /* The whole build has a sample of its own, so that a device counts once there. */
    return add_cost(sorter, cost, "", error);
}

static void describe(struct cost_sorter *sorter, const struct recording *recording)
{
    const char *given = sorter->decoding->upload->package;
    cJSON *answer = sorter->decoding->answer;
    cJSON *packages = json_array(answer, "packages");

    strings_sort_unique(&sorter->packages);
    for (size_t i = 0; i < sorter->packages.count; i++) {
        json_text(packages, NULL, sorter->packages.at[i]);
    }
    json_integer(answer, "java_samples", (int64_t)sorter->java_samples);
    strings_sort_unique(&sorter->dropped);
    decode_note_dropped(sorter->decoding, sorter->dropped.count);
    if (given && recording->own_package && strcmp(given, recording->own_package) != 0) {
        json_printf(answer, "warning", "the recording is of %s, and is stored as %s",
                    recording->own_package, given);
    } else if (sorter->nameless_samples > 0) {
        json_printf(answer, "warning",
                    "%llu samples of processes without a name are left out; --package names them",
                    (unsigned long long)sorter->nameless_samples);
    }
}

static bool add_samples(struct cost_sorter *sorter, const struct recording *recording,
                        struct error *error)
{
    const struct decoding *decoding = sorter->decoding;

    for (size_t i = 0; i < recording->costs.count; i++) {
        if (!sort_cost(sorter, &recording->costs.at[i], error)) {
            return false;
        }
    }
    if (sorter->nameless_samples >= sorter->java_samples) {
        return error_set(error, ERROR_INVALID,
                         "the recording does not say which app it is of; give --package");
    }
    if (sorter->samples.count > 0) {
        decode_choose_stream(decoding, KIND_SIMPLEPERF);
    }
    for (size_t i = 0; i < sorter->samples.count; i++) {
        const char *key = intern_table_text(&sorter->keys, i);

        if (!named_counts_encode(&sorter->samples.at[i], &recording->identity,
                                 &decoding->worker->sample, error)) {
            return false;
        }
        if (!decode_add_sample(decoding, key, (struct dex_id){0}, error)) {
            return false;
        }
    }
    describe(sorter, recording);
    return true;
}

static bool decode(const struct decoding *decoding, struct span file, struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct cost_sorter sorter = {.decoding = decoding};
    struct recording recording;

    if (!worker_check_weight(decoding->worker, file.size <= LIGHT_NAMES_BYTES, error)) {
        return false;
    }
    bool ok = recording_read(&recording, file, upload->package,
                             upload->policy->limits.inflated_bytes, error);

    if (ok) {
        ok = add_samples(&sorter, &recording, error);
    }
    for (size_t i = 0; i < sorter.samples.count; i++) {
        named_counts_fini(&sorter.samples.at[i]);
    }
    vec_free(&sorter.samples);
    vec_free(&sorter.packages);
    vec_free(&sorter.dropped);
    intern_table_fini(&sorter.keys);
    buffer_fini(&sorter.key);
    recording_fini(&recording);
    return ok;
}

/* Each line up to its second tab, which is the event and the method. False if memory runs out. */
static bool list_names(struct span text, struct spans *names)
{
    for (struct cursor in = cursor_over(text); cursor_left(&in) > 0;) {
        const uint8_t *end = memchr(in.at, '\n', cursor_left(&in));
        struct span line = cursor_take(&in, end ? (size_t)(end + 1 - in.at) : cursor_left(&in));
        size_t size = 0;
        for (int tabs = 0; tabs < 2 && size < line.size; size++) {
            tabs += line.data[size] == '\t';
        }
        if (line.data != text.data && !vec_push(names, (struct span){line.data, size})) {
            return false;
        }
    }
    return true;
}

static bool compare_tables(struct span before, struct span after, struct difference *difference,
                           struct error *error)
{
    struct spans old = {0};
    struct spans new = {0};
    bool listed = list_names(before, &old) && list_names(after, &new);

    *difference = (struct difference){.methods = spans_change(&old, &new)};
    vec_free(&old);
    vec_free(&new);
    return listed ? true : error_no_memory(error);
}

static bool add_event(struct result_file *file, const struct column *column, int64_t min_devices,
                      struct error *error)
{
    struct timing timing;
    bool ok = timing_take(&timing, column->key, buffer_span(&column->tally), error);

    timing_withhold(&timing, min_devices);
    timing_rank(&timing, WEIGHT_SELF);
    for (size_t i = 0; ok && i < timing.methods.count; i++) {
        const struct timed *method = &timing.methods.at[i];
        const uint64_t *weights = method->weights;
        buffer_text(&file->content, timing.event);
        buffer_u8(&file->content, '\t');
        utf8_append_printable(&file->content, method->name);
        static_assert(WEIGHT_COUNT == 4, "the columns below");
        buffer_printf(&file->content,
                      "\t%" PRId64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
                      method->devices, weights[0], weights[1], weights[2], weights[3]);
        file->methods++;
    }
    timing_fini(&timing);
    return ok;
}

static bool add_files(struct merge *merge, struct error *error)
{
    const struct merge_counts *counts = &merge->counts;
    struct result_file file = {.name = "weights.txt", .selected = true, .compare = compare_tables};

    buffer_text(&file.content, HEADING);
    for (size_t i = 0; i < counts->columns.count; i++) {
        if (timing_is_of(counts, &counts->columns.at[i], merge->inputs.options->package) &&
            !add_event(&file, &counts->columns.at[i], merge->min_package_devices, error)) {
            buffer_fini(&file.content);
            return false;
        }
    }
    return merge_add_file(merge, file, error);
}

const struct stream_kind kind_simpleperf = {
    .name = KIND_SIMPLEPERF,
    .title = "simpleperf recording",
    .spans_packages = true,
    .format = KIND_SIMPLEPERF,
    .recognises = is_recording,
    .decode = decode,
    .unite = named_counts_unite,
    .fold = named_counts_fold,
    .measure = named_counts_measure,
    .largest_sample = NAMED_LARGEST_SAMPLE,
    .option_fields = plain_option_fields,
    .options_size = sizeof(struct merge_options),
    .find_code = frames_find_mappings,
    .count = frames_count,
    .add_files = add_files,
    .instead = "top ranks their methods, and why and coverage set them beside ART's profiles",
};

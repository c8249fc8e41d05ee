/*
 * A recording may hold several packages, and an upload goes to one stream. So all of a build's
 * recordings share a stream, with a sample for each event and package: see merge/timing.h.
 */
#include "ingest/decode.h"

#include "simpleperf/recording.h"
#include "tally/named_counts.h"

struct sorter {
    const struct decoding *decoding;
    struct intern_table keys;
    VEC(struct named_counts) samples; /* beside them */
    struct buffer key;
    struct strings packages;
    struct strings dropped;
    uint64_t java_samples;
    uint64_t nameless_samples;
};

static bool add_cost(struct sorter *sorter, const struct cost *cost, const char *package,
                     struct error *error)
{
    size_t limit = sorter->decoding->upload->policy->limits.groups;
    size_t counts;

    sorter->key.size = 0;
    buffer_printf(&sorter->key, "%s:%s", cost->event, package);
    if (!buffer_check(&sorter->key, error) ||
        !intern_table_add(&sorter->keys, buffer_span(&sorter->key), &counts, error)) {
        return false;
    }
    if (counts >= limit) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the recording's events and packages make over %zu groups, the limit",
                         limit);
    }
    return (counts < sorter->samples.count ||
            vec_push(&sorter->samples, (struct named_counts){.weights = WEIGHT_COUNT}) ||
            error_no_memory(error)) &&
           named_counts_add(&sorter->samples.at[counts], span_of_text(cost->method), cost->weights,
                            error);
}

static bool sort_cost(struct sorter *sorter, const struct cost *cost, struct error *error)
{
    bool kept = cost->package && decode_keeps_package(sorter->decoding, cost->package);

    if (!*cost->method) {
        uint64_t samples = cost->weights[WEIGHT_SELF_SAMPLES];
        sorter->java_samples += samples;
        sorter->nameless_samples += cost->package ? 0 : samples;
        if (cost->package &&
            !vec_push(kept ? &sorter->packages : &sorter->dropped, cost->package)) {
            return error_no_memory(error);
        }
    }
    return !kept ||
           (decode_check_package(cost->package, error) &&
            add_cost(sorter, cost, cost->package, error) && add_cost(sorter, cost, "", error));
}

static bool add_samples(struct sorter *sorter, uint64_t identity, struct error *error)
{
    const struct decoding *decoding = sorter->decoding;
    bool ok = true;

    for (size_t i = 0; ok && i < sorter->samples.count; i++) {
        decoding->draft->record.kind = kind_simpleperf.name;
        decoding->draft->record.stream_package = "";
        decoding->worker->united.size = 0;
        ok = named_counts_encode(&sorter->samples.at[i], &identity, &decoding->worker->united,
                                 error) &&
             decode_add_sample(
                 decoding, arena_text(&decoding->draft->arena, intern_table_text(&sorter->keys, i)),
                 (struct dex_id){0}, error);
    }
    return ok;
}

static void describe(struct sorter *sorter, const struct recording *recording)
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

bool decode_recording(const struct decoding *decoding, struct span file, struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct sorter sorter = {.decoding = decoding};
    struct recording recording;
    bool ok = recording_read(&recording, file, upload->package,
                             upload->policy->limits.inflated_bytes, error);

    for (size_t i = 0; ok && i < recording.costs.count; i++) {
        ok = sort_cost(&sorter, &recording.costs.at[i], error);
    }
    ok = ok &&
         (sorter.nameless_samples < sorter.java_samples ||
          error_set(error, ERROR_INVALID,
                    "the recording does not say which app it is of; give --package")) &&
         add_samples(&sorter, recording.identity, error);
    if (ok) {
        describe(&sorter, &recording);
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

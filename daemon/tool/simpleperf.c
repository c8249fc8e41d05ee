/*
 * All that the tool knows of simpleperf. dump lists each method's weights by event and package, the
 * heaviest first. A cost without a method's name is the total of its group.
 */
#include <inttypes.h>

#include "base/json.h"
#include "base/utf8.h"
#include "dex/mapping.h"
#include "simpleperf/recording.h"
#include "tool/inputs.h"

static int compare_groups(const struct cost *a, const struct cost *b)
{
    int order = strcmp(a->event, b->event);
    return order ? order : strcmp(a->package ? a->package : "", b->package ? b->package : "");
}

static int compare_names(const void *left, const void *right)
{
    int order = compare_groups(left, right);
    return order
               ? order
               : strcmp(((const struct cost *)left)->method, ((const struct cost *)right)->method);
}

/* A group's total comes first: no method weighs more, and its empty name sorts before any. */
static int compare_weights(const void *left, const void *right)
{
    const struct cost *a = left;
    const struct cost *b = right;
    int order = compare_groups(a, b);

    if (order == 0) {
        order = COMPARE(b->weights[WEIGHT_SELF], a->weights[WEIGHT_SELF]);
    }
    return order ? order : strcmp(a->method, b->method);
}

static void add_up_processes(struct recording *recording)
{
    struct cost *costs = recording->costs.at;
    size_t kept = 0;

    vec_sort(&recording->costs, compare_names);
    for (size_t i = 0; i < recording->costs.count; i++) {
        if (kept == 0 || compare_names(&costs[kept - 1], &costs[i]) != 0) {
            costs[kept++] = costs[i];
            continue;
        }
        for (int column = 0; column < WEIGHT_COUNT; column++) {
            costs[kept - 1].weights[column] += costs[i].weights[column];
        }
    }
    recording->costs.count = kept;
    vec_sort(&recording->costs, compare_weights);
}

static void put_line(const struct cost *cost, struct buffer *out)
{
    const uint64_t *weights = cost->weights;

    if (!*cost->method) {
        buffer_printf(out, "event %s, package %s: %" PRIu64 " of %" PRIu64 " samples are in Java\n",
                      cost->event, cost->package ? cost->package : "unknown",
                      weights[WEIGHT_SELF_SAMPLES], weights[WEIGHT_INCLUSIVE_SAMPLES]);
        buffer_printf(out, "%14s %8s %14s %8s  method\n", "self", "samples", "inclusive",
                      "samples");
        return;
    }
    buffer_printf(out, "%14" PRIu64 " %8" PRIu64 " %14" PRIu64 " %8" PRIu64 "  ", weights[0],
                  weights[1], weights[2], weights[3]);
    utf8_append_printable(out, cost->method);
    buffer_u8(out, '\n');
}

static void put_weights(const struct cost *cost, const char *const *keys, cJSON *entry)
{
    for (int column = 0; column < WEIGHT_COUNT; column++) {
        json_unsigned(entry, keys[column], cost->weights[column]);
    }
}

static bool put_json(const struct recording *recording, struct buffer *out, struct error *error)
{
    static const char *const totals[] = {"java_weight", "java_samples", "all_weight",
                                         "all_samples"};
    static const char *const parts[] = {"self", "self_samples", "inclusive", "inclusive_samples"};
    cJSON *document = json_new();
    cJSON *methods = NULL;

    json_text(document, "kind", "simpleperf");
    cJSON *groups = json_array(document, "groups");
    for (size_t i = 0; i < recording->costs.count; i++) {
        const struct cost *cost = &recording->costs.at[i];
        cJSON *entry = json_object(*cost->method ? methods : groups, NULL);
        if (*cost->method) {
            json_text(entry, "name", cost->method);
            put_weights(cost, parts, entry);
        } else {
            json_text(entry, "event", cost->event);
            json_text(entry, "package", cost->package);
            put_weights(cost, totals, entry);
            methods = json_array(entry, "methods");
        }
    }
    bool ok = json_render(document, false, out, error);
    cJSON_Delete(document);
    return ok;
}

/* Gives the methods of a minified app their names in the source. */
static bool rename_frames(struct recording *recording, const struct mapping *mapping)
{
    struct buffer name = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < recording->costs.count; i++) {
        struct cost *cost = &recording->costs.at[i];
        name.size = 0;
        mapping_append_frame(mapping, cost->method, &name);
        const char *text = buffer_string(&name);
        cost->method = text ? arena_text(&recording->arena, text) : NULL;
        ok = cost->method != NULL;
    }
    buffer_fini(&name);
    return ok;
}

static bool read_and_dump(struct recording *recording, const struct tool_inputs *inputs, bool json,
                          struct buffer *out, struct error *error)
{
    if (!recording_read(recording, inputs->content.bytes, NULL, tool_limits.inflated_bytes,
                        error)) {
        return error_wrap(error, "%s", inputs->name);
    }
    if (inputs->mapping && !rename_frames(recording, inputs->mapping)) {
        return error_no_memory(error);
    }
    add_up_processes(recording);
    if (json) {
        return put_json(recording, out, error);
    }
    for (size_t i = 0; i < recording->costs.count; i++) {
        put_line(&recording->costs.at[i], out);
    }
    return buffer_check(out, error);
}

static bool dump(const struct tool_inputs *inputs, bool json, struct buffer *out,
                 struct error *error)
{
    struct recording recording = {0};
    bool ok = read_and_dump(&recording, inputs, json, out, error);

    recording_fini(&recording);
    return ok;
}

static bool convert(const struct tool_inputs *inputs, const char *format, struct buffer *out,
                    struct error *error)
{
    (void)inputs, (void)format, (void)out;
    return error_set(error, ERROR_INVALID,
                     "a simpleperf recording cannot be converted; dump lists its methods");
}

const struct tool_kind tool_simpleperf = {is_recording, dump, convert};

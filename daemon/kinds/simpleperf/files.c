#include "kinds/simpleperf/files.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "kinds/simpleperf/timing.h"

#define HEADING "event\tmethod\tdevices\tself\tself_samples\tinclusive\tinclusive_samples\n"

/* Each line up to its second tab, which is the event and the method. */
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
    bool ok = (list_names(before, &old) && list_names(after, &new)) || error_no_memory(error);

    *difference = (struct difference){.methods = spans_change(&old, &new)};
    vec_free(&old);
    vec_free(&new);
    return ok;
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
        buffer_printf(&file->content, "%s\t", timing.event);
        utf8_append_printable(&file->content, method->name);
        buffer_printf(&file->content, "\t%" PRId64, method->devices);
        for (int weight = 0; weight < WEIGHT_COUNT; weight++) {
            buffer_printf(&file->content, "\t%" PRIu64, method->weights[weight]);
        }
        buffer_u8(&file->content, '\n');
        file->methods++;
    }
    timing_fini(&timing);
    return ok;
}

bool add_timing_files(struct merge *merge, struct error *error)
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

/*
 * One of the two readers fills a tracer. Each process then gets a package, and the weights are
 * copied out as costs. A recording without any Java frame is refused, with advice on how to record.
 */
#include "simpleperf/recording.h"

#include <assert.h>

#include "base/utf8.h"
#include "simpleperf/tracer.h"

enum {
    /* Each event and package repeats a method's name, so a small file can ask for many bytes. */
    MAX_EXPANSION = 32,
    SMALL_FILE_ALLOWANCE = 1 << 20
};

static bool is_report(struct span file)
{
    return span_has_prefix(file, PERF_REPORT_MAGIC);
}

bool is_recording(struct span file)
{
    return is_report(file) || span_has_prefix(file, PERF_DATA_MAGIC);
}

void recording_fini(struct recording *recording)
{
    vec_free(&recording->costs);
    arena_fini(&recording->arena);
}

static struct span package_of(const struct tracer *tracer, const struct traced_process *process)
{
    if (!process->ran_java || process->name.size == 0) {
        return span_of_text("");
    }
    return app_of_process(process->name, process->apps, tracer->apps);
}

static bool is_one_app(const struct tracer *tracer)
{
    struct span first = {0};

    for (size_t i = 0; i < tracer->processes.count; i++) {
        struct span name = package_of(tracer, &tracer->processes.at[i]);
        if (name.size > 0) {
            if (first.size > 0 && !span_equal(first, name)) {
                return false;
            }
            first = name;
        }
    }
    return true;
}

/* Leaves `*package` alone if the process's name is unusable, or is just the end of that package. */
static bool guess_package(struct recording *recording, struct span name, const char **package,
                          struct error *error)
{
    const char *text = arena_copy(&recording->arena, name.data, name.size);
    struct error ignored;

    if (!text) {
        return error_no_memory(error);
    }
    bool is_end_of_given = *package && span_ends_with(span_of_text(*package), name);
    if (label_check("package", text, &ignored) && !is_end_of_given) {
        /* As ART's profiles call it. */
        *package = strcmp(text, "system_server") == 0 ? "android" : text;
    }
    return true;
}

static bool name_packages(struct recording *recording, const struct tracer *tracer,
                          const char *package, struct strings *packages, struct error *error)
{
    struct span own = tracer->package;

    if (own.size > 0) {
        recording->own_package = arena_copy(&recording->arena, own.data, own.size);
        if (!recording->own_package) {
            return error_no_memory(error);
        }
    }
    package = package ? package : recording->own_package;
    /* Only in a recording of several apps does each process go by its own name. */
    bool is_of_one_app = own.size > 0 || (package && is_one_app(tracer));
    if (!vec_zeroed(packages, tracer->processes.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < tracer->processes.count; i++) {
        const struct traced_process *process = &tracer->processes.at[i];
        packages->at[i] = package;
        if (is_of_one_app || !process->ran_java) {
            continue;
        }
        if (!guess_package(recording, package_of(tracer, process), &packages->at[i], error)) {
            return false;
        }
    }
    if (package && !label_check("package", package, error)) {
        return error_set(error, ERROR_BAD_FILE, "the app's name is too long, or is not text");
    }
    return true;
}

static bool copy_words(struct recording *recording, const struct intern_table *words,
                       struct strings *copies, struct error *error)
{
    for (size_t i = 0; i < words->words.count; i++) {
        const char *copy = arena_text(&recording->arena, intern_table_text(words, i));
        if (!copy || !vec_push(copies, copy)) {
            return error_no_memory(error);
        }
    }
    return true;
}

struct recording_names {
    struct strings events;
    struct strings packages; /* by process */
    struct strings methods;
};

static bool copy_names(struct recording *recording, const struct tracer *tracer,
                       const char *package, struct recording_names *names, struct error *error)
{
    if (!name_packages(recording, tracer, package, &names->packages, error)) {
        return false;
    }
    if (!copy_words(recording, &tracer->events, &names->events, error)) {
        return false;
    }
    return copy_words(recording, &tracer->methods, &names->methods, error);
}

static bool list_costs(struct recording *recording, const struct tracer *tracer,
                       const struct recording_names *names, size_t max_bytes, struct error *error)
{
    uint64_t allowance =
        MIN(max_bytes, SMALL_FILE_ALLOWANCE + (uint64_t)tracer->size * MAX_EXPANSION);
    uint64_t bytes = 0;

    for (size_t i = 0; i < tracer->charges.count; i++) {
        const struct charge *charge = &tracer->charges.at[i];
        assert(charge->key.event < names->events.count);
        assert(charge->key.method < names->methods.count);
        assert(charge->key.process < names->packages.count);
        struct cost cost = {names->events.at[charge->key.event],
                            names->packages.at[charge->key.process],
                            names->methods.at[charge->key.method],
                            {0}};
        memcpy(cost.weights, charge->weights, sizeof cost.weights);
        bytes += sizeof cost + tracer->methods.words.at[charge->key.method].size;
        if (bytes > allowance) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the methods of all processes and events pass %zu bytes, the limit "
                             "for a file of this size",
                             (size_t)allowance);
        }
        if (tracer->processes.at[charge->key.process].ran_java &&
            !vec_push(&recording->costs, cost)) {
            return error_no_memory(error);
        }
    }
    if (recording->costs.count > 0) {
        return true;
    }
    return error_set(error, ERROR_BAD_FILE,
                     "none of its %llu samples has a Java frame. On Android 9 or later, record "
                     "with `simpleperf record --app PACKAGE -g` and without --no-unwind; make a "
                     "report with `report-sample --protobuf --show-callchain`, and add "
                     "`--remove-gaps 0` if simpleperf is that of Android 15 or later",
                     (unsigned long long)tracer->samples);
}

bool recording_read(struct recording *recording, struct span file, const char *package,
                    size_t max_inflated, struct error *error)
{
    struct tracer tracer = {.size = file.size};
    struct recording_names names = {0};

    *recording = (struct recording){0};
    bool ok = is_report(file) ? perf_report_read(file, &tracer, error)
                              : perf_data_read(file, max_inflated, &tracer, error);
    if (ok) {
        ok = copy_names(recording, &tracer, package, &names, error);
    }
    if (ok) {
        ok = list_costs(recording, &tracer, &names, max_inflated, error);
    }
    recording->identity = tracer.checksum;
    vec_free(&names.events);
    vec_free(&names.packages);
    vec_free(&names.methods);
    tracer_fini(&tracer);
    if (!ok) {
        return error_wrap(error, "simpleperf recording");
    }
    return true;
}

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

static struct span package_of(const struct tracer *tracer, const struct process *process)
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

/* `*package` stays as it is for a process without a usable name, or with the end of that one. */
static bool guess_package(struct recording *recording, struct span name, const char **package,
                          struct error *error)
{
    const char *text = arena_copy(&recording->arena, name.data, name.size);
    size_t given = *package ? strlen(*package) : 0;
    struct error ignored;

    if (!text) {
        return error_no_memory(error);
    }
    if (label_check("package", text, &ignored) &&
        (!*package || given < name.size || strcmp(*package + given - name.size, text) != 0)) {
        /* As ART's profiles call it. */
        *package = strcmp(text, "system_server") == 0 ? "android" : text;
    }
    return true;
}

static bool name_packages(struct recording *recording, const struct tracer *tracer,
                          const char *package, struct strings *packages, struct error *error)
{
    struct span own = tracer->package;

    if (own.size > 0 &&
        !(recording->own_package = arena_copy(&recording->arena, own.data, own.size))) {
        return error_no_memory(error);
    }
    package = package ? package : recording->own_package;
    bool settled = own.size > 0 || (package && is_one_app(tracer));
    bool ok = vec_zeroed(packages, tracer->processes.count) || error_no_memory(error);
    for (size_t i = 0; ok && i < tracer->processes.count; i++) {
        packages->at[i] = package;
        ok = settled || !tracer->processes.at[i].ran_java ||
             guess_package(recording, package_of(tracer, &tracer->processes.at[i]),
                           &packages->at[i], error);
    }
    return ok && (!package || label_check("package", package, error) ||
                  error_set(error, ERROR_BAD_FILE, "the app's name is too long, or is not text"));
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

struct names {
    struct strings events;
    struct strings packages; /* by process */
    struct strings methods;
};

static bool list_costs(struct recording *recording, const struct tracer *tracer,
                       const struct names *names, size_t max_bytes, struct error *error)
{
    uint64_t allowance =
        MIN(max_bytes, SMALL_FILE_ALLOWANCE + (uint64_t)tracer->size * MAX_EXPANSION);
    uint64_t bytes = 0;

    for (size_t i = 0; i < tracer->charges.count; i++) {
        const struct charge *charge = &tracer->charges.at[i];
        assert(charge->key.event < names->events.count &&
               charge->key.method < names->methods.count &&
               charge->key.process < names->packages.count);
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
    return recording->costs.count > 0 ||
           error_set(error, ERROR_BAD_FILE,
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
    struct names names = {0};

    *recording = (struct recording){0};
    bool ok = (is_report(file) ? perf_report_read(file, &tracer, error)
                               : perf_data_read(file, max_inflated, &tracer, error)) &&
              name_packages(recording, &tracer, package, &names.packages, error) &&
              copy_words(recording, &tracer.events, &names.events, error) &&
              copy_words(recording, &tracer.methods, &names.methods, error) &&
              list_costs(recording, &tracer, &names, max_inflated, error);
    recording->identity = tracer.checksum;
    vec_free(&names.events);
    vec_free(&names.packages);
    vec_free(&names.methods);
    tracer_fini(&tracer);
    return ok || error_wrap(error, "simpleperf recording");
}

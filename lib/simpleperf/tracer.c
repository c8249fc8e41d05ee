#include "simpleperf/tracer.h"

#include "base/utf8.h"

/* Thirteen days of CPU time. It keeps a fleet's sums within 64 bits. */
#define MAX_WEIGHT (UINT64_C(1) << 50)

static bool contains(struct span text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

static struct span skip(struct span text, size_t size)
{
    size = MIN(size, text.size);
    return (struct span){text.data + size, text.size - size};
}

static struct span after_last(struct span text, char mark)
{
    const uint8_t *found = memrchr(text.data, mark, text.size);
    return skip(text, found ? (size_t)(found + 1 - text.data) : 0);
}

bool path_is_java(struct span path)
{
    static const char *const endings[] = {".dex", ".vdex", ".jar", ".apk", ".oat", ".odex"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (span_has_suffix(path, endings[i])) {
            return true;
        }
    }
    return span_has_prefix(path, "dexfile_in_memory") || span_has_prefix(path, "[JIT ") ||
           contains(path, "_jit_app_cache:") || contains(path, "_jit_zygote_cache:") ||
           span_has_prefix(after_last(path, '/'), "TemporaryFile");
}

void tracer_fini(struct tracer *tracer)
{
    intern_table_fini(&tracer->events);
    intern_table_fini(&tracer->methods);
    vec_free(&tracer->method_hashes);
    intern_table_fini(&tracer->pids);
    vec_free(&tracer->processes);
    intern_table_fini(&tracer->app_names);
    intern_table_fini(&tracer->charge_keys);
    vec_free(&tracer->charges);
    arena_fini(&tracer->arena);
}

bool tracer_event(struct tracer *tracer, struct span name, size_t *event, struct error *error)
{
    if (!intern_table_add(&tracer->events, name, event, error)) {
        return false;
    }
    if (*event >= RECORDING_MAX_EVENTS) {
        return error_set(error, ERROR_TOO_LARGE, "a recording has %d events at most",
                         RECORDING_MAX_EVENTS);
    }
    const char *text = intern_table_text(&tracer->events, *event);
    return (strlen(text) == name.size && label_check("event", text, error)) ||
           error_set(error, ERROR_BAD_FILE, "an event's name is empty, too long or not text");
}

bool tracer_process(struct tracer *tracer, uint32_t pid, size_t *process, struct error *error)
{
    return intern_table_add(&tracer->pids, SPAN_OF(pid), process, error) &&
           (*process < tracer->processes.count ||
            vec_push(&tracer->processes, (struct process){0}) || error_no_memory(error));
}

bool tracer_name_process(struct tracer *tracer, uint32_t pid, struct span name, struct error *error)
{
    size_t process;

    name.size = name.size <= LABEL_MAX_BYTES ? name.size : 0;
    if (!tracer_process(tracer, pid, &process, error) ||
        !arena_keep(&tracer->arena, &name, error)) {
        return false;
    }
    tracer->processes.at[process].name = name;
    return true;
}

static bool prepend_app(struct tracer *tracer, const struct app_list **list, struct span package,
                        struct error *error)
{
    struct app_list *head = arena_array(&tracer->arena, 1, sizeof *head);

    if (!head) {
        return error_no_memory(error);
    }
    *head = (struct app_list){package, *list};
    *list = head;
    return true;
}

bool tracer_note_app(struct tracer *tracer, size_t process, struct span package,
                     struct error *error)
{
    const struct app_list **own = &tracer->processes.at[process].apps;
    size_t known = tracer->app_names.words.count;
    size_t number;

    if (*own && span_equal((*own)->package, package)) {
        return true;
    }
    if (!intern_table_add(&tracer->app_names, package, &number, error)) {
        return false;
    }
    struct span kept = tracer->app_names.words.at[number];
    if (number == known && !prepend_app(tracer, &tracer->apps, kept, error)) {
        return false;
    }
    return prepend_app(tracer, own, kept, error);
}

bool tracer_counts_event(const struct tracer *tracer, size_t event)
{
    return event == 0 || !span_has_prefix(tracer->events.words.at[event], "sched:sched_switch");
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static bool add_method(struct tracer *tracer, struct span name, uint32_t *method,
                       struct error *error)
{
    uint64_t hash = name.size;
    size_t number;

    for (size_t i = 0; i < name.size; i++) {
        hash = mix(hash, name.data[i]);
    }
    if (!intern_table_add(&tracer->methods, name, &number, error)) {
        return false;
    }
    *method = (uint32_t)number;
    return number < tracer->method_hashes.count || vec_push(&tracer->method_hashes, hash) ||
           error_no_memory(error);
}

static bool find_charge(struct tracer *tracer, uint32_t method, size_t *charge, struct error *error)
{
    struct charge_key key = {(uint32_t)tracer->sample.event, (uint32_t)tracer->sample.process,
                             method};

    return intern_table_add(&tracer->charge_keys, SPAN_OF(key), charge, error) &&
           (*charge < tracer->charges.count ||
            vec_push(&tracer->charges, (struct charge){.key = key}) || error_no_memory(error));
}

/* Most recordings have one process and event, and a look-up costs several cache misses. */
static bool find_symbol_charge(struct tracer *tracer, struct symbol *symbol, size_t *charge,
                               struct error *error)
{
    if (symbol->last_charge) {
        *charge = symbol->last_charge - 1;
        const struct charge_key *key = &tracer->charges.at[*charge].key;
        if (key->event == tracer->sample.event && key->process == tracer->sample.process) {
            return true;
        }
    }
    if (!find_charge(tracer, symbol->method, charge, error)) {
        return false;
    }
    symbol->last_charge = (uint32_t)*charge + 1;
    return true;
}

static void add_weight(struct tracer *tracer, size_t charge, enum weight_column column)
{
    tracer->charges.at[charge].weights[column] += tracer->sample.weight;
    tracer->charges.at[charge].weights[column + 1]++;
}

bool tracer_sample(struct tracer *tracer, struct trace_sample sample, struct error *error)
{
    uint32_t whole;

    if (sample.weight > MAX_WEIGHT - tracer->weight) {
        return error_set(error, ERROR_TOO_LARGE, "the samples' weights add up to more than 2^50");
    }
    tracer->sample = sample;
    tracer->has_java = false;
    tracer->samples++;
    tracer->weight += sample.weight;
    if (!add_method(tracer, span_of_text(""), &whole, error) ||
        !find_charge(tracer, whole, &tracer->total_charge, error)) {
        return false;
    }
    add_weight(tracer, tracer->total_charge, WEIGHT_INCLUSIVE);
    return true;
}

static bool name_method(struct tracer *tracer, struct symbol *symbol, struct error *error)
{
    struct span name = span_before(symbol->name, '(');

    name = name.size < symbol->name.size ? after_last(name, ' ') : name;
    symbol->method = METHOD_NOT_JAVA;
    /* Many methods share deduplicated code, and its symbol names only one of them. */
    if (span_has_suffix(symbol->name, " [DEDUPED]") || !contains(name, ".") ||
        contains(name, "::") || memchr(name.data, '\0', name.size)) {
        return true;
    }
    return name.size <= RECORDING_MAX_NAME_BYTES
               ? add_method(tracer, name, &symbol->method, error)
               : error_set(error, ERROR_TOO_LARGE, "a method's name passes the limit of %d bytes",
                           RECORDING_MAX_NAME_BYTES);
}

bool tracer_frame(struct tracer *tracer, struct symbol *symbol, struct error *error)
{
    const struct trace_sample *sample = &tracer->sample;
    size_t charge;

    if (!symbol->method && !name_method(tracer, symbol, error)) {
        return false;
    }
    if (symbol->method == METHOD_NOT_JAVA) {
        return true;
    }
    if (!find_symbol_charge(tracer, symbol, &charge, error)) {
        return false;
    }
    if (!tracer->has_java) {
        tracer->has_java = tracer->processes.at[sample->process].ran_java = true;
        add_weight(tracer, charge, WEIGHT_SELF);
        add_weight(tracer, tracer->total_charge, WEIGHT_SELF);
    }
    if (tracer->charges.at[charge].last_sample != tracer->samples) {
        uint64_t hash = mix(tracer->method_hashes.at[symbol->method], sample->time);
        tracer->checksum += mix(mix(hash, sample->thread), sample->weight);
        tracer->charges.at[charge].last_sample = tracer->samples;
        add_weight(tracer, charge, WEIGHT_INCLUSIVE);
    }
    return true;
}

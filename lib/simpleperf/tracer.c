/*
 * A reader notes processes and their maps as it meets them. For each sample it calls
 * tracer_sample(), tracer_frame() for each Java frame, and tracer_charge_frames(). Packages are
 * worked out last.
 */
#include "simpleperf/tracer.h"

#include <assert.h>

#include "base/utf8.h"

/*
 * A space is a treap by start address, whose shared nodes are copied on the way to a change. A map
 * ends where the next one starts, if that is sooner, so an overlapped head needs no trimming.
 * A node's number is its index plus one; zero is the empty tree.
 */
struct map_node {
    struct memory_map map;
    uint32_t below;
    uint32_t above;
    uint32_t priority;
    uint32_t owner;
};

struct map_halves {
    uint32_t below;
    uint32_t above;
};

#define NODE(number) (pool->nodes.at[(number)-1])

void map_pool_fini(struct map_pool *pool)
{
    vec_free(&pool->nodes);
}

/* Zero on failure, which the pool remembers. */
static uint32_t add_node(struct map_pool *pool, struct map_node node, uint32_t owner)
{
    node.owner = owner;
    if (pool->nodes.count >= MIN(pool->max_nodes, UINT32_MAX)) {
        pool->full = true;
        return 0;
    }
    if (!vec_push(&pool->nodes, node)) {
        pool->out_of_memory = true;
        return 0;
    }
    return (uint32_t)pool->nodes.count;
}

static uint32_t add_leaf(struct map_pool *pool, struct memory_map map, uint32_t owner)
{
    /* Unpredictable priorities keep the tree shallow, whatever the order of the maps. */
    if (!pool->random) {
        arc4random_buf(&pool->random, sizeof pool->random);
    }
    pool->random = pool->random * 6364136223846793005U + 1442695040888963407U;
    return add_node(pool, (struct map_node){map, .priority = (uint32_t)(pool->random >> 32)},
                    owner);
}

/* The node itself if the owner may change it, and otherwise a copy that it may. */
static uint32_t own(struct map_pool *pool, uint32_t node, uint32_t owner)
{
    return !node || NODE(node).owner == owner ? node : add_node(pool, NODE(node), owner);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static struct map_halves split(struct map_pool *pool, uint32_t tree, uint64_t at, uint32_t owner)
{
    uint32_t node = own(pool, tree, owner);

    if (!node) {
        return (struct map_halves){0, 0};
    }
    if (NODE(node).map.start < at) {
        struct map_halves rest = split(pool, NODE(node).above, at, owner);
        NODE(node).above = rest.below;
        return (struct map_halves){node, rest.above};
    }
    struct map_halves rest = split(pool, NODE(node).below, at, owner);
    NODE(node).below = rest.above;
    return (struct map_halves){rest.below, node};
}

/* It changes only the edges that split() has made the space's own. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t join(struct map_pool *pool, uint32_t below, uint32_t above)
{
    if (!below || !above) {
        return below ? below : above;
    }
    if (NODE(below).priority > NODE(above).priority) {
        NODE(below).above = join(pool, NODE(below).above, above);
        return below;
    }
    NODE(above).below = join(pool, below, NODE(above).below);
    return above;
}

bool space_map(struct map_pool *pool, struct address_space *space, struct memory_map map,
               struct error *error)
{
    if (map.end <= map.start) {
        return true;
    }
    if (!space->owner) {
        space->owner = ++pool->last_owner;
    }
    uint32_t owner = space->owner;
    const struct memory_map *cut = space_find(pool, space, map.end);
    uint32_t tail = 0;

    /* If the new map ends inside an old one, the rest of that one stays. */
    if (cut && cut->start < map.end) {
        struct memory_map rest = *cut;
        rest.offset += map.end - rest.start;
        rest.start = map.end;
        tail = add_leaf(pool, rest, owner);
    }
    uint32_t added = add_leaf(pool, map, owner);
    struct map_halves at_start = split(pool, space->root, map.start, owner);
    struct map_halves at_end = split(pool, at_start.above, map.end, owner);
    if (pool->out_of_memory) {
        return error_no_memory(error);
    }
    if (pool->full) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the memory maps change more often than a file of this size can explain");
    }
    space->root = join(pool, join(pool, at_start.below, added), join(pool, tail, at_end.above));
    return true;
}

void space_fork(struct address_space *parent, struct address_space *child)
{
    parent->owner = 0; /* now neither owns a node, so each copies before it changes one */
    *child = *parent;
}

const struct memory_map *space_find(const struct map_pool *pool, const struct address_space *space,
                                    uint64_t address)
{
    const struct memory_map *found = NULL;

    for (uint32_t node = space->root; node;) {
        bool starts_before = NODE(node).map.start <= address;
        found = starts_before ? &NODE(node).map : found;
        node = starts_before ? NODE(node).above : NODE(node).below;
    }
    return found && address < found->end ? found : NULL;
}

enum {
    CUT_NAME_BYTES = 15,
    /* Forks share a list, so without a bound a small file could ask for many long searches. */
    MAX_APPS_SEARCHED = 1024,
};

/* Empty if the text lacks the part. */
static struct span after_first(struct span text, const char *part)
{
    const uint8_t *found = memmem(text.data, text.size, part, strlen(part));
    size_t skipped = found ? (size_t)(found - text.data) + strlen(part) : text.size;
    return (struct span){text.data + skipped, text.size - skipped};
}

/* An installed app is in ".../app/PACKAGE-X/", or from Android 11 in ".../app/~~X/PACKAGE-Y/". */
bool app_of_path(struct span path, struct span *package)
{
    struct span rest = after_first(path, "/app/");

    *package = span_of_text("");
    if (!span_has_prefix(path, "/data/app/") && !span_has_prefix(path, "/mnt/expand/")) {
        return rest.size > 0 || after_first(path, "/priv-app/").size > 0;
    }
    if (span_has_prefix(rest, "~~")) {
        rest = after_first(rest, "/");
    }
    *package = span_before(span_before(rest, '/'), '-');
    return package->size > 0 && package->size <= LABEL_MAX_BYTES;
}

/* NULL if no package ends so, or if several do. */
static const struct app_list *only_app_ending_with(const struct app_list *apps, struct span end)
{
    const struct app_list *found = NULL;

    for (size_t i = 0; apps && i < MAX_APPS_SEARCHED; i++, apps = apps->next) {
        if (!span_ends_with(apps->package, end)) {
            continue;
        }
        if (found && !span_equal(found->package, apps->package)) {
            return NULL;
        }
        found = apps;
    }
    return found;
}

struct span app_of_process(struct span name, const struct app_list *own, const struct app_list *all)
{
    struct span stem = span_before(name, ':');
    const struct app_list *app = NULL;

    if (name.size != CUT_NAME_BYTES) {
        return stem;
    }
    /* A report lists no maps, so a process that ran only the framework's code has no apps. */
    if (stem.size > 0) {
        app = only_app_ending_with(own ? own : all, stem);
    }
    /* A long service name leaves nothing of the package. Then the process's only app is it. */
    bool may_be_all_service = stem.size == name.size && !memchr(name.data, '.', name.size);
    if (!app && (stem.size == 0 || may_be_all_service)) {
        app = only_app_ending_with(own, span_of_text(""));
    }
    return app && app->package.size > 0 ? app->package : stem;
}

/* Thirteen days of CPU time. It keeps a fleet's sums within 64 bits. */
#define MAX_WEIGHT (UINT64_C(1) << 50)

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
    /* The names that simpleperf's versions give to code that has no file. */
    bool is_jit_cache =
        span_contains(path, "_jit_app_cache:") || span_contains(path, "_jit_zygote_cache:");
    bool is_in_memory =
        span_has_prefix(path, "dexfile_in_memory") || span_has_prefix(path, "[JIT ");
    return is_jit_cache || is_in_memory || span_has_prefix(after_last(path, '/'), "TemporaryFile");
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
    if (strlen(text) != name.size || !label_check("event", text, error)) {
        return error_set(error, ERROR_BAD_FILE, "an event's name is empty, too long or not text");
    }
    return true;
}

bool tracer_process(struct tracer *tracer, uint32_t pid, size_t *process, struct error *error)
{
    if (!intern_table_add(&tracer->pids, SPAN_OF(pid), process, error)) {
        return false;
    }
    bool is_new = *process == tracer->processes.count;
    if (is_new && !vec_push(&tracer->processes, (struct traced_process){0})) {
        return error_no_memory(error);
    }
    return true;
}

bool tracer_name_process(struct tracer *tracer, uint32_t pid, struct span name, struct error *error)
{
    size_t process;

    name.size = name.size <= LABEL_MAX_BYTES ? name.size : 0;
    if (!tracer_process(tracer, pid, &process, error)) {
        return false;
    }
    if (!arena_keep(&tracer->arena, &name, error)) {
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
    if (number == tracer->method_hashes.count && !vec_push(&tracer->method_hashes, hash)) {
        return error_no_memory(error);
    }
    return true;
}

static bool find_charge(struct tracer *tracer, uint32_t method, size_t *charge, struct error *error)
{
    struct charge_key key = {(uint32_t)tracer->sample.event, (uint32_t)tracer->sample.process,
                             method};

    if (!intern_table_add(&tracer->charge_keys, SPAN_OF(key), charge, error)) {
        return false;
    }
    bool is_new = *charge == tracer->charges.count;
    if (is_new && tracer->charges.count == RECORDING_MAX_COSTS) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the methods of all processes and events number over %d, the limit",
                         RECORDING_MAX_COSTS);
    }
    struct charge made = {.key = key, .method_hash = tracer->method_hashes.at[method]};
    if (is_new && !vec_push(&tracer->charges, made)) {
        return error_no_memory(error);
    }
    return true;
}

/* Most recordings have one process and event, and a look-up costs several cache misses. */
static bool find_symbol_charge(struct tracer *tracer, struct traced_symbol *symbol, size_t *charge,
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
    tracer->charges.at[charge].weights[column + 1]++; /* its count of samples */
}

bool tracer_sample(struct tracer *tracer, struct trace_sample sample, struct error *error)
{
    uint32_t whole;

    assert(tracer->frame_count == 0);
    if (sample.weight > MAX_WEIGHT - tracer->weight) {
        return error_set(error, ERROR_TOO_LARGE, "the samples' weights add up to more than 2^50");
    }
    tracer->sample = sample;
    tracer->has_java = false;
    tracer->samples++;
    tracer->weight += sample.weight;
    if (!add_method(tracer, span_of_text(""), &whole, error)) {
        return false;
    }
    assert(whole == 0); /* so a symbol can use zero for "not looked up" */
    if (!find_charge(tracer, whole, &tracer->total_charge, error)) {
        return false;
    }
    add_weight(tracer, tracer->total_charge, WEIGHT_INCLUSIVE);
    return true;
}

static bool name_method(struct tracer *tracer, struct traced_symbol *symbol, struct error *error)
{
    struct span name = span_before(symbol->name, '(');

    /* "void a.B.run(int)" becomes "a.B.run". */
    name = name.size < symbol->name.size ? after_last(name, ' ') : name;
    symbol->method = METHOD_NOT_JAVA;
    bool is_java = span_contains(name, ".") && !span_contains(name, "::") &&
                   !memchr(name.data, '\0', name.size);
    /* Many methods share deduplicated code, and its symbol names only one of them. */
    if (!is_java || span_has_suffix(symbol->name, " [DEDUPED]")) {
        return true;
    }
    if (name.size > RECORDING_MAX_NAME_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "a method's name passes the limit of %d bytes",
                         RECORDING_MAX_NAME_BYTES);
    }
    return add_method(tracer, name, &symbol->method, error);
}

static bool charge_frame(struct tracer *tracer, struct traced_symbol *symbol, struct error *error)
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
    /* The innermost Java frame takes the self weight. */
    if (!tracer->has_java) {
        tracer->has_java = true;
        tracer->processes.at[sample->process].ran_java = true;
        add_weight(tracer, charge, WEIGHT_SELF);
        add_weight(tracer, tracer->total_charge, WEIGHT_SELF);
    }
    if (tracer->charges.at[charge].last_sample != tracer->samples) {
        uint64_t hash = mix(tracer->charges.at[charge].method_hash, sample->time);
        tracer->checksum += mix(mix(hash, sample->thread), sample->weight);
        tracer->charges.at[charge].last_sample = tracer->samples;
        add_weight(tracer, charge, WEIGHT_INCLUSIVE);
    }
    return true;
}

/*
 * In a large recording, each frame misses the cache for its symbol and then for its charge. So the
 * frames wait for each other, and those misses overlap.
 */
bool tracer_frame(struct tracer *tracer, struct traced_symbol *symbol, struct error *error)
{
    __builtin_prefetch(&symbol->last_charge);
    tracer->frames[tracer->frame_count++] = symbol;
    return tracer->frame_count < TRACER_FRAMES ? true : tracer_charge_frames(tracer, error);
}

bool tracer_charge_frames(struct tracer *tracer, struct error *error)
{
    size_t count = tracer->frame_count;

    tracer->frame_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (tracer->frames[i]->last_charge) {
            const struct charge *charge = &tracer->charges.at[tracer->frames[i]->last_charge - 1];
            __builtin_prefetch(&charge->key);
            __builtin_prefetch(&charge->weights[WEIGHT_COUNT - 1]); /* it may span two lines */
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!charge_frame(tracer, tracer->frames[i], error)) {
            return false;
        }
    }
    return true;
}

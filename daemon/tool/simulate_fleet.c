/*
 * Decides who uses what. A class's popularity follows Zipf's law, and so does a package's size;
 * their product is the chance that the package uses the class, and then some of its methods.
 */
#include "tool/simulate_fleet.h"

#include <zlib.h>

static const char *const system_packages[] = {
    "android",           "com.android.systemui", "com.android.launcher3",
    "com.android.phone", "com.android.settings",
};

void fleet_free(struct fleet *fleet)
{
    if (!fleet) {
        return;
    }
    for (size_t i = 0; i < fleet->dex_files.count; i++) {
        struct fleet_dex *dex = &fleet->dex_files.at[i];
        for (size_t package = 0; dex->usage && package < fleet->packages; package++) {
            vec_free(&dex->usage[package].classes);
            vec_free(&dex->usage[package].methods);
        }
        vec_free(&dex->sites);
    }
    vec_free(&fleet->dex_files);
    arena_fini(&fleet->arena);
    free(fleet);
}

static uint32_t package_size(const struct simulation *simulation, uint32_t package)
{
    if (simulation->app) {
        return CERTAIN / 3;
    }
    uint64_t bits = mix(~(uint64_t)simulation->seed, package);
    uint32_t rank = package < OPTIONAL_PACKAGES ? package + 1 : 3 + draw(&bits, 40);
    return CERTAIN / 6 / rank;
}

static const char *group_key(struct fleet *fleet, const char *dex_key, uint32_t package)
{
    if (fleet->simulation->app) {
        return dex_key;
    }
    if (package < COUNT_OF(system_packages)) {
        return arena_printf(&fleet->arena, "%s:%s", dex_key, system_packages[package]);
    }
    return arena_printf(&fleet->arena, "%s:com.example.app%zu", dex_key,
                        package - COUNT_OF(system_packages) + 1);
}

static uint32_t hash_name(const struct fleet *fleet, struct span name)
{
    return (uint32_t)mix(fleet->simulation->seed, crc32_z(0, name.data, name.size));
}

/* Lists the methods of a class that can be sampled, with the chance that a user runs each. */
static bool list_methods(const struct fleet *fleet, const struct dex *dex, uint32_t type,
                         struct buffer *text, struct uses *methods)
{
    static const uint16_t phases[] = {METHOD_STARTUP, METHOD_STARTUP, METHOD_POST_STARTUP,
                                      METHOD_STARTUP | METHOD_POST_STARTUP};
    uint32_t method;
    uint32_t end;
    methods->count = 0;
    for (dex_class_methods(dex, type, &method, &end); method < end; method++) {
        if (dex_method_code(dex, method).size == 0) {
            continue;
        }
        text->size = 0;
        dex_append_method(dex, method, text);
        struct use use = {.name = hash_name(fleet, buffer_span(text)), .index = method};
        uint64_t bits = use.name;
        use.chance = CERTAIN / 4 + draw(&bits, CERTAIN / 4 * 3);
        use.flags = phases[draw(&bits, COUNT_OF(phases))];
        use.flags |= draw(&bits, 5) < 3 ? METHOD_HOT : 0;
        if (text->failed || !vec_push(methods, use)) {
            return false;
        }
    }
    return true;
}

static bool offer_class(const struct fleet *fleet, struct usage *usage, uint32_t package,
                        struct use class, const struct uses *methods)
{
    uint64_t rank = class.name % CERTAIN;
    uint64_t bits = mix(class.name, package);
    if (draw(&bits, CERTAIN) * rank >= (uint64_t)fleet->package_sizes[package] * CERTAIN) {
        return true;
    }
    bool ok = vec_push(&usage->classes, class);
    for (size_t i = 0; ok && i < methods->count; i++) {
        bits = mix(methods->at[i].name, package);
        ok = draw(&bits, CERTAIN) >= methods->at[i].chance ||
             vec_push(&usage->methods, methods->at[i]);
    }
    return ok;
}

static bool find_usage(const struct fleet *fleet, struct fleet_dex *dex)
{
    const struct dex *code = &dex->named->dex;
    uint32_t users = strcmp(dex->named->jar, "services.jar") == 0 ? 1 : fleet->packages;
    struct buffer text = {0};
    struct uses methods = {0};
    bool ok = true;
    for (uint32_t type = 0; ok && type < code->id.type_ids; type++) {
        if (!dex_defines_type(code, type)) {
            continue;
        }
        struct use class = {hash_name(fleet, span_of_text(dex_type(code, type))), type,
                            .chance = CERTAIN / 5 * 4};
        ok = list_methods(fleet, code, type, &text, &methods);
        for (uint32_t package = SYSTEM_SERVER; ok && package < users; package++) {
            ok = offer_class(fleet, &dex->usage[package], package, class, &methods);
        }
    }
    buffer_fini(&text);
    vec_free(&methods);
    return ok;
}

static bool find_sites(struct fleet *fleet, struct fleet_dex *dex)
{
    const struct dex *code = &dex->named->dex;
    dex->first_site = arena_array(&fleet->arena, code->id.method_ids + 1, sizeof *dex->first_site);
    bool ok = dex->first_site != NULL;
    for (uint32_t method = 0; ok && method < code->id.method_ids; method++) {
        uint32_t pc = DEX_NO_INDEX;
        while (ok && (pc = dex_next_call(code, method, pc)) != DEX_NO_INDEX) {
            struct site site = {pc, dex_method_class(code, dex_call_target(code, method, pc))};
            ok = vec_push(&dex->sites, site);
        }
        dex->first_site[method + 1] = (uint32_t)dex->sites.count;
    }
    return ok;
}

static bool add_dex(struct fleet *fleet, const struct named_dex *named, size_t jar)
{
    if (!vec_push(&fleet->dex_files, (struct fleet_dex){.named = named})) {
        return false;
    }
    struct fleet_dex *dex = vec_last(&fleet->dex_files);
    dex->usage = arena_array(&fleet->arena, fleet->packages, sizeof *dex->usage);
    bool ok = dex->usage != NULL;
    for (uint32_t package = 0; ok && package < fleet->packages; package++) {
        dex->usage[package].key = group_key(fleet, named->key, package);
        ok = dex->usage[package].key != NULL;
    }
    for (uint32_t i = 0; ok && i < RECEIVER_CHOICES; i++) {
        dex->receivers[i] =
            simulated_base_class(fleet->simulation, i % 4 ? jar : 0, i, &fleet->arena);
        ok = dex->receivers[i] != NULL;
    }
    return ok && find_sites(fleet, dex) && find_usage(fleet, dex);
}

static bool populate(struct fleet *fleet, const struct simulation *simulation,
                     const struct dex_set *code)
{
    fleet->simulation = simulation;
    fleet->packages = simulation->app ? 1 : simulation->packages;
    fleet->package_sizes = arena_array(&fleet->arena, fleet->packages, sizeof(uint32_t));
    bool ok = fleet->package_sizes != NULL;
    for (uint32_t package = 0; ok && package < fleet->packages; package++) {
        fleet->package_sizes[package] = package_size(simulation, package);
    }
    for (size_t i = 0, jars = 0; ok && i < code->count; i++) {
        jars += code->at[i].position == 0;
        ok = add_dex(fleet, &code->at[i], jars - 1);
    }
    return ok;
}

bool fleet_new(const struct simulation *simulation, const struct dex_set *code,
               struct fleet **fleet, struct error *error)
{
    *fleet = calloc(1, sizeof **fleet);
    if (*fleet && populate(*fleet, simulation, code)) {
        return true;
    }
    fleet_free(*fleet);
    *fleet = NULL;
    return error_no_memory(error);
}

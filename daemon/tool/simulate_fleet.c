/*
 * Decides once who uses what, and then draws each device's samples from that. A class's popularity
 * follows Zipf's law, and so does a package's size; their product is the chance that the package
 * uses the class, and then some of its methods. A device sees a part of what its packages use,
 * and a young device has run only some of that so far.
 *
 * A function here that takes no error returns false if memory runs out.
 */
#include <zlib.h>

#include "tool/simulate.h"

enum {
    CERTAIN = 1 << 16, /* chances are fractions of this */
    RECEIVER_CHOICES = 16,
};

/* The first packages run on every device. */
enum {
    SYSTEM_SERVER,
    SYSTEM_UI,
    OPTIONAL_PACKAGES,
};

/* A class or a method, as some package uses it. */
struct item_use {
    uint32_t name; /* its hash */
    uint32_t index;
    uint16_t chance;
    uint16_t flags;
};

struct item_uses {
    VEC_FIELDS(struct item_use);
};

/* What one package uses of one dex file. */
struct package_usage {
    const char *key;
    struct item_uses classes;
    struct item_uses methods;
};

struct fleet_site {
    uint16_t pc;
    uint16_t declared_type;
};

struct fleet_dex {
    const struct named_dex *named;
    uint32_t *first_site; /* by method, and one more */
    VEC(struct fleet_site) sites;
    const char *receivers[RECEIVER_CHOICES]; /* from its own jar and from the first */
    struct package_usage *usage;             /* by package */
};

struct fleet {
    const struct simulation *simulation;
    uint32_t packages;
    uint32_t *package_sizes; /* each the share of classes that it is certain to use */
    VEC(struct fleet_dex) dex_files;
    struct arena arena;
};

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
                         struct buffer *text, struct item_uses *methods)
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
        struct item_use use = {.name = hash_name(fleet, buffer_span(text)), .index = method};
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

static bool offer_class(const struct fleet *fleet, struct package_usage *usage, uint32_t package,
                        struct item_use class, const struct item_uses *methods)
{
    uint64_t rank = class.name % CERTAIN;
    uint64_t bits = mix(class.name, package);
    if (draw(&bits, CERTAIN) * rank >= (uint64_t)fleet->package_sizes[package] * CERTAIN) {
        return true;
    }
    if (!vec_push(&usage->classes, class)) {
        return false;
    }
    for (size_t i = 0; i < methods->count; i++) {
        bits = mix(methods->at[i].name, package);
        bool is_used = draw(&bits, CERTAIN) < methods->at[i].chance;
        if (is_used && !vec_push(&usage->methods, methods->at[i])) {
            return false;
        }
    }
    return true;
}

static bool find_usage(const struct fleet *fleet, struct fleet_dex *dex)
{
    const struct dex *code = &dex->named->dex;
    uint32_t users = strcmp(dex->named->jar, "services.jar") == 0 ? 1 : fleet->packages;
    struct buffer text = {0};
    struct item_uses methods = {0};
    bool ok = true;
    for (uint32_t type = 0; ok && type < code->id.type_ids; type++) {
        if (!dex_defines_type(code, type)) {
            continue;
        }
        struct item_use class = {hash_name(fleet, span_of_text(dex_type(code, type))), type,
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
    if (!dex->first_site) {
        return false;
    }
    for (uint32_t method = 0; method < code->id.method_ids; method++) {
        for (uint32_t pc = dex_next_call(code, method, DEX_NO_INDEX); pc != DEX_NO_INDEX;
             pc = dex_next_call(code, method, pc)) {
            struct fleet_site site = {pc,
                                      dex_method_class(code, dex_call_target(code, method, pc))};
            if (!vec_push(&dex->sites, site)) {
                return false;
            }
        }
        dex->first_site[method + 1] = (uint32_t)dex->sites.count;
    }
    return true;
}

static bool add_dex(struct fleet *fleet, const struct named_dex *named, size_t jar)
{
    if (!vec_push(&fleet->dex_files, (struct fleet_dex){.named = named})) {
        return false;
    }
    struct fleet_dex *dex = vec_last(&fleet->dex_files);
    dex->usage = arena_array(&fleet->arena, fleet->packages, sizeof *dex->usage);
    if (!dex->usage) {
        return false;
    }
    for (uint32_t package = 0; package < fleet->packages; package++) {
        dex->usage[package].key = group_key(fleet, named->key, package);
        if (!dex->usage[package].key) {
            return false;
        }
    }
    for (uint32_t i = 0; i < RECEIVER_CHOICES; i++) {
        dex->receivers[i] =
            simulated_base_class(fleet->simulation, i % 4 ? jar : 0, i, &fleet->arena);
        if (!dex->receivers[i]) {
            return false;
        }
    }
    if (!find_sites(fleet, dex)) {
        return false;
    }
    return find_usage(fleet, dex);
}

static bool populate(struct fleet *fleet, const struct simulation *simulation,
                     const struct dex_set *code)
{
    fleet->simulation = simulation;
    fleet->packages = simulation->app ? 1 : simulation->packages;
    fleet->package_sizes = arena_array(&fleet->arena, fleet->packages, sizeof(uint32_t));
    if (!fleet->package_sizes) {
        return false;
    }
    for (uint32_t package = 0; package < fleet->packages; package++) {
        fleet->package_sizes[package] = package_size(simulation, package);
    }
    for (size_t i = 0, jars = 0; i < code->count; i++) {
        jars += code->at[i].position == 0;
        if (!add_dex(fleet, &code->at[i], jars - 1)) {
            return false;
        }
    }
    return true;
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

/* The rest draws one device's samples. */

enum {
    METHOD_32_BIT = 1 << 3,
    METHOD_64_BIT = 1 << 4,
};

/* How a device's profile grows. */
enum {
    RARE_PERIODS = 8, /* what does not run daily runs every 2, 4, ... or 256 days */
    LATE_PACKAGE_ONE_IN = 8,
    LATE_PACKAGE_DAYS = 120,
};

/* One package on one device, while it samples one dex file. */
struct sampler {
    const struct fleet_dex *dex;
    uint64_t process;
    uint32_t day;
    uint32_t age;       /* the days for which the package has been in use */
    uint32_t word_size; /* as a flag */
    struct items items;
    uint32_t receivers[RECEIVER_CHOICES]; /* RECEIVER_NONE until needed */
    struct error *error;
};

/*
 * Whether the process has come to an item yet. Half of the items run daily, and the periods of the
 * rest have a long tail. The first day does not depend on the age, so a profile only ever grows.
 */
static bool has_run(const struct sampler *sampler, uint64_t item)
{
    uint64_t bits = mix(mix(sampler->process, item), 1);
    uint32_t period = draw(&bits, 2) == 0 ? 1 : 2U << draw(&bits, RARE_PERIODS);
    return draw(&bits, period) < sampler->age;
}

/* A quarter of what a process sees depends on the day. `*bits` is left for further choices. */
static bool sees(const struct sampler *sampler, const struct item_use *use, uint64_t *bits)
{
    *bits = mix(sampler->process, use->name);
    if (*bits % 4 == 0) {
        *bits = mix(*bits, sampler->day);
    }
    bool is_seen = draw(bits, CERTAIN) < CERTAIN / 4 + use->chance * 3U / 4;
    return is_seen && has_run(sampler, use->name);
}

/* A class that the dex file does not mention goes by its name. */
static bool find_receiver(struct sampler *sampler, uint32_t choice, uint32_t *type)
{
    uint32_t *known = &sampler->receivers[choice % RECEIVER_CHOICES];
    const char *name = sampler->dex->receivers[choice % RECEIVER_CHOICES];
    if (*known == RECEIVER_NONE) {
        *known = dex_find_type(&sampler->dex->named->dex, name);
        if (*known == DEX_NO_INDEX &&
            !items_add_name(&sampler->items, name, known, sampler->error)) {
            return false;
        }
    }
    *type = *known;
    return true;
}

/* How a call site behaves is the same on all devices. Each sees up to two of its types. */
static bool sample_site(struct sampler *sampler, const struct item_use *use, struct fleet_site site,
                        uint64_t *bits)
{
    uint64_t nature = mix(use->name, site.pc);
    uint32_t percentile = draw(&nature, 100);
    uint32_t types[2] = {site.declared_type};
    size_t count = 1;
    if (percentile < 40) {
        return true;
    }
    if (percentile >= 94) {
        types[0] = percentile >= 98 ? RECEIVER_MISSING_TYPES : RECEIVER_MEGAMORPHIC;
    } else if (percentile >= 78) {
        uint32_t first = draw(&nature, RECEIVER_CHOICES);
        uint32_t variety = 1 + draw(&nature, MAX_RECEIVERS + 1);
        if (!find_receiver(sampler, first + draw(bits, variety), &types[count++])) {
            return false;
        }
    }
    /* Not sooner, or skipping this site's draws would change the receivers of the next. */
    if (!has_run(sampler, nature)) {
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (!vec_push(&sampler->items.facts[FACTS_CALLS],
                      call_fact(use->index, site.pc, types[i]))) {
            return false;
        }
    }
    return true;
}

static bool sample_method(struct sampler *sampler, const struct item_use *use)
{
    uint64_t bits;
    if (!sees(sampler, use, &bits)) {
        return true;
    }
    struct method method = {use->index, use->flags | sampler->word_size};
    if (draw(&bits, 5) == 0) {
        method.flags &= ~METHOD_HOT;
    }
    const struct fleet_dex *dex = sampler->dex;
    uint32_t end = method.flags & METHOD_HOT ? dex->first_site[use->index + 1] : 0;
    if (!vec_push(&sampler->items.methods, method)) {
        return false;
    }
    for (uint32_t site = dex->first_site[use->index]; site < end; site++) {
        if (!sample_site(sampler, use, dex->sites.at[site], &bits)) {
            return false;
        }
    }
    return true;
}

static bool sample_group(struct sampler *sampler, const struct package_usage *usage,
                         struct profile *profile)
{
    struct items *items = &sampler->items;
    for (size_t i = 0; i < RECEIVER_CHOICES; i++) {
        sampler->receivers[i] = RECEIVER_NONE;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < usage->classes.count; i++) {
        uint64_t bits;
        if (sees(sampler, &usage->classes.at[i], &bits)) {
            ok = vec_push(&items->facts[FACTS_CLASSES], usage->classes.at[i].index);
        }
    }
    for (size_t i = 0; ok && i < usage->methods.count; i++) {
        ok = sample_method(sampler, &usage->methods.at[i]);
    }
    if (!ok) {
        return error_no_memory(sampler->error);
    }
    if (!items_normalize(items, sampler->error)) {
        return false;
    }
    if (items_are_empty(items)) {
        return true;
    }
    return profile_add(profile, usage->key, sampler->dex->named->dex.id, items, sampler->error);
}

/* A few of a device's optional packages are installed only in its first months. */
static uint32_t package_age(const struct simulation *simulation, uint32_t package, uint64_t bits)
{
    if (simulation->age == 0) {
        return UINT32_MAX;
    }
    if (package < OPTIONAL_PACKAGES || draw(&bits, LATE_PACKAGE_ONE_IN) != 0) {
        return simulation->age;
    }
    uint32_t days_without = 1 + draw(&bits, LATE_PACKAGE_DAYS);
    return simulation->age > days_without ? simulation->age - days_without : 0;
}

bool fleet_profile(const struct fleet *fleet, uint32_t device, struct profile *profile,
                   struct error *error)
{
    const struct simulation *simulation = fleet->simulation;
    struct sampler sampler = {.day = simulation->day, .error = error};
    bool ok = profile_init(profile, simulation->version, error);
    for (uint32_t package = 0; ok && package < fleet->packages; package++) {
        sampler.process = mix(mix(mix(simulation->seed, 0), device), package);
        uint64_t bits = ~sampler.process;
        if (package >= OPTIONAL_PACKAGES && draw(&bits, 3) == 0) {
            continue;
        }
        if (!simulation->app) {
            sampler.word_size = draw(&bits, 8) == 0 ? METHOD_32_BIT : METHOD_64_BIT;
        }
        sampler.age = package_age(simulation, package, bits);
        for (size_t i = 0; ok && i < fleet->dex_files.count; i++) {
            sampler.dex = &fleet->dex_files.at[i];
            ok = sample_group(&sampler, &sampler.dex->usage[package], profile);
        }
    }
    items_fini(&sampler.items);
    return ok;
}

/* Draws one device's samples: part of what its packages use. */
#include "tool/simulate_fleet.h"

enum {
    METHOD_32_BIT = 1 << 3,
    METHOD_64_BIT = 1 << 4,
};

/* One package on one device, while it samples one dex file. */
struct sampler {
    const struct fleet_dex *dex;
    uint64_t process;
    uint32_t day;
    uint32_t word_size; /* as a flag */
    struct items items;
    uint32_t receivers[RECEIVER_CHOICES]; /* RECEIVER_NONE until needed */
    struct error *error;
};

/* A quarter of what a process sees depends on the day. `*bits` is left for further choices. */
static bool sees(const struct sampler *sampler, const struct use *use, uint64_t *bits)
{
    *bits = mix(sampler->process, use->name);
    if (*bits % 4 == 0) {
        *bits = mix(*bits, sampler->day);
    }
    return draw(bits, CERTAIN) < CERTAIN / 4 + use->chance * 3U / 4;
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

/* A site's nature is the same everywhere; a device sees up to two of a polymorphic one's types. */
static bool sample_site(struct sampler *sampler, const struct use *use, struct site site,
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
    for (size_t i = 0; i < count; i++) {
        if (!vec_push(&sampler->items.facts[FACTS_CALLS],
                      call_fact(use->index, site.pc, types[i]))) {
            return false;
        }
    }
    return true;
}

static bool sample_method(struct sampler *sampler, const struct use *use)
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
    bool ok = vec_push(&sampler->items.methods, method);
    for (uint32_t site = dex->first_site[use->index]; ok && site < end; site++) {
        ok = sample_site(sampler, use, dex->sites.at[site], &bits);
    }
    return ok;
}

static bool sample_group(struct sampler *sampler, const struct usage *usage,
                         struct profile *profile)
{
    struct items *items = &sampler->items;
    for (size_t i = 0; i < RECEIVER_CHOICES; i++) {
        sampler->receivers[i] = RECEIVER_NONE;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < usage->classes.count; i++) {
        uint64_t bits;
        ok = !sees(sampler, &usage->classes.at[i], &bits) ||
             vec_push(&items->facts[FACTS_CLASSES], usage->classes.at[i].index);
    }
    for (size_t i = 0; ok && i < usage->methods.count; i++) {
        ok = sample_method(sampler, &usage->methods.at[i]);
    }
    return (ok || error_no_memory(sampler->error)) && items_normalize(items, sampler->error) &&
           (items_are_empty(items) ||
            profile_add(profile, usage->key, sampler->dex->named->dex.id, items, sampler->error));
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
        for (size_t i = 0; ok && i < fleet->dex_files.count; i++) {
            sampler.dex = &fleet->dex_files.at[i];
            ok = sample_group(&sampler, &sampler.dex->usage[package], profile);
        }
    }
    items_fini(&sampler.items);
    return ok;
}

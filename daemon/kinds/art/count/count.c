/*
 * Each slot that the merge reads becomes an origin, with the registered dex file that it matches.
 * The slot plan turns the origins into columns once it knows how many devices are behind each, and
 * pooling.c fills those columns.
 */
#include "kinds/art/count/count.h"

#include "art/layout.h"
#include "dex/minified.h"
#include "kinds/art/count/app_code.h"
#include "kinds/art/count/fit.h"
#include "kinds/art/count/majority.h"
#include "kinds/art/count/sources.h"

const struct matching *art_matching(const struct merge_counts *counts)
{
    static const struct matching none;

    return counts->details ? counts->details : &none;
}

static bool load_union(void *tallies, size_t group, struct items *items, struct error *error)
{
    return sample_decode(((const struct span *)tallies)[group], items, error);
}

bool art_union(const struct merge_counts *counts, const bool *kept, int version,
               struct profile *profile, struct error *error)
{
    *profile = (struct profile){.version = version, .load = load_union};
    struct span *tallies = arena_array(&profile->arena, counts->columns.count, sizeof *tallies);

    if (!tallies) {
        return error_no_memory(error);
    }
    profile->source = tallies;
    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        if (kept && !kept[column->package]) {
            continue;
        }
        tallies[profile->groups.count] = buffer_span(&column->tally);
        if (!vec_push(&profile->groups, (struct group){column->key, column->dex})) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool reads_slot(const struct counting *counting, const struct source *source,
                       const struct slot_row *slot)
{
    /* Uploads with such a group are refused, but a database of schema 1 may have them. */
    if (slot->type_ids > TYPE_INDEX_LIMIT) {
        return false;
    }
    if (source->other_kind) {
        return app_owns_boot_slot(counting->inputs->options->package, source->files, slot);
    }
    return !counting_is_of_other_package(counting, slot);
}

/* False if memory runs out. */
static bool add_origin(struct art_counting *art, size_t number, const struct slot_row *slot)
{
    struct inputs *inputs = art->counting.inputs;
    const struct source *source = &inputs->sources.at[number];
    struct origin origin = {
        .source = number,
        .slot = slot->number,
        .key = slot->key,
        .dex = {(uint32_t)slot->checksum, slot->method_ids, slot->type_ids},
        .named_place = fit_named_place(&inputs->code.own, slot->key),
        .needs_match = source->other_kind != NULL,
    };

    /* A pooled build's samples may be named by any build's dex files. */
    if (number > 0 || code_has_checksum(source->files, slot->checksum)) {
        origin.match = dex_set_find(&inputs->code.own, origin.dex);
        if (!origin.match) {
            origin.match = dex_set_find(&inputs->code.updates, origin.dex);
            origin.carried = origin.match != NULL;
        }
    }
    /* The installer takes one group for each dex file, whichever processes ran it. */
    if (art->plan.is_app && (origin.match || source->other_kind)) {
        origin.key = arena_copy(&inputs->arena, slot->key, key_base_size(slot->key));
    }
    if (!origin.key || !vec_push(&art->plan.origins, origin)) {
        return false;
    }
    return counting_add_slot(&art->counting, number, slot);
}

static bool add_origins(struct art_counting *art, size_t number, struct error *error)
{
    struct inputs *inputs = art->counting.inputs;
    const struct source *source = &inputs->sources.at[number];
    struct slot_rows slots;

    if (!store_list_slots(art->counting.tx, source->stream.id, &inputs->arena, &slots, error)) {
        return false;
    }
    for (size_t i = 0; i < slots.count; i++) {
        if (slots.at[i].method_ids < COUNT_UNKNOWN || slots.at[i].method_ids > UINT32_MAX) {
            return error_set(error, ERROR_CORRUPT, "the stored method count of %s is damaged",
                             slots.at[i].key);
        }
        if (reads_slot(&art->counting, source, &slots.at[i]) &&
            !add_origin(art, number, &slots.at[i])) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* Files added without a package are the unnamed app's, unless they are plainly a platform's. */
static bool has_only_platform_code(const struct art_counting *art)
{
    const struct inputs *inputs = art->counting.inputs;
    const struct dex_set *own = &inputs->code.own;

    if (!art->plan.is_app || inputs->options->package || inputs->sources.count > 1) {
        return false;
    }
    if (option_needing_code(art_options_of(inputs), art_options_of(inputs)->outputs)) {
        return false;
    }
    for (size_t i = 0; i < own->count; i++) {
        if (!span_has_suffix(span_of_text(own->at[i].jar), ".jar")) {
            return false;
        }
    }
    for (size_t i = 0; i < art->plan.origins.count; i++) {
        if (art->plan.origins.at[i].match || art->plan.origins.at[i].named_place != NOWHERE) {
            return false;
        }
    }
    return true;
}

/* Carrying goes by name, so it needs the source's names on both sides. False if memory runs out. */
static bool mark_minified(struct art_counting *art)
{
    struct inputs *inputs = art->counting.inputs;
    const struct dex_set *updates = &inputs->code.updates;

    if (!art->plan.is_app || updates->count == 0) {
        return true;
    }
    bool *unmapped = arena_array(&inputs->arena, updates->count, sizeof *unmapped);
    if (!unmapped) {
        return false;
    }
    minified_find_unmapped(updates, unmapped);
    bool own_is_unmapped = minified_find_unmapped(&inputs->code.own, NULL);
    for (size_t i = 0; i < art->plan.origins.count; i++) {
        struct origin *origin = &art->plan.origins.at[i];
        if (origin->carried) {
            origin->lacks_names = own_is_unmapped || unmapped[origin->match - updates->at];
        }
    }
    return true;
}

static struct counted_slot *slot_of(const struct art_counting *art, const struct origin *origin)
{
    return &art->counting.slots.at[origin->source].at[origin->slot];
}

/* One vote admits an item of a system server jar, so there the devices are compared jar by jar. */
static const char *own_jar_of(const struct art_counting *art, const struct origin *origin)
{
    const struct code *code = &art->counting.inputs->code;

    if (!origin->match) {
        return NULL;
    }
    size_t file = origin->carried ? code->own.count + (size_t)(origin->match - code->updates.at)
                                  : (size_t)(origin->match - code->own.at);
    return strcmp(code->files.at[file].role, ROLE_SYSTEM_SERVER) == 0 ? origin->match->jar : NULL;
}

static bool choose_voters(struct art_counting *art, struct error *error)
{
    for (size_t i = 0; i < art->plan.origins.count; i++) {
        const struct origin *origin = &art->plan.origins.at[i];
        struct counted_slot *slot = slot_of(art, origin);

        slot->cannot_count = slot_plan_fate_of(&art->plan, origin) != FATE_COUNTED;
        slot->public_name = origin->match && !art->plan.is_app ? origin->match->key : NULL;
        slot->own_jar = own_jar_of(art, origin);
    }
    return counting_choose_voters(&art->counting, error);
}

/* Where only the devices can supply the id counts that some lack, the plan goes by the majority. */
static bool count_rivals(struct art_counting *art, struct error *error)
{
    struct slot_plan *plan = &art->plan;
    bool lacks_counts = false;

    for (size_t i = 0; plan->own->count == 0 && i < plan->origins.count; i++) {
        lacks_counts |= plan->origins.at[i].dex.type_ids == COUNT_UNKNOWN;
    }
    if (!lacks_counts) {
        return true;
    }
    if (!counting_count_slots(&art->counting, NULL, NULL, error)) {
        return false;
    }
    for (size_t i = 0; i < plan->origins.count; i++) {
        plan->origins.at[i].devices = slot_of(art, &plan->origins.at[i])->devices;
    }
    return true;
}

static bool find_variants(struct art_counting *art, struct error *error)
{
    struct inputs *inputs = art->counting.inputs;

    for (size_t source = 0; source < inputs->sources.count; source++) {
        if (!add_origins(art, source, error)) {
            return false;
        }
    }
    if (!mark_minified(art)) {
        return error_no_memory(error);
    }
    if (has_only_platform_code(art)) {
        code_fini(&inputs->code);
        inputs->own_files = 0;
    }
    if (!choose_voters(art, error)) {
        return false;
    }
    if (!count_rivals(art, error)) {
        return false;
    }
    if (!slot_plan_variants(&art->plan)) {
        return error_no_memory(error);
    }
    /* Only now, since that has reordered the origins. */
    for (size_t i = 0; i < art->plan.origins.count; i++) {
        const struct origin *origin = &art->plan.origins.at[i];
        slot_of(art, origin)->origin = i;
    }
    return true;
}

struct source_fit {
    bool has_jars;  /* of its own */
    bool has_match; /* otherwise none of its devices takes part, so they skew nothing */
};

/* The distinct devices behind each part of the plan. */
struct plan_devices {
    struct art_counting *art;
    VEC(struct source_fit) sources;
    struct version_votes versions;
    struct headcounts variants;
    struct headcounts unmatched;
};

/* False if memory runs out. */
static bool prepare_fit(struct plan_devices *devices)
{
    const struct inputs *inputs = devices->art->counting.inputs;
    const struct slot_plan *plan = &devices->art->plan;
    struct matching *matching = plan->matching;
    struct arena *arena = &plan->counts->arena;

    if (!vec_zeroed(&devices->sources, inputs->sources.count)) {
        return false;
    }
    for (size_t i = 0; i < inputs->sources.count; i++) {
        /* A build's own files come first. */
        struct dex_file_rows files = inputs->sources.at[i].files;
        devices->sources.at[i].has_jars = files.count > 0 && !files.at[0].is_update;
    }
    for (size_t i = 0; i < plan->origins.count; i++) {
        devices->sources.at[plan->origins.at[i].source].has_match |= !!plan->origins.at[i].match;
    }
    matching->registered_fit = arena_array(arena, plan->own->count, sizeof(struct dex_fit));
    matching->overall_fit = arena_array(arena, plan->own->count, sizeof(struct dex_fit));
    return matching->registered_fit && matching->overall_fit;
}

static void count_variant(void *context, const struct voter *voter, const struct counted_slot *slot)
{
    struct plan_devices *devices = context;
    const struct slot_plan *plan = &devices->art->plan;
    const struct origin *origin = &plan->origins.at[slot->origin];
    struct source_fit source = devices->sources.at[voter->source];

    headcount_add(&devices->variants.at[origin->variant], voter->device);
    if (plan->is_app || origin->named_place == NOWHERE) {
        return;
    }
    if (source.has_jars) {
        fit_add(&plan->matching->registered_fit[origin->named_place], voter->device, origin->match);
    }
    if (source.has_match) {
        fit_add(&plan->matching->overall_fit[origin->named_place], voter->device, origin->match);
    }
}

static void count_fate(void *context, const struct voter *voter, const struct counted_slot *slot)
{
    struct plan_devices *devices = context;
    struct slot_plan *plan = &devices->art->plan;
    const struct origin *origin = &plan->origins.at[slot->origin];
    const struct variant *variant = &plan->variants.at[origin->variant];

    if (variant->unmatched != NOWHERE) {
        headcount_add(&devices->unmatched.at[variant->unmatched], voter->device);
    }
    if (variant->fate != FATE_COUNTED) {
        return;
    }
    bool is_boot_format = devices->art->counting.inputs->sources.at[voter->source].other_kind;
    int version = is_boot_format ? profile_regular_version(voter->version) : voter->version;
    bool is_device_key = !key_is_build_tools(variant->first->key);
    version_votes_add(&devices->versions, voter->device, version, is_device_key);
    plan->counts->only_build_tools &= !is_device_key;
    /* A boot tally has votes for flags that an app's profile cannot hold. */
    plan->counts->recounted |= is_boot_format;
}

static void point_slots_to_columns(struct art_counting *art)
{
    for (size_t i = 0; i < art->plan.origins.count; i++) {
        const struct origin *origin = &art->plan.origins.at[i];
        const struct variant *variant = &art->plan.variants.at[origin->variant];
        struct counted_slot *slot = slot_of(art, origin);

        slot->column = variant->column;
        slot->package = variant->fate == FATE_COUNTED ? variant->package : NOWHERE;
    }
}

/* A device has one sample of a column, under whatever keys. Pooled, each build's counts apart. */
static void count_samples(const struct art_counting *art)
{
    const struct slot_plan *plan = &art->plan;
    struct merge_counts *counts = plan->counts;

    if (!plan->pooled) {
        for (size_t i = 0; i < counts->columns.count; i++) {
            size_t package = counts->columns.at[i].package;
            counts->packages.at[package].samples += art->counting.column_devices.at[i].devices;
        }
        return;
    }
    for (size_t i = 0; i < plan->variants.count; i++) {
        const struct variant *variant = &plan->variants.at[i];
        if (variant->fate == FATE_COUNTED) {
            counts->packages.at[variant->package].samples += variant->devices;
        }
    }
}

static bool plan_columns(struct art_counting *art, struct plan_devices *devices,
                         struct error *error)
{
    struct slot_plan *plan = &art->plan;

    /* Where dex files compete for a key, the one with more devices wins. */
    if (!vec_zeroed(&devices->variants, plan->variants.count) || !prepare_fit(devices)) {
        return error_no_memory(error);
    }
    if (!counting_count_slots(&art->counting, count_variant, devices, error)) {
        return false;
    }
    for (size_t i = 0; i < plan->variants.count; i++) {
        plan->variants.at[i].devices = devices->variants.at[i].devices;
    }
    if (!slot_plan_columns(plan)) {
        return error_no_memory(error);
    }
    point_slots_to_columns(art);

    if (!vec_zeroed(&devices->unmatched, plan->matching->unmatched_count)) {
        return error_no_memory(error);
    }
    plan->counts->only_build_tools = true; /* until count_fate() meets a device's key */
    if (!counting_count_devices(&art->counting, count_fate, devices, error)) {
        return false;
    }
    for (size_t i = 0; i < plan->matching->unmatched_count; i++) {
        plan->matching->unmatched[i].devices = devices->unmatched.at[i].devices;
    }
    count_samples(art);
    plan->counts->version = version_votes_winner(&devices->versions);
    plan->counts->recounted |= plan->pooled && art->counting.voters.overlaps;
    return true;
}

/* Returns NULL if the samples' dex files are not the reason. */
static const char *why_empty(const struct art_counting *art)
{
    if (art->plan.matching->unmatched_samples[FATE_MINIFIED] > 0) {
        return "The samples are of other versions of a minified app, and a mapping is missing.";
    }
    if (art->counting.counts->devices_seen == 0) {
        return NULL;
    }
    if (art->counting.inputs->own_files == 0) {
        return "The app's samples are in boot format, which counts once its APK is registered.";
    }
    return "No sample matches the registered dex files.";
}

/* The writers rely on a version that they know. */
static bool check_versions(const struct device_set *voters, struct error *error)
{
    for (size_t i = 0; i < voters->count; i++) {
        if (!profile_version_find(voters->at[i].version)) {
            return error_set(error, ERROR_CORRUPT,
                             "a device's stored profile version, %d, is unknown",
                             voters->at[i].version);
        }
    }
    return true;
}

static bool plan_and_fill(struct art_counting *art, struct error *error)
{
    struct plan_devices devices = {.art = art};

    if (!check_versions(&art->counting.voters, error)) {
        return false;
    }
    if (!find_variants(art, error)) {
        return false;
    }
    bool ok = plan_columns(art, &devices, error);
    vec_free(&devices.sources);
    vec_free(&devices.variants);
    vec_free(&devices.unmatched);
    if (!ok) {
        return false;
    }
    art->counting.counts->why_empty = why_empty(art);
    if (!art_fill_columns(art, error)) {
        return false;
    }
    if (art->plan.own->count == 0) {
        return forget_refuted_id_counts(&art->plan, error);
    }
    return fit_check_dropped(art->counting.counts, art->plan.own, error);
}

bool art_count(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
               struct error *error)
{
    counts->details = arena_array(&counts->arena, 1, sizeof(struct matching));
    if (!counts->details) {
        return error_no_memory(error);
    }
    /* A question may count the same inputs many times. */
    if (inputs->code.own.count == 0 && !code_open(tx, &inputs->code, error)) {
        return false;
    }
    struct art_counting art = {
        .plan = {.counts = counts,
                 .matching = counts->details,
                 .own = &inputs->code.own,
                 .pooled = inputs->builds > 1,
                 .is_app = !inputs->options->boot_image_merge},
        .carrier = {.own = &inputs->code.own, .others = &inputs->code.updates},
    };
    bool ok = counting_start(&art.counting, counts, tx, inputs, now, error);
    if (ok) {
        ok = plan_and_fill(&art, error);
    }
    counting_finish(&art.counting);
    carrier_fini(&art.carrier);
    slot_plan_fini(&art.plan);
    return ok;
}

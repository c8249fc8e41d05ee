/*
 * A plan is made in these passes:
 *
 * 1. Group the origins into variants.
 * 2. Leave out the variants that cannot count, and list the packages of the rest.
 * 3. Give them columns. If the merge is of one version of the code, each key is a column, and the
 *    dex file with most devices wins it. If it pools versions, each registered dex file has a
 *    column for each package, whatever the keys.
 * 4. For the report, list the dex files that were left out or are not registered.
 *
 * No result depends on the order in which slots were stored. Only memory can run out.
 */
#include "kinds/art/count/slot_plan.h"

#include <assert.h>

#define VARIANT(element) (*(const struct variant *const *)(element))

void slot_plan_fini(struct slot_plan *plan)
{
    vec_free(&plan->origins);
    vec_free(&plan->variants);
    vec_free(&plan->picked);
    vec_free(&plan->pool_keys);
    numbering_fini(&plan->pool_columns);
}

/* Pass 1: variants. */

static int compare_key_and_checksum(const struct origin *a, const struct origin *b)
{
    int order = COMPARE(a->source, b->source);
    order = order ? order : strcmp(a->key, b->key);
    return order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
}

/* Compares as unsigned, so that an unknown count comes after those that it might equal. */
static int compare_id_counts(struct dex_id a, struct dex_id b)
{
    int order = COMPARE((uint64_t)a.method_ids, (uint64_t)b.method_ids);
    return order ? order : COMPARE((uint64_t)a.type_ids, (uint64_t)b.type_ids);
}

static int compare_origins(const void *left, const void *right)
{
    const struct origin *a = left;
    const struct origin *b = right;
    int order = compare_key_and_checksum(a, b);

    return order ? order : compare_id_counts(a->dex, b->dex);
}

/*
 * An origin that lacks id counts joins a variant that it agrees with, the one with most devices.
 * Any other starts one.
 */
static size_t find_variant(const struct slot_plan *plan, size_t from, const struct origin *origin)
{
    size_t found = plan->variants.count;
    int64_t most = -1;

    for (size_t i = from; origin->dex.type_ids == COUNT_UNKNOWN && i < plan->variants.count; i++) {
        const struct origin *first = plan->variants.at[i].first;
        bool agrees = first->match == origin->match && dex_ids_agree(first->dex, origin->dex);
        if (agrees && first->devices > most) {
            found = i;
            most = first->devices;
        }
    }
    return found;
}

bool slot_plan_variants(struct slot_plan *plan)
{
    size_t candidates = 0; /* the first variant with this key and checksum */

    vec_sort(&plan->origins, compare_origins);
    for (size_t i = 0; i < plan->origins.count; i++) {
        struct origin *origin = &plan->origins.at[i];
        if (i > 0 && compare_key_and_checksum(origin - 1, origin) != 0) {
            candidates = plan->variants.count;
        }
        origin->variant = find_variant(plan, candidates, origin);
        struct variant variant = {.first = origin,
                                  .fate = FATE_COUNTED,
                                  .column = NOWHERE,
                                  .unmatched = NOWHERE,
                                  .column_key = origin->key,
                                  .dex = origin};
        if (origin->variant == plan->variants.count && !vec_push(&plan->variants, variant)) {
            return false;
        }
    }
    return true;
}

/* Pass 2: fates and packages. */

enum fate slot_plan_fate_of(const struct slot_plan *plan, const struct origin *origin)
{
    bool needs_match = plan->own->count > 0 || origin->needs_match;

    if (origin->lacks_names) {
        return FATE_MINIFIED;
    }
    return needs_match && !origin->match ? FATE_NO_JAR : FATE_COUNTED;
}

static void decide_fate(struct slot_plan *plan, struct variant *variant)
{
    if (variant->devices == 0) {
        variant->fate = FATE_ABSENT;
        return;
    }
    variant->fate = slot_plan_fate_of(plan, variant->first);
    plan->pooled |= variant->first->carried;
}

static const char *package_of(const struct variant *variant)
{
    return package_of_key(variant->first->key);
}

static int compare_packages(const void *left, const void *right)
{
    return strcmp(package_of(VARIANT(left)), package_of(VARIANT(right)));
}

static bool list_packages(struct slot_plan *plan)
{
    struct merge_counts *counts = plan->counts;

    vec_sort(&plan->picked, compare_packages);
    for (size_t i = 0; i < plan->picked.count; i++) {
        struct variant *variant = plan->picked.at[i];
        bool is_new = i == 0 || compare_packages(&plan->picked.at[i - 1], &variant) != 0;
        if (is_new && !vec_push(&counts->packages, (struct package){.name = package_of(variant)})) {
            return false;
        }
        variant->package = counts->packages.count - 1;
    }
    return true;
}

/* Pass 3, for one version of the code: a column for each key. */

/* The stronger claim to a key comes first: most devices, and then the lowest checksum. */
static int compare_claims(const void *left, const void *right)
{
    const struct variant *a = VARIANT(left);
    const struct variant *b = VARIANT(right);
    int order = COMPARE(b->devices, a->devices);

    order = order ? order : COMPARE(a->first->dex.checksum, b->first->dex.checksum);
    return order ? order : COMPARE(a, b);
}

/* Among those that claim one key, a variant that came with that key beats one that was given it. */
static int compare_claims_by_key(const void *left, const void *right)
{
    const struct variant *a = VARIANT(left);
    const struct variant *b = VARIANT(right);
    int order = strcmp(a->column_key, b->column_key);

    order = order ? order : COMPARE(a->column_key != a->first->key, b->column_key != b->first->key);
    return order ? order : compare_claims(left, right);
}

static const char *annotate(struct arena *arena, const char *key, const char *package)
{
    return arena_printf(arena, "%s%s%s", key, *package ? ":" : "", package);
}

static size_t place_of(const struct slot_plan *plan, const struct origin *origin)
{
    return origin->match ? (size_t)(origin->match - plan->own->at) : NOWHERE;
}

/* Brings a package's variants of one dex file together, with the fullest id counts first. */
static int compare_dex_files(const void *left, const void *right)
{
    const struct origin *a = VARIANT(left)->first;
    const struct origin *b = VARIANT(right)->first;
    int order = COMPARE(VARIANT(left)->package, VARIANT(right)->package);

    order = order ? order : COMPARE((uintptr_t)a->match, (uintptr_t)b->match);
    order = order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
    order = order ? order : compare_id_counts(a->dex, b->dex);
    return order ? order : COMPARE(a, b);
}

static bool is_same_dex(const struct variant *a, const struct variant *b)
{
    if (a->package != b->package || a->first->match != b->first->match) {
        return false;
    }
    return a->first->match || dex_ids_agree(a->first->dex, b->first->dex);
}

/* The key that devices give a dex file is better than the one from the app's build. */
static bool has_better_key(const struct variant *a, const struct variant *b)
{
    int order = COMPARE(key_is_build_tools(a->first->key), key_is_build_tools(b->first->key));

    return order ? order < 0 : compare_claims(&a, &b) < 0;
}

/* A device and package vote once for a dex file, so all of its keys must lead to one column. */
static void share_best_keys(struct slot_plan *plan)
{
    vec_sort(&plan->picked, compare_dex_files);
    for (size_t first = 0, end; first < plan->picked.count; first = end) {
        const struct variant *leader = plan->picked.at[first];
        const struct variant *best = leader;
        for (end = first; end < plan->picked.count && is_same_dex(leader, plan->picked.at[end]);
             end++) {
            if (has_better_key(plan->picked.at[end], best)) {
                best = plan->picked.at[end];
            }
        }
        for (size_t i = first; i < end; i++) {
            plan->picked.at[i]->dex = leader->first;
            plan->picked.at[i]->column_key = best->first->key;
        }
    }
}

/* Two registered dex files may arrive under one key. The rarer then takes its registered key. */
static bool rekey_registered_losers(struct slot_plan *plan)
{
    const struct variant *owner = NULL;

    vec_sort(&plan->picked, compare_claims_by_key);
    for (size_t i = 0; i < plan->picked.count; i++) {
        struct variant *variant = plan->picked.at[i];
        const struct named_dex *match = variant->first->match;
        if (!owner || strcmp(owner->column_key, variant->column_key) != 0) {
            owner = variant;
        } else if (match != owner->first->match) {
            variant->column_key = annotate(&plan->counts->arena, match->key, package_of(variant));
        }
        if (!variant->column_key) {
            return false;
        }
    }
    return true;
}

static struct column column_for(const struct slot_plan *plan, const struct variant *variant)
{
    const struct origin *origin = variant->first;
    struct column column = {
        .key = variant->column_key,
        .dex = origin->match ? origin->match->dex.id : variant->dex->dex,
        .place = place_of(plan, origin),
        .package = variant->package,
    };

    /* A bare dex file has two checksums, and devices must find the one that they know. */
    column.dex.checksum = origin->dex.checksum;
    return column;
}

static bool give_columns_by_key(struct slot_plan *plan)
{
    struct merge_counts *counts = plan->counts;
    const struct variant *owner = NULL;

    /* Boot jars that are not registered are known only by their keys. */
    if (plan->is_app || plan->own->count > 0) {
        share_best_keys(plan);
    }
    if (!rekey_registered_losers(plan)) {
        return false;
    }
    /* The first to claim a key owns its column, and shares it only with the same dex file. */
    vec_sort(&plan->picked, compare_claims_by_key);
    for (size_t i = 0; i < plan->picked.count; i++) {
        struct variant *variant = plan->picked.at[i];
        if (!owner || strcmp(owner->column_key, variant->column_key) != 0) {
            owner = variant;
            if (!vec_push(&counts->columns, column_for(plan, variant))) {
                return false;
            }
        } else if (variant->dex != owner->dex) {
            variant->fate = FATE_OUTVOTED;
            continue;
        }
        variant->column = counts->columns.count - 1;
    }
    return true;
}

/* Pass 3, for pooled versions: a column for each registered dex file and package. */

/*
 * For a dex file that no device has reported. Devices know an app's code as "base.apk", whatever
 * its file was called when it was registered. Returns NULL if memory runs out.
 */
static const char *guess_key(struct slot_plan *plan, const struct named_dex *dex)
{
    bool one_file = strcmp(plan->own->at[0].jar, vec_last(plan->own)->jar) == 0;

    for (size_t i = 0; one_file && i < plan->picked.count; i++) {
        const char *key = plan->picked.at[i]->first->key;
        struct span container = {(const uint8_t *)key, key_container_size(key)};
        if (container.size > strlen(".apk") && span_has_suffix(container, ".apk")) {
            return arena_printf(&plan->counts->arena, "%.*s%s", (int)container.size, key,
                                dex->key + strlen(dex->jar));
        }
    }
    return dex->key;
}

/* Each dex file takes the key that most devices gave it. */
static bool choose_pool_keys(struct slot_plan *plan)
{
    struct arena *arena = &plan->counts->arena;
    struct strings *keys = &plan->pool_keys;
    struct strings distinct = {0};

    if (!vec_zeroed(keys, plan->own->count)) {
        return false;
    }
    vec_sort(&plan->picked, compare_claims);
    for (size_t i = 0; i < plan->picked.count; i++) {
        const struct origin *origin = plan->picked.at[i]->first;
        if (!origin->carried && !keys->at[place_of(plan, origin)]) {
            const char *key = arena_copy(arena, origin->key, key_base_size(origin->key));
            if (!key) {
                return false;
            }
            keys->at[place_of(plan, origin)] = key;
        }
    }
    for (size_t i = 0; i < keys->count; i++) {
        keys->at[i] = keys->at[i] ? keys->at[i] : guess_key(plan, &plan->own->at[i]);
        if (!keys->at[i] || !arena_push(arena, &distinct, keys->at[i])) {
            return false;
        }
    }
    /* If two would share a key, all fall back on their registered keys. */
    strings_sort_unique(&distinct);
    for (size_t i = 0; distinct.count < keys->count && i < keys->count; i++) {
        keys->at[i] = plan->own->at[i].key;
    }
    return true;
}

bool slot_plan_pool_column(struct slot_plan *plan, size_t place, size_t package, size_t *column)
{
    struct merge_counts *counts = plan->counts;

    assert(plan->pooled && place < plan->own->count);
    if (!numbering_reserve(&plan->pool_columns, 1)) {
        return false;
    }
    *column = numbering_get(&plan->pool_columns, (uint64_t)package * plan->own->count + place);
    if (*column < counts->columns.count) {
        return true;
    }
    struct column added = {
        .key =
            annotate(&counts->arena, plan->pool_keys.at[place], counts->packages.at[package].name),
        .dex = plan->own->at[place].dex.id,
        .place = place,
        .package = package,
    };
    return added.key && vec_push(&counts->columns, added);
}

/* A carried variant gets none here, since its items may land in any of the dex files. */
static bool give_pool_columns(struct slot_plan *plan)
{
    bool ok = choose_pool_keys(plan);

    for (size_t i = 0; ok && i < plan->picked.count; i++) {
        struct variant *variant = plan->picked.at[i];
        if (!variant->first->carried) {
            ok = slot_plan_pool_column(plan, place_of(plan, variant->first), variant->package,
                                       &variant->column);
        }
    }
    return ok;
}

/* Pass 4: the unmatched dex files. Variants that differ only in their package are listed as one. */

static int compare_unmatched(const void *left, const void *right)
{
    const struct origin *a = VARIANT(left)->first;
    const struct origin *b = VARIANT(right)->first;
    size_t a_size = key_base_size(a->key);
    size_t b_size = key_base_size(b->key);
    int order = COMPARE(a->source, b->source);

    order = order ? order : memcmp(a->key, b->key, MIN(a_size, b_size));
    order = order ? order : COMPARE(a_size, b_size);
    order = order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
    return order ? order : COMPARE(VARIANT(left)->fate, VARIANT(right)->fate);
}

static bool list_unmatched(struct slot_plan *plan)
{
    struct matching *matching = plan->matching;
    struct arena *arena = &plan->counts->arena;

    plan->picked.count = 0;
    for (size_t i = 0; i < plan->variants.count; i++) {
        struct variant *variant = &plan->variants.at[i];
        bool is_matched = variant->fate == FATE_COUNTED && variant->first->match;
        if (variant->fate != FATE_ABSENT && !is_matched && !vec_push(&plan->picked, variant)) {
            return false;
        }
    }
    matching->unmatched = arena_array(arena, plan->picked.count, sizeof *matching->unmatched);
    if (!matching->unmatched) {
        return false;
    }
    vec_sort(&plan->picked, compare_unmatched);
    for (size_t i = 0; i < plan->picked.count; i++) {
        struct variant *variant = plan->picked.at[i];
        const struct origin *origin = variant->first;
        if (i == 0 || compare_unmatched(&plan->picked.at[i - 1], &plan->picked.at[i]) != 0) {
            struct unmatched_dex unmatched = {
                .source = origin->source,
                .key = arena_copy(arena, origin->key, key_base_size(origin->key)),
                .checksum = origin->dex.checksum,
                .fate = variant->fate,
                .registered = origin->match != NULL,
            };
            if (!unmatched.key) {
                return false;
            }
            matching->unmatched[matching->unmatched_count++] = unmatched;
        }
        variant->unmatched = matching->unmatched_count - 1;
        matching->unmatched[variant->unmatched].samples += variant->devices;
        matching->unmatched_samples[variant->fate] += variant->devices;
    }
    return true;
}

bool slot_plan_columns(struct slot_plan *plan)
{
    for (size_t i = 0; i < plan->variants.count; i++) {
        struct variant *variant = &plan->variants.at[i];
        decide_fate(plan, variant);
        if (variant->fate == FATE_COUNTED && !vec_push(&plan->picked, variant)) {
            return false;
        }
    }
    if (!list_packages(plan)) {
        return false;
    }
    bool ok = plan->pooled ? give_pool_columns(plan) : give_columns_by_key(plan);
    if (!ok) {
        return false;
    }
    return list_unmatched(plan);
}

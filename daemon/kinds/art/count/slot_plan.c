#include "kinds/art/count/slot_plan.h"

struct variant_list {
    VEC_FIELDS(struct variant *);
};

#define VARIANT(element) (*(const struct variant *const *)(element))

void slot_plan_fini(struct slot_plan *plan)
{
    vec_free(&plan->origins);
    vec_free(&plan->variants);
    vec_free(&plan->pool_keys);
    numbering_fini(&plan->pool_columns);
}

static int compare_names(const struct origin *a, const struct origin *b)
{
    int order = COMPARE(a->source, b->source);
    order = order ? order : strcmp(a->key, b->key);
    return order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
}

/* As unsigned, an unknown count comes after those that it might equal. */
static int compare_counts(struct dex_id a, struct dex_id b)
{
    int order = COMPARE((uint64_t)a.method_ids, (uint64_t)b.method_ids);
    return order ? order : COMPARE((uint64_t)a.type_ids, (uint64_t)b.type_ids);
}

static int compare_origins(const void *left, const void *right)
{
    const struct origin *a = left;
    const struct origin *b = right;
    int order = compare_names(a, b);

    return order ? order : compare_counts(a->dex, b->dex);
}

static size_t find_variant(const struct slot_plan *plan, size_t from, const struct origin *origin)
{
    if (origin->dex.type_ids == COUNT_UNKNOWN) {
        for (size_t i = from; i < plan->variants.count; i++) {
            const struct origin *first = plan->variants.at[i].first;
            if (first->match == origin->match && dex_ids_agree(first->dex, origin->dex)) {
                return i;
            }
        }
    }
    return plan->variants.count;
}

bool slot_plan_variants(struct slot_plan *plan, struct error *error)
{
    size_t namesakes = 0; /* the first variant with this key and checksum */

    vec_sort(&plan->origins, compare_origins);
    for (size_t i = 0; i < plan->origins.count; i++) {
        struct origin *origin = &plan->origins.at[i];
        if (i > 0 && compare_names(origin - 1, origin) != 0) {
            namesakes = plan->variants.count;
        }
        origin->variant = find_variant(plan, namesakes, origin);
        struct variant variant = {origin, .column = NOWHERE, .unmatched = NOWHERE};
        if (origin->variant == plan->variants.count && !vec_push(&plan->variants, variant)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static const char *package_of(const struct variant *variant)
{
    return package_of_key(variant->first->key);
}

static int compare_packages(const void *left, const void *right)
{
    return strcmp(package_of(VARIANT(left)), package_of(VARIANT(right)));
}

static bool list_packages(struct merge_counts *counts, struct variant_list *variants)
{
    vec_sort(variants, compare_packages);
    for (size_t i = 0; i < variants->count; i++) {
        if ((i == 0 || compare_packages(&variants->at[i - 1], &variants->at[i]) != 0) &&
            !vec_push(&counts->packages, (struct package){.name = package_of(variants->at[i])})) {
            return false;
        }
        variants->at[i]->package = counts->packages.count - 1;
    }
    return true;
}

/* Most devices first; a tie goes to the lowest checksum. */
static int compare_claims(const void *left, const void *right)
{
    const struct variant *a = VARIANT(left);
    const struct variant *b = VARIANT(right);
    int order = COMPARE(b->devices, a->devices);

    order = order ? order : COMPARE(a->first->dex.checksum, b->first->dex.checksum);
    return order ? order : COMPARE(a, b);
}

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
    order = order ? order : compare_counts(a->dex, b->dex);
    return order ? order : COMPARE(a, b);
}

static bool is_same_dex(const struct variant *a, const struct variant *b)
{
    if (a->package != b->package || a->first->match != b->first->match) {
        return false;
    }
    return a->first->match || dex_ids_agree(a->first->dex, b->first->dex);
}

/* What devices call a dex file goes before what the app's build called it. */
static bool has_better_key(const struct variant *a, const struct variant *b)
{
    int order = COMPARE(key_is_build_tools(a->first->key), key_is_build_tools(b->first->key));
    return (order ? order : compare_claims(&a, &b)) < 0;
}

/* A device and package vote once for a dex file, so all of its keys must lead to one column. */
static void unite_keys(struct variant_list *variants)
{
    vec_sort(variants, compare_dex_files);
    for (size_t first = 0, end; first < variants->count; first = end) {
        const struct variant *leader = variants->at[first];
        const struct variant *best = leader;
        for (end = first; end < variants->count && is_same_dex(leader, variants->at[end]); end++) {
            best = has_better_key(variants->at[end], best) ? variants->at[end] : best;
        }
        for (size_t i = first; i < end; i++) {
            variants->at[i]->dex = leader->first;
            variants->at[i]->column_key = best->first->key;
        }
    }
}

/* Two registered dex files may arrive under one key. The rarer then takes its registered key. */
static bool rename_losers(struct slot_plan *plan, struct variant_list *variants)
{
    const struct variant *owner = NULL;

    vec_sort(variants, compare_claims_by_key);
    for (size_t i = 0; i < variants->count; i++) {
        struct variant *variant = variants->at[i];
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

static bool give_columns_by_key(struct slot_plan *plan, struct variant_list *variants)
{
    struct merge_counts *counts = plan->counts;
    const struct variant *owner = NULL;

    if (plan->is_app || plan->own->count > 0) {
        unite_keys(variants);
    }
    if (!rename_losers(plan, variants)) {
        return false;
    }
    vec_sort(variants, compare_claims_by_key);
    for (size_t i = 0; i < variants->count; i++) {
        struct variant *variant = variants->at[i];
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

/* Devices know an app's code as "base.apk", whatever its file was called when it was registered. */
static const char *key_for_unseen(struct slot_plan *plan, const struct variant_list *variants,
                                  const struct named_dex *dex)
{
    bool one_file = strcmp(plan->own->at[0].jar, vec_last(plan->own)->jar) == 0;

    for (size_t i = 0; one_file && i < variants->count; i++) {
        const char *key = variants->at[i]->first->key;
        size_t size = key_container_size(key);
        if (size > strlen(".apk") &&
            memcmp(key + size - strlen(".apk"), ".apk", strlen(".apk")) == 0) {
            return arena_printf(&plan->counts->arena, "%.*s%s", (int)size, key,
                                dex->key + strlen(dex->jar));
        }
    }
    return dex->key;
}

/* Each dex file takes the key that most devices gave it, unless two would then share one. */
static bool choose_pool_keys(struct slot_plan *plan, struct variant_list *variants)
{
    struct strings *keys = &plan->pool_keys;
    struct strings distinct = {0};
    bool ok = vec_zeroed(keys, plan->own->count);

    vec_sort(variants, compare_claims);
    for (size_t i = 0; ok && i < variants->count; i++) {
        const struct origin *origin = variants->at[i]->first;
        if (!origin->carried && !keys->at[place_of(plan, origin)]) {
            const char **key = &keys->at[place_of(plan, origin)];
            ok = (*key = arena_copy(&plan->counts->arena, origin->key, key_base_size(origin->key)));
        }
    }
    for (size_t i = 0; ok && i < keys->count; i++) {
        keys->at[i] = keys->at[i] ? keys->at[i] : key_for_unseen(plan, variants, &plan->own->at[i]);
        ok = keys->at[i] && vec_push(&distinct, keys->at[i]);
    }
    strings_sort_unique(&distinct);
    for (size_t i = 0; ok && distinct.count < keys->count && i < keys->count; i++) {
        keys->at[i] = plan->own->at[i].key;
    }
    vec_free(&distinct);
    return ok;
}

bool slot_plan_pool_column(struct slot_plan *plan, size_t place, size_t package, size_t *column,
                           struct error *error)
{
    struct merge_counts *counts = plan->counts;

    if (!numbering_reserve(&plan->pool_columns, 1)) {
        return error_no_memory(error);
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
    return (added.key && vec_push(&counts->columns, added)) || error_no_memory(error);
}

static bool give_pool_columns(struct slot_plan *plan, struct variant_list *variants,
                              struct error *error)
{
    bool ok = choose_pool_keys(plan, variants) || error_no_memory(error);

    for (size_t i = 0; ok && i < variants->count; i++) {
        struct variant *variant = variants->at[i];
        ok = variant->first->carried ||
             slot_plan_pool_column(plan, place_of(plan, variant->first), variant->package,
                                   &variant->column, error);
    }
    return ok;
}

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

static bool list_unmatched(struct slot_plan *plan, struct variant_list *variants)
{
    struct matching *matching = plan->matching;
    struct arena *arena = &plan->counts->arena;

    matching->unmatched = arena_array(arena, variants->count, sizeof *matching->unmatched);
    if (!matching->unmatched) {
        return false;
    }
    vec_sort(variants, compare_unmatched);
    for (size_t i = 0; i < variants->count; i++) {
        struct variant *variant = variants->at[i];
        const struct origin *origin = variant->first;
        if (i == 0 || compare_unmatched(&variants->at[i - 1], &variants->at[i]) != 0) {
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
    }
    return true;
}

static bool is_counted(const struct variant *variant)
{
    return variant->fate == FATE_COUNTED;
}

static bool is_unmatched(const struct variant *variant)
{
    return !variant->first->match || variant->fate != FATE_COUNTED;
}

/* Lists the variants that have devices and are wanted. */
static bool pick(struct slot_plan *plan, bool (*wanted)(const struct variant *),
                 struct variant_list *list)
{
    list->count = 0;
    for (size_t i = 0; i < plan->variants.count; i++) {
        struct variant *variant = &plan->variants.at[i];
        if (variant->fate != FATE_ABSENT && wanted(variant) && !vec_push(list, variant)) {
            return false;
        }
    }
    return true;
}

static enum fate first_fate(const struct slot_plan *plan, const struct variant *variant)
{
    if (variant->devices == 0) {
        return FATE_ABSENT;
    }
    if (variant->first->lacks_names) {
        return FATE_MINIFIED;
    }
    bool needs_match = plan->own->count > 0 || variant->first->needs_match;
    return needs_match && !variant->first->match ? FATE_NO_JAR : FATE_COUNTED;
}

bool slot_plan_columns(struct slot_plan *plan, struct error *error)
{
    struct merge_counts *counts = plan->counts;
    struct variant_list list = {0};

    for (size_t i = 0; i < plan->variants.count; i++) {
        struct variant *variant = &plan->variants.at[i];
        const struct origin *origin = variant->first;
        variant->column_key = origin->key;
        variant->dex = origin;
        variant->fate = first_fate(plan, variant);
        plan->pooled |= origin->carried && variant->devices > 0;
        plan->matching->named_samples += origin->bears_boot_name ? variant->devices : 0;
        plan->matching->matched_samples +=
            origin->bears_boot_name && origin->match ? variant->devices : 0;
    }
    bool ok =
        pick(plan, is_counted, &list) && list_packages(counts, &list) &&
        (plan->pooled ? give_pool_columns(plan, &list, error) : give_columns_by_key(plan, &list)) &&
        pick(plan, is_unmatched, &list) && list_unmatched(plan, &list);
    vec_free(&list);
    return ok || error_no_memory(error);
}

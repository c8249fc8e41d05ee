#include "merge/recipe.h"

#include "kinds/art/select/files.h"
#include "kinds/mono/files.h"
#include "kinds/simpleperf/files.h"

/* clang-format off */
#define ONLY_MONO_KEYS \
    "also_package", "filter_module", "skip_module", "filter_type", "skip_type", "filter_method", \
    "skip_method"

static const char *const common_keys[] = {
    "job", "name", "every", "force_merge", "build", "package", "label", "since", "format",
    "min_new_methods_percent_change", "min_devices", "max_growth", "max_shrinkage", NULL};

static const char *const mono_keys[] = {
    ONLY_MONO_KEYS, "also_build", "min_device_share", "min_package_share", "always_package", NULL};
/* clang-format on */

static const char *const only_mono_keys[] = {ONLY_MONO_KEYS, NULL};
static const char *const no_keys[] = {NULL};

static const struct recipe recipes[] = {
    {&kind_regular, NULL, "leave out --boot-image-merge and --format", NULL, options_check_art,
     add_art_files},
    {&kind_boot, NULL, "give --boot-image-merge", NULL, options_check_art, add_art_files},
    {&kind_mono, "aprof", "give --format aprof", mono_keys, check_mono_options, add_mono_files},
    {&kind_simpleperf, "simpleperf", "give --format simpleperf", no_keys, NULL, add_timing_files},
};

const struct recipe *recipe_for(bool boot_image_merge, const char *format)
{
    for (size_t i = 0; format && i < COUNT_OF(recipes); i++) {
        if (recipes[i].format && strcmp(recipes[i].format, format) == 0) {
            return &recipes[i];
        }
    }
    return &recipes[boot_image_merge];
}

const struct recipe *recipe_of_kind(const char *kind)
{
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        if (strcmp(recipes[i].kind->name, kind) == 0) {
            return &recipes[i];
        }
    }
    return NULL;
}

const struct recipe *recipe_of(const struct stream_kind *kind)
{
    const struct recipe *recipe = recipes;

    while (recipe->kind != kind) {
        recipe++;
    }
    return recipe;
}

static bool is_among(const char *const *keys, const char *key)
{
    while (*keys && strcmp(*keys, key) != 0) {
        keys++;
    }
    return *keys != NULL;
}

bool recipe_takes(const struct recipe *recipe, const char *key)
{
    return recipe->keys ? is_among(common_keys, key) || is_among(recipe->keys, key)
                        : !is_among(only_mono_keys, key);
}

bool recipe_check_key(const struct recipe *recipe, const char *key, struct error *error)
{
    if (recipe_takes(recipe, key)) {
        return true;
    }
    return recipe->format ? error_set(error, ERROR_INVALID, "%s does not go with --format %s", key,
                                      recipe->format)
                          : error_set(error, ERROR_INVALID,
                                      "%s is for Mono profiles; add --format aprof", key);
}

#include "kinds/mono/files.h"

#include "kinds/mono/votes.h"
#include "mono/key.h"

bool check_mono_options(struct merge_options *options, struct error *error)
{
    const struct criteria *criteria = &options->own.criteria;
    struct mono_filter filter;
    bool ok = mono_filter_init(&filter, &options->mono_patterns, error);

    mono_filter_fini(&filter);
    return ok && (options->also_packages.count > 0 ||
                  (criteria->min_package_share == 0 && criteria->always_packages.count == 0) ||
                  error_set(error, ERROR_INVALID,
                            "--min-package-share and --always-package need several packages; name "
                            "them with --also-package"));
}

static bool compare_profiles(struct span before, struct span after, struct difference *difference,
                             struct error *error)
{
    struct mono_profile old = {0};
    struct mono_profile new = {0};
    bool ok =
        mono_read(&old, before, MONO_TRUSTED, error) && mono_read(&new, after, MONO_TRUSTED, error);

    *difference = (struct difference){.methods = spans_change(&old.methods, &new.methods)};
    mono_profile_fini(&old);
    mono_profile_fini(&new);
    return ok;
}

static bool add_profile(struct merge *merge, const struct mono_profile *chosen, struct error *error)
{
    struct result_file file = {.name = MONO_PROFILE,
                               .methods = (int64_t)chosen->methods.count,
                               .compare = compare_profiles};

    if (!mono_write(chosen, &file.content, error)) {
        buffer_fini(&file.content);
        return false;
    }
    return merge_add_file(merge, file, error);
}

static bool add_listing(struct merge *merge, const struct mono_profile *chosen, struct error *error)
{
    struct result_file file = {
        .name = MONO_LISTING, .methods = (int64_t)chosen->methods.count, .selected = true};

    mono_append_listing(&chosen->methods, &file.content);
    return merge_add_file(merge, file, error);
}

static void report_rulings(struct merge *merge, const struct mono_votes *votes)
{
    static const enum ruling shown[] = {RULING_BELOW_THRESHOLD, RULING_TOO_FEW_PACKAGES,
                                        RULING_EXCLUDED, RULING_THRESHOLD, RULING_ALWAYS_PACKAGE};
    const struct merge_options *options = merge->inputs.options;
    int64_t rulings[RULING_COUNT] = {0};

    for (size_t i = 0; i < votes->methods.count; i++) {
        rulings[mono_votes_judge(votes, &options->own.criteria, &votes->methods.at[i]).ruling]++;
    }
    cJSON *entry = json_object(merge_list(merge, "selections"), NULL);
    json_text(entry, "file", MONO_PROFILE);
    cJSON *counts = json_object(entry, "methods");
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        json_integer(counts, ruling_name(shown[i]), rulings[shown[i]]);
    }
    for (int option = 0; option < MONO_OPTION_COUNT; option++) {
        if (votes->idle[option]) {
            merge_warn(merge, "--%s leaves no method out.", mono_option_name(option));
        }
    }
}

/* Mono's compiler finds methods by name, so this does no harm; but it shows mixed versions. */
static void report_modules(struct merge *merge, const struct mono_votes *votes)
{
    const char *last = NULL;

    for (size_t i = 1; i < votes->modules.count; i++) {
        const char *name = votes->modules.at[i].name;
        if (strcmp(votes->modules.at[i - 1].name, name) == 0 &&
            (!last || strcmp(last, name) != 0)) {
            json_text(merge_list(merge, "modules_of_several_builds"), NULL, name);
            last = name;
        }
    }
    if ((size_t)votes->packages < merge->counts.columns.count) {
        merge_warn(merge, "%zu packages are left out, as each has fewer than %lld devices.",
                   merge->counts.columns.count - (size_t)votes->packages,
                   (long long)merge->min_package_devices);
    }
}

bool add_mono_files(struct merge *merge, struct error *error)
{
    const struct merge_options *options = merge->inputs.options;
    struct mono_profile chosen = {0};
    struct mono_votes votes;
    bool ok = mono_votes_take(&votes, &merge->counts, &options->mono_patterns,
                              merge->min_package_devices, error) &&
              mono_votes_select(&votes, &options->own.criteria, &chosen, error);

    if (ok) {
        report_rulings(merge, &votes);
        report_modules(merge, &votes);
        ok = chosen.methods.count > 0
                 ? add_profile(merge, &chosen, error) && add_listing(merge, &chosen, error)
                 : merge_conclude(merge, OUTCOME_EMPTY, error,
                                  "None of the %zu methods is selected.", votes.methods.count);
    }
    mono_profile_fini(&chosen);
    mono_votes_fini(&votes);
    return ok;
}

#include "maintenance/targets.h"

#include "base/pattern.h"
#include "merge/inputs.h"

void targets_fini(struct targets *targets)
{
    vec_free(targets);
    arena_fini(&targets->arena);
}

bool options_take_many_apps(const struct merge_options *options)
{
    return pattern_is_glob(options->package) && !options_kind(options)->spans_packages;
}

static bool add_target(struct targets *targets, const char *build, const char *package,
                       struct error *error)
{
    if (!vec_push(targets, (struct target){.build = build, .package = package})) {
        return error_no_memory(error);
    }
    return true;
}

/* Those with samples of the merge's kind, and those that pooling can fill. Sorted. */
static bool list_packages(struct targets *targets, struct tx *tx, int64_t build,
                          struct strings *packages, struct error *error)
{
    const struct merge_options *options = targets->options;
    const struct stream_kind *kind = options_kind(options);
    struct stream_rows streams;
    struct name_rows apps = {0};

    if (!store_list_streams(tx, build, &targets->arena, &streams, error)) {
        return false;
    }
    bool pooling = options->also_builds.count > 0;
    if (kind->list_apps && !kind->list_apps(tx, build, pooling, &targets->arena, &apps, error)) {
        return false;
    }
    for (size_t i = 0; i < streams.count; i++) {
        bool is_of_kind = strcmp(streams.at[i].kind, kind->name) == 0;
        if (is_of_kind && !vec_push(packages, streams.at[i].package)) {
            return error_no_memory(error);
        }
    }
    for (size_t i = 0; i < apps.count; i++) {
        if (!vec_push(packages, apps.at[i])) {
            return error_no_memory(error);
        }
    }
    strings_sort_unique(packages);
    return true;
}

static bool add_each_app(struct targets *targets, const char *build, const struct strings *packages,
                         struct error *error)
{
    for (size_t i = 0; i < packages->count; i++) {
        const char *package = packages->at[i];
        if (!pattern_matches(targets->options->package, package)) {
            continue;
        }
        /* A request's results go into folders, which the unnamed app has no name for. */
        if ((*package || targets->options->scheduled) &&
            !add_target(targets, build, *package ? package : NULL, error)) {
            return false;
        }
    }
    return true;
}

static bool has_input(const struct merge_options *options, const struct strings *packages)
{
    const char *wanted =
        options->package && !options_kind(options)->spans_packages ? options->package : "";

    for (size_t i = 0; i < packages->count; i++) {
        if (strcmp(packages->at[i], wanted) == 0 ||
            patterns_match(&options->also_packages, packages->at[i])) {
            return true;
        }
    }
    return false;
}

/* A glob stands only for the streams that exist, unless pooling can fill one that does not. */
static bool add_build(struct targets *targets, struct tx *tx, const struct build_row *build,
                      struct error *error)
{
    const struct merge_options *options = targets->options;
    bool many_apps = options_take_many_apps(options);
    bool pools = options->also_builds.count > 0 && build->jars > 0;

    if (!many_apps && (!pattern_is_glob(options->build) || pools)) {
        return add_target(targets, build->name, options->package, error);
    }
    struct strings packages = {0};
    bool ok = list_packages(targets, tx, build->id, &packages, error);
    if (ok && many_apps) {
        ok = add_each_app(targets, build->name, &packages, error);
    } else if (ok && has_input(options, &packages)) {
        ok = add_target(targets, build->name, options->package, error);
    }
    vec_free(&packages);
    return ok;
}

/* A build that has never seen the job's one package is no target. */
static bool has_package(struct tx *tx, const struct merge_options *options, const char *build,
                        bool *found, struct error *error)
{
    *found = true;
    if (!options->package || options_take_many_apps(options)) {
        return true;
    }
    return find_package(tx, options, build, NULL, found, error);
}

bool targets_list_scheduled(struct tx *tx, void *context, struct error *error)
{
    struct targets *targets = context;
    const char *wanted = targets->options->build;
    size_t matching = 0;
    size_t with_package = 0;
    struct build_rows builds;
    int64_t named;

    if (!pattern_is_glob(wanted) && !store_find_build(tx, wanted, &named, error)) {
        return false;
    }
    if (!store_list_builds(tx, &targets->arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < builds.count; i++) {
        bool found;
        if (!pattern_matches(wanted, builds.at[i].name)) {
            continue;
        }
        if (!has_package(tx, targets->options, builds.at[i].name, &found, error)) {
            return false;
        }
        matching++;
        with_package += found;
        if (found && !add_build(targets, tx, &builds.at[i], error)) {
            return false;
        }
    }
    if (matching == 0 && strcmp(wanted, "*") != 0) { /* a daemon without builds has no fault */
        return error_set(error, ERROR_NOT_FOUND, "no build matches \"%s\"", wanted);
    }
    /* This is stored, and any reader sees it, so it names no package. */
    if (matching > 0 && with_package == 0) {
        return error_set(error, ERROR_NOT_FOUND,
                         "no build that matches \"%s\" has samples or code of the job's package",
                         wanted);
    }
    return true;
}

bool targets_list_apps(struct tx *tx, void *context, struct error *error)
{
    struct targets *targets = context;
    const struct merge_options *options = targets->options;
    struct build_row build = {.name = options->build};

    if (!store_find_build(tx, build.name, &build.id, error)) {
        return false;
    }
    if (!add_build(targets, tx, &build, error)) {
        return false;
    }
    for (size_t i = 0; i < targets->count; i++) {
        struct target *app = &targets->at[i];
        struct stream_row stream;
        if (!store_find_stream(tx, build.id, options_kind(options)->name, app->package,
                               &targets->arena, &stream, error)) {
            return false;
        }
        app->devices = stream.devices;
    }
    return targets->count > 0 ? true : targets_explain_none(targets, error);
}

bool targets_explain_none(const struct targets *apps, struct error *error)
{
    const struct merge_options *options = apps->options;

    return error_set(error, ERROR_NOT_FOUND,
                     "build \"%s\" has no app with %s samples that matches \"%s\"", options->build,
                     options_kind(options)->name, options->package);
}

#include "query/question.h"

#include <math.h>

#include "base/nearest.h"
#include "kinds/art/count/app_code.h"

void page_describe(const struct page *page, cJSON *answer)
{
    json_integer(answer, "total", page->total);
    json_integer(answer, "offset", page->offset);
}

void json_id(cJSON *parent, const char *key, int64_t id)
{
    json_add(parent, key, id ? cJSON_CreateNumber((double)id) : cJSON_CreateNull());
}

void json_percent(cJSON *parent, const char *key, int64_t part, int64_t whole)
{
    if (whole == 0) {
        json_text(parent, key, NULL);
    } else {
        json_number(parent, key, round(1e4 * (double)part / (double)whole) / 100);
    }
}

bool name_contains(const char *name, const char *part)
{
    return !part || strcasestr(name, part);
}

bool check_only(const struct question *question, struct error *error)
{
    return only_keeps(question, true) || only_keeps(question, false) ||
           error_set(error, ERROR_INVALID, "only: must be in or out");
}

bool only_keeps(const struct question *question, bool selected)
{
    return !question->only || strcmp(question->only, selected ? "in" : "out") == 0;
}

static bool list_streams(const struct question *question, const char *build,
                         struct stream_rows *streams, struct error *error)
{
    int64_t id;

    return store_find_build(question->tx, build, &id, error) &&
           store_list_streams(question->tx, id, question->arena, streams, error);
}

bool guess_apps(const struct question *question, const char *build, const char *package,
                const struct stream_kind **apps, struct error *error)
{
    const struct stream_kind *other = NULL;
    struct stream_rows streams;
    bool art_fits = false;
    bool has_art = false;

    if (!list_streams(question, build, &streams, error)) {
        return false;
    }
    *apps = &kind_regular;
    for (size_t i = 0; i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        bool fits = !package || strcmp(stream->package, package) == 0;
        const struct stream_kind *kind;
        if (!stream_kind_named(stream->kind, &kind, error)) {
            return false;
        }
        if (stream_is_hidden(stream, question->min_package_devices)) {
            continue;
        }
        if (!kind->bears_names) {
            has_art = true;
            art_fits = art_fits || fits;
        } else if (!kind->spans_packages) {
            other = kind;
            *apps = fits ? kind : *apps;
        }
    }
    if (art_fits) {
        *apps = &kind_regular;
    } else if (other && !has_art) {
        *apps = other;
    }
    return true;
}

/* An app may have no stream of its own: its samples can be in boot format, or on other builds. */
static bool is_registered_app(const struct question *question, const char *build,
                              const char *package, bool has_boot, bool *found, struct error *error)
{
    struct app_code code;
    int64_t id;

    if (!store_find_build(question->tx, build, &id, error)) {
        return false;
    }
    /* Where rare packages are hidden, the answer must not turn on whether one has samples. */
    if (question->min_package_devices > 1) {
        code.in_boot_profiles = false;
        if (!store_list_dex_files(question->tx, id, package, question->arena, &code.files, error)) {
            return false;
        }
    } else if (!app_code_find(question->tx, id, package, question->arena, &code, error)) {
        return false;
    }
    *found = code.files.count > 0 && (code.in_boot_profiles || !has_boot);
    return true;
}

bool guess_stream(const struct question *question, const char *build,
                  const struct stream_kind *apps_kind, const char **package, bool *boot,
                  struct error *error)
{
    struct stream_rows streams;
    struct nearest nearest;
    const char *app = NULL;
    size_t apps = 0;
    bool has_boot = false;

    if (!list_streams(question, build, &streams, error)) {
        return false;
    }
    nearest_init(&nearest, *package ? *package : "");
    for (size_t i = 0; !*boot && i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        if (strcmp(stream->kind, kind_boot.name) == 0) {
            has_boot = !apps_kind->bears_names;
        } else if (strcmp(stream->kind, apps_kind->name) == 0 &&
                   !stream_is_hidden(stream, question->min_package_devices)) {
            if (strcmp(stream->package, *package ? *package : "") == 0) {
                return true;
            }
            nearest_offer(&nearest, stream->package);
            app = stream->package;
            apps++;
        }
    }
    bool is_app = false;
    if (!*boot && *package && apps_kind == &kind_regular &&
        !is_registered_app(question, build, *package, has_boot, &is_app, error)) {
        return false;
    }
    if (is_app) {
        return true;
    }
    /* A name close to an app's is more likely a slip than a package of the boot stream. */
    if (*boot || apps == 0 || (has_boot && !(nearest.count && nearest.at[0].edits <= 2))) {
        *boot = true;
        return true;
    }
    if (*package) {
        error_format(error, ERROR_NOT_FOUND, "build \"%s\" has no app \"%s\"", build, *package);
        return nearest_suggest(&nearest, error);
    }
    *package = app;
    return apps == 1 ||
           error_set(error, ERROR_INVALID,
                     "build \"%s\" has %zu apps; choose one with --package, such as %s", build,
                     apps, app);
}

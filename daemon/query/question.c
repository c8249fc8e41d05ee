#include "query/question.h"

#include <math.h>

#include "base/nearest.h"
#include "store/any_case.h"

void amount_add(struct amount *sum, struct amount more)
{
    for (size_t i = 0; i < ITEM_KIND_COUNT; i++) {
        sum->items[i] += more.items[i];
    }
    sum->code_bytes += more.code_bytes;
}

void amount_describe(struct amount amount, cJSON *object)
{
    json_integer(object, "methods", amount.items[ITEM_METHOD]);
    json_integer(object, "classes", amount.items[ITEM_CLASS]);
    json_integer(object, "preloaded_classes", amount.items[ITEM_PRELOADED]);
    json_integer(object, "code_bytes", amount.code_bytes);
}

bool question_decline(const struct stream_kind *kind, const char *topic, struct error *error)
{
    return error_set(error, ERROR_INVALID, "%s does not work on %s streams%s%s", topic, kind->name,
                     kind->instead ? "; " : "", kind->instead ? kind->instead : "");
}

void page_describe(const struct page *page, cJSON *answer)
{
    json_integer(answer, "total", page->total);
    json_integer(answer, "offset", page->offset);
}

void json_id(cJSON *parent, const char *key, int64_t id)
{
    json_add(parent, key, id ? json_new_integer(id) : cJSON_CreateNull());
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
    return !part || any_case_find(name, part);
}

bool check_only(const struct question *question, struct error *error)
{
    if (!only_keeps(question, true) && !only_keeps(question, false)) {
        return error_set(error, ERROR_INVALID, "only: must be in or out");
    }
    return true;
}

bool only_keeps(const struct question *question, bool selected)
{
    return !question->only || strcmp(question->only, selected ? "in" : "out") == 0;
}

static bool list_streams(const struct question *question, const char *build, int64_t *id,
                         struct stream_rows *streams, struct error *error)
{
    if (!store_find_build(question->tx, build, id, error)) {
        return false;
    }
    return store_list_streams(question->tx, *id, question->arena, streams, error);
}

bool guess_app_kind(const struct question *question, const char *build, const char *package,
                    const struct stream_kind **kind, struct error *error)
{
    /* The kinds that need no --format are the usual ones. */
    const struct stream_kind *usual = stream_kind_for(false, NULL);
    const struct stream_kind *other = NULL;
    const struct stream_kind *fitting_other = NULL;
    bool has_usual = false;
    struct stream_rows streams;
    int64_t id;

    if (!list_streams(question, build, &id, &streams, error)) {
        return false;
    }
    for (size_t i = 0; i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        bool fits = !package || strcmp(stream->package, package) == 0;
        const struct stream_kind *found;

        if (!stream_kind_named(stream->kind, &found, error)) {
            return false;
        }
        if (stream_is_hidden(stream, question->min_package_devices)) {
            continue;
        }
        if (!found->format && fits) {
            *kind = usual;
            return true;
        }
        has_usual |= !found->format;
        if (found->format && !found->spans_packages) {
            other = found;
            fitting_other = fits ? found : fitting_other;
        }
    }
    if (fitting_other) {
        *kind = fitting_other;
    } else {
        /* Nothing fits, so the kind only decides which names the error will suggest. */
        *kind = other && !has_usual ? other : usual;
    }
    return true;
}

/* What a build has of one kind. */
struct app_streams {
    size_t count;
    const char *last;
    bool has_package;     /* the one in question */
    bool has_whole_build; /* a stream of the kind's `whole_build` */
    struct nearest nearest;
};

static void find_app_streams(const struct question *question, struct stream_rows streams,
                             const struct stream_kind *kind, const char *package,
                             struct app_streams *apps)
{
    *apps = (struct app_streams){0};
    nearest_init(&apps->nearest, package);
    for (size_t i = 0; i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        if (kind->whole_build && strcmp(stream->kind, kind->whole_build->name) == 0) {
            apps->has_whole_build = true;
        }
        if (strcmp(stream->kind, kind->name) != 0 ||
            stream_is_hidden(stream, question->min_package_devices)) {
            continue;
        }
        apps->has_package |= strcmp(stream->package, package) == 0;
        nearest_offer(&apps->nearest, stream->package);
        apps->last = stream->package;
        apps->count++;
    }
}

bool guess_stream(const struct question *question, const char *build,
                  const struct stream_kind *kind, const char **package, bool *whole_build,
                  struct error *error)
{
    struct stream_rows streams;
    struct app_streams apps;
    int64_t id;

    if (!list_streams(question, build, &id, &streams, error)) {
        return false;
    }
    if (*whole_build) {
        return true;
    }
    find_app_streams(question, streams, kind, *package ? *package : "", &apps);
    bool is_app = apps.has_package;
    if (!is_app && *package && kind->knows_app) {
        if (!kind->knows_app(question, id, *package, apps.has_whole_build, &is_app, error)) {
            return false;
        }
    }
    if (is_app) {
        return true;
    }
    /* A name close to an app's is more likely a slip than a package of the whole build's stream. */
    bool is_slip = apps.nearest.count > 0 && apps.nearest.at[0].edits <= 2;
    if (apps.count == 0 || (apps.has_whole_build && !is_slip)) {
        *whole_build = true;
        return true;
    }
    if (*package) {
        error_format(error, ERROR_NOT_FOUND, "build \"%s\" has no app \"%s\"", build, *package);
        return nearest_suggest(&apps.nearest, error);
    }
    if (apps.count > 1) {
        return error_set(error, ERROR_INVALID,
                         "build \"%s\" has %zu apps; choose one with --package, such as %s", build,
                         apps.count, apps.last);
    }
    *package = apps.last;
    return true;
}

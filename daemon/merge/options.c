#include "merge/options.h"

#include <assert.h>
#include <stdio.h>

struct option_name option_name_of(const char *key)
{
    struct option_name name;

    (void)snprintf(name.text, sizeof name.text, "--%s", key);
    for (char *at = strchr(name.text, '_'); at; at = strchr(at, '_')) {
        *at = '-';
    }
    return name;
}

bool option_asks_nothing(const struct field *field, const cJSON *value)
{
    if (cJSON_IsNull(value)) {
        return true;
    }
    return field->initial == 0 && field_is_default(field, value);
}

/* Returns NULL if no kind has such an option. */
static const struct stream_kind *find_kind_taking(const char *key)
{
    for (size_t i = 0; stream_kinds[i]; i++) {
        if (fields_find(stream_kinds[i]->option_fields, key)) {
            return stream_kinds[i];
        }
    }
    return NULL;
}

const struct field *option_find(const char *key)
{
    const struct stream_kind *kind = find_kind_taking(key);

    return kind ? fields_find(kind->option_fields, key) : NULL;
}

/* An option that would be ignored means that the merge is not the one that was meant. */
static bool check_foreign_option(const struct stream_kind *kind, const struct stream_kind *owner,
                                 const cJSON *value, struct error *error)
{
    const char *key = value->string;

    if (option_asks_nothing(fields_find(owner->option_fields, key), value)) {
        return true;
    }
    if (kind->format) {
        return error_set(error, ERROR_INVALID, "%s does not go with --format %s", key,
                         kind->format);
    }
    /* The kinds without a format share one table. */
    assert(owner->format);
    return error_set(error, ERROR_INVALID, "%s is for %ss; add --format %s", key, owner->title,
                     owner->format);
}

static bool read_members(const struct stream_kind *kind, const cJSON *object,
                         struct merge_options *options, struct error *error)
{
    const struct field table[] = {
        FIELDS_OF(options->scheduled ? schedule_option_fields : request_option_fields),
        FIELDS_OF(kind->option_fields),
        {0},
    };
    const cJSON *value;

    /* A configured job cannot set a request's own options, but has their defaults too. */
    fields_set_defaults(request_option_fields, options);
    fields_set_defaults(table, options);
    cJSON_ArrayForEach (value, object) {
        const char *key = value->string;
        const struct stream_kind *owner = fields_find(table, key) ? NULL : find_kind_taking(key);
        bool ok = owner ? check_foreign_option(kind, owner, value, error)
                        : fields_read_member(table, object, value, &options->arena, options, error);
        if (!ok) {
            return false;
        }
    }
    return true;
}

/* Returns NULL if all that are required are there. */
static const char *find_missing_key(const struct merge_options *options)
{
    if (!options->job) {
        return "name";
    }
    if (!options->build) {
        return "build";
    }
    return options->scheduled && !options->every ? "every" : NULL;
}

static bool read_options(struct merge_options **options, const cJSON *object, const cJSON *asked,
                         bool scheduled, struct error *error)
{
    *options = NULL;
    if (!cJSON_IsObject(object)) {
        return error_set(error, ERROR_INVALID, "must be an object, in { and }");
    }
    /* These two choose the table, which then refuses a value of the wrong type. */
    const struct stream_kind *kind =
        stream_kind_for(cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, "boot_image_merge")),
                        json_member_text(object, "format"));

    assert(kind->options_size >= sizeof **options);
    *options = calloc(1, kind->options_size);
    if (!*options) {
        return error_no_memory(error);
    }
    (*options)->scheduled = scheduled;
    (*options)->job = scheduled ? NULL : "manual";
    if (!read_members(kind, object, *options, error)) {
        return false;
    }
    const char *missing = find_missing_key(*options);
    if (missing) {
        return error_set(error, ERROR_INVALID, "the key \"%s\" is missing", missing);
    }
    if ((*options)->newest_builds > 0 && (*options)->also_builds.count == 0) {
        return error_set(error, ERROR_INVALID,
                         "newest_builds chooses among pooled builds; add --also-build");
    }
    assert(options_kind(*options) == kind);
    if (!kind->check_options) {
        return true;
    }
    return kind->check_options(*options, asked, error);
}

bool options_read_job(struct merge_options **options, const cJSON *object, struct error *error)
{
    return read_options(options, object, object, true, error);
}

bool options_read(struct merge_options **options, const cJSON *object, const cJSON *asked,
                  struct error *error)
{
    return read_options(options, object, asked, false, error);
}

void options_free(struct merge_options *options)
{
    if (options) {
        arena_fini(&options->arena);
        free(options);
    }
}

static void write_options(const struct merge_options *options, bool whole, cJSON *object)
{
    const struct stream_kind *kind = options_kind(options);

    fields_write(kind->option_fields, options, object);
    if (kind->write_options) {
        kind->write_options(options, whole, object);
    }
}

void options_write(const struct merge_options *options, cJSON *object)
{
    write_options(options, false, object);
}

void options_write_whole(const struct merge_options *options, cJSON *object)
{
    write_options(options, true, object);
}

/*
 * A configuration starts as the defaults. The file's settings replace those, and the command line's
 * replace the file's. Then what depends on several settings is checked. A new setting is a member
 * of struct config and a row of one of the tables here.
 */
#include "config/config.h"

#include <assert.h>
#include <uv.h>

#include "base/clock.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/log.h"
#include "base/utf8.h"

#define KIB (INT64_C(1) << 10)
#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)
#define TIB (INT64_C(1) << 40)
#define MANY INT32_MAX
#define AT(member) .offset = offsetof(struct config, member)

enum {
    MAX_WORKERS = 256
};

/* A section has no struct of its own: its keys lead straight into struct config. */
static const struct field tls_fields[] = {
    {"certificate", &field_text, AT(tls.certificate)},
    {"key", &field_text, AT(tls.key)},
    {"client_ca", &field_text, AT(tls.client_ca)},
    {"client_crl", &field_text, AT(tls.client_crl)},
    {0},
};

static const struct field limit_fields[] = {
    {"upload_bytes", &field_size, AT(limits.upload_bytes), 1, GIB},
    {"inflated_bytes", &field_size, AT(limits.inflated_bytes), 1, GIB},
    {"groups", &field_integer, AT(limits.groups), 1, UINT16_MAX},
    {"items", &field_integer, AT(limits.items), 1, MANY},
    {"device_items", &field_integer, AT(policy.device_limits.build_items), 0, TIB},
    {"device_total_items", &field_integer, AT(policy.device_limits.total_items), 0, TIB},
    {"jar_bytes", &field_size, AT(limits.jar_bytes), 1, TIB},
    {"request_bytes", &field_size, AT(limits.request_bytes), KIB, GIB},
    {"query_time", &field_duration, AT(limits.question_time)},
    {"query_bytes", &field_size, AT(limits.question_bytes), KIB, TIB},
    {"bytes_in_flight", &field_size, AT(limits.bytes_in_flight), 1, TIB},
    {"connections", &field_integer, AT(limits.connections), 1, 1000000},
    {"idle_timeout", &field_duration, AT(limits.idle_timeout)},
    {"min_bytes_per_second", &field_size, AT(limits.min_bytes_per_second), 1, GIB},
    {"min_free_disk", &field_size, AT(limits.min_free_disk), 0, 1024 * TIB},
    {"device_uploads", &field_integer, AT(limits.device_uploads), 0, 1000000},
    {"device_period", &field_duration, AT(limits.device_period)},
    {0},
};

static const struct field quota_fields[] = {
    {"builds", &field_integer, AT(policy.quota.builds), 0, MANY},
    {"devices", &field_integer, AT(policy.quota.devices), 0, MANY},
    {"keys", &field_integer, AT(policy.quota.keys), 0, MANY},
    {0},
};

static const struct field package_fields[] = {
    {"allow", &field_texts, AT(policy.allowed_packages)},
    {"deny", &field_texts, AT(policy.denied_packages)},
    {"min_devices", &field_integer, AT(jobs.min_package_devices), 0, MANY},
    {0},
};

static const struct field agent_fields[] = {
    {"builds", &field_texts, AT(policy.agents.builds)},
    {"devices_per_build", &field_integer, AT(policy.agents.devices_per_build), 0, MANY},
    {"apps", &field_texts, AT(policy.agents.apps)},
    {"every", &field_duration, AT(agents.every)},
    {"credential_lifetime", &field_duration, AT(agents.credential_lifetime)},
    {"devices_per_token", &field_integer, AT(agents.devices_per_token), 0, MANY},
    {"enrolments_per_hour", &field_integer, AT(agents.enrolments_per_hour), 0, MANY},
    {0},
};

static const struct field retention_fields[] = {
    {"silent_devices", &field_duration, AT(jobs.retention.silent_devices)},
    {"idle_builds", &field_duration, AT(jobs.retention.idle_builds)},
    {"old_results", &field_duration, AT(jobs.retention.old_results)},
    {"results_per_job", &field_integer, AT(jobs.retention.results_per_job), 0, MANY},
    {0},
};

static const struct field config_fields[] = {
    {"data_dir", &field_text, AT(data_dir)},
    {"database", &field_text, AT(database)},
    {"listen", &field_texts, AT(listen)},
    {"allow_plain_tcp", &field_bool, AT(allow_plain_tcp)},
    {"log_level", &field_choice, AT(log_level), .detail = log_level_names},
    {"workers", &field_integer, AT(workers), 1, MAX_WORKERS},
    {"tls", &field_object, .detail = tls_fields},
    {"limits", &field_object, .detail = limit_fields},
    {"token_quota", &field_object, .detail = quota_fields},
    {"packages", &field_object, .detail = package_fields},
    {"agents", &field_object, .detail = agent_fields},
    {"retention", &field_object, .detail = retention_fields},
    {"jobs", &field_json, AT(jobs.scheduled)},
    {0},
};

static struct config defaults(void)
{
    static const char *listen[] = {DEFAULT_LISTEN};
    const struct profile_limits profile = PROFILE_LIMITS_DEFAULT;
    int64_t cores = uv_available_parallelism();

    return (struct config){
        .references = 1,
        .data_dir = DEFAULT_DATA_DIR,
        .listen = {.at = listen, .count = COUNT_OF(listen)},
        .log_level = LOG_LEVEL_INFO,
        .workers = MIN(cores, MAX_WORKERS),
        .policy.device_limits = {.build_items = 32000000, .total_items = 1000000000},
        .agents = {.every = DAY,
                   .credential_lifetime = 90 * DAY,
                   .devices_per_token = 10000,
                   .enrolments_per_hour = 1000},
        .limits =
            {
                .upload_bytes = (int64_t)profile.inflated_bytes,
                .inflated_bytes = (int64_t)profile.inflated_bytes,
                .groups = (int64_t)profile.groups,
                /* Fewer than ART would load: no phone comes near, and a tiny file can claim them.
                 */
                .items = 16 * MIB,
                .jar_bytes = 2 * GIB,
                .request_bytes = 64 * MIB,
                .question_time = 5 * SECOND,
                .question_bytes = 128 * MIB,
                .bytes_in_flight = 256 * MIB,
                .connections = 16000,
                .idle_timeout = MINUTE,
                .min_bytes_per_second = 4 * KIB,
                .min_free_disk = 256 * MIB,
                .device_period = HOUR,
            },
    };
}

static bool parse_file(struct config *config, struct span text, struct error *error)
{
    if (!json_parse_trusted(text, &config->document, error)) {
        return false;
    }
    return fields_read(config_fields, config->document, &config->arena, config, error);
}

static bool read_file(struct config *config, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool ok = file_read(path, 16 * MIB, &text, error);

    if (ok && !parse_file(config, buffer_span(&text), error)) {
        ok = error_wrap(error, "%s", path);
    }
    buffer_fini(&text);
    return ok;
}

static bool read_address(struct config *config, const char *text, struct address *address,
                         struct error *error)
{
    if (!address_parse(text, address, error)) {
        return false;
    }
    if (address->tls && !config->tls.certificate) {
        return error_set(error, ERROR_INVALID,
                         "%s needs \"tls\": {\"certificate\": FILE, \"key\": FILE} in the "
                         "configuration",
                         text);
    }
    if (!address->tls && !address_is_local(address) && !config->allow_plain_tcp) {
        return error_set(
            error, ERROR_INVALID,
            "%s would carry tokens over the network in the clear; write tls:%s, or set "
            "\"allow_plain_tcp\": true in the configuration",
            text, text);
    }
    return true;
}

static bool read_addresses(struct config *config, struct error *error)
{
    if (config->listen.count == 0) {
        return error_set(error, ERROR_INVALID, "must name an address");
    }
    config->addresses = arena_array(&config->arena, config->listen.count, sizeof(struct address));
    if (!config->addresses) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < config->listen.count; i++) {
        if (!read_address(config, config->listen.at[i], &config->addresses[i], error)) {
            return false;
        }
    }
    return true;
}

/* On the phone, each becomes the name of a folder. */
static bool check_apps(const struct strings *apps, struct error *error)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

    for (size_t i = 0; i < apps->count; i++) {
        const char *app = apps->at[i];
        size_t size = strspn(app, letters);
        if (size == 0 || size > LABEL_MAX_BYTES || app[size] || app[0] == '.') {
            return error_set(error, ERROR_INVALID,
                             "\"%s\" is no package's name, such as com.example.app; globs do not "
                             "work here",
                             app);
        }
    }
    return true;
}

static bool read_settings(struct config *config, const struct config_source *source,
                          struct error *error)
{
    if (source->file && !read_file(config, source->file, error)) {
        return false;
    }
    if (source->data_dir) {
        config->data_dir = source->data_dir;
    }
    if (source->database) {
        config->database = source->database;
    }
    if (config->database && !store_is_url(config->database)) {
        return error_set(error, ERROR_INVALID,
                         "\"database\" must start with postgresql://; leave it out for SQLite");
    }
    /* Messages quote the folder, so a URL with its password must never pass for one. */
    if (strstr(config->data_dir, "://")) {
        return error_set(error, ERROR_INVALID,
                         "\"data_dir\" must be a folder; a URL belongs in \"database\"");
    }
    if (source->listen.count > 0) {
        config->listen = source->listen;
    }
    config->policy.limits = (struct profile_limits){
        .inflated_bytes = (size_t)config->limits.inflated_bytes,
        .groups = (size_t)config->limits.groups,
        .items = (size_t)config->limits.items,
    };
    if (!read_addresses(config, error)) {
        return error_wrap(error, "listen");
    }
    if (!check_apps(&config->policy.agents.apps, error)) {
        return error_wrap(error, "agents.apps");
    }
    if (!tls_load(&config->tls, error)) {
        return error_wrap(error, "tls");
    }
    return true;
}

bool config_load(const struct config_source *source, struct config **config, struct error *error)
{
    struct config *made = malloc(sizeof *made);
    if (!made) {
        return error_no_memory(error);
    }
    *made = defaults();
    if (!read_settings(made, source, error)) {
        config_release(made);
        return false;
    }
    *config = made;
    return true;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool config_check_reload(const struct config *current, const struct config *next,
                         struct error *error)
{
    bool same_addresses = current->listen.count == next->listen.count;
    for (size_t i = 0; same_addresses && i < next->listen.count; i++) {
        same_addresses = same_text(current->listen.at[i], next->listen.at[i]);
    }
    const struct {
        const char *key;
        bool same;
    } fixed[] = {
        {"database", same_text(current->database, next->database)},
        {"listen", same_addresses},
        {"data_dir", same_text(current->data_dir, next->data_dir)},
        {"workers", current->workers == next->workers},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (!fixed[i].same) {
            return error_set(error, ERROR_INVALID, "changing \"%s\" takes a restart", fixed[i].key);
        }
    }
    return true;
}

struct config *config_retain(struct config *config)
{
    assert(config->references > 0);
    config->references++;
    return config;
}

void config_release(struct config *config)
{
    if (config && --config->references == 0) {
        tls_fini(&config->tls);
        cJSON_Delete(config->document);
        arena_fini(&config->arena);
        free(config);
    }
}

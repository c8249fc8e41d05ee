/* Registers and removes code, removes builds, and lists them and their streams. */
#include "http/route.h"
#include "ingest/register.h"

/* Leaves `role` NULL if no switch gives one. */
static bool read_role(const struct query_string *query, const char **role, struct error *error)
{
    static const struct {
        const char *parameter;
        const char *role;
    } switches[] = {
        {"boot", ROLE_BOOT},
        {"mainline", ROLE_MAINLINE},
        {"system_server", ROLE_SYSTEM_SERVER},
    };
    int given = query_text(query, "package") != NULL;

    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (query_switch(query, switches[i].parameter)) {
            *role = switches[i].role;
            given++;
        }
    }
    if (given > 1) {
        return error_set(error, ERROR_INVALID,
                         "a file has one role; give only one of --package, --boot, "
                         "--mainline and --system-server");
    }
    return true;
}

static struct registration registration_of(const struct api_call *call)
{
    return (struct registration){
        .build = query_text(&call->query, "build"),
        .package = query_text(&call->query, "package"),
        .name = query_text(&call->query, "name"),
        .limits = JAR_LIMITS_DEFAULT,
        .actor = call->caller.actor,
        .spares_used_code = call->caller.role == ACCESS_PUBLISH,
    };
}

static bool api_add_jars(struct api_call *call, struct error *error)
{
    struct registration registration = registration_of(call);

    registration.mapping = query_text(&call->query, "mapping");
    registration.update = query_switch(&call->query, "update");
    if (strchr(registration.name, '/')) {
        return error_set(error, ERROR_INVALID, "parameter \"name\": must be without folders");
    }
    if (!read_role(&call->query, &registration.role, error)) {
        return false;
    }
    return register_jars(call->services->store, &registration, call->file, call->json, error);
}

static bool api_add_mapping(struct api_call *call, struct error *error)
{
    return register_mapping(call->services->store, call->file, call->json, error);
}

static bool api_remove_jar(struct api_call *call, struct error *error)
{
    const struct registration registration = registration_of(call);

    json_text(call->json, "removed", registration.name);
    return unregister_jar(call->services->store, &registration, error);
}

static bool api_remove_build(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "build");

    json_text(call->json, "removed", name);
    return remove_build(call->services->store, name, call->caller.actor, error);
}

static bool api_list_builds(struct api_call *call, struct error *error)
{
    struct page page = call_page(call);
    struct build_rows builds;
    cJSON *list = json_array(call->json, "builds");

    if (!store_page_builds(call->tx, call_filter(call, "match"), &page, &call->arena, &builds,
                           error)) {
        return false;
    }
    for (size_t i = 0; i < builds.count; i++) {
        struct page streams = {.limit = INT64_MAX};
        if (!describe_build(call, &builds.at[i], &streams, json_object(list, NULL), error)) {
            return false;
        }
    }
    page_describe(&page, call->json);
    return true;
}

static bool api_list_streams(struct api_call *call, struct error *error)
{
    struct page page = call_page(call);
    int64_t build;

    if (!store_find_build(call->tx, query_text(&call->query, "build"), &build, error)) {
        return false;
    }
    if (!describe_streams(call, build, call_filter(call, "match"), &page, call->json, error)) {
        return false;
    }
    page_describe(&page, call->json);
    return true;
}

/* clang-format off */
const struct api_route builds_routes[] = {
    {"POST", "/v1/builds/jars", ACCESS_PUBLISH, RUN_SLOW, .handler = api_add_jars,
     .body = BODY_SPOOLED,
     .parameters = {NEEDS(NAME, "build"), NEEDS(NAME, "name"), TAKES(NAME, "package"),
                    TAKES(SWITCH, "boot"), TAKES(SWITCH, "mainline"),
                    TAKES(SWITCH, "system_server"), TAKES(SWITCH, "update"),
                    TAKES(NAME, "mapping")}},
    {"POST", "/v1/mappings", ACCESS_PUBLISH, RUN_SLOW, .handler = api_add_mapping,
     .body = BODY_SPOOLED},
    {"DELETE", "/v1/builds/jars", ACCESS_ADMIN, RUN_SLOW, .handler = api_remove_jar,
     .parameters = {NEEDS(NAME, "build"), NEEDS(NAME, "name"), TAKES(NAME, "package")}},
    {"DELETE", "/v1/builds", ACCESS_ADMIN, RUN_SLOW, .handler = api_remove_build,
     .parameters = {NEEDS(NAME, "build")}},
    {"GET", "/v1/builds", ACCESS_READ, RUN_READ, .handler = api_list_builds,
     .parameters = {TAKES(TEXT, "match"), PAGED}},
    {"GET", "/v1/streams", ACCESS_READ, RUN_READ, .handler = api_list_streams,
     .parameters = {NEEDS(NAME, "build"), TAKES(TEXT, "match"), PAGED}},
    {0},
};
/* clang-format on */

/* Registers code, and removes builds and devices. */
#include "http/handlers.h"
#include "ingest/register.h"

bool api_add_jars(struct call *call, struct error *error)
{
    const struct registration registration = {
        .build = query_text(&call->query, "build"),
        .package = query_text(&call->query, "package"),
        .name = query_text(&call->query, "name"),
        .system_server = query_switch(&call->query, "system_server"),
        .update = query_switch(&call->query, "update"),
        .limits = JAR_LIMITS_DEFAULT,
        .actor = call->caller.actor,
    };

    if (strchr(registration.name, '/')) {
        return error_set(error, ERROR_INVALID, "parameter \"name\": must be without folders");
    }
    return register_jars(call->services->store, &registration, call->file, call->json, error);
}

bool api_remove_build(struct call *call, struct error *error)
{
    const char *name = query_text(&call->query, "build");

    json_text(call->json, "removed", name);
    return remove_build(call->services->store, name, call->caller.actor, error);
}

bool api_remove_device(struct call *call, struct error *error)
{
    const char *name = query_text(&call->query, "device");

    json_text(call->json, "removed", name);
    return remove_device(call->services->store, name, call->caller.actor, error);
}

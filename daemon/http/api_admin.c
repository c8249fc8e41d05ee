/* Tokens, stored files, retention and the audit trail. */
#include "base/clock.h"
#include "http/route.h"
#include "maintenance/retention.h"
#include "store/agents.h"

enum {
    DEFAULT_AUDIT_ROWS = 100
};

static bool check_token_labels(const struct labels *labels, enum access role, struct error *error)
{
    if (labels->count > 0 && role != ACCESS_ENROL) {
        return error_set(error, ERROR_INVALID, "only an enrol token can have labels");
    }
    for (size_t i = 0; i < labels->count; i++) {
        if (!*labels->at[i].value) {
            return error_set(error, ERROR_INVALID, "the label \"%s\" needs a value",
                             labels->at[i].name);
        }
    }
    return true;
}

static bool api_add_token(struct api_call *call, struct error *error)
{
    const char *device = query_text(&call->query, "device");
    int64_t lifetime = query_number(&call->query, "expires", 0);
    int64_t now = clock_now();
    const struct token_row token = {
        .name = query_text(&call->query, "name"),
        .role = query_text(&call->query, "role"),
        .device = device ? device : "",
        .created = now,
        .expires = lifetime ? now + lifetime : 0,
    };
    enum access role;
    struct secret secret;
    struct digest digest;

    if (!access_parse(token.role, &role, error)) {
        return false;
    }
    if (device && role != ACCESS_SUBMIT) {
        return error_set(error, ERROR_INVALID, "only a submit token can be bound to a device");
    }
    if (!check_token_labels(&call->query.labels, role, error)) {
        return false;
    }
    if (!access_new_token(role, &secret, &digest, error)) {
        return false;
    }
    json_text(call->json, "name", token.name);
    json_text(call->json, "token", secret.text);
    if (!store_add_token(call->tx, &token, digest.hex, error)) {
        return false;
    }
    if (!store_add_token_labels(call->tx, token.name, call->query.labels, error)) {
        return false;
    }
    return call_audit(call, "token add",
                      arena_printf(&call->arena, "%s (%s%s%s)", token.name, token.role,
                                   device ? ", device " : "", token.device),
                      error);
}

static bool describe_token(struct api_call *call, const struct token_row *token, cJSON *entry,
                           struct error *error)
{
    struct label_rows labels;
    int64_t agents;

    if (!store_count_agents(call->tx, token->id, &agents, error)) {
        return false;
    }
    if (!store_list_token_labels(call->tx, token->id, &call->arena, &labels, error)) {
        return false;
    }
    json_text(entry, "name", token->name);
    json_text(entry, "role", token->role);
    json_text(entry, "device", text_or_null(token->device));
    json_time(entry, "created", token->created);
    json_time(entry, "expires", token->expires);
    json_bool(entry, "revoked", token->revoked);
    json_integer(entry, "agents", agents);
    json_integer(entry, "devices_made", token->devices_made);
    describe_labels(labels, entry);
    return true;
}

static bool api_list_tokens(struct api_call *call, struct error *error)
{
    struct token_rows tokens;
    cJSON *list = json_array(call->json, "tokens");
    bool ok = store_list_tokens(call->tx, &call->arena, &tokens, error);

    for (size_t i = 0; ok && i < tokens.count; i++) {
        ok = describe_token(call, &tokens.at[i], json_object(list, NULL), error);
    }
    return ok;
}

static bool api_revoke_token(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "name");

    json_text(call->json, "revoked", name);
    call->revoked = true;
    if (!store_revoke_token(call->tx, name, error)) {
        return false;
    }
    return call_audit(call, "token revoke", name, error);
}

/* No lease needs waiting for: each enrolment and each agent's upload checks again as it commits. */
static bool api_revoke_with_devices(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "name");
    int64_t devices;

    if (!remove_token_with_devices(call->services->store, name, call->caller.actor, &devices,
                                   error)) {
        return false;
    }
    json_text(call->json, "revoked", name);
    json_integer(call->json, "removed_devices", devices);
    return true;
}

static void describe_file(const struct file_row *file, cJSON *entry)
{
    json_text(entry, "name", file->name);
    json_integer(entry, "version", file->version);
    json_integer(entry, "size", file->size);
    json_text(entry, "sha256", file->sha256);
    json_time(entry, "stored", file->stored);
}

static bool api_put_file(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "name");
    struct file_row file;

    if (!store_put_file(call->tx, name, buffer_span(&call->body), clock_now(), error)) {
        return false;
    }
    if (!store_get_file(call->tx, name, &call->arena, &file, error)) {
        return false;
    }
    describe_file(&file, call->json);
    return call_audit(call, "file put", name, error);
}

static bool api_list_files(struct api_call *call, struct error *error)
{
    struct file_rows files;

    if (!store_list_files(call->tx, &call->arena, &files, error)) {
        return false;
    }
    cJSON *list = json_array(call->json, "files");
    for (size_t i = 0; i < files.count; i++) {
        describe_file(&files.at[i], json_object(list, NULL));
    }
    return true;
}

static bool api_remove_file(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "name");

    json_text(call->json, "removed", name);
    if (!store_remove_file(call->tx, name, error)) {
        return false;
    }
    return call_audit(call, "file remove", name, error);
}

static bool api_confirm_retention(struct api_call *call, struct error *error)
{
    struct retention_stop stop;

    if (!retention_confirm(call->services->store, &call->config->jobs.retention, call->caller.actor,
                           &stop, error)) {
        return false;
    }
    for (enum aged_sort sort = 0; sort < AGED_SORTS; sort++) {
        json_integer(call->json, aged_sort_name(sort), stop.leaving[sort]);
    }
    return true;
}

static bool api_audit(struct api_call *call, struct error *error)
{
    struct audit_rows actions;

    if (!store_list_audit(call->tx, query_number(&call->query, "before", INT64_MAX),
                          query_number(&call->query, "limit", DEFAULT_AUDIT_ROWS), &call->arena,
                          &actions, error)) {
        return false;
    }
    cJSON *list = json_array(call->json, "actions");
    for (size_t i = 0; i < actions.count; i++) {
        cJSON *entry = json_object(list, NULL);
        json_integer(entry, "id", actions.at[i].id);
        json_time(entry, "time", actions.at[i].time);
        json_text(entry, "actor", actions.at[i].actor);
        json_text(entry, "action", actions.at[i].action);
        json_text(entry, "subject", actions.at[i].subject);
    }
    return true;
}

/* clang-format off */
const struct api_route admin_routes[] = {
    {"POST", "/v1/tokens", ACCESS_ADMIN, RUN_WRITE, .handler = api_add_token,
     .parameters = {NEEDS(NAME, "name"), NEEDS(NAME, "role"), TAKES(NAME, "device"),
                    TAKES(DURATION, "expires"), TAKES(LABELS, "label")}},
    {"GET", "/v1/tokens", ACCESS_ADMIN, RUN_READ, .handler = api_list_tokens},
    {"DELETE", "/v1/tokens", ACCESS_ADMIN, RUN_WRITE, .handler = api_revoke_token,
     .parameters = {NEEDS(NAME, "name")}},
    {"DELETE", "/v1/tokens/with-devices", ACCESS_ADMIN, RUN_SLOW,
     .handler = api_revoke_with_devices, .parameters = {NEEDS(NAME, "name")}},
    {"PUT", "/v1/files", ACCESS_ADMIN, RUN_WRITE, .handler = api_put_file, .body = BODY_REQUEST,
     .parameters = {NEEDS(NAME, "name")}},
    {"GET", "/v1/files", ACCESS_READ, RUN_READ, .handler = api_list_files},
    {"DELETE", "/v1/files", ACCESS_ADMIN, RUN_WRITE, .handler = api_remove_file,
     .parameters = {NEEDS(NAME, "name")}},
    {"POST", "/v1/retention/confirm", ACCESS_ADMIN, RUN_SLOW, .handler = api_confirm_retention},
    {"GET", "/v1/audit", ACCESS_ADMIN, RUN_READ, .handler = api_audit,
     .parameters = {TAKES_UP_TO(10000, "limit"), TAKES(NUMBER, "before")}},
    {0},
};
/* clang-format on */

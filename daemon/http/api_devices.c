/* Takes uploads, lists, sets aside and removes devices, and shows what was accepted and refused. */
#include "base/clock.h"
#include "http/route.h"
#include "ingest/register.h"
#include "merge/device_packages.h"
#include "store/agents.h"
#include "store/set_aside.h"
#include "store/sizes.h"

enum {
    MAX_REASON_BYTES = 500
};

struct device_lister {
    struct api_call *call;
    struct override_rows overrides;
    struct package_counter packages;
};

static bool describe_samples(struct device_lister *lister, int64_t device, cJSON *entry,
                             struct error *error)
{
    struct api_call *call = lister->call;
    struct device_build_row row;
    int64_t packages;

    if (!store_find_device_build(call->tx, device, call_filter(call, "build"), &call->arena, &row,
                                 error)) {
        return false;
    }
    if (!package_counter_count(&lister->packages, call->tx, device, row.build, &packages, error)) {
        return false;
    }
    json_text(entry, "build", text_or_null(row.build_name));
    json_integer(entry, "packages", packages);
    json_integer(entry, "votes", row.votes);
    json_integer(entry, "clones", row.clones);
    json_text(entry, "clone_of", text_or_null(row.clone));
    return true;
}

static const char *standing_of(const struct aside_row *device)
{
    return device->by_admin ? "set-aside" : "outlier";
}

static bool describe_standing(struct device_lister *lister, int64_t device, cJSON *entry,
                              struct error *error)
{
    struct aside_row aside;
    const char *standing = "normal";

    if (!store_find_set_aside(lister->call->tx, device, &lister->call->arena, &aside, error)) {
        return false;
    }
    if (aside.device) {
        standing = standing_of(&aside);
    } else if (vec_find(&lister->overrides, &device, ids_compare)) {
        standing = "admitted";
    }
    json_text(entry, "standing", standing);
    json_text(entry, "reason", text_or_null(aside.reason));
    return true;
}

void describe_labels(struct label_rows labels, cJSON *entry)
{
    cJSON *object = json_object(entry, "labels");

    for (size_t i = 0; i < labels.count; i++) {
        json_text(object, labels.at[i].name, labels.at[i].value);
    }
}

static bool describe_agent(struct api_call *call, const char *device, cJSON *entry,
                           struct error *error)
{
    struct agent_row agent;

    if (!store_find_agent(call->tx, device, &call->arena, &agent, error)) {
        return false;
    }
    json_text(entry, "enrolled_by", text_or_null(agent.token_name));
    json_text(entry, "trouble", text_or_null(agent.trouble));
    return true;
}

static bool describe_device(struct device_lister *lister, const struct device_row *device,
                            cJSON *entry, struct error *error)
{
    struct api_call *call = lister->call;
    struct text_rows builds;
    struct label_rows labels;

    if (!store_describe_device(call->tx, device->id, &call->arena, &builds, &labels, error)) {
        return false;
    }
    json_text(entry, "name", device->name);
    json_time(entry, "first_seen", device->first_seen);
    json_time(entry, "last_upload", device->last_upload);
    json_integer(entry, "refusals", device->refusals);
    json_time(entry, "last_refusal", device->last_refusal);
    cJSON *list = json_array(entry, "builds");
    for (size_t i = 0; i < builds.count; i++) {
        json_text(list, NULL, builds.at[i]);
    }
    describe_labels(labels, entry);
    if (!describe_samples(lister, device->id, entry, error)) {
        return false;
    }
    if (!describe_agent(call, device->name, entry, error)) {
        return false;
    }
    return describe_standing(lister, device->id, entry, error);
}

static bool describe_devices(struct api_call *call, struct device_rows devices, cJSON *list,
                             struct error *error)
{
    struct device_lister lister = {.call = call};
    bool ok = store_list_overrides(call->tx, &call->arena, &lister.overrides, error);

    for (size_t i = 0; ok && i < devices.count; i++) {
        ok = describe_device(&lister, &devices.at[i], json_object(list, NULL), error);
    }
    package_counter_fini(&lister.packages);
    return ok;
}

static bool api_list_devices(struct api_call *call, struct error *error)
{
    const struct labels *labels = &call->query.labels;
    int64_t quiet = query_number(&call->query, "quiet", 0);
    struct device_filter filter = {
        .match = call_filter(call, "match"),
        .build = call_filter(call, "build"),
        .label = labels->count ? labels->at[0] : (struct label){"", ""},
        .silent_since = quiet ? MAX(clock_now() - quiet, 1) : 0,
        .only_troubled = query_switch(&call->query, "troubled"),
        .token = call_filter(call, "enrolled_by"),
        .with_refused = query_switch(&call->query, "with_refused"),
    };
    struct page page = call_page(call);
    struct device_rows devices;
    cJSON *list = json_array(call->json, "devices");

    if (labels->count > 1) {
        return error_set(error, ERROR_INVALID, "parameter \"label\": this route takes only one");
    }
    if (!call_check_build(call, error)) {
        return false;
    }
    if (!store_list_devices(call->tx, &filter, &page, &call->arena, &devices, error)) {
        return false;
    }
    page_describe(&page, call->json);
    return describe_devices(call, devices, list, error);
}

static bool api_list_set_aside(struct api_call *call, struct error *error)
{
    struct page page = call_page(call);
    struct aside_rows devices;
    cJSON *list = json_array(call->json, "devices");

    if (!store_list_set_aside(call->tx, &page, &call->arena, &devices, error)) {
        return false;
    }
    for (size_t i = 0; i < devices.count; i++) {
        const struct aside_row *device = &devices.at[i];
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "name", device->name);
        json_text(entry, "standing", standing_of(device));
        json_text(entry, "reason", text_or_null(device->reason));
        json_text(entry, "build", text_or_null(device->build));
    }
    page_describe(&page, call->json);
    return true;
}

static bool api_list_refusals(struct api_call *call, struct error *error)
{
    struct refusal_filter filter = {.match = call_filter(call, "match"),
                                    .device = call_filter(call, "device"),
                                    .build = call_filter(call, "build")};
    struct page page = call_page(call);
    struct refusal_rows refusals;
    cJSON *list = json_array(call->json, "refusals");

    if (!store_list_refusals(call->tx, &filter, &page, &call->arena, &refusals, error)) {
        return false;
    }
    for (size_t i = 0; i < refusals.count; i++) {
        const struct refusal_row *refusal = &refusals.at[i];
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "device", text_or_null(refusal->device));
        json_text(entry, "build", text_or_null(refusal->build));
        json_text(entry, "code", refusal->code);
        json_text(entry, "message",
                  call_min_package_devices(call) > 1 ? "for admins only, as it may name a package"
                                                     : refusal->message);
        json_integer(entry, "count", refusal->count);
        json_time(entry, "last", refusal->last);
    }
    page_describe(&page, call->json);
    return true;
}

static bool api_activity(struct api_call *call, struct error *error)
{
    int64_t last = clock_now() / HOUR * HOUR;
    int64_t first = last - (query_number(&call->query, "hours", 48) - 1) * HOUR;
    struct activity_rows rows;
    cJSON *list = json_array(call->json, "hours");
    size_t next = 0;

    if (!store_list_activity(call->tx, first, &call->arena, &rows, error)) {
        return false;
    }
    for (int64_t hour = first; hour <= last; hour += HOUR) {
        bool busy = next < rows.count && rows.at[next].hour == hour;
        struct activity_row row = busy ? rows.at[next++] : (struct activity_row){0};
        cJSON *entry = json_object(list, NULL);
        json_time(entry, "hour", hour);
        json_integer(entry, "accepted", row.accepted);
        json_integer(entry, "refused", row.refused);
    }
    return true;
}

static bool api_remove_device(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "device");

    json_text(call->json, "removed", name);
    return remove_device(call->services->store, name, call->caller.actor, error);
}

static bool override_device(struct api_call *call, enum override override, const char *action,
                            const char *standing, struct error *error)
{
    const char *name = query_text(&call->query, "device");
    const char *reason = override == OVERRIDE_SET_ASIDE ? call_filter(call, "reason") : "";

    if (strlen(reason) > MAX_REASON_BYTES) {
        return error_set(error, ERROR_INVALID, "the reason may have %d bytes at most",
                         MAX_REASON_BYTES);
    }
    if (!store_override_device(call->tx, name, override, reason, error)) {
        return false;
    }
    json_text(call->json, "device", name);
    json_text(call->json, "standing", standing);
    return call_audit(call, action, name, error);
}

static bool api_set_device_aside(struct api_call *call, struct error *error)
{
    return override_device(call, OVERRIDE_SET_ASIDE, "device set-aside", "set-aside", error);
}

static bool api_admit_device(struct api_call *call, struct error *error)
{
    return override_device(call, OVERRIDE_ADMIT, "device admit", "admitted", error);
}

static bool api_reset_device(struct api_call *call, struct error *error)
{
    return override_device(call, OVERRIDE_NONE, "device reset", "normal", error);
}

static bool api_upload(struct api_call *call, struct error *error)
{
    bool is_the_device = call->caller.device || call->is_certified;
    const struct agent_upload agent = {
        .id = call->caller.agent.id,
        .policy = &call->config->policy.agents,
        .base = query_text(&call->query, "base"),
        .mark = query_text(&call->query, "mark"),
    };

    if (!agent.id && (agent.base || agent.mark)) {
        return error_set(error, ERROR_INVALID, "\"base\" and \"mark\" need an agent's credential");
    }
    *call->upload = (struct upload){
        .build = query_text(&call->query, "build"),
        .device = query_text(&call->query, "device"),
        .package = query_text(&call->query, "package"),
        .labels = call->query.labels,
        .boot = query_switch(&call->query, "boot"),
        .list_unmatched = query_switch(&call->query, "list_unmatched"),
        .knows_device = call->caller.role == ACCESS_ADMIN || is_the_device,
        .token = call->caller.token,
        .agent = agent,
        .policy = &call->config->policy,
        .body = buffer_span(&call->body),
    };
    return true;
}

/* clang-format off */
const struct api_route devices_routes[] = {
    {"POST", "/v1/uploads", ACCESS_SUBMIT, RUN_UPLOAD, .handler = api_upload, .body = BODY_UPLOAD,
     .parameters = {NEEDS(NAME, "build"), NEEDS(NAME, "device"), TAKES(NAME, "package"),
                    TAKES(LABELS, "label"), TAKES(SWITCH, "boot"),
                    TAKES(SWITCH, "list_unmatched"), TAKES(NAME, "base"), TAKES(NAME, "mark")}},
    {"DELETE", "/v1/devices", ACCESS_ADMIN, RUN_SLOW, .handler = api_remove_device,
     .parameters = {NEEDS(NAME, "device")}},
    {"POST", "/v1/devices/set-aside", ACCESS_ADMIN, RUN_WRITE, .handler = api_set_device_aside,
     .parameters = {NEEDS(NAME, "device"), TAKES(TEXT, "reason")}},
    {"POST", "/v1/devices/admit", ACCESS_ADMIN, RUN_WRITE, .handler = api_admit_device,
     .parameters = {NEEDS(NAME, "device")}},
    {"POST", "/v1/devices/reset", ACCESS_ADMIN, RUN_WRITE, .handler = api_reset_device,
     .parameters = {NEEDS(NAME, "device")}},
    {"GET", "/v1/devices", ACCESS_READ, RUN_READ, .handler = api_list_devices,
     .parameters = {TAKES(TEXT, "match"), TAKES(NAME, "build"), TAKES(LABELS, "label"),
                    TAKES(DURATION, "quiet"), TAKES(SWITCH, "troubled"),
                    TAKES(NAME, "enrolled_by"), TAKES(SWITCH, "with_refused"), PAGED}},
    {"GET", "/v1/devices/set-aside", ACCESS_READ, RUN_READ, .handler = api_list_set_aside,
     .parameters = {PAGED}},
    {"GET", "/v1/refusals", ACCESS_READ, RUN_READ, .handler = api_list_refusals,
     .parameters = {TAKES(TEXT, "match"), TAKES(NAME, "device"), TAKES(NAME, "build"), PAGED}},
    {"GET", "/v1/activity", ACCESS_READ, RUN_READ, .handler = api_activity,
     .parameters = {TAKES_UP_TO(MAX_ACTIVITY_HOURS, "hours")}},
    {0},
};
/* clang-format on */

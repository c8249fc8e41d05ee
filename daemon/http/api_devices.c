/* Takes uploads, lists and removes devices, and shows what was accepted and refused. */
#include "base/clock.h"
#include "http/route.h"
#include "ingest/register.h"

static bool describe_device(struct api_call *call, const struct device_row *device, cJSON *entry,
                            struct error *error)
{
    struct text_rows builds;
    struct label_rows labels;

    if (!store_describe_device(call->tx, device->id, &call->arena, &builds, &labels, error)) {
        return false;
    }
    json_text(entry, "name", device->name);
    json_time(entry, "first_seen", device->first_seen);
    json_time(entry, "last_upload", device->last_upload);
    json_integer(entry, "refusals", device->refusals);
    cJSON *list = json_array(entry, "builds");
    for (size_t i = 0; i < builds.count; i++) {
        json_text(list, NULL, builds.at[i]);
    }
    cJSON *object = json_object(entry, "labels");
    for (size_t i = 0; i < labels.count; i++) {
        json_text(object, labels.at[i].name, labels.at[i].value);
    }
    return true;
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
    for (size_t i = 0; i < devices.count; i++) {
        if (!describe_device(call, &devices.at[i], json_object(list, NULL), error)) {
            return false;
        }
    }
    page_describe(&page, call->json);
    return true;
}

static bool api_list_refusals(struct api_call *call, struct error *error)
{
    struct device_filter filter = {.match = call_filter(call, "match"),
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

static bool api_upload(struct api_call *call, struct error *error)
{
    (void)error;
    *call->upload = (struct upload){
        .build = query_text(&call->query, "build"),
        .device = query_text(&call->query, "device"),
        .package = query_text(&call->query, "package"),
        .labels = call->query.labels,
        .boot = query_switch(&call->query, "boot"),
        .list_unmatched = query_switch(&call->query, "list_unmatched"),
        .token = call->caller.token,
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
                    TAKES(SWITCH, "list_unmatched")}},
    {"DELETE", "/v1/devices", ACCESS_ADMIN, RUN_SLOW, .handler = api_remove_device,
     .parameters = {NEEDS(NAME, "device")}},
    {"GET", "/v1/devices", ACCESS_READ, RUN_READ, .handler = api_list_devices,
     .parameters = {TAKES(TEXT, "match"), TAKES(NAME, "build"), TAKES(LABELS, "label"),
                    TAKES(DURATION, "quiet"), PAGED}},
    {"GET", "/v1/refusals", ACCESS_READ, RUN_READ, .handler = api_list_refusals,
     .parameters = {TAKES(TEXT, "match"), TAKES(NAME, "build"), PAGED}},
    {"GET", "/v1/activity", ACCESS_READ, RUN_READ, .handler = api_activity,
     .parameters = {TAKES_UP_TO(MAX_ACTIVITY_HOURS, "hours")}},
    {0},
};
/* clang-format on */

/* report.json: what went into a merge, what was left out, and what came of it. */
#include "merge/merge.h"

/* Stored reports have this wording, and report_withhold_devices() knows their warnings by it. */
#define ASIDE_START "The device "
#define ASIDE_MIDDLE " is set aside. "
#define WITHHELD "(withheld)"

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_PUBLISHED] = "published",
        [OUTCOME_SMALL_DELTA] = "skipped-small-delta",
        [OUTCOME_EMPTY] = "skipped-empty",
        [OUTCOME_HELD] = "held",
    };
    return names[outcome];
}

/* Every report has these members, so that programs can read those of all kinds alike. */
static bool describe_left_out(struct merge *merge, cJSON *report, struct error *error)
{
    const struct stream_kind *kind = merge->inputs.kind;
    struct left_out left_out = {0};

    left_out.dex_files = json_array(report, "left_out");
    left_out.unregistered = json_array(report, "unregistered");
    if (kind->describe_left_out && !kind->describe_left_out(merge, &left_out, error)) {
        return false;
    }
    json_integer(report, "samples_left_out", left_out.samples);
    json_integer(report, "checksums_not_listed", left_out.not_listed);
    return true;
}

static void describe_sources(const struct merge *merge, cJSON *report)
{
    cJSON *builds = json_array(report, "builds");

    for (size_t i = 0; i < merge->inputs.sources.count; i++) {
        const struct source *source = &merge->inputs.sources.at[i];
        cJSON *build = json_object(builds, NULL);
        cJSON *checksums = NULL;
        json_text(build, "name", source->build);
        if (merge->inputs.options->also_packages.count > 0) {
            bool named = source->stream.devices >= MAX(merge->min_package_devices, 1);
            json_text(build, "package",
                      named && *source->stream.package ? source->stream.package : NULL);
        }
        json_integer(build, "devices", source->stream.devices);
        cJSON *jars = json_array(build, "jars");
        if (source->other_kind) { /* the entry before it has the same files */
            json_text(build, "kind", source->other_kind);
            continue;
        }
        for (size_t j = 0; j < source->files.count; j++) {
            const struct dex_file_row *file = &source->files.at[j];
            if (file->position == 0) {
                cJSON *jar = json_object(jars, NULL);
                json_text(jar, "name", file->jar);
                json_text(jar, "role", file->role);
                json_bool(jar, "update", file->is_update);
                json_bool(jar, "mapping", *file->mapping);
                checksums = json_array(jar, "checksums");
            }
            json_printf(checksums, NULL, "%08x", (uint32_t)file->checksum);
        }
    }
}

static void describe_counts(const struct merge *merge, cJSON *report)
{
    const struct merge_counts *counts = &merge->counts;
    int64_t packages = 0;
    int64_t samples = 0;

    for (size_t i = 0; i < counts->packages.count; i++) {
        packages += counts->packages.at[i].devices > 0 &&
                    (*counts->packages.at[i].name || merge->inputs.options->package);
        samples += counts->packages.at[i].samples;
    }
    json_integer(report, "devices", counts->devices);
    json_integer(report, "packages", packages);
    json_integer(report, "samples", samples);
    json_bool(report, "recounted", counts->recounted);
    cJSON *dropped = json_object(report, "dropped_names");
    json_integer(dropped, "methods", counts->dropped_methods);
    json_integer(dropped, "classes", counts->dropped_classes);
}

static void describe_set_aside(struct merge *merge, cJSON *report)
{
    const struct aside_rows *devices = &merge->counts.set_aside;

    merge_counts_list_set_aside(&merge->counts, json_array(report, "set_aside"));
    for (size_t i = 0; i < devices->count; i++) {
        const struct aside_row *device = &devices->at[i];
        if (!device->by_admin) {
            merge_warn(merge, ASIDE_START "%s" ASIDE_MIDDLE "%s", device->name, device->reason);
        }
    }
}

static void describe_files(const struct merge *merge, cJSON *report)
{
    cJSON *files = json_array(report, "files");

    for (size_t i = 0; merge->outcome != OUTCOME_SMALL_DELTA && i < merge->files.count; i++) {
        const struct result_file *file = &merge->files.at[i];
        cJSON *entry = json_object(files, NULL);
        json_text(entry, "name", file->name);
        json_integer(entry, "size", (int64_t)file->content.size);
        json_text(entry, "sha256", file->digest.hex);
        json_integer(entry, "methods", file->methods);
        json_integer(entry, "classes", file->classes);
    }
}

/* Outputs that share an option each find the same fault in it. */
static void drop_repeats(cJSON *warnings)
{
    const cJSON *kept = NULL;

    cJSON_ArrayForEach (kept, warnings) {
        cJSON *later = kept->next;
        while (later) {
            cJSON *next = later->next;
            if (cJSON_Compare(kept, later, true)) {
                cJSON_Delete(cJSON_DetachItemViaPointer(warnings, later));
            }
            later = next;
        }
    }
}

static bool is_of_few_devices(const struct merge *merge, const cJSON *entry)
{
    return json_number_value(json_member(entry, "devices")) < (double)merge->min_package_devices;
}

static void drop_rare_dex_files(const struct merge *merge, cJSON *list)
{
    for (cJSON *next = list ? list->child : NULL; next;) {
        cJSON *entry = next;
        next = entry->next;
        if (is_of_few_devices(merge, entry)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(list, entry));
        }
    }
}

/* A result's counts do not say where they came from, or what was left out. Its report does. */
static void copy_origins(const struct merge *merge, cJSON *report)
{
    static const char *const keys[] = {
        "recounted",        "dropped_names",        "set_aside", "left_out", "unregistered",
        "samples_left_out", "checksums_not_listed", "builds"};
    cJSON *source;

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const cJSON *kept = json_member(merge->kept_report, keys[i]);
        if (kept) {
            cJSON_DeleteItemFromObjectCaseSensitive(report, keys[i]);
            json_add(report, keys[i], cJSON_Duplicate(kept, true));
        }
    }
    /* packages.min_devices may have risen since. */
    drop_rare_dex_files(merge, json_member(report, "left_out"));
    drop_rare_dex_files(merge, json_member(report, "unregistered"));
    cJSON_ArrayForEach (source, json_member(report, "builds")) {
        if (json_member(source, "package") && is_of_few_devices(merge, source)) {
            cJSON_DeleteItemFromObjectCaseSensitive(source, "package");
            json_text(source, "package", NULL);
        }
    }
}

static bool fill_report(struct merge *merge, cJSON *report, struct error *error)
{
    const struct merge_options *options = merge->inputs.options;

    json_text(report, "outcome", outcome_name(merge->outcome));
    json_text(report, "reason", merge->reason);
    json_text(report, "job", options->job);
    json_text(report, "build", options->build);
    json_text(report, "package", options->package);
    json_text(report, "kind", merge->inputs.kind->name);
    json_time(report, "created", merge->now);
    describe_counts(merge, report);
    describe_set_aside(merge, report);
    for (size_t i = 0; i < merge->inputs.bygone_labels.count; i++) {
        merge_warn(merge, "No device has the label %s any more, so skipping it leaves none out.",
                   merge->inputs.bygone_labels.at[i]);
    }
    describe_files(merge, report);
    if (!describe_left_out(merge, report, error)) {
        return false;
    }
    cJSON *in_force = json_object(report, "options");
    json_bool(in_force, "force_merge", options->force_merge);
    options_write(options, in_force);
    describe_sources(merge, report);
    if (merge->kept_report) {
        copy_origins(merge, report);
    }
    drop_repeats(merge->warnings);
    while (merge->details && merge->details->child) {
        cJSON *detail = merge->details->child;
        /* Adding the detail frees its old name. */
        const char *name = arena_text(&merge->arena, detail->string);
        if (!name) {
            return error_no_memory(error);
        }
        json_add(report, name, cJSON_DetachItemViaPointer(merge->details, detail));
    }
    return true;
}

bool report_render(struct merge *merge, struct buffer *out, struct error *error)
{
    cJSON *report = json_new();
    bool ok = fill_report(merge, report, error);

    if (ok) {
        ok = json_render(report, true, out, error);
    }
    cJSON_Delete(report);
    return ok;
}

static bool names_device(const cJSON *warning)
{
    const char *text = cJSON_GetStringValue(warning);

    return text && span_has_prefix(span_of_text(text), ASIDE_START) && strstr(text, ASIDE_MIDDLE);
}

static void withhold_devices(cJSON *report)
{
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(report, "warnings");
    cJSON *listed = cJSON_DetachItemFromObjectCaseSensitive(report, "set_aside");
    cJSON *nameless = json_array(report, "set_aside");
    const cJSON *device = NULL;

    for (cJSON *next = warnings ? warnings->child : NULL; next;) {
        cJSON *warning = next;
        next = warning->next;
        if (names_device(warning)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(warnings, warning));
        }
    }
    cJSON_ArrayForEach (device, listed) {
        const char *by = json_member_text(device, "by");
        const char *reason = json_member_text(device, "reason");
        /* An admin's own words may say whose device it is. */
        bool is_outlier = by && reason && strcmp(by, "merge") == 0;
        cJSON *entry = json_object(nameless, NULL);
        json_text(entry, "device", WITHHELD);
        json_text(entry, "by", by);
        json_text(entry, "reason", is_outlier ? reason : WITHHELD);
        if (is_outlier) {
            json_printf(warnings, NULL, "A device is set aside. %s", reason);
        }
    }
    cJSON_Delete(listed);
}

bool report_withhold_devices(struct buffer *text, struct error *error)
{
    cJSON *report;
    bool ok = true;

    if (!json_parse_trusted(buffer_span(text), &report, error)) {
        return false;
    }
    if (cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(report, "set_aside")) > 0) {
        withhold_devices(report);
        text->size = 0;
        ok = json_render(report, true, text, error);
    }
    cJSON_Delete(report);
    return ok;
}

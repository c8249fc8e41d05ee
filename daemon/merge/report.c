#include "merge/report.h"

#include <math.h>

#include "kinds/art/select/register_hint.h"

enum {
    MAX_LISTED_DEX_FILES = 5000
};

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

static cJSON *describe_dex(const struct merge *merge, const struct unmatched_dex *unmatched,
                           cJSON *list)
{
    cJSON *entry = json_object(list, NULL);

    json_text(entry, "build", merge->inputs.sources.at[unmatched->source].build);
    json_text(entry, "key", unmatched->key);
    json_printf(entry, "checksum", "%08x", unmatched->checksum);
    json_integer(entry, "samples", unmatched->samples);
    json_integer(entry, "devices", unmatched->devices);
    json_number(entry, "device_percent",
                round(1e4 * (double)unmatched->devices / (double)merge->counts.devices_seen) / 100);
    return entry;
}

static int compare_unmatched(const void *left, const void *right)
{
    const struct unmatched_dex *a = left;
    const struct unmatched_dex *b = right;
    int order = COMPARE(b->devices, a->devices);

    order = order ? order : COMPARE(a->source, b->source);
    order = order ? order : key_compare(a->key, b->key);
    order = order ? order : COMPARE(a->checksum, b->checksum);
    return order ? order : COMPARE(a->fate, b->fate);
}

static const char *reason_of(enum fate fate)
{
    if (fate == FATE_MINIFIED) {
        return "minified-without-mapping";
    }
    return fate == FATE_NO_JAR ? "no-registered-dex" : "outvoted";
}

/* Returns how many samples that was. */
static int64_t warn_of_minified(struct merge *merge)
{
    int64_t samples = 0;

    for (size_t i = 0; i < merge->counts.unmatched.count; i++) {
        const struct unmatched_dex *unmatched = &merge->counts.unmatched.at[i];
        samples += unmatched->fate == FATE_MINIFIED ? unmatched->samples : 0;
    }
    if (samples > 0) {
        merge_warn(merge,
                   "Samples of other versions (%lld) were left out, as the app is minified and its "
                   "names differ between versions. To pool them, register both versions with "
                   "`fleetprof build add --mapping`.",
                   (long long)samples);
    }
    return samples;
}

static bool describe_unmatched(struct merge *merge, cJSON *report, struct error *error)
{
    struct merge_counts *counts = &merge->counts;
    cJSON *left_out = json_array(report, "left_out");
    cJSON *unregistered = json_array(report, "unregistered");
    struct buffer cure = {0};
    int64_t samples = 0;
    size_t listed = 0;
    bool outvoted = false;

    vec_sort(&counts->unmatched, compare_unmatched);
    for (size_t i = 0; i < counts->unmatched.count; i++) {
        const struct unmatched_dex *unmatched = &counts->unmatched.at[i];
        samples += unmatched->fate != FATE_COUNTED ? unmatched->samples : 0;
        outvoted |= unmatched->fate == FATE_OUTVOTED && merge->inputs.own_files == 0;
        /* An app's own dex file can give the app away as well as its name does. */
        if (listed == MAX_LISTED_DEX_FILES || unmatched->devices < merge->min_package_devices) {
            continue;
        }
        listed++;
        if (unmatched->fate != FATE_COUNTED) {
            json_text(describe_dex(merge, unmatched, left_out), "reason",
                      reason_of(unmatched->fate));
        }
        if (!unmatched->registered) {
            cure.size = 0;
            bool curable = register_hint_write(&merge->inputs, counts, i, &cure);
            json_text(describe_dex(merge, unmatched, unregistered), "cure",
                      curable ? buffer_string(&cure) : NULL);
        }
    }
    json_integer(report, "samples_left_out", samples);
    json_integer(report, "checksums_not_listed", (int64_t)(counts->unmatched.count - listed));
    samples -= warn_of_minified(merge);
    if (samples > 0) {
        merge_warn(merge, "%lld samples were left out, as %s. The report lists their checksums.",
                   (long long)samples,
                   outvoted ? "more devices have another checksum for their key"
                            : "they match no registered dex file");
    }
    bool ok = buffer_check(&cure, error);
    buffer_fini(&cure);
    return ok;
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
        if (source->is_boot_format) { /* the entry before it has the same files */
            json_text(build, "kind", kind_boot.name);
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

bool report_render(struct merge *merge, struct buffer *out, struct error *error)
{
    const struct merge_options *options = merge->inputs.options;
    cJSON *report = json_new();

    json_text(report, "outcome", outcome_name(merge->outcome));
    json_text(report, "reason", merge->reason);
    json_text(report, "job", options->job);
    json_text(report, "build", options->build);
    json_text(report, "package", options->package);
    json_text(report, "kind", options->kind->name);
    json_time(report, "created", merge->now);
    describe_counts(merge, report);
    describe_files(merge, report);
    bool ok = describe_unmatched(merge, report, error);
    cJSON *in_force = json_object(report, "options");
    json_bool(in_force, "force_merge", options->force_merge);
    options_write(options, in_force);
    describe_sources(merge, report);
    drop_repeats(merge->warnings);
    while (merge->details && merge->details->child) {
        cJSON *detail = merge->details->child;
        const char *name = arena_text(&merge->arena, detail->string);
        ok = ok && (name || error_no_memory(error));
        json_add(report, name ? name : "", cJSON_DetachItemViaPointer(merge->details, detail));
    }
    ok = ok && json_render(report, true, out, error);
    cJSON_Delete(report);
    return ok;
}

#include "jobs/art_binary.h"

#include "format/profile_write.h"

enum {
    FRAME_BYTES = 256,              /* what a file needs beyond its groups */
    MAX_APP_PLAIN_BYTES = 128 << 20 /* far past what any ART loads */
};

static int choose_version(struct merge *merge, const struct profile *profile)
{
    int newest = merge->census.version;
    int version = profile_fitting_version(profile, newest);

    if (merge->inputs.options->version) {
        return merge->inputs.options->version;
    }
    if (version != newest) {
        merge_warn(merge,
                   "The profile is in version %03d, since %03d needs id counts that some uploads "
                   "lack. Register the dex files with `fleetprof build add`.",
                   version, newest);
    }
    return version;
}

static void report_writing(struct merge *merge, const char *name, int version,
                           const struct write_summary *summary)
{
    size_t limit = profile_art_limits(version).plain_bytes;
    cJSON *entry = json_object(merge_list(merge, "profiles"), NULL);

    json_text(entry, "file", name);
    json_printf(entry, "version", "%03d", version);
    json_integer(entry, "uncompressed_bytes", (int64_t)summary->plain_bytes);
    cJSON *lost = json_object(entry, "lost");
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        if (summary->lost[loss] > 0) {
            json_integer(lost, loss_name(loss), (int64_t)summary->lost[loss]);
            merge_warn(merge, "%s lost what version %03d cannot hold: %s (%zu).", name, version,
                       loss_name(loss), summary->lost[loss]);
        }
    }
    if (summary->plain_bytes > limit) {
        merge_warn(merge,
                   "%s is too large for ART, which refuses version %03d above %zu uncompressed "
                   "bytes%s; it has %zu. Make it smaller with --min-device-share.",
                   name, version, limit, version == 15 ? " (ten times that from Android 16)" : "",
                   summary->plain_bytes);
    }
}

static bool add_profile(struct merge *merge, const char *name, const struct profile *profile,
                        int version, size_t max_plain_bytes, struct error *error)
{
    struct result_file file = {.name = name, .compressed = true, .compare = profile_difference};
    struct write_summary summary;

    if (!profile_write(profile, version, &merge->inputs.code.own, max_plain_bytes, &file.content,
                       &summary, error)) {
        buffer_fini(&file.content);
        return error_wrap(error, "%s", name);
    }
    file.methods = (int64_t)summary.hot_methods;
    file.classes = (int64_t)summary.classes;
    report_writing(merge, name, version, &summary);
    return merge_add_file(merge, file, error);
}

bool add_app_profile(struct merge *merge, const char *folder, const struct profile *profile,
                     struct error *error)
{
    const struct dex_set *code = &merge->inputs.code.own;
    const char *name = arena_printf(&merge->arena, "%sprimary.prof", folder);

    if (!(name || error_no_memory(error)) ||
        !add_profile(merge, name, profile, choose_version(merge, profile), MAX_APP_PLAIN_BYTES,
                     error)) {
        return false;
    }
    if (!merge->inputs.options->dm) {
        return true;
    }
    /* The installer pairs a .dm with the APK of the same name. */
    bool one_file = code->count > 0 && strcmp(code->at[0].jar, vec_last(code)->jar) == 0;
    const char *apk = one_file && strrchr(code->at[0].jar, '.') ? code->at[0].jar : "base.apk";
    const struct result_file *inner = vec_last(&merge->files);
    struct result_file dm = {
        .name =
            arena_printf(&merge->arena, "%s%.*s.dm", folder, (int)(strrchr(apk, '.') - apk), apk),
        .methods = inner->methods,
        .classes = inner->classes,
        .compressed = true,
    };
    if (!profile_write_dm(buffer_span(&inner->content), &dm.content, error)) {
        buffer_fini(&dm.content);
        return false;
    }
    return merge_add_file(merge, dm, error);
}

struct claim {
    size_t package;
    int64_t devices;
    size_t bytes;
    size_t groups;
};

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    return a->devices != b->devices ? COMPARE(b->devices, a->devices)
                                    : COMPARE(a->package, b->package);
}

static void keep_what_fits(struct merge *merge, struct claim *claims, int version, bool *kept)
{
    struct art_limits room = profile_art_limits(version);
    size_t count = merge->census.packages.count;
    int64_t dropped = 0;

    room.plain_bytes -= FRAME_BYTES;
    qsort(claims, count, sizeof *claims, compare_claims);
    for (const struct claim *claim = claims; claim < claims + count; claim++) {
        if (claim->bytes <= room.plain_bytes && claim->groups <= room.groups) {
            room.plain_bytes -= claim->bytes;
            room.groups -= claim->groups;
        } else {
            kept[claim->package] = false;
            dropped++;
        }
    }
    json_integer(merge->details, "packages_trimmed", dropped);
    merge_warn(merge,
               "The union is larger than ART can load, so boot.prof lacks %lld of %zu packages, "
               "those with the fewest devices. The selection counts them all.",
               (long long)dropped, count);
}

static bool trim(struct merge *merge, const struct profile *all, int version, bool *kept,
                 struct error *error)
{
    const struct census *census = &merge->census;
    size_t *bytes = arena_array(&merge->arena, all->groups.count, sizeof *bytes);
    struct claim *claims = arena_array(&merge->arena, census->packages.count, sizeof *claims);

    if (!bytes || !claims) {
        return error_no_memory(error);
    }
    if (!profile_measure(all, version, &merge->inputs.code.own, bytes, error)) {
        return false;
    }
    for (size_t i = 0; i < census->packages.count; i++) {
        claims[i] = (struct claim){.package = i, .devices = census->packages.at[i].devices};
    }
    for (size_t i = 0, group = 0; i < census->columns.count; i++) {
        size_t package = census->columns.at[i].package;
        if (kept[package]) {
            claims[package].bytes += bytes[group++];
            claims[package].groups++;
        }
    }
    keep_what_fits(merge, claims, version, kept);
    return true;
}

static void hide_rare_packages(struct merge *merge, bool *kept)
{
    int64_t hidden = 0;

    for (size_t i = 0; i < merge->census.packages.count; i++) {
        const struct package *package = &merge->census.packages.at[i];
        kept[i] = !package_is_rare(package, merge->min_package_devices);
        hidden += !kept[i] && package->devices > 0;
    }
    if (hidden > 0) {
        json_integer(merge->details, "packages_hidden", hidden);
    }
}

bool add_boot_union(struct merge *merge, struct error *error)
{
    const struct census *census = &merge->census;
    bool *kept = arena_array(&merge->arena, census->packages.count, sizeof *kept);
    struct profile profile = {0};

    if (!kept) {
        return error_no_memory(error);
    }
    hide_rare_packages(merge, kept);
    bool ok = census_union(census, kept, census->version, &profile, error);
    int version = choose_version(merge, &profile);
    size_t limit = profile_art_limits(version).plain_bytes;
    if (ok && !add_profile(merge, "boot.prof", &profile, version, limit, error)) {
        ok = error->code == ERROR_TOO_LARGE && trim(merge, &profile, version, kept, error);
        profile_fini(&profile);
        ok = ok && census_union(census, kept, version, &profile, error) &&
             add_profile(merge, "boot.prof", &profile, version, limit, error);
    }
    profile_fini(&profile);
    return ok;
}

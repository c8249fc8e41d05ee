/*
 * Adds binary profiles to a merge's result: an app's primary.prof and .dm files, or boot.prof. If
 * boot.prof would be too large for ART, the packages with the fewest devices are left out of it.
 */
#include "kinds/art/select/files.h"

#include "art/dm.h"
#include "kinds/art/select/difference.h"

enum {
    FRAME_BYTES = 256,              /* what a file needs beyond its groups */
    MAX_APP_PLAIN_BYTES = 128 << 20 /* far past what any ART loads */
};

static int dm_version(const struct merge *merge)
{
    return dm_choose_version(art_options_of(&merge->inputs)->version, merge->counts.version,
                             !merge->counts.only_build_tools);
}

static int choose_version(struct merge *merge, const struct profile *profile)
{
    const struct art_options *options = art_options_of(&merge->inputs);
    int usual = merge->counts.version;
    int version = profile_fitting_version(profile, usual);

    if (options->version) {
        return options->version;
    }
    /* Registered code supplies the id counts. */
    if (options->dm && merge->inputs.own_files > 0) {
        return dm_version(merge);
    }
    if (version != usual) {
        merge_warn(merge,
                   "The profile is in version %03d, since %03d needs id counts that some uploads "
                   "lack. Register the dex files with `fleetprof build add`.",
                   version, usual);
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
                   name, version, limit, profile_art_limits(version).note, summary->plain_bytes);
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

/* Fails as dm_write() does. */
static bool write_dm(const struct merge *merge, const struct dm_part *part,
                     struct result_file *file, struct error *error)
{
    const struct dex_set *code = &merge->inputs.code.own;
    bool outvoted = art_matching(&merge->counts)->unmatched_samples[FATE_OUTVOTED] > 0;
    struct write_summary summary;

    /* Each key went to the checksum of most devices, and those need not be of one version. */
    if (code->count == 0 && part->profile.groups.count > 1 && outvoted) {
        return error_set(error, ERROR_INVALID,
                         "devices run several versions of %s, and only the APK shows which dex "
                         "files belong together; register it with `fleetprof build add`",
                         part->apk);
    }
    if (!dm_write(part, dm_version(merge), code, &file->content, &summary, error)) {
        return false;
    }
    file->methods = (int64_t)summary.hot_methods;
    file->classes = (int64_t)summary.classes;
    return true;
}

/* Without its .dm an APK still installs, so one that would be refused is left out. */
static bool add_dm(struct merge *merge, const char *folder, const struct dm_part *part,
                   struct error *error)
{
    const char *extension = strrchr(part->apk, '.');
    int stem = (int)(extension ? (size_t)(extension - part->apk) : strlen(part->apk));
    struct result_file file = {
        .name = arena_printf(&merge->arena, "%s%.*s.dm", folder, stem, part->apk),
        .compressed = true,
    };

    if (!file.name) {
        return error_no_memory(error);
    }
    if (write_dm(merge, part, &file, error)) {
        return merge_add_file(merge, file, error);
    }
    buffer_fini(&file.content);
    if (error->code != ERROR_INVALID && error->code != ERROR_TOO_LARGE) {
        return false;
    }
    merge_warn(merge, "There is no %s: %s%s.", file.name, error->message,
               error->code == ERROR_TOO_LARGE ? "; make it smaller with --min-device-share" : "");
    return true;
}

/* Adds to the report's entry for the profile that was written last. */
static void report_apks(struct merge *merge, const struct dm_parts *parts)
{
    cJSON *profiles = merge_list(merge, "profiles");
    cJSON *entry = cJSON_GetArrayItem(profiles, cJSON_GetArraySize(profiles) - 1);
    cJSON *apks = json_array(entry, "apks");

    for (size_t i = 0; i < parts->count; i++) {
        if (parts->at[i].profile.groups.count > 0) {
            json_text(apks, NULL, parts->at[i].apk);
        }
    }
}

static bool write_app_profile(struct merge *merge, const char *folder,
                              const struct profile *profile, struct error *error)
{
    const char *name = arena_printf(&merge->arena, "%sprimary.prof", folder);

    if (!name) {
        return error_no_memory(error);
    }
    int version = choose_version(merge, profile);
    if (!add_profile(merge, name, profile, version, MAX_APP_PLAIN_BYTES, error)) {
        return false;
    }
    bool wants_dm = art_options_of(&merge->inputs)->dm;
    struct dm_parts parts = {0};
    bool ok = dm_split(profile, &merge->inputs.code.own, &parts, error);
    if (ok) {
        report_apks(merge, &parts);
    }
    if (ok && wants_dm && parts.count == 0) {
        merge_warn(merge, "There is no .dm, as no sample names an APK. Register the APK with "
                          "`fleetprof build add`.");
    }
    for (size_t i = 0; ok && wants_dm && i < parts.count; i++) {
        ok = add_dm(merge, folder, &parts.at[i], error);
    }
    dm_parts_fini(&parts);
    return ok;
}

static int compare_key_with_column(const void *key, const void *column)
{
    return key_compare(key, ((const struct column *)column)->key);
}

/* Whether only a device or two of many have the dex file. */
static bool is_lone_dex(const struct merge_counts *counts, const char *key)
{
    const struct column *column = vec_find(&counts->columns, key, compare_key_with_column);

    return column && column->samples <= 2 && 2 * column->samples < counts->devices;
}

/* Whether ART could load the whole profile, in the version that its `common` part would have. */
static bool check_loadable(struct merge *merge, const struct profile *profile,
                           const struct profile *common, bool *is_loadable, struct error *error)
{
    int asked = art_options_of(&merge->inputs)->version;
    int version = asked ? asked : profile_fitting_version(common, merge->counts.version);
    struct write_summary summary;
    struct buffer trial = {0};

    *is_loadable = profile_write(profile, version, &merge->inputs.code.own,
                                 profile_art_limits(version).plain_bytes, &trial, &summary, error);
    buffer_fini(&trial);
    return *is_loadable || error->code == ERROR_TOO_LARGE || error->code == ERROR_INVALID;
}

/* `common` is the profile without its lone dex files. */
static bool write_what_loads(struct merge *merge, const char *folder, const struct profile *profile,
                             const struct profile *common, struct error *error)
{
    size_t lone = profile->groups.count - common->groups.count;
    bool is_loadable = true;

    if (lone > 0 && common->groups.count > 0 &&
        !check_loadable(merge, profile, common, &is_loadable, error)) {
        return false;
    }
    if (is_loadable) {
        return write_app_profile(merge, folder, profile, error);
    }
    merge_warn(merge,
               "%sprimary.prof lacks the dex files that only one or two devices have (%zu), as ART "
               "could not load it with them. Register the APKs to tell which are the app's.",
               folder, lone);
    return write_app_profile(merge, folder, common, error);
}

/* Without registered code, any device can add dex files, and so must not crowd out the others. */
bool add_app_profile(struct merge *merge, const char *folder, const struct profile *profile,
                     struct error *error)
{
    struct profile common;

    if (merge->inputs.own_files > 0) {
        return write_app_profile(merge, folder, profile, error);
    }
    bool ok = profile_view_init(&common, profile, error);
    for (size_t i = 0; ok && i < profile->groups.count; i++) {
        const char *key = profile->groups.at[i].key;
        if (!is_lone_dex(&merge->counts, key)) {
            ok = profile_view_add(&common, i, key, error);
        }
    }
    if (ok) {
        ok = write_what_loads(merge, folder, profile, &common, error);
    }
    profile_fini(&common);
    return ok;
}

struct package_size {
    size_t package;
    int64_t devices;
    size_t bytes;
    size_t groups;
};

static int compare_by_devices(const void *left, const void *right)
{
    const struct package_size *a = left;
    const struct package_size *b = right;
    return a->devices != b->devices ? COMPARE(b->devices, a->devices)
                                    : COMPARE(a->package, b->package);
}

static void keep_what_fits(struct merge *merge, struct package_size *sizes, int version, bool *kept)
{
    struct art_limits room = profile_art_limits(version);
    size_t count = merge->counts.packages.count;
    int64_t dropped = 0;

    room.plain_bytes -= FRAME_BYTES;
    qsort(sizes, count, sizeof *sizes, compare_by_devices);
    for (const struct package_size *size = sizes; size < sizes + count; size++) {
        if (size->bytes <= room.plain_bytes && size->groups <= room.groups) {
            room.plain_bytes -= size->bytes;
            room.groups -= size->groups;
        } else {
            kept[size->package] = false;
            dropped++;
        }
    }
    json_integer(merge->details, "packages_trimmed", dropped);
    merge_warn(merge,
               "The union is larger than ART can load, so boot.prof lacks %lld of %zu packages, "
               "those with the fewest devices. The selection counts them all.",
               (long long)dropped, count);
}

/* Clears `kept` for the packages that do not fit. `all` is the union of those kept so far. */
static bool drop_packages(struct merge *merge, const struct profile *all, int version, bool *kept,
                          struct error *error)
{
    const struct merge_counts *counts = &merge->counts;
    size_t *bytes = arena_array(&merge->arena, all->groups.count, sizeof *bytes);
    struct package_size *sizes = arena_array(&merge->arena, counts->packages.count, sizeof *sizes);

    if (!bytes || !sizes) {
        return error_no_memory(error);
    }
    if (!profile_measure(all, version, &merge->inputs.code.own, bytes, error)) {
        return false;
    }
    for (size_t i = 0; i < counts->packages.count; i++) {
        sizes[i] = (struct package_size){.package = i, .devices = counts->packages.at[i].devices};
    }
    for (size_t i = 0, group = 0; i < counts->columns.count; i++) {
        size_t package = counts->columns.at[i].package;
        if (kept[package]) {
            sizes[package].bytes += bytes[group++];
            sizes[package].groups++;
        }
    }
    keep_what_fits(merge, sizes, version, kept);
    return true;
}

static void hide_rare_packages(struct merge *merge, bool *kept)
{
    int64_t hidden = 0;

    for (size_t i = 0; i < merge->counts.packages.count; i++) {
        const struct package *package = &merge->counts.packages.at[i];
        kept[i] = !package_is_rare(package, merge->min_package_devices);
        hidden += !kept[i] && package->devices > 0;
    }
    if (hidden > 0) {
        json_integer(merge->details, "packages_hidden", hidden);
    }
}

static bool add_boot_profile(struct merge *merge, struct profile *profile, bool *kept,
                             struct error *error)
{
    int version = choose_version(merge, profile);
    size_t limit = profile_art_limits(version).plain_bytes;

    if (add_profile(merge, "boot.prof", profile, version, limit, error)) {
        return true;
    }
    if (error->code != ERROR_TOO_LARGE || !drop_packages(merge, profile, version, kept, error)) {
        return false;
    }
    profile_fini(profile);
    if (!art_union(&merge->counts, kept, version, profile, error)) {
        return false;
    }
    return add_profile(merge, "boot.prof", profile, version, limit, error);
}

bool add_boot_union(struct merge *merge, struct error *error)
{
    const struct merge_counts *counts = &merge->counts;
    bool *kept = arena_array(&merge->arena, counts->packages.count, sizeof *kept);
    struct profile profile;

    if (!kept) {
        return error_no_memory(error);
    }
    hide_rare_packages(merge, kept);
    bool ok = art_union(counts, kept, counts->version, &profile, error);
    if (ok) {
        ok = add_boot_profile(merge, &profile, kept, error);
    }
    profile_fini(&profile);
    return ok;
}

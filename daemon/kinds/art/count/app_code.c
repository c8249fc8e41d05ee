/*
 * The search lists the versions of the app that the build has samples of, for whichever build they
 * were registered. It chooses one to write profiles for, and adds the others as updates.
 */
#include "kinds/art/count/app_code.h"

#include "art/options.h"
#include "art/profile.h"
#include "store/code.h"

/* The APKs that were registered together, as far as the build has samples of them. */
struct app_version {
    struct dex_file_rows files;
    int64_t devices;
};

/* A slot with samples of the app. */
struct app_slot {
    int64_t stream;
    int64_t number;
    int64_t checksum;
    int64_t version; /* the oldest that has the checksum, or NO_VERSION */
};

#define NO_VERSION INT64_C(-1)

/* That a device has run a version. */
struct device_version {
    int64_t device;
    int64_t version;
};

struct app_search {
    struct tx *tx;
    const char *package;
    struct arena *arena;              /* also for the next three vectors */
    VEC(struct app_slot) slots;       /* by stream and number */
    VEC(struct app_version) versions; /* the oldest first */
    VEC(struct dex_file_row) chosen;  /* the files to write for, and then the updates */
    bool has_registered_slot;

    /* For finding the commonest version. */
    VEC(struct device_version) seen;
    size_t first_slot; /* of the stream that is being read */
    size_t end_slot;
    struct ids members; /* of that stream */
    struct ids devices; /* beside them */
};

bool app_owns_boot_slot(const char *package, struct dex_file_rows files,
                        const struct slot_row *slot)
{
    const char *process = key_package(slot->key);
    bool is_apk = span_has_suffix(key_container(slot->key), ".apk");

    if (process && strcmp(process, package) == 0) {
        return is_apk || code_has_checksum(files, slot->checksum);
    }
    /* An app's code also runs in system server, and before its process has a name. */
    bool is_no_other_apps =
        !process || strcmp(process, "android") == 0 || strcmp(process, "unknown") == 0;
    return is_apk && is_no_other_apps && code_has_checksum(files, slot->checksum);
}

static bool list_versions(struct app_search *search, struct dex_file_rows used)
{
    for (size_t i = 0; i < used.count; i++) {
        bool is_new = i == 0 || used.at[i - 1].version != used.at[i].version;
        if (is_new && !arena_push(search->arena, &search->versions,
                                  (struct app_version){.files.at = &used.at[i]})) {
            return false;
        }
        vec_last(&search->versions)->files.count++;
    }
    return true;
}

static int64_t oldest_version_with(const struct app_search *search, int64_t checksum)
{
    for (size_t i = 0; i < search->versions.count; i++) {
        if (code_has_checksum(search->versions.at[i].files, checksum)) {
            return (int64_t)i;
        }
    }
    return NO_VERSION;
}

static bool list_slots(struct app_search *search, int64_t build, bool is_boot,
                       struct dex_file_rows used, struct error *error)
{
    const char *package = is_boot ? "" : search->package;
    struct stream_row stream;
    struct slot_rows slots;

    if (!store_find_stream(search->tx, build, is_boot ? KIND_BOOT : KIND_REGULAR, package,
                           search->arena, &stream, error)) {
        return false;
    }
    if (!store_list_slots(search->tx, stream.id, search->arena, &slots, error)) {
        return false;
    }
    for (size_t i = 0; i < slots.count; i++) {
        const struct slot_row *row = &slots.at[i];
        if (is_boot && !app_owns_boot_slot(search->package, used, row)) {
            continue;
        }
        struct app_slot slot = {stream.id, row->number, row->checksum,
                                oldest_version_with(search, row->checksum)};
        search->has_registered_slot |= slot.version != NO_VERSION;
        if (!arena_push(search->arena, &search->slots, slot)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool note_member(void *context, const struct member_row *member, struct error *error)
{
    struct app_search *search = context;

    if (!vec_push(&search->members, member->id) || !vec_push(&search->devices, member->device)) {
        return error_no_memory(error);
    }
    return true;
}

/* Versions share dex files, so a slot proves only the oldest version that has its checksum. */
static bool note_roster(void *context, size_t number, struct roster roster, struct error *error)
{
    struct app_search *search = context;
    struct device_version newest = {search->devices.at[number], NO_VERSION};
    const struct app_slot *slot = search->slots.at + search->first_slot;
    const struct app_slot *end = search->slots.at + search->end_slot;

    for (struct roster_reader in = roster_open(roster.slots); roster_next(&in);) {
        while (slot < end && slot->number < in.slot) {
            slot++;
        }
        if (slot < end && slot->number == in.slot) {
            newest.version = MAX(newest.version, slot->version);
        }
    }
    if (newest.version != NO_VERSION && !vec_push(&search->seen, newest)) {
        return error_no_memory(error);
    }
    return true;
}

static bool list_device_versions(struct app_search *search, struct error *error)
{
    while (search->end_slot < search->slots.count) {
        search->first_slot = search->end_slot;
        int64_t stream = search->slots.at[search->first_slot].stream;
        while (search->end_slot < search->slots.count &&
               search->slots.at[search->end_slot].stream == stream) {
            search->end_slot++;
        }
        search->members.count = search->devices.count = 0;
        if (!store_each_member(search->tx, stream, note_member, search, error)) {
            return false;
        }
        if (!store_each_roster(search->tx, search->members.at, search->members.count, false,
                               note_roster, search, error)) {
            return false;
        }
    }
    return true;
}

/* By device, with its newest version first. */
static int compare_device_versions(const void *left, const void *right)
{
    const struct device_version *a = left;
    const struct device_version *b = right;

    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(b->version, a->version);
}

/* A device counts once, for the newest version that it has run. A tie goes to the newer one. */
static bool find_commonest(struct app_search *search, const struct app_version **commonest,
                           struct error *error)
{
    bool ok = search->versions.count == 1 || list_device_versions(search, error);

    vec_sort(&search->seen, compare_device_versions);
    for (size_t i = 0; i < search->seen.count; i++) {
        const struct device_version *seen = &search->seen.at[i];
        if (i == 0 || seen[-1].device != seen->device) {
            search->versions.at[seen->version].devices++;
        }
    }
    *commonest = search->versions.at;
    for (size_t i = 1; i < search->versions.count; i++) {
        if (search->versions.at[i].devices >= (*commonest)->devices) {
            *commonest = &search->versions.at[i];
        }
    }
    vec_free(&search->seen);
    vec_free(&search->members);
    vec_free(&search->devices);
    return ok;
}

static bool has_jar(struct dex_file_rows files, const char *digest)
{
    for (size_t i = 0; i < files.count; i++) {
        if (strcmp(files.at[i].jar_digest, digest) == 0) {
            return true;
        }
    }
    return false;
}

/* Adds the jars among `files` that are not chosen yet. False if memory runs out. */
static bool choose_jars(struct app_search *search, struct dex_file_rows files, bool as_updates)
{
    size_t chosen_before = search->chosen.count;

    for (size_t i = 0; i < files.count; i++) {
        struct dex_file_row file = files.at[i];
        struct dex_file_rows earlier = {search->chosen.at, chosen_before};
        file.is_update = as_updates;
        if (!has_jar(earlier, file.jar_digest) &&
            !arena_push(search->arena, &search->chosen, file)) {
            return false;
        }
    }
    return true;
}

/* Whether the version is the chosen one again, perhaps with more splits. */
static bool extends_chosen(const struct app_search *search, const struct app_version *version)
{
    for (size_t i = 0; i < search->chosen.count; i++) {
        if (!has_jar(version->files, search->chosen.at[i].jar_digest)) {
            return false;
        }
    }
    return true;
}

/* Whether the version has a dex file with samples that no chosen file has. */
static bool covers_more_slots(const struct app_search *search, const struct app_version *version)
{
    struct dex_file_rows chosen = {search->chosen.at, search->chosen.count};

    for (size_t i = 0; i < search->slots.count; i++) {
        const struct app_slot *slot = &search->slots.at[i];
        if (slot->version != NO_VERSION && code_has_checksum(version->files, slot->checksum) &&
            !code_has_checksum(chosen, slot->checksum)) {
            return true;
        }
    }
    return false;
}

/* The order in which the store lists a build's own files. */
static int compare_files(const void *left, const void *right)
{
    const struct dex_file_row *a = left;
    const struct dex_file_row *b = right;
    int order = strcmp(a->jar, b->jar);

    return order ? order : COMPARE(a->position, b->position);
}

/* False if memory runs out. */
static bool choose_files(struct app_search *search, struct dex_file_rows target,
                         struct dex_file_rows updates)
{
    const struct app_version *versions = search->versions.at;
    bool ok = choose_jars(search, target, false);

    for (size_t i = 0; ok && i < search->versions.count; i++) {
        if (extends_chosen(search, &versions[i]) && covers_more_slots(search, &versions[i])) {
            ok = choose_jars(search, versions[i].files, false);
        }
    }
    vec_sort(&search->chosen, compare_files);
    if (ok) {
        ok = choose_jars(search, updates, true);
    }
    for (size_t i = 0; ok && i < search->versions.count; i++) {
        if (covers_more_slots(search, &versions[i])) {
            ok = choose_jars(search, versions[i].files, true);
        }
    }
    return ok;
}

/* The platform's jars have no package either, but are no version of the unnamed app. */
static bool is_only_the_platform(const struct app_search *search, struct dex_file_rows registered)
{
    for (size_t i = 0; i < registered.count; i++) {
        if (strcmp(registered.at[i].role, ROLE_APP) == 0) {
            return false;
        }
    }
    for (size_t i = 0; i < search->slots.count; i++) {
        if (code_has_checksum(registered, search->slots.at[i].checksum)) {
            return false;
        }
    }
    return true;
}

/* Adds to the build's registered `files` those of other builds that its samples need. */
static bool add_borrowed(struct app_search *search, struct dex_file_rows *files,
                         struct error *error)
{
    struct dex_file_rows target = {files->at, 0};
    struct dex_file_rows updates = *files;

    if (is_only_the_platform(search, *files)) {
        updates.count = 0;
    }
    /* The store lists the build's own files before its updates. */
    for (; updates.count > 0 && !updates.at->is_update; updates.at++, updates.count--) {
        target.count++;
    }
    if (target.count == 0) {
        const struct app_version *commonest;
        if (!find_commonest(search, &commonest, error)) {
            return false;
        }
        target = commonest->files;
    }
    if (!choose_files(search, target, updates)) {
        return error_no_memory(error);
    }
    *files = (struct dex_file_rows){search->chosen.at, search->chosen.count};
    return true;
}

bool app_code_find(struct tx *tx, int64_t build, const char *package, struct arena *arena,
                   struct app_code *code, struct error *error)
{
    struct app_search search = {.tx = tx, .package = package, .arena = arena};
    struct dex_file_rows used;

    if (!store_list_dex_files(tx, build, package, arena, &code->files, error)) {
        return false;
    }
    if (!store_list_used_app_files(tx, build, package, arena, &used, error)) {
        return false;
    }
    if (!list_versions(&search, used)) {
        return error_no_memory(error);
    }
    if (!list_slots(&search, build, false, used, error)) {
        return false;
    }
    size_t regular_slots = search.slots.count;
    if (*package && !list_slots(&search, build, true, used, error)) {
        return false;
    }
    code->in_boot_profiles = search.slots.count > regular_slots;
    return search.has_registered_slot ? add_borrowed(&search, &code->files, error) : true;
}

bool code_list(struct tx *tx, int64_t build, const char *package, struct code *code,
               struct error *error)
{
    struct app_code app;

    if (!package) {
        return code_list_platform(tx, build, &code->arena, &code->files, error);
    }
    if (!app_code_find(tx, build, package, &code->arena, &app, error)) {
        return false;
    }
    code->files = app.files;
    return true;
}

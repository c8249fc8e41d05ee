#include "store/app_code.h"

#include "format/profile.h"
#include "merge/kind.h"
#include "store/code.h"

/* A slot with samples of the app. */
struct use {
    int64_t stream;
    struct slot_row slot;
    int64_t devices;
    bool explained; /* a file that was taken has its checksum */
};

/* An APK that another build registered. */
struct candidate {
    struct dex_file_rows files;
    int64_t samples; /* of all its dex files */
    size_t age;
};

struct search {
    struct tx *tx;
    const char *package;
    struct arena *arena;
    VEC(struct use) uses; /* by stream and slot */
    VEC(struct candidate) candidates;
    VEC(struct dex_file_row) own;
    VEC(struct dex_file_row) updates;
    VEC(struct span) parts; /* those of the app that `own` has; see part_of() */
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

static bool list_uses(struct search *search, int64_t build, const struct kind *kind,
                      struct dex_file_rows known, struct error *error)
{
    const char *package = kind->spans_packages ? "" : search->package;
    struct stream_row stream;
    struct slot_rows slots;

    if (!store_find_stream(search->tx, build, kind->name, package, search->arena, &stream, error) ||
        !store_list_slots(search->tx, stream.id, search->arena, &slots, error)) {
        return false;
    }
    for (size_t i = 0; i < slots.count; i++) {
        if (kind->spans_packages && !app_owns_boot_slot(search->package, known, &slots.at[i])) {
            continue;
        }
        if (!vec_push(&search->uses, (struct use){stream.id, slots.at[i], 0, false})) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* The first use of these files that nothing explains so far, or NULL. */
static const struct use *find_open_use(const struct search *search, struct dex_file_rows files)
{
    for (size_t i = 0; i < search->uses.count; i++) {
        const struct use *use = &search->uses.at[i];
        if (!use->explained && code_has_checksum(files, use->slot.checksum)) {
            return use;
        }
    }
    return NULL;
}

static bool list_candidates(struct search *search, struct dex_file_rows used)
{
    for (size_t first = 0, end; first < used.count; first = end) {
        end = first + 1;
        while (end < used.count && used.at[end].position > 0) {
            end++;
        }
        struct candidate candidate = {{used.at + first, end - first}, .age = first};
        if (find_open_use(search, candidate.files) && !vec_push(&search->candidates, candidate)) {
            return false;
        }
    }
    return true;
}

struct headcount {
    struct use *uses; /* those of one stream */
    size_t count;
    struct ids members;
};

static bool note_member(void *context, const struct member_row *member, struct error *error)
{
    struct headcount *headcount = context;
    return vec_push(&headcount->members, member->id) || error_no_memory(error);
}

static bool count_roster(void *context, size_t number, struct span roster, struct error *error)
{
    const struct headcount *headcount = context;
    size_t at = 0;

    (void)number;
    (void)error;
    for (struct roster_reader in = roster_open(roster); roster_next(&in);) {
        while (at < headcount->count && headcount->uses[at].slot.number < in.slot) {
            at++;
        }
        if (at < headcount->count && headcount->uses[at].slot.number == in.slot) {
            headcount->uses[at].devices++;
        }
    }
    return true;
}

static bool count_devices(struct search *search, struct error *error)
{
    bool ok = true;

    for (size_t first = 0; ok && first < search->uses.count;) {
        struct headcount headcount = {.uses = &search->uses.at[first]};
        int64_t stream = headcount.uses->stream;
        for (; first < search->uses.count && search->uses.at[first].stream == stream; first++) {
            headcount.count++;
        }
        ok = store_each_member(search->tx, stream, note_member, &headcount, error) &&
             store_each_roster(search->tx, headcount.members.at, headcount.members.count,
                               count_roster, &headcount, error);
        vec_free(&headcount.members);
    }
    return ok;
}

/*
 * By the mean devices of their dex files, and then the newest first. Versions of an app share some
 * dex files, so one that no device runs can still have samples.
 */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = COMPARE(b->samples * (int64_t)a->files.count, a->samples * (int64_t)b->files.count);

    return order ? order : COMPARE(a->age, b->age);
}

static bool rank_candidates(struct search *search, struct error *error)
{
    if (search->candidates.count < 2) {
        return true;
    }
    if (!count_devices(search, error)) {
        return false;
    }
    for (size_t i = 0; i < search->candidates.count; i++) {
        struct candidate *candidate = &search->candidates.at[i];
        for (size_t j = 0; j < search->uses.count; j++) {
            if (code_has_checksum(candidate->files, search->uses.at[j].slot.checksum)) {
                candidate->samples += search->uses.at[j].devices;
            }
        }
    }
    vec_sort(&search->candidates, compare_candidates);
    return true;
}

static void explain_uses(struct search *search, struct dex_file_rows files)
{
    for (size_t i = 0; i < search->uses.count; i++) {
        search->uses.at[i].explained |= code_has_checksum(files, search->uses.at[i].slot.checksum);
    }
}

static bool take_files(struct search *search, struct dex_file_rows files, bool as_updates)
{
    for (size_t i = 0; i < files.count; i++) {
        struct dex_file_row file = files.at[i];
        file.is_update = as_updates;
        if (!(as_updates ? vec_push(&search->updates, file) : vec_push(&search->own, file))) {
            return false;
        }
    }
    return true;
}

/* The installer names each split split_NAME.apk. Whatever else an APK is called, it is the base. */
static struct span part_of(const struct use *use)
{
    struct span container = key_container(use->slot.key);
    return span_has_prefix(container, "split_") ? container : span_of_text("base");
}

static bool own_has(const struct search *search, struct span part, const char *name)
{
    bool found = false;

    for (size_t i = 0; i < search->parts.count; i++) {
        found |= span_equal(search->parts.at[i], part);
    }
    for (size_t i = 0; i < search->own.count; i++) {
        found |= strcmp(search->own.at[i].jar, name) == 0;
    }
    return found;
}

/* Each part of the app gets its best candidate. Other versions of it are pooled into that one. */
static bool take_candidates(struct search *search, bool build_has_own)
{
    for (size_t i = 0; i < search->candidates.count; i++) {
        struct dex_file_rows files = search->candidates.at[i].files;
        const struct use *use = find_open_use(search, files);
        if (!use) {
            continue;
        }
        bool is_update = build_has_own || own_has(search, part_of(use), files.at[0].jar);
        if (!take_files(search, files, is_update) || !vec_push(&search->parts, part_of(use))) {
            return false;
        }
        explain_uses(search, files);
    }
    return true;
}

/* The platform's jars have no package either, but are no version of the unnamed app. */
static bool is_only_the_platform(const struct search *search, struct dex_file_rows registered)
{
    for (size_t i = 0; i < registered.count; i++) {
        if (strcmp(registered.at[i].role, ROLE_APP) == 0) {
            return false;
        }
    }
    for (size_t i = 0; i < search->uses.count; i++) {
        if (search->uses.at[i].explained) {
            return false;
        }
    }
    return true;
}

/* As the store lists a build's own. */
static int compare_files(const void *left, const void *right)
{
    const struct dex_file_row *a = left;
    const struct dex_file_row *b = right;
    int order = strcmp(a->jar, b->jar);

    return order ? order : COMPARE(a->position, b->position);
}

static bool choose_files(struct search *search, struct dex_file_rows registered,
                         struct dex_file_rows *files)
{
    if (is_only_the_platform(search, registered)) {
        registered.count = 0;
    }
    for (size_t i = 0; i < registered.count; i++) {
        if (!take_files(search, (struct dex_file_rows){&registered.at[i], 1},
                        registered.at[i].is_update)) {
            return false;
        }
    }
    if (!take_candidates(search, registered.count > 0)) {
        return false;
    }
    vec_sort(&search->own, compare_files);

    size_t own = search->own.count;
    files->count = own + search->updates.count;
    files->at = arena_array(search->arena, files->count, sizeof *files->at);
    for (size_t i = 0; files->at && i < files->count; i++) {
        files->at[i] = i < own ? search->own.at[i] : search->updates.at[i - own];
    }
    return files->at != NULL;
}

static bool run_search(struct search *search, int64_t build, struct app_code *code,
                       struct error *error)
{
    struct dex_file_rows used;

    if (!store_list_dex_files(search->tx, build, search->package, search->arena, &code->files,
                              error) ||
        !store_list_used_app_files(search->tx, build, search->package, search->arena, &used,
                                   error)) {
        return false;
    }
    if (!list_uses(search, build, &kind_regular, used, error)) {
        return false;
    }
    size_t regular_uses = search->uses.count;
    if (*search->package && !list_uses(search, build, &kind_boot, used, error)) {
        return false;
    }
    code->in_boot_profiles = search->uses.count > regular_uses;

    explain_uses(search, code->files);
    if (!list_candidates(search, used)) {
        return error_no_memory(error);
    }
    if (search->candidates.count == 0) {
        return true;
    }
    if (!rank_candidates(search, error)) {
        return false;
    }
    return choose_files(search, code->files, &code->files) || error_no_memory(error);
}

bool app_code_find(struct tx *tx, int64_t build, const char *package, struct arena *arena,
                   struct app_code *code, struct error *error)
{
    struct search search = {.tx = tx, .package = package, .arena = arena};
    bool ok = run_search(&search, build, code, error);

    vec_free(&search.uses);
    vec_free(&search.candidates);
    vec_free(&search.own);
    vec_free(&search.updates);
    vec_free(&search.parts);
    return ok;
}

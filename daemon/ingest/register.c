/* Dex entries are stored as they come, to bound memory. The jars follow in one transaction. */
#include "ingest/register.h"

#include "archive/compress.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/utf8.h"
#include "dex/apk_manifest.h"
#include "dex/mapping_read.h"
#include "dex/minified.h"
#include "store/code.h"

struct scanned_jar {
    struct new_jar jar;
    struct dex_id *ids; /* of its files */
    bool role_is_guess;
    enum jar_change change;
};

struct registering {
    struct store *store;
    const struct registration *registration;
    struct mapping *mapping; /* NULL if the registration names none */
    struct arena arena;
    VEC(struct scanned_jar) jars;
    struct dex_entry_row entry; /* on its way to the store */
};

static bool write_entry(struct tx *tx, void *context, struct error *error)
{
    return store_put_dex_entry(tx, &((struct registering *)context)->entry, error);
}

static bool keep_entry(struct registering *scan, struct span bytes, const char **sha256,
                       struct error *error)
{
    struct digest digest = digest_of(bytes);
    struct buffer deflated = {0};

    *sha256 = arena_text(&scan->arena, digest.hex);
    if (!*sha256) {
        return error_no_memory(error);
    }
    bool ok = compress_append(bytes, &deflated, error);
    if (ok) {
        scan->entry = (struct dex_entry_row){*sha256, (int64_t)bytes.size, buffer_span(&deflated)};
        ok = store_write(scan->store, write_entry, scan, error);
    }
    buffer_fini(&deflated);
    return ok;
}

static bool keep_files(struct registering *scan, const struct jar *jar, struct scanned_jar *scanned,
                       struct error *error)
{
    struct dex_file_row *files = scanned->jar.files.at;
    struct buffer summary = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < jar->dex_files.count; i++) {
        const struct jar_dex *dex = &jar->dex_files.at[i];
        files[i] = (struct dex_file_row){.header_offset = (int64_t)dex->offset,
                                         .checksum = dex->dex.id.checksum,
                                         .other_checksum = dex->dex.other_checksum};
        scanned->ids[i] = dex->dex.id;
        /* The dex files of one container share its entry. */
        if (i > 0 && dex->offset > 0) {
            files[i].entry = files[i - 1].entry;
        } else {
            ok = keep_entry(scan, dex->entry, &files[i].entry, error);
        }
        buffer_printf(&summary, "%s %08x\n", ok ? files[i].entry : "", dex->dex.id.checksum);
    }
    struct digest digest = digest_of(buffer_span(&summary));
    scanned->jar.digest = arena_text(&scan->arena, digest.hex);
    if (ok && (summary.failed || !scanned->jar.digest)) {
        ok = error_no_memory(error);
    }
    buffer_fini(&summary);
    return ok;
}

static const char *role_of(const struct registration *registration, const struct jar *jar)
{
    static const char *const names[] = {
        [JAR_ROLE_BOOT] = ROLE_BOOT,
        [JAR_ROLE_MAINLINE] = ROLE_MAINLINE,
        [JAR_ROLE_SYSTEM_SERVER] = ROLE_SYSTEM_SERVER,
        [JAR_ROLE_UNKNOWN] = ROLE_BOOT,
    };
    const char *given = registration->role;

    /* System server runs a few APKs, but none is ever on the boot classpath. */
    if (given && (!jar->is_apk || strcmp(given, ROLE_SYSTEM_SERVER) == 0)) {
        return given;
    }
    return registration->package || jar->is_apk ? ROLE_APP : names[jar->role];
}

/* It stays empty for the platform's code, and for an app that nothing names. */
static bool find_package(struct registering *scan, const struct jar *jar, struct new_jar *found,
                         struct error *error)
{
    const char *given = scan->registration->package;
    struct package_name named;

    found->package = given ? given : "";
    if (given || !jar->has_manifest || strcmp(found->role, ROLE_APP) != 0) {
        return true;
    }
    if (!apk_manifest_package(jar->manifest, &named, error)) {
        return error_wrap(error, "%s needs --package, as its AndroidManifest.xml cannot be read",
                          jar->name);
    }
    found->package = arena_text(&scan->arena, named.text);
    if (!found->package) {
        return error_no_memory(error);
    }
    return true;
}

/* The second of two jars with one name would replace the first. They come in a row. */
static bool check_no_rival(const struct registering *scan, const struct new_jar *jar,
                           struct error *error)
{
    for (size_t i = scan->jars.count; i-- > 0;) {
        const struct new_jar *other = &scan->jars.at[i].jar;
        if (strcmp(other->name, jar->name) != 0) {
            break;
        }
        if (strcmp(other->package, jar->package) == 0 && strcmp(other->digest, jar->digest) != 0) {
            return error_set(error, ERROR_BAD_FILE,
                             "two files named %s have different code for one app; unpack the "
                             "archive and add the one that devices run",
                             jar->name);
        }
    }
    return true;
}

/* Names the code once for a trial, so that no merge is the first to fail at it. */
static bool check_mapping(const struct registering *scan, const struct jar *jar,
                          struct error *error)
{
    struct dex_set trial = {0};

    if (!scan->mapping) {
        return true;
    }
    if (!minified_check_mapping(jar, scan->mapping, error)) {
        return false;
    }
    bool ok = jar_add_with_mapping(&trial, jar, scan->mapping, error);
    dex_set_fini(&trial);
    return ok;
}

static bool visit_jar(void *context, const struct jar *jar, struct error *error)
{
    struct registering *scan = context;
    const struct registration *registration = scan->registration;
    size_t count = jar->dex_files.count;
    struct scanned_jar scanned = {
        .jar = {.name = arena_text(&scan->arena, jar->name),
                .role = role_of(registration, jar),
                .is_update = registration->update,
                .mapping = registration->mapping ? registration->mapping : "",
                .files = {arena_array(&scan->arena, count, sizeof(struct dex_file_row)), count}},
        .ids = arena_array(&scan->arena, count, sizeof(struct dex_id)),
    };

    scanned.role_is_guess = jar->role == JAR_ROLE_UNKNOWN && !registration->role &&
                            strcmp(scanned.jar.role, ROLE_BOOT) == 0;
    if (!scanned.jar.name || !scanned.jar.files.at || !scanned.ids) {
        return error_no_memory(error);
    }
    /* A result's file is named after it. */
    if (strpbrk(jar->name, "/\\") || jar->name[0] == '.') {
        return error_set(error, ERROR_INVALID,
                         "the jar name \"%s\" has a slash or starts with a dot", jar->name);
    }
    if (!label_check("a jar's name", jar->name, error)) {
        return false;
    }
    if (!find_package(scan, jar, &scanned.jar, error)) {
        return false;
    }
    if (!check_mapping(scan, jar, error)) {
        return false;
    }
    if (!keep_files(scan, jar, &scanned, error)) {
        return false;
    }
    if (!check_no_rival(scan, &scanned.jar, error)) {
        return false;
    }
    if (!vec_push(&scan->jars, scanned)) {
        return error_no_memory(error);
    }
    return true;
}

static bool check_spares_used_code(struct tx *tx, int64_t build, const struct new_jar *jar,
                                   struct error *error)
{
    bool displaces;

    if (!store_jar_displaces_used(tx, build, jar, &displaces, error)) {
        return false;
    }
    if (displaces) {
        return error_set(error, ERROR_FORBIDDEN,
                         "%s would change the code, name, role or mapping of a file that devices "
                         "have sent samples of, which only an admin may do; give new code a build "
                         "name of its own",
                         jar->name);
    }
    return true;
}

/* A rebuilt jar comes without the archive that told its role, so it keeps its forerunner's. */
static bool write_jar(struct registering *scan, struct tx *tx, int64_t build,
                      struct scanned_jar *scanned, struct error *error)
{
    struct new_jar *jar = &scanned->jar;
    const char *role = NULL;

    if (scanned->role_is_guess &&
        !store_find_jar_role(tx, build, jar->name, &scan->arena, &role, error)) {
        return false;
    }
    jar->role = role ? role : jar->role;
    if (scan->registration->spares_used_code && !check_spares_used_code(tx, build, jar, error)) {
        return false;
    }
    return store_add_jar(tx, build, jar, &scanned->change, error);
}

static bool write_jars(struct tx *tx, void *context, struct error *error)
{
    struct registering *scan = context;
    const struct registration *registration = scan->registration;
    const char *subject =
        arena_printf(&scan->arena, "%s: %s", registration->build, registration->name);
    bool changed = false;
    int64_t build;

    if (!subject) {
        return error_no_memory(error);
    }
    if (!store_touch_build(tx, registration->build, clock_now(), &build, error)) {
        return false;
    }
    for (size_t i = 0; i < scan->jars.count; i++) {
        struct scanned_jar *scanned = &scan->jars.at[i];
        if (scanned->jar.files.count == 0) {
            continue;
        }
        if (!write_jar(scan, tx, build, scanned, error)) {
            return false;
        }
        changed |= scanned->change != JAR_UNCHANGED;
    }
    if (!changed) {
        return true;
    }
    return store_audit(tx, registration->actor, "build add", subject, error);
}

static void describe_jar(const struct scanned_jar *scanned, cJSON *object)
{
    static const char *const changes[] = {
        [JAR_ADDED] = "added", [JAR_REPLACED] = "replaced", [JAR_UNCHANGED] = "unchanged"};
    const struct new_jar *jar = &scanned->jar;

    json_text(object, "name", jar->name);
    json_text(object, "role", jar->role);
    json_text(object, "package", *jar->package ? jar->package : NULL);
    json_bool(object, "update", jar->is_update);
    json_text(object, "status", jar->files.count ? changes[scanned->change] : "no-dex");
    cJSON *files = json_array(object, "dex_files");
    for (size_t i = 0; i < jar->files.count; i++) {
        cJSON *file = json_object(files, NULL);
        json_printf(file, "checksum", "%08x", scanned->ids[i].checksum);
        json_integer(file, "methods", scanned->ids[i].method_ids);
        json_integer(file, "types", scanned->ids[i].type_ids);
    }
}

static bool load_mapping(struct tx *tx, void *context, struct error *error)
{
    struct registering *scan = context;

    if (code_load_mapping(tx, scan->registration->mapping, &scan->arena, &scan->mapping, error)) {
        return true;
    }
    /* The digest is the caller's word, so a missing entry is no damage to the store. */
    if (error->code == ERROR_CORRUPT) {
        return error_set(error, ERROR_NOT_FOUND,
                         "no mapping has that digest; send it to /v1/mappings first");
    }
    return false;
}

static bool scan_and_write(struct registering *scan, FILE *file, cJSON *answer, struct error *error)
{
    const struct registration *registration = scan->registration;

    if (registration->mapping && !store_read(scan->store, load_mapping, scan, error)) {
        return false;
    }
    if (!jars_scan(file, registration->name, &registration->limits, visit_jar, scan, error)) {
        return false;
    }
    if (!store_write(scan->store, write_jars, scan, error)) {
        return false;
    }
    cJSON *jars = json_array(answer, "jars");
    for (size_t i = 0; i < scan->jars.count; i++) {
        describe_jar(&scan->jars.at[i], json_object(jars, NULL));
    }
    return true;
}

bool register_jars(struct store *store, const struct registration *registration, FILE *file,
                   cJSON *answer, struct error *error)
{
    struct registering scan = {.store = store, .registration = registration};
    bool ok = scan_and_write(&scan, file, answer, error);

    vec_free(&scan.jars);
    mapping_free(scan.mapping);
    arena_fini(&scan.arena);
    return ok;
}

bool register_mapping(struct store *store, FILE *file, cJSON *answer, struct error *error)
{
    struct registering scan = {.store = store};
    struct buffer reduced = {0};
    const char *sha256;

    rewind(file);
    bool ok = mapping_read(file, &reduced, error);
    if (ok) {
        ok = keep_entry(&scan, buffer_span(&reduced), &sha256, error);
    }
    if (ok) {
        json_text(answer, "mapping", sha256);
    }
    buffer_fini(&reduced);
    arena_fini(&scan.arena);
    return ok;
}

static bool delete_jar(struct tx *tx, void *context, struct error *error)
{
    const struct registration *registration = context;
    char subject[2 * LABEL_MAX_BYTES + sizeof ": "];
    int64_t build;

    snprintf(subject, sizeof subject, "%s: %s", registration->build, registration->name);
    if (!store_find_build(tx, registration->build, &build, error)) {
        return false;
    }
    if (!store_remove_jar(tx, build, registration->package, registration->name, error)) {
        return false;
    }
    return store_audit(tx, registration->actor, "build unregister", subject, error);
}

bool unregister_jar(struct store *store, const struct registration *registration,
                    struct error *error)
{
    return store_write(store, delete_jar, (void *)registration, error);
}

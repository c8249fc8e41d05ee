/*
 * A file's first bytes and its entries' names tell what it is. A dex file or a jar is loaded and
 * visited. An archive's jars are loaded, visited and freed one at a time.
 *
 * A file that people send by mistake, such as a profile or an app bundle, is refused with advice.
 * Sizes count against the limits before anything is inflated.
 */
#include "dex/jars.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <zlib.h>

#include "archive/zip.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "dex/dex_tables.h"
#include "dex/jar_role.h"

enum jar_kind {
    JAR_KIND_DEX,
    JAR_KIND_ZIP,     /* a jar or APK, with or without dex files */
    JAR_KIND_ARCHIVE, /* a zip of those */
};

#define SUBMIT "send profiles with `fleetprof submit`"
#define ORIGINAL "add the jar or APK that it was made from"
#define DEXED "add the jar or APK that the Android build makes of it, which has classes.dex"

/* What a file is recognised by, and either its kind or why it is refused. */
struct jar_signature {
    const char *mark;
    enum jar_kind kind;
    const char *refusal;
};

/* Four bytes each, with the NUL if there are three. */
static const struct jar_signature magics[] = {
    {"dex\n", .kind = JAR_KIND_DEX},
    {"PK\3\4", .kind = JAR_KIND_ZIP},
    {"PK\5\6", .kind = JAR_KIND_ZIP},
    {"pro", .refusal = "an ART profile, not code; " SUBMIT},
    {"prm",
     .refusal = "a .profm file, which holds neither code nor samples; add the APK, and " SUBMIT},
    {"cdex", .refusal = "a compact dex file; " ORIGINAL},
    {"vdex", .refusal = "a vdex file; " ORIGINAL},
    {"\177ELF", .refusal = "compiled code, such as an oat or odex file; " ORIGINAL},
    {"dey\n", .refusal = "an odex file; " ORIGINAL},
    {"art\n", .refusal = "a compiled ART image; " ORIGINAL},
    {"\xca\xfe\xba\xbe", .refusal = "a Java class file; " DEXED},
};

/* Patterns for entries' names. The first that any entry matches decides. */
static const struct jar_signature contents[] = {
    {"classes.dex", .kind = JAR_KIND_ZIP},
    {"BundleConfig.pb", .refusal =
                            "an app bundle (.aab), whose dex files may change on the way to a "
                            "device; add the APKs, as made by `bundletool build-apks`"},
    {"apex_manifest.pb", .refusal = "an APEX; add the jars of its javalib folder"},
    {"R.txt", .refusal = "an Android library (.aar); add the APK of the app that uses it"},
    {"AndroidManifest.xml", .kind = JAR_KIND_ZIP},
    {"*.class", .refusal = "a jar of Java class files; " DEXED},
    {NULL, .kind = JAR_KIND_ARCHIVE}, /* see jar_path_is_member() */
    {"primary.*", .refusal = "a .dm file, not code; " SUBMIT},
    {"META-INF/*", .kind = JAR_KIND_ZIP},
    {"*.prof", .refusal = "a zip of profiles, not code; unpack it, and " SUBMIT},
    {"*.zip", .refusal = "a zip of zips, and archives nest only one deep; unpack it first"},
    {"*.dex", .refusal = "a zip with dex files but no classes.dex at its top; unpack it first"},
};

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, 0) == 0;
}

/* Whether an archive's entry is a jar or APK. macOS puts a "._" file beside each that it zips. */
static bool jar_path_is_member(const char *path)
{
    bool is_code = matches("*.jar", path) || matches("*.apk", path);

    return is_code && !matches("assets/*", path) && !matches("._*", jar_path_name(path));
}

static bool decide(const struct jar_signature *sign, enum jar_kind *kind, struct error *error)
{
    if (sign->refusal) {
        return error_set(error, ERROR_BAD_FILE, "this is %s", sign->refusal);
    }
    *kind = sign->kind;
    return true;
}

static const char *describe_unknown(struct span start)
{
    if (start.size == 0) {
        return "an empty file, not code; copy it again, or " SUBMIT;
    }
    if (span_starts_with(start, "\x1f\x8b", 2)) {
        return "a gzip file; unpack it if it holds code, and " SUBMIT;
    }
    for (size_t i = 0; i < start.size; i++) {
        if (start.data[i] < '\t') {
            return "not a jar, APK, dex file or zip of jars";
        }
    }
    return "text, not code; " SUBMIT;
}

/* Goes by the first bytes, so it takes an archive for JAR_KIND_ZIP. */
static bool jar_kind_of_file(FILE *file, enum jar_kind *kind, struct error *error)
{
    uint8_t bytes[256];

    if (fseeko(file, 0, SEEK_SET) != 0) {
        return error_system(error, "reading the file");
    }
    struct span start = {bytes, fread(bytes, 1, sizeof bytes, file)};
    if (ferror(file)) {
        return error_system(error, "reading the file");
    }
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        if (span_starts_with(start, magics[i].mark, 4)) {
            return decide(&magics[i], kind, error);
        }
    }
    return decide(&(struct jar_signature){.refusal = describe_unknown(start)}, kind, error);
}

static bool jar_kind_of_zip(const struct zip_reader *zip, enum jar_kind *kind, struct error *error)
{
    for (const struct jar_signature *sign = contents; sign < contents + COUNT_OF(contents);
         sign++) {
        for (size_t i = 0; i < zip->count; i++) {
            const char *path = zip_reader_name(zip, i);
            bool found = sign->mark ? matches(sign->mark, path) : jar_path_is_member(path);
            if (found) {
                return decide(sign, kind, error);
            }
        }
    }
    *kind = JAR_KIND_ZIP;
    return true;
}

struct jar_scan {
    const struct jar_limits *limits;
    uint64_t total_bytes;
    jar_visitor *visit;
    void *context;
    struct error *error;
};

/* A jar and the bytes that its dex files borrow. */
struct loaded_jar {
    struct jar jar;
    VEC(struct buffer) entries;
    uint64_t bytes;
};

/* A jar or APK in an archive. */
struct archive_member {
    const char *path;
    const char *name;
    enum jar_role role;
    size_t entry;
};

struct archive_members {
    VEC_FIELDS(struct archive_member);
};

static void unload(struct loaded_jar *loaded)
{
    for (size_t i = 0; i < loaded->jar.dex_files.count; i++) {
        dex_close(&loaded->jar.dex_files.at[i].dex);
    }
    for (size_t i = 0; i < loaded->entries.count; i++) {
        buffer_fini(&loaded->entries.at[i]);
    }
    vec_free(&loaded->jar.dex_files);
    vec_free(&loaded->entries);
}

static bool spend(struct jar_scan *scan, uint64_t *spent, uint64_t size, uint64_t limit,
                  const char *what)
{
    if (size > limit - *spent) {
        return error_set(scan->error, ERROR_TOO_LARGE,
                         "larger than the limit of %" PRIu64 " bytes for %s", limit, what);
    }
    *spent += size;
    return true;
}

static bool spend_on_file(struct jar_scan *scan, uint64_t size)
{
    return spend(scan, &scan->total_bytes, size, scan->limits->total_bytes,
                 "a whole file, inflated");
}

static bool spend_on_jar(struct jar_scan *scan, uint64_t *spent, uint64_t size)
{
    return spend(scan, spent, size, scan->limits->jar_bytes, "one jar");
}

static bool spend_on_both(struct jar_scan *scan, uint64_t *spent, uint64_t size)
{
    if (!spend_on_jar(scan, spent, size)) {
        return false;
    }
    return spend_on_file(scan, size);
}

static bool inflate_entry(struct jar_scan *scan, struct zip_reader *zip, size_t entry,
                          uint64_t *spent, struct buffer *out)
{
    uint64_t size = zip_reader_claim(zip, entry).size;

    if (!spend_on_both(scan, spent, size)) {
        return false;
    }
    return zip_reader_inflate(zip, entry, out, scan->error);
}

/* Opens each dex file of an entry whose CRC-32 is `crc`. */
static bool open_entry(struct jar_scan *scan, struct loaded_jar *loaded, struct span entry,
                       uint32_t crc)
{
    size_t offset = 0;
    do {
        if (!vec_push(&loaded->jar.dex_files, (struct jar_dex){.entry = entry, .offset = offset})) {
            return error_no_memory(scan->error);
        }
        struct dex *dex = &vec_last(&loaded->jar.dex_files)->dex;
        if (!dex_open(dex, entry, offset, crc, crc, scan->error)) {
            return false;
        }
        /* Each further dex file of a container may read all of it again, and index its strings. */
        if (offset > 0 && !spend_on_file(scan, entry.size)) {
            return false;
        }
        if (offset > 0 && !spend_on_jar(scan, &loaded->bytes, dex->tables->arena.total)) {
            return false;
        }
        offset = dex_next_offset(dex);
        crc++; /* as ART numbers the dex files of a container */
    } while (offset > 0);
    return true;
}

/* Inflates an entry into memory that lasts as long as the jar. */
static bool load_entry(struct jar_scan *scan, struct zip_reader *zip, size_t entry,
                       struct loaded_jar *loaded, struct span *bytes)
{
    if (!vec_push(&loaded->entries, (struct buffer){0})) {
        return error_no_memory(scan->error);
    }
    if (!inflate_entry(scan, zip, entry, &loaded->bytes, vec_last(&loaded->entries))) {
        return false;
    }
    *bytes = buffer_span(vec_last(&loaded->entries));
    return true;
}

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* Some libraries' jars have a manifest too, and a download may have lost its extension. */
static bool load_manifest(struct jar_scan *scan, struct zip_reader *zip, struct loaded_jar *loaded)
{
    static const char name[] = "AndroidManifest.xml";
    struct jar *jar = &loaded->jar;
    size_t entry;

    if (has_extension(jar->name, ".jar") || !zip_reader_find(zip, name, &entry)) {
        return true;
    }
    jar->is_apk = true;
    if (jar->dex_files.count == 0) {
        return true;
    }
    if (!load_entry(scan, zip, entry, loaded, &jar->manifest)) {
        return error_wrap(scan->error, "%s", name);
    }
    jar->has_manifest = true;
    return true;
}

static bool load_zip(struct jar_scan *scan, struct zip_reader *zip, struct loaded_jar *loaded)
{
    char name[40] = "classes.dex";
    for (size_t entry, next = 2; zip_reader_find(zip, name, &entry); next++) {
        struct span bytes;
        if (!load_entry(scan, zip, entry, loaded, &bytes)) {
            return error_wrap(scan->error, "%s", name);
        }
        if (!open_entry(scan, loaded, bytes, zip_reader_claim(zip, entry).crc32)) {
            return error_wrap(scan->error, "%s", name);
        }
        snprintf(name, sizeof name, "classes%zu.dex", next);
    }
    return load_manifest(scan, zip, loaded);
}

static bool read_whole(struct jar_scan *scan, FILE *file, uint64_t *spent, struct buffer *out)
{
    off_t size = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (size < 0 || fseeko(file, 0, SEEK_SET) != 0) {
        return error_system(scan->error, "seeking in the file");
    }
    if (!spend_on_both(scan, spent, (uint64_t)size)) {
        return false;
    }
    uint8_t *room = buffer_reserve(out, (size_t)size);
    if (!room) {
        return error_no_memory(scan->error);
    }
    out->size = fread(room, 1, (size_t)size, file);
    if (ferror(file)) {
        return error_system(scan->error, "reading the file");
    }
    return true;
}

/* With no zip entry to vouch for it, a bare dex file is checked and known by its own checksum. */
static bool use_own_checksum(struct jar_dex *bare, struct error *error)
{
    const uint8_t *start = bare->entry.data + bare->offset;
    const struct dex_header *header = (const struct dex_header *)start;
    size_t skipped = offsetof(struct dex_header, sha1);
    bare->dex.id.checksum = header->adler32;
    if (adler32_z(1, start + skipped, header->file_size - skipped) != header->adler32) {
        return error_set(error, ERROR_BAD_FILE,
                         "the dex file at byte %zu does not match its checksum", bare->offset);
    }
    return true;
}

static bool load_bare_dex(struct jar_scan *scan, FILE *file, struct loaded_jar *loaded)
{
    if (!vec_push(&loaded->entries, (struct buffer){0})) {
        return error_no_memory(scan->error);
    }
    struct buffer *bytes = vec_last(&loaded->entries);
    if (!read_whole(scan, file, &loaded->bytes, bytes)) {
        return false;
    }
    if (!open_entry(scan, loaded, buffer_span(bytes), crc32_z(0, bytes->data, bytes->size))) {
        return false;
    }
    for (size_t i = 0; i < loaded->jar.dex_files.count; i++) {
        if (!use_own_checksum(&loaded->jar.dex_files.at[i], scan->error)) {
            return false;
        }
    }
    return true;
}

/* Loads `file` unless it is an archive, which it leaves open in `zip`. */
static bool load_file(struct jar_scan *scan, FILE *file, struct zip_reader *zip,
                      enum jar_kind *kind, struct loaded_jar *loaded)
{
    if (!jar_kind_of_file(file, kind, scan->error)) {
        return false;
    }
    if (*kind == JAR_KIND_DEX) {
        return load_bare_dex(scan, file, loaded);
    }
    if (!zip_reader_open(zip, file, scan->limits->entries, scan->error)) {
        return false;
    }
    if (!jar_kind_of_zip(zip, kind, scan->error)) {
        return false;
    }
    if (*kind == JAR_KIND_ARCHIVE) {
        return true;
    }
    return load_zip(scan, zip, loaded);
}

static bool load_bytes(struct jar_scan *scan, struct buffer *bytes, struct loaded_jar *loaded)
{
    FILE *file = fmemopen(bytes->data, bytes->size, "rb");
    if (!file) {
        return error_no_memory(scan->error);
    }
    struct zip_reader zip = {0};
    enum jar_kind kind = JAR_KIND_ZIP;
    bool ok = load_file(scan, file, &zip, &kind, loaded);
    if (ok && kind == JAR_KIND_ARCHIVE) {
        ok = error_set(scan->error, ERROR_TOO_LARGE,
                       "this is an archive of jars too, and the limit of nesting is one; "
                       "unpack the outer one first");
    }
    zip_reader_close(&zip);
    fclose(file);
    return ok;
}

static bool load_member(struct jar_scan *scan, struct zip_reader *zip,
                        const struct archive_member *member, struct loaded_jar *loaded)
{
    struct buffer bytes = {0};
    uint64_t spent = 0;

    if (!label_check("jar's name", member->name, scan->error)) {
        scan->error->code = ERROR_BAD_FILE; /* the name came from the file, not from the request */
        return false;
    }
    bool ok = inflate_entry(scan, zip, member->entry, &spent, &bytes);
    if (ok) {
        ok = load_bytes(scan, &bytes, loaded);
    }
    buffer_fini(&bytes);
    return ok;
}

static struct loaded_jar jar_named(const char *name, enum jar_role role)
{
    return (struct loaded_jar){
        .jar = {.name = name, .role = role, .is_apk = has_extension(name, ".apk")},
    };
}

/* Equal for two jars with the same code, however each was zipped. */
static uint32_t fingerprint(const struct jar *jar)
{
    uLong crc = 0;
    for (size_t i = 0; i < jar->dex_files.count; i++) {
        crc = crc32(crc, (const Bytef *)&jar->dex_files.at[i].dex.id.checksum, sizeof(uint32_t));
    }
    return (uint32_t)crc;
}

/* Jars of one name come together, and among them one on the boot classpath is first. */
static int compare_members(const void *left, const void *right)
{
    const struct archive_member *a = left;
    const struct archive_member *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : COMPARE(a->role, b->role);
    return order ? order : COMPARE(a->entry, b->entry);
}

static bool list_members(const struct zip_reader *zip, const char *archive,
                         struct archive_members *members, struct error *error)
{
    struct jar_layout layout = {.archive = archive};

    for (size_t i = 0; i < zip->count; i++) {
        const char *path = zip_reader_name(zip, i);
        if (!jar_path_is_member(path)) {
            continue;
        }
        jar_layout_add(&layout, path);
        if (!vec_push(members, (struct archive_member){path, jar_path_name(path), .entry = i})) {
            return error_no_memory(error);
        }
    }
    for (size_t i = 0; i < members->count; i++) {
        members->at[i].role = jar_role_in(&layout, members->at[i].path);
    }
    vec_sort(members, compare_members);
    return true;
}

static bool scan_archive(struct jar_scan *scan, struct zip_reader *zip, const char *name)
{
    struct archive_members members = {0};
    uint32_t last_code = 0;
    bool ok = list_members(zip, name, &members, scan->error);
    for (size_t i = 0; ok && i < members.count; i++) {
        const struct archive_member *member = &members.at[i];
        struct loaded_jar loaded = jar_named(member->name, member->role);
        if (!load_member(scan, zip, member, &loaded)) {
            ok = error_wrap(scan->error, "%.300s", member->path);
        }
        bool is_repeat = i > 0 && strcmp(member[-1].name, member->name) == 0;
        /* Every app has a base.apk, and only its manifest says whose it is. */
        if (ok && (!is_repeat || loaded.jar.has_manifest)) {
            last_code = fingerprint(&loaded.jar);
            ok = scan->visit(scan->context, &loaded.jar, scan->error);
        } else if (ok && fingerprint(&loaded.jar) != last_code) {
            ok = error_set(scan->error, ERROR_BAD_FILE,
                           "%.300s and %.300s have one name and different code; unpack the "
                           "archive and add the one that devices run",
                           member[-1].path, member->path);
        }
        unload(&loaded);
    }
    vec_free(&members);
    return ok;
}

bool jars_scan(FILE *file, const char *name, const struct jar_limits *limits, jar_visitor *visit,
               void *context, struct error *error)
{
    struct jar_scan scan = {.limits = limits, .visit = visit, .context = context, .error = error};
    struct zip_reader zip = {0};
    const char *own_name = jar_path_name(name);
    struct loaded_jar loaded = jar_named(own_name, jar_role_by_name(own_name));
    enum jar_kind kind = JAR_KIND_ZIP;

    bool ok = load_file(&scan, file, &zip, &kind, &loaded);
    if (ok && kind == JAR_KIND_ARCHIVE) {
        ok = scan_archive(&scan, &zip, own_name);
    } else if (ok) {
        ok = visit(context, &loaded.jar, error);
    }
    unload(&loaded);
    zip_reader_close(&zip);
    return ok;
}

bool jar_add_with_mapping(struct dex_set *set, const struct jar *jar, const struct mapping *mapping,
                          struct error *error)
{
    struct span entry = {0};

    for (size_t i = 0; i < jar->dex_files.count; i++) {
        const struct jar_dex *found = &jar->dex_files.at[i];
        struct dex dex;
        /* The dex files of a container share one copy of its bytes. */
        if (found->offset == 0) {
            entry = found->entry;
            if (!arena_keep(&set->arena, &entry, error)) {
                return false;
            }
        }
        if (!dex_open(&dex, entry, found->offset, found->dex.id.checksum, found->dex.other_checksum,
                      error)) {
            return false;
        }
        if (!dex_set_add_mapped(set, jar->name, i, &dex, mapping, error)) {
            return false;
        }
    }
    return true;
}

bool jar_add_to_set(void *set, const struct jar *jar, struct error *error)
{
    return jar_add_with_mapping(set, jar, NULL, error);
}

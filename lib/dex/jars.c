#include "dex/jars.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <zlib.h>

#include "archive/zip.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "dex/dex_tables.h"
#include "dex/jar_role.h"

/* Tells by its content what a file sent as code is. A near miss is refused with its cure. */

enum jar_kind {
    JAR_KIND_DEX,
    JAR_KIND_ZIP,     /* a jar or APK, with or without dex files */
    JAR_KIND_ARCHIVE, /* a zip of those */
};

#define SUBMIT "send profiles with `fleetprof submit`"
#define ORIGINAL "add the jar or APK that it was made from"
#define DEXED "add the jar or APK that the Android build makes of it, which has classes.dex"

/* A sign by which a file is known, and either its kind or why it is refused. */
struct sign {
    const char *sign;
    enum jar_kind kind;
    const char *refusal;
};

/* Four bytes each, with the NUL if there are three. */
static const struct sign magics[] = {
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
static const struct sign contents[] = {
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

/* macOS puts a "._" file beside each file that it zips. */
static bool jar_path_is_member(const char *path)
{
    return (matches("*.jar", path) || matches("*.apk", path)) && !matches("assets/*", path) &&
           !matches("._*", jar_path_name(path));
}

static bool decide(const struct sign *sign, enum jar_kind *kind, struct error *error)
{
    *kind = sign->kind;
    return !sign->refusal || error_set(error, ERROR_BAD_FILE, "this is %s", sign->refusal);
}

static const char *guess(struct span start)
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
    bool sought = fseeko(file, 0, SEEK_SET) == 0;
    struct span start = {bytes, sought ? fread(bytes, 1, sizeof bytes, file) : 0};
    if (!sought || ferror(file)) {
        return error_system(error, "reading the file");
    }
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        if (span_starts_with(start, magics[i].sign, 4)) {
            return decide(&magics[i], kind, error);
        }
    }
    return decide(&(struct sign){.refusal = guess(start)}, kind, error);
}

static bool jar_kind_of_zip(const struct zip_reader *zip, enum jar_kind *kind, struct error *error)
{
    for (const struct sign *sign = contents; sign < contents + COUNT_OF(contents); sign++) {
        for (size_t i = 0; i < zip->count; i++) {
            const char *path = zip_reader_name(zip, i);
            if (sign->sign ? matches(sign->sign, path) : jar_path_is_member(path)) {
                return decide(sign, kind, error);
            }
        }
    }
    *kind = JAR_KIND_ZIP;
    return true;
}

struct scan {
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
struct member {
    const char *path;
    const char *name;
    enum jar_role role;
    size_t entry;
};

struct members {
    VEC_FIELDS(struct member);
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

static bool spend(struct scan *scan, uint64_t *spent, uint64_t size, uint64_t limit,
                  const char *what)
{
    if (size > limit - *spent) {
        return error_set(scan->error, ERROR_TOO_LARGE,
                         "larger than the limit of %" PRIu64 " bytes for %s", limit, what);
    }
    *spent += size;
    return true;
}

static bool spend_on_file(struct scan *scan, uint64_t size)
{
    return spend(scan, &scan->total_bytes, size, scan->limits->total_bytes,
                 "a whole file, inflated");
}

static bool spend_on_jar(struct scan *scan, uint64_t *spent, uint64_t size)
{
    return spend(scan, spent, size, scan->limits->jar_bytes, "one jar");
}

static bool inflate_entry(struct scan *scan, struct zip_reader *zip, size_t entry, uint64_t *spent,
                          struct buffer *out)
{
    uint64_t size = zip_reader_claim(zip, entry).size;
    return spend_on_jar(scan, spent, size) && spend_on_file(scan, size) &&
           zip_reader_inflate(zip, entry, out, scan->error);
}

/* Opens each dex file of an entry whose CRC-32 is `crc`. */
static bool open_entry(struct scan *scan, struct loaded_jar *loaded, struct span entry,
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
        if (offset > 0 && !(spend_on_file(scan, entry.size) &&
                            spend_on_jar(scan, &loaded->bytes, dex->tables->arena.total))) {
            return false;
        }
        offset = dex_next_offset(dex);
        crc++;
    } while (offset > 0);
    return true;
}

static struct buffer *new_entry(struct scan *scan, struct loaded_jar *loaded)
{
    if (!vec_push(&loaded->entries, (struct buffer){0})) {
        (void)error_no_memory(scan->error);
        return NULL;
    }
    return vec_last(&loaded->entries);
}

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* Some libraries' jars have a manifest too, and a download may have lost its extension. */
static bool load_manifest(struct scan *scan, struct zip_reader *zip, struct loaded_jar *loaded)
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
    struct buffer *bytes = new_entry(scan, loaded);
    if (!bytes || !inflate_entry(scan, zip, entry, &loaded->bytes, bytes)) {
        return error_wrap(scan->error, "%s", name);
    }
    jar->has_manifest = true;
    jar->manifest = buffer_span(bytes);
    return true;
}

static bool load_zip(struct scan *scan, struct zip_reader *zip, struct loaded_jar *loaded)
{
    char name[40] = "classes.dex";
    for (size_t entry, next = 2; zip_reader_find(zip, name, &entry); next++) {
        struct buffer *bytes = new_entry(scan, loaded);
        if (!bytes || !inflate_entry(scan, zip, entry, &loaded->bytes, bytes) ||
            !open_entry(scan, loaded, buffer_span(bytes), zip_reader_claim(zip, entry).crc32)) {
            return error_wrap(scan->error, "%s", name);
        }
        snprintf(name, sizeof name, "classes%zu.dex", next);
    }
    return load_manifest(scan, zip, loaded);
}

static bool read_whole(struct scan *scan, FILE *file, uint64_t *spent, struct buffer *out)
{
    off_t size = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (size < 0 || fseeko(file, 0, SEEK_SET) != 0) {
        return error_system(scan->error, "seeking in the file");
    }
    if (!spend_on_jar(scan, spent, (uint64_t)size) || !spend_on_file(scan, (uint64_t)size)) {
        return false;
    }
    uint8_t *room = buffer_reserve(out, (size_t)size);
    if (!room) {
        return error_no_memory(scan->error);
    }
    out->size = fread(room, 1, (size_t)size, file);
    return !ferror(file) || error_system(scan->error, "reading the file");
}

/* With no zip entry to vouch for it, a bare dex file is checked and known by its own checksum. */
static bool use_own_checksum(struct jar_dex *bare, struct error *error)
{
    const uint8_t *start = bare->entry.data + bare->offset;
    const struct dex_header *header = (const struct dex_header *)start;
    size_t skipped = offsetof(struct dex_header, sha1);
    bare->dex.id.checksum = header->adler32;
    return adler32_z(1, start + skipped, header->file_size - skipped) == header->adler32 ||
           error_set(error, ERROR_BAD_FILE, "the dex file at byte %zu does not match its checksum",
                     bare->offset);
}

static bool load_bare_dex(struct scan *scan, FILE *file, struct loaded_jar *loaded)
{
    struct buffer *bytes = new_entry(scan, loaded);
    bool ok = bytes && read_whole(scan, file, &loaded->bytes, bytes) &&
              open_entry(scan, loaded, buffer_span(bytes), crc32_z(0, bytes->data, bytes->size));
    for (size_t i = 0; ok && i < loaded->jar.dex_files.count; i++) {
        ok = use_own_checksum(&loaded->jar.dex_files.at[i], scan->error);
    }
    return ok;
}

/* Loads `file` unless it is an archive, which it leaves open in `zip`. */
static bool load_file(struct scan *scan, FILE *file, struct zip_reader *zip, enum jar_kind *kind,
                      struct loaded_jar *loaded)
{
    if (!jar_kind_of_file(file, kind, scan->error)) {
        return false;
    }
    if (*kind == JAR_KIND_DEX) {
        return load_bare_dex(scan, file, loaded);
    }
    return zip_reader_open(zip, file, scan->limits->entries, scan->error) &&
           jar_kind_of_zip(zip, kind, scan->error) &&
           (*kind == JAR_KIND_ARCHIVE || load_zip(scan, zip, loaded));
}

static bool load_bytes(struct scan *scan, struct buffer *bytes, struct loaded_jar *loaded)
{
    FILE *file = fmemopen(bytes->data, bytes->size, "rb");
    if (!file) {
        return error_no_memory(scan->error);
    }
    struct zip_reader zip = {0};
    enum jar_kind kind;
    bool ok = load_file(scan, file, &zip, &kind, loaded) &&
              (kind != JAR_KIND_ARCHIVE ||
               error_set(scan->error, ERROR_TOO_LARGE,
                         "this is an archive of jars too, and the limit of nesting is one; "
                         "unpack the outer one first"));
    zip_reader_close(&zip);
    fclose(file);
    return ok;
}

static bool load_member(struct scan *scan, struct zip_reader *zip, const struct member *member,
                        struct loaded_jar *loaded)
{
    struct buffer bytes = {0};
    uint64_t spent = 0;
    bool ok = label_check("jar's name", member->name, scan->error);
    if (!ok) {
        scan->error->code = ERROR_BAD_FILE;
    }
    ok = ok && inflate_entry(scan, zip, member->entry, &spent, &bytes) &&
         load_bytes(scan, &bytes, loaded);
    buffer_fini(&bytes);
    return ok || error_wrap(scan->error, "%.300s", member->path);
}

/* Nothing of it is loaded yet. */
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

/* Namesakes come together, and one on the boot classpath first. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : COMPARE(a->role, b->role);
    return order ? order : COMPARE(a->entry, b->entry);
}

static bool list_members(const struct zip_reader *zip, const char *archive, struct members *members,
                         struct error *error)
{
    struct jar_layout layout = {.archive = archive};

    for (size_t i = 0; i < zip->count; i++) {
        const char *path = zip_reader_name(zip, i);
        if (!jar_path_is_member(path)) {
            continue;
        }
        jar_layout_add(&layout, path);
        if (!vec_push(members, (struct member){path, jar_path_name(path), .entry = i})) {
            return error_no_memory(error);
        }
    }
    for (size_t i = 0; i < members->count; i++) {
        members->at[i].role = jar_role_in(&layout, members->at[i].path);
    }
    vec_sort(members, compare_members);
    return true;
}

static bool scan_archive(struct scan *scan, struct zip_reader *zip, const char *name)
{
    struct members members = {0};
    uint32_t last_code = 0;
    bool ok = list_members(zip, name, &members, scan->error);
    for (size_t i = 0; ok && i < members.count; i++) {
        const struct member *member = &members.at[i];
        struct loaded_jar loaded = jar_named(member->name, member->role);
        ok = load_member(scan, zip, member, &loaded);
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
    struct scan scan = {.limits = limits, .visit = visit, .context = context, .error = error};
    struct zip_reader zip = {0};
    const char *own_name = jar_path_name(name);
    struct loaded_jar loaded = jar_named(own_name, jar_role_by_name(own_name));
    enum jar_kind kind;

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

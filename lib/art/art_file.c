/*
 * A zip gives up its profile entry, a file with the profile's magic is a binary profile, and text
 * with a line that looks like a rule is a text profile. Most of this file recognises what people
 * send by mistake, so that the refusal can say how to fix it.
 */
#include "art/art_file.h"

#include <fnmatch.h>

#include "archive/unzstd.h"
#include "archive/zip.h"
#include "art/layout.h"
#include "base/lines.h"
#include "base/vec.h"

#define BUILD_ADD "register code with `fleetprof build add`, and submit the profiles from devices"
#define PULL "copy the profile from the device with `adb pull`"
#define UNPACK "unpack it, and submit the files in it"

enum {
    MAX_ZIP_ENTRIES = 200000,
    QUOTE_BYTES = 120,
    LINES_SEARCHED = 50, /* for one that looks like a rule */
};

struct file_sign {
    const char *mark;
    const char *refusal;
};

static const struct file_sign magics[] = {
    {"prm", "a .profm file, which has metadata for the profile installer and no samples; "
            "submit the .prof file beside it"},
    {"dex\n", "a dex file, not a profile; " BUILD_ADD},
    {"cdex", "a compact dex file, not a profile; " BUILD_ADD},
    {"vdex", "a vdex file, not a profile; " BUILD_ADD},
    {"art\n", "a compiled ART image, not a profile; " BUILD_ADD},
    {"\177ELF", "compiled code, such as an oat or odex file, not a profile; " BUILD_ADD},
    {"\x1f\x8b\x08", "a file that was gzipped twice; unpack it once"},
    {"\3757zXZ", "an xz file; unpack it, or use gzip"},
    {"BZh", "a bzip2 file; unpack it, or use gzip"},
};

/* Patterns for entries' names. The first that any entry matches decides. */
static const struct file_sign contents[] = {
    {"classes.dex", "a jar or APK without a baseline profile; " BUILD_ADD},
    {"AndroidManifest.xml", "an APK or Android library without a compiled profile; " BUILD_ADD},
    {"BundleConfig.pb", "an app bundle (.aab); submit the base APK that bundletool makes of it"},
    {"*.jar", "an archive of jars, not a profile; " BUILD_ADD},
    {"*.apk", "an archive of APKs, not a profile; " BUILD_ADD},
    {"*.prof", "a zip of profiles; " UNPACK},
    {"*.dm", "a zip of .dm files; " UNPACK},
    {"*.zip", "a zip of zips; " UNPACK},
    {"*.class", "a jar of Java class files, not a profile; " BUILD_ADD},
    {"*.dex", "a zip of dex files, not a profile; " BUILD_ADD},
    {"META-INF/*", "a jar, not a profile; " BUILD_ADD},
};

/* Patterns for the first line of what adb, or the command that it ran, prints on failure. */
static const char *const adb_errors[] = {
    "adb:*",
    "error:*",
    "\\* daemon *",
    "cat: *",
    "cmd: *",
    "run-as: *",
    "su: *",
    "*sh: *",
    "Exception *",
    "Failure *",
    "remote obj*",
    "Unknown command*",
    "*: No such file or directory*",
    "*: Permission denied*",
    "- waiting for device*",
};

static bool refuse(const char *refusal, struct error *error)
{
    return error_set(error, ERROR_BAD_FILE, "this is %s", refusal);
}

/* The start of the first line, made safe for a message. */
static void quote(struct span text, char out[QUOTE_BYTES])
{
    size_t size = 0;
    for (; size < MIN(text.size, QUOTE_BYTES - 1); size++) {
        uint8_t byte = text.data[size];
        if (byte == '\n' || byte == '\r') {
            break;
        }
        out[size] = (char)(byte >= ' ' && byte < 0x7f ? byte : '?');
    }
    out[size] = '\0';
}

/* A .bprof has no magic. It starts with dex locations, each after a byte with its length. */
static bool is_bprof(struct span file)
{
    struct cursor rest = cursor_over(file);
    size_t locations = 0;
    for (uint8_t size; (size = cursor_u8(&rest)) > 0; locations++) {
        if (!span_starts_with(cursor_take(&rest, size), "/", 1)) {
            return false;
        }
    }
    return locations > 0 && !rest.overrun;
}

static bool is_tar(struct span file)
{
    enum {
        MAGIC_AT = 257
    };
    struct cursor rest = cursor_over(file);
    cursor_take(&rest, MAGIC_AT);
    return span_equal(cursor_take(&rest, strlen("ustar")), span_of_text("ustar"));
}

static bool check_binary(struct span file, struct error *error)
{
    static const char widened[] = "\377\376p\0r\0o\0\0";

    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        if (span_has_prefix(file, magics[i].mark)) {
            return refuse(magics[i].refusal, error);
        }
    }
    if (is_zstd(file)) {
        return refuse("a file that was compressed twice; unpack it once", error);
    }
    if (span_starts_with(file, widened, sizeof widened)) {
        return refuse("a profile that PowerShell's > has turned into UTF-16; " PULL, error);
    }
    if (is_bprof(file)) {
        return refuse("a .bprof file, which lists methods to compile at boot and has no samples; "
                      "submit a .prof file",
                      error);
    }
    if (is_tar(file)) {
        return refuse("a tar archive; " UNPACK, error);
    }
    return true;
}

static bool check_adb_error(struct span file, struct error *error)
{
    char first[QUOTE_BYTES];
    char uncommented[QUOTE_BYTES];

    quote(file, first);
    quote(line_without_comment(span_of_text(first)), uncommented);
    for (size_t i = 0; i < COUNT_OF(adb_errors); i++) {
        if (fnmatch(adb_errors[i], uncommented, FNM_CASEFOLD) == 0) {
            return error_set(error, ERROR_BAD_FILE,
                             "this is not a profile but a message from adb or the device's shell "
                             "(\"%s\"); put that right, and " PULL,
                             first);
        }
    }
    return true;
}

/* Loose on purpose: the parser of rules explains a malformed line better. */
static bool looks_like_rule(struct span line)
{
    if (memmem(line.data, line.size, ";->", 3)) {
        return true;
    }
    if (!strchr("HSPL[{", line.data[0])) {
        return false;
    }
    if (memchr(line.data, ';', line.size) || memchr(line.data, '*', line.size)) {
        return true;
    }
    if (line.data[0] == 'L') {
        return memchr(line.data, '/', line.size) != NULL;
    }
    /* What remains is an array of a primitive type, perhaps after an annotation. */
    return strchr("[{", line.data[0]) && memchr(line.data, '[', line.size) &&
           strchr("ZBSCIJFD", line.data[line.size - 1]);
}

static bool check_lines(struct lines *lines, struct error *error)
{
    char first[QUOTE_BYTES] = "";
    size_t first_number = 0;
    struct span line;

    for (size_t i = 0; i < LINES_SEARCHED && lines_next(lines, &line); i++) {
        if (looks_like_rule(line) || looks_like_rule(line_without_comment(line))) {
            return true;
        }
        if (i == 0) {
            quote(line, first);
            first_number = lines->number;
        }
    }
    /* A file of only comments and blank lines is an empty profile. */
    if (first[0] == '\0') {
        return true;
    }
    return error_set(error, ERROR_BAD_FILE,
                     "this is text, but not a text profile, whose lines look like "
                     "HSPLjava/lang/String;->length()I; line %zu is \"%s\"",
                     first_number, first);
}

/* Looks for control bytes other than zero, since UTF-16 text has zeros too. */
static bool seems_binary(struct span file)
{
    for (size_t i = 0; i < MIN(file.size, 4096); i++) {
        if (file.data[i] > 0 && file.data[i] < '\t') {
            return true;
        }
    }
    return false;
}

/* Passes only what seems to be a text profile, though some of its lines may be malformed. */
static bool check_text(struct span file, struct error *error)
{
    struct lines lines;

    if (!check_binary(file, error)) {
        return false;
    }
    if (!check_adb_error(file, error)) {
        return false;
    }
    if (lines_init(&lines, file, error)) {
        return check_lines(&lines, error);
    }
    /* It is not UTF-8 text. The error says so, which helps only if it was meant to be. */
    if (seems_binary(file)) {
        return refuse("not an ART profile, a .dm file, an APK, a text profile, a Mono profile or a "
                      "simpleperf recording; " PULL,
                      error);
    }
    return false;
}

/* Passes a zip that may be a .dm file. */
static bool check_zip_without_profile(const struct zip_reader *zip, struct error *error)
{
    for (const struct file_sign *sign = contents; sign < contents + COUNT_OF(contents); sign++) {
        for (size_t i = 0; i < zip->count; i++) {
            if (fnmatch(sign->mark, zip_reader_name(zip, i), 0) == 0) {
                return refuse(sign->refusal, error);
            }
        }
    }
    return true;
}

static bool is_zip(struct span file)
{
    return span_starts_with(file, "PK\3\4", 4) || span_starts_with(file, "PK\5\6", 4);
}

/* Also true of a file cut short within the magic, which the profile's reader explains. */
static bool is_binary_profile(struct span file)
{
    return file.size == 0 ||
           memcmp(file.data, PROFILE_MAGIC, MIN(file.size, sizeof PROFILE_MAGIC)) == 0;
}

static bool inflate_profile(struct zip_reader *zip, size_t entry, size_t limit, struct buffer *out,
                            struct error *error)
{
    if (zip_reader_claim(zip, entry).size > limit) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the content is larger than the limit of %zu bytes", limit);
    }
    if (!zip_reader_inflate(zip, entry, out, error)) {
        return false;
    }
    if (!is_binary_profile(buffer_span(out))) {
        return error_set(error, ERROR_BAD_FILE, "the entry is not an ART profile");
    }
    return true;
}

static bool extract_profile(struct zip_reader *zip, size_t limit, struct buffer *out,
                            struct error *error)
{
    size_t entry;

    if (!zip_reader_find(zip, "primary.prof", &entry) &&
        !zip_reader_find(zip, "assets/dexopt/baseline.prof", &entry)) {
        /* ART takes a .dm file without a profile as an empty profile. */
        return check_zip_without_profile(zip, error);
    }
    if (!inflate_profile(zip, entry, limit, out, error)) {
        return error_wrap(error, "%s", zip_reader_name(zip, entry));
    }
    return true;
}

static bool open_zip(struct span file, size_t limit, struct buffer *out, struct error *error)
{
    struct zip_reader zip;
    FILE *stream = fmemopen((void *)file.data, file.size, "rb");

    if (!stream) {
        return error_no_memory(error);
    }
    bool ok = zip_reader_open(&zip, stream, MAX_ZIP_ENTRIES, error);
    if (ok) {
        ok = extract_profile(&zip, limit, out, error);
    }
    zip_reader_close(&zip);
    fclose(stream);
    return ok;
}

bool art_file_open(struct span file, size_t max_inflated, struct art_file *out, struct error *error)
{
    *out = (struct art_file){.bytes = file};
    if (is_zip(file)) {
        bool ok = open_zip(file, max_inflated, &out->storage, error);
        out->bytes = buffer_span(&out->storage);
        return ok;
    }
    if (is_binary_profile(file)) {
        return true;
    }
    out->is_text = true;
    return check_text(file, error);
}

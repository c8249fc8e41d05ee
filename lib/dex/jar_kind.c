#include "dex/jar_kind.h"

#include <fnmatch.h>

#include "base/vec.h"
#include "dex/jar_role.h"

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

bool jar_kind_of_file(FILE *file, enum jar_kind *kind, struct error *error)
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

bool jar_kind_of_zip(const struct zip_reader *zip, enum jar_kind *kind, struct error *error)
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

/* macOS puts a "._" file beside each file that it zips. */
bool jar_path_is_member(const char *path)
{
    return (matches("*.jar", path) || matches("*.apk", path)) && !matches("assets/*", path) &&
           !matches("._*", jar_path_name(path));
}

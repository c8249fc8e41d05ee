/* Profiles in their wrappers, and the files that people send by mistake. */
#define ZLIB_CONST
#include <zlib.h>

#include "archive/unwrap.h"
#include "art/art_file.h"
#include "lib/art/profile_kit.h"

enum {
    LIMIT = 1 << 20
};

enum profile_form {
    BINARY,
    TEXT,
};

static struct span some_profile(void)
{
    return write_groups(15, GROUPS({"a", {1, 9, 9}, "m1:1"}), &no_code, NULL);
}

static struct span gzipped(struct span plain)
{
    struct buffer out = {0};
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.size};

    ck_assert_int_eq(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, plain.size) + 16;
    stream.next_out = buffer_reserve(&out, stream.avail_out);
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out.size = stream.total_out;
    deflateEnd(&stream);
    return kept(&out);
}

/* Opens the file as the daemon and the tool do. `*bytes` lasts until the test ends. */
static bool open_file(struct span file, bool *is_text, struct span *bytes, struct error *error)
{
    struct unwrapped unwrapped;
    struct art_file opened = {0};

    bool ok = unwrap_compressed(file, LIMIT, &unwrapped, error);
    if (ok) {
        ok = art_file_open(unwrapped.bytes, LIMIT, &opened, error);
    }
    *is_text = opened.is_text;
    *bytes = joined(opened.bytes, zeros(0));
    buffer_fini(&opened.storage);
    buffer_fini(&unwrapped.storage);
    return ok;
}

static void check_holds(struct span file, enum profile_form form, struct span wanted)
{
    bool is_text;
    struct span bytes;
    struct error error;

    ASSERT_OK(open_file(file, &is_text, &bytes, &error));
    ck_assert_int_eq(is_text, form == TEXT);
    ck_assert(span_equal(bytes, wanted));
}

static void check_refused(struct span file, enum error_code code, const char *words)
{
    bool is_text;
    struct span bytes;
    struct error error;

    ASSERT_FAILS(open_file(file, &is_text, &bytes, &error), code, words);
}

TEST(a_profile_comes_out_of_each_wrapper)
{
    struct span profile = some_profile();
    struct span dm = ZIP({"primary.prof", profile, .stored = true});
    struct span apk =
        ZIP(ENTRY("classes.dex", BYTES(0)), ENTRY("assets/dexopt/baseline.prof", profile));
    const struct span files[] = {profile, dm, apk};

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        check_holds(files[i], BINARY, profile);
        check_holds(gzipped(files[i]), BINARY, profile);
    }
}

TEST(empty_files_are_empty_profiles)
{
    check_holds(zeros(0), BINARY, zeros(0));
    check_holds(gzipped(zeros(0)), BINARY, zeros(0));
    check_holds(ZIP(ENTRY("primary.vdex", BYTES(1))), BINARY, zeros(0));
    check_holds(joined(LITERAL("PK\5\6"), zeros(18)), BINARY, zeros(0));
}

TEST(members_of_a_gzip_file_are_joined)
{
    check_holds(joined(gzipped(LITERAL("La;\n")), gzipped(LITERAL("Lb;\n"))), TEXT,
                LITERAL("La;\nLb;\n"));
}

TEST(text_profiles_are_told_by_content)
{
    static const char *const texts[] = {"HSPLa;->b()V",
                                        "\xef\xbb\xbf# note\r\n\r\nLa/B;\r\n",
                                        "{android}[I",
                                        "# error: only a comment\n",
                                        "// refresh: weekly\n[I // why",
                                        "La/B; # finish: soon"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        check_holds(span_of_text(texts[i]), TEXT, span_of_text(texts[i]));
    }
}

TEST(gzip_cut_short)
{
    struct span file = gzipped(some_profile());
    for (size_t size = 2; size < file.size; size++) {
        check_refused((struct span){file.data, size}, ERROR_BAD_FILE,
                      "gzip: the data is cut short");
    }
}

TEST(gzip_with_a_wrong_checksum)
{
    struct span file = gzipped(some_profile());
    check_refused(patched(file, file.size - 8, BYTES(~file.data[file.size - 8])), ERROR_BAD_FILE,
                  "corrupt");
}

TEST(gzip_with_stray_bytes)
{
    check_refused(joined(gzipped(some_profile()), BYTES(1, 2)), ERROR_BAD_FILE, "2 stray bytes");
}

TEST(gzip_twice)
{
    check_refused(gzipped(gzipped(some_profile())), ERROR_BAD_FILE, "gzipped twice");
}

/* One stored block of under 32 bytes, after a window of 2 ^ `window_log` bytes. */
static struct span zstd_frame(struct span plain, int window_log)
{
    struct span header = BYTES(0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3);
    return joined(joined(header, BYTES(plain.size << 3 | 1, 0, 0)), plain);
}

/* Such a frame has 16 magic numbers. */
TEST_EACH(zstd_may_have_a_skippable_frame_before_each_frame, 16)
{
    struct span skippable = BYTES(U32(0x184d2a50 + _i), U32(2), 1, 2);
    struct span part = joined(skippable, zstd_frame(LITERAL("La;\n"), 17));
    check_holds(joined(part, part), TEXT, LITERAL("La;\nLa;\n"));
    check_refused(zstd_frame(part, 17), ERROR_BAD_FILE, "compressed twice");
    check_refused((struct span){part.data, 9}, ERROR_BAD_FILE, "zstd: the data is cut short");
}

TEST(zstd_window_past_the_limit)
{
    check_holds(zstd_frame(LITERAL("La;"), 27), TEXT, LITERAL("La;"));
    check_refused(zstd_frame(LITERAL("La;"), 28), ERROR_TOO_LARGE, "limit of 128 MiB");
}

TEST(zstd_that_needs_a_dictionary)
{
    check_refused(BYTES(0x28, 0xb5, 0x2f, 0xfd, 1, 0, 7, 1, 0, 0), ERROR_BAD_FILE, "a dictionary");
}

TEST(wrappers_hold_up_to_the_limit)
{
    struct span most = patched(zeros(LIMIT), 0, LITERAL("pro"));
    struct span more = joined(most, BYTES(0));

    check_holds(gzipped(most), BINARY, most);
    check_holds(ZIP(ENTRY("primary.prof", most)), BINARY, most);
    check_refused(gzipped(more), ERROR_TOO_LARGE, "limit of 1048576");
    check_refused(ZIP(ENTRY("primary.prof", more)), ERROR_TOO_LARGE, "limit of 1048576");
}

TEST(zip_cut_short)
{
    struct span file = ZIP(ENTRY("primary.prof", some_profile()));
    check_refused((struct span){file.data, file.size - 30}, ERROR_BAD_FILE, "cut short");
}

TEST(zip_entry_with_a_wrong_checksum)
{
    struct span file = ZIP({"primary.prof", some_profile(), .stored = true});
    check_refused(patched(file, 60, BYTES(~file.data[60])), ERROR_BAD_FILE, "primary.prof: unread");
}

TEST_EACH(zip_entry_that_lies_about_its_size, 2)
{
    struct span file = ZIP(ENTRY("primary.prof", patched(zeros(1000), 0, LITERAL("pro"))));
    const uint8_t *listing = memmem(file.data, file.size, "PK\1\2", 4);
    check_refused(patched(file, listing - file.data + 24, BYTES(U32(_i ? 10 : 2000))),
                  ERROR_BAD_FILE, "primary.prof");
}

TEST(zip_entry_that_is_no_profile)
{
    check_refused(ZIP(ENTRY("primary.prof", LITERAL("La;"))), ERROR_BAD_FILE, "not an ART profile");
}

TEST(profm_file)
{
    check_refused(LITERAL("prm\000002\0"), ERROR_BAD_FILE, "submit the .prof file beside it");
}

TEST(bprof_file)
{
    check_refused(LITERAL("\6/a.jar\6/b.jar\0\0\0\0\0\1\0\0\0"), ERROR_BAD_FILE, ".bprof");
}

TEST(code_sent_as_a_profile)
{
    check_refused(ZIP(ENTRY("classes.dex", BYTES(0))), ERROR_BAD_FILE, "fleetprof build add");
    check_refused(ZIP(ENTRY("system/services.jar", BYTES(0))), ERROR_BAD_FILE, "archive of jars");
    check_refused(LITERAL("dex\n039\0"), ERROR_BAD_FILE, "a dex file, not a profile");
}

TEST(archives_of_profiles)
{
    check_refused(ZIP(ENTRY("cur/0/app/primary.prof", BYTES(0))), ERROR_BAD_FILE, "unpack it");
    check_refused(patched(zeros(512), 257, LITERAL("ustar")), ERROR_BAD_FILE, "tar archive");
}

TEST(adb_errors_are_quoted)
{
    static const char *const texts[] = {
        "adb: error: failed to stat remote object 'android.prof'",
        "error: no devices/emulators found",
        "cat: /data/misc/profman/android.prof: Permission denied",
        "/system/bin/sh: su: inaccessible or not found",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct span file = joined(span_of_text(texts[i]), LITERAL("\r\n"));
        check_refused(file, ERROR_BAD_FILE, "a message from adb");
        check_refused(file, ERROR_BAD_FILE, texts[i]);
    }
}

TEST(profile_widened_by_powershell)
{
    check_refused(LITERAL("\377\376p\0r\0o\0\0\0"), ERROR_BAD_FILE, "PowerShell");
}

TEST(other_text)
{
    check_refused(LITERAL("\njava.lang.String\n"), ERROR_BAD_FILE, "line 2 is \"java.lang.String");
}

TEST(other_binary_data)
{
    check_refused(BYTES(0x89, 'P', 'N', 'G', 0, 1, 2), ERROR_BAD_FILE, "not an ART profile");
}

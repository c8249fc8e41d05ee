#include <zlib.h>

#include "dex/dex_tables.h"
#include "dex/jars.h"
#include "lib/art/profile_kit.h"
#include "tool/dex_build.h"

static const struct jar_limits usual = JAR_LIMITS_DEFAULT;

static struct span dex_of(const char *descriptor)
{
    struct buffer out = {0};
    struct error error;
    ASSERT_OK(dex_build(CLASSES({.descriptor = descriptor}), &out, &error));
    return kept(&out);
}

static struct span jar_of(const char *descriptor)
{
    return ZIP(ENTRY("classes.dex", dex_of(descriptor)));
}

static struct span container(void)
{
    const struct class_spec *files[] = {CLASSES({.descriptor = "La;"}),
                                        CLASSES({.descriptor = "Lb;"})};
    struct buffer out = {0};
    struct error error;
    ASSERT_OK(dex_build_container(files, COUNT_OF(files), &out, &error));
    return kept(&out);
}

static bool scan(struct span bytes, const struct jar_limits *limits, jar_visitor *visit,
                 void *context, struct error *error)
{
    FILE *file = fmemopen((void *)bytes.data, bytes.size, "rb");
    ck_assert_ptr_nonnull(file);
    bool ok = jars_scan(file, "some/where/given", limits, visit, context, error);
    fclose(file);
    return ok;
}

/* "name(La;Lb;)" with each dex file's first type, and * for system server or + for mainline. */
static bool note_jar(void *context, const struct jar *jar, struct error *error)
{
    struct buffer *out = context;
    static const char *const marks[] = {[JAR_ROLE_BOOT] = "",
                                        [JAR_ROLE_UNKNOWN] = "",
                                        [JAR_ROLE_MAINLINE] = "+",
                                        [JAR_ROLE_SYSTEM_SERVER] = "*"};
    buffer_printf(out, "%s%s%s(", out->size ? " " : "", jar->name, marks[jar->role]);
    for (size_t i = 0; i < jar->dex_files.count; i++) {
        buffer_text(out, dex_type(&jar->dex_files.at[i].dex, 0));
    }
    buffer_text(out, ")");
    return buffer_check(out, error);
}

static const char *found_in(struct span file)
{
    struct buffer out = {0};
    struct error error;
    ASSERT_OK(scan(file, &usual, note_jar, &out, &error));
    return (const char *)kept(&out).data;
}

static void check_refused(struct span file, struct jar_limits limits, enum error_code code,
                          const char *words)
{
    struct buffer out = {0};
    struct error error;
    ASSERT_FAILS(scan(file, &limits, note_jar, &out, &error), code, words);
    buffer_fini(&out);
}

static void check_bad(struct span file, const char *words)
{
    check_refused(file, usual, ERROR_BAD_FILE, words);
}

static uint32_t crc_of(struct span bytes)
{
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
}

TEST(dex_files_count_up_to_the_first_gap)
{
    struct span jar = ZIP(ENTRY("classes2.dex", dex_of("Lb;")), ENTRY("classes.dex", dex_of("La;")),
                          ENTRY("classes4.dex", dex_of("Ld;")));
    ck_assert_str_eq(found_in(jar), "given(La;Lb;)");
}

TEST(a_stripped_jar_is_visited_without_dex_files)
{
    struct buffer out = {0};
    struct error error;
    ASSERT_OK(dex_build_jar(NULL, 0, &out, &error));
    ck_assert_str_eq(found_in(kept(&out)), "given()");
}

TEST(a_bare_dex_file_is_known_by_both_checksums)
{
    struct span file = dex_of("La;");
    struct dex_set set = {0};
    struct error error;

    ASSERT_OK(scan(file, &usual, jar_add_to_set, &set, &error));
    struct dex_id id = set.at[0].dex.id;
    ck_assert_uint_eq(id.checksum, ((const struct dex_header *)file.data)->adler32);
    id.checksum = crc_of(file);
    ck_assert_ptr_eq(dex_set_find(&set, id), &set.at[0]);
    dex_set_fini(&set);
}

TEST(dex_files_of_a_container_take_the_next_keys_and_checksums)
{
    struct span jar = ZIP(ENTRY("classes.dex", container()), ENTRY("classes2.dex", dex_of("Lc;")));
    struct dex_set set = {0};
    struct error error;

    ck_assert_str_eq(found_in(jar), "given(La;Lb;Lc;)");
    ck_assert_str_eq(found_in(container()), "given(La;Lb;)");
    ASSERT_OK(scan(jar, &usual, jar_add_to_set, &set, &error));
    ck_assert_uint_eq(set.at[0].dex.id.checksum, crc_of(container()));
    ck_assert_uint_eq(set.at[1].dex.id.checksum, crc_of(container()) + 1);
    ck_assert_uint_eq(set.at[2].dex.id.checksum, crc_of(dex_of("Lc;")));
    ck_assert_str_eq(set.at[2].key, "given!classes3.dex");
    dex_set_fini(&set);
}

TEST(roles_in_boot_zip)
{
    struct span zip =
        ZIP(ENTRY("dex_bootjars_input/framework.jar", jar_of("Lf;")),
            ENTRY("dex_artjars_input/core-oj.jar", jar_of("Lc;")),
            ENTRY("dex_mainlinejars_input/framework-wifi.jar", jar_of("Le;")),
            ENTRY("system/framework/services.jar", jar_of("Lg;")),
            ENTRY("system_ext/framework/acme.jar", jar_of("La;")),
            ENTRY("system/framework/arm64/boot.art", BYTES(0)), ENTRY("METADATA.txt", BYTES(0)));
    ck_assert_str_eq(found_in(zip), "acme.jar*(La;) core-oj.jar(Lc;) framework-wifi.jar+(Le;) "
                                    "framework.jar(Lf;) services.jar*(Lg;)");
}

TEST(roles_in_system_server_zip)
{
    struct span zip = ZIP(ENTRY("apex/com.android.art/javalib/service-art.jar", jar_of("La;")),
                          ENTRY("system/framework/ethernet.jar", jar_of("Le;")));
    ck_assert_str_eq(found_in(zip), "ethernet.jar*(Le;) service-art.jar*(La;)");
}

TEST(mainline_folders_of_android_12_and_13)
{
    struct span zip = ZIP(ENTRY("updatable_bootjars/a.jar", jar_of("La;")),
                          ENTRY("apex_bootjars/b.jar", jar_of("Lb;")),
                          ENTRY("dex_bootjars_input/framework-nfc.jar", jar_of("Ld;")));
    ck_assert_str_eq(found_in(zip), "a.jar+(La;) b.jar+(Lb;) framework-nfc.jar(Ld;)");
}

TEST(a_flat_system_server_zip_under_any_name)
{
    struct span zip = ZIP(ENTRY("acme.jar", jar_of("La;")), ENTRY("services.jar", jar_of("Le;")));
    ck_assert_str_eq(found_in(zip), "acme.jar*(La;) services.jar*(Le;)");
}

TEST(a_flat_zip_with_a_boot_jar_is_not_system_servers)
{
    struct span zip = ZIP(ENTRY("acme.jar", jar_of("La;")), ENTRY("core-oj.jar", jar_of("Lc;")),
                          ENTRY("services.jar", jar_of("Le;")));
    ck_assert_str_eq(found_in(zip), "acme.jar(La;) core-oj.jar(Lc;) services.jar*(Le;)");
}

TEST(roles_in_a_zipped_firmware)
{
    struct span zip = ZIP(ENTRY("apex/com.android.art/javalib/core-oj.jar", jar_of("Lc;")),
                          ENTRY("apex/com.android.art/javalib/service-art.jar", jar_of("La;")),
                          ENTRY("apex/com.acme/javalib/framework-acme.jar", jar_of("Lb;")),
                          ENTRY("system/framework/framework.jar", jar_of("Lf;")),
                          ENTRY("system/framework/framework-graphics.jar", jar_of("Lg;")));
    ck_assert_str_eq(found_in(zip),
                     "core-oj.jar(Lc;) framework-acme.jar+(Lb;) framework-graphics.jar(Lg;) "
                     "framework.jar(Lf;) service-art.jar*(La;)");
}

TEST(without_a_boot_jar_all_beside_services_are_system_servers)
{
    struct span zip = ZIP(ENTRY("jars/a.jar", jar_of("La;")), ENTRY("jars/._a.jar", BYTES(0)),
                          ENTRY("jars/services.jar", jar_of("Lb;")));
    ck_assert_str_eq(found_in(zip), "a.jar*(La;) services.jar*(Lb;)");
}

TEST(split_apks_with_and_without_code)
{
    struct span zip = ZIP(ENTRY("toc.pb", BYTES(0)), ENTRY("splits/base.apk", jar_of("La;")),
                          ENTRY("splits/camera.apk", jar_of("Lc;")),
                          ENTRY("splits/de.apk", ZIP(ENTRY("AndroidManifest.xml", BYTES(0)))));
    ck_assert_str_eq(found_in(zip), "base.apk(La;) camera.apk(Lc;) de.apk()");
}

TEST(jars_inside_an_apk_are_not_its_code)
{
    struct span apk = ZIP(ENTRY("lib/x.jar", jar_of("Lb;")), ENTRY("classes.dex", dex_of("La;")));
    ck_assert_str_eq(found_in(apk), "given(La;)");
}

TEST(an_entrys_folders_never_reach_its_name)
{
    struct span zip = ZIP(ENTRY("../../a.jar", jar_of("La;")), ENTRY("c:\\b.jar", jar_of("Lb;")));
    ck_assert_str_eq(found_in(zip), "a.jar(La;) b.jar(Lb;)");
}

TEST(a_repeated_jar_counts_once_and_as_a_boot_jar)
{
    struct span zip = ZIP(ENTRY("system/framework/a.jar", jar_of("La;")),
                          ENTRY("dex_bootjars_input/a.jar", jar_of("La;")));
    ck_assert_str_eq(found_in(zip), "a.jar(La;)");
}

TEST(one_name_with_different_code)
{
    check_bad(ZIP(ENTRY("x/a.jar", jar_of("La;")), ENTRY("y/a.jar", jar_of("Lb;"))),
              "x/a.jar and y/a.jar have one name and different code");
}

TEST(control_character_in_a_jars_name)
{
    check_bad(ZIP(ENTRY("a\n.jar", jar_of("La;"))), "jar's name");
}

TEST(damage_is_reported_with_its_place)
{
    check_bad(ZIP(ENTRY("x/a.jar", ZIP(ENTRY("classes.dex", zeros(200))))),
              "x/a.jar: classes.dex: no dex header at byte 0");
}

TEST(bare_dex_file_with_a_wrong_checksum)
{
    struct span file = dex_of("La;");
    check_bad(patched(file, file.size - 1, BYTES(1)), "does not match its checksum");
}

TEST(container_with_a_wrong_size)
{
    check_bad(patched(container(), sizeof(struct dex_header), BYTES(U32(1 << 20))),
              "does not fit its container");
}

TEST(jar_cut_short)
{
    struct span jar = jar_of("La;");
    check_bad((struct span){jar.data, jar.size / 2}, "cut short");
}

TEST(empty_member)
{
    check_bad(ZIP(ENTRY("a.jar", zeros(0))), "a.jar: this is an empty file");
}

TEST(profiles_sent_as_code)
{
    struct span profile = write_groups(15, GROUPS({"a", {1, 9, 9}, "m1:1"}), &no_code, NULL);
    check_bad(profile, "an ART profile, not code; send profiles with `fleetprof submit`");
    check_bad(ZIP(ENTRY("primary.prof", profile)), "a .dm file");
    check_bad(LITERAL("prm\000002\0"), ".profm");
    check_bad(LITERAL("HSPLa;->b()V\n"), "text, not code");
}

TEST(code_that_devices_do_not_run)
{
    check_bad(ZIP(ENTRY("META-INF/MANIFEST.MF", BYTES(0)), ENTRY("a/B.class", BYTES(0))),
              "Java class files");
    check_bad(ZIP(ENTRY("BundleConfig.pb", BYTES(0))), "bundletool");
    check_bad(LITERAL("cdex001\0"), "compact dex");
    check_bad(LITERAL("\177ELF"), "oat or odex");
}

TEST(archives_do_not_nest)
{
    check_refused(ZIP(ENTRY("a.jar", ZIP(ENTRY("b.jar", jar_of("La;"))))), usual, ERROR_TOO_LARGE,
                  "nesting");
}

TEST(too_many_entries)
{
    struct jar_limits limits = usual;
    limits.entries = 1;
    check_refused(ZIP(ENTRY("a", BYTES(0)), ENTRY("b", BYTES(0))), limits, ERROR_TOO_LARGE,
                  "limit of 1 entries");
}

TEST(dex_files_too_large_together)
{
    struct jar_limits limits = usual;
    limits.jar_bytes = dex_of("La;").size * 2 - 1;
    check_refused(ZIP(ENTRY("classes.dex", dex_of("La;")), ENTRY("classes2.dex", dex_of("Lb;"))),
                  limits, ERROR_TOO_LARGE, "classes2.dex: larger than the limit");
}

TEST(archive_too_large_in_all)
{
    struct jar_limits limits = usual;
    limits.total_bytes = jar_of("La;").size + dex_of("La;").size;
    check_refused(ZIP(ENTRY("a.jar", jar_of("La;")), ENTRY("b.jar", jar_of("Lb;"))), limits,
                  ERROR_TOO_LARGE, "b.jar: larger than the limit");
}

TEST(entry_that_claims_to_be_huge)
{
    struct span jar = jar_of("La;");
    const uint8_t *listing = memmem(jar.data, jar.size, "PK\1\2", 4);
    size_t size_at = (size_t)(listing - jar.data) + 24;

    check_refused(patched(jar, size_at, BYTES(U32(1 << 30))), usual, ERROR_TOO_LARGE, "one jar");
    check_bad(patched(jar, size_at, BYTES(U32(1 << 28))), "classes.dex");
}

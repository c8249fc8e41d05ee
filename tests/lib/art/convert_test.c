/* What each version keeps of a profile, and what the writer says it lost. */
#include "lib/art/profile_kit.h"
#include "tool/dex_build.h"

static struct write_summary summary;

static const char *as_version(int version, const struct group_spec *groups)
{
    return list_file(write_groups(version, groups, &no_code, &summary));
}

/* As "methods=1 classes=2". */
static const char *losses(void)
{
    struct buffer out = {0};
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        if (summary.lost[loss] > 0) {
            buffer_printf(&out, "%s%s=%zu", out.size ? " " : "", loss_name(loss),
                          summary.lost[loss]);
        }
    }
    return (const char *)kept(&out).data;
}

static bool try_write(int version, const struct group_spec *groups, size_t limit,
                      struct error *error)
{
    struct profile profile;
    struct buffer out = {0};

    make_profile(&profile, groups);
    bool ok = profile_write(&profile, version, &no_code, limit, &out, &summary, error);
    buffer_fini(&out);
    profile_fini(&profile);
    return ok;
}

/* The types of "a" are La/Main; and Object, and those of "b" are Lb/Other; and Object. */
static void add_code(struct dex_set *code)
{
    struct error error;
    ASSERT_OK(dex_build_into_set(
        code, "a", 0, CLASSES({"La/Main;", .methods = METHODS({.name = "run()La/Main;"})}),
        &error));
    ASSERT_OK(dex_build_into_set(code, "b", 0, CLASSES({.descriptor = "Lb/Other;"}), &error));
}

static const char *foreign_receiver(const struct dex_set *code)
{
    struct buffer out = {0};
    buffer_printf(&out, "i0@0=@%08x0000b", code->at[1].dex.id.checksum);
    return (const char *)kept(&out).data;
}

TEST(a_regular_version_loses_boot_flags)
{
    ck_assert_str_eq(as_version(15, GROUPS({"a", {1, 9, 9}, "m1:13 m2:10 m3:4"})), "a: m1:3 m3:4");
    ck_assert_str_eq(losses(), "method_flags=1 methods=1");
    ck_assert_uint_eq(summary.hot_methods, 1);
}

TEST(version_001_keeps_only_hot_methods_and_classes)
{
    ck_assert_str_eq(as_version(1, GROUPS({"a", {1, 9, 9}, "m1:3 m2:2 c4 i1@0=2 i1@0=3"})),
                     "a: m1:1 c4");
    ck_assert_str_eq(losses(), "method_flags=1 methods=1 call_sites=1");
    ck_assert_uint_eq(summary.classes, 1);
}

TEST(flat_versions_lose_descriptors_and_classes_not_to_preload)
{
    ck_assert_str_eq(as_version(10, GROUPS({"a", {1, 9, 9}, "m1:1 c1 c[I n2 i1@0=3 i1@0=Lx;"})),
                     "a: m1:1 c1 i1@0=missing");
    ck_assert_str_eq(losses(), "classes=1 no_preload_classes=1 receivers=1");
}

TEST(old_versions_unite_packages)
{
    ck_assert_str_eq(
        as_version(5, GROUPS({"a!b:p", {1, 9, 9}, "m1:1 c1"}, {"a!b:q", {1, 9, 9}, "m2:1 c1"})),
        "a!b: m1:1 m2:1 c1");
    ck_assert_str_eq(losses(), "annotations=2");
}

TEST(packages_with_different_dex_files_cannot_be_united)
{
    struct error error;
    ASSERT_FAILS(
        try_write(5, GROUPS({"a:p", {1, 9, 9}, ""}, {"a:q", {2, 9, 9}, ""}), SIZE_MAX, &error),
        ERROR_INVALID, "share its key");
}

TEST(a_fifth_receiver_makes_a_call_site_megamorphic)
{
    ck_assert_str_eq(
        as_version(15, GROUPS({"a", {1, 9, 9}, "m1:1 i1@0=1 i1@0=2 i1@0=3 i1@0=4 i1@0=Lx;"})),
        "a: m1:1 i1@0=mega");
    ck_assert_str_eq(losses(), "");
}

TEST(missing_types_beat_megamorphic)
{
    ck_assert_str_eq(
        as_version(10, GROUPS({"a", {1, 9, 9}, "m1:1 i1@0=1 i1@0=mega i1@0=missing i1@0=none"})),
        "a: m1:1 i1@0=missing");
}

TEST(only_the_first_methods_can_be_hot)
{
    ck_assert_str_eq(as_version(15, GROUPS({"a", {1, 70000, 9}, "m65535:1 m65536:1 m65537:3"})),
                     "a: m65535:1 m65537:2");
    ck_assert_str_eq(losses(), "method_flags=1 methods=1");
}

TEST(indexes_past_the_id_counts_are_left_out)
{
    ck_assert_str_eq(as_version(15, GROUPS({"a", {1, 9, 9}, "m8:1 m9:1 c9 i8@0=9 i9@0=1"})),
                     "a: m8:1 i8@0=missing");
    ck_assert_str_eq(losses(), "methods=1 classes=1 call_sites=1 receivers=1");
}

TEST(a_descriptor_whose_index_does_not_fit_is_lost_only_there)
{
    ck_assert_str_eq(as_version(15, GROUPS({"a", {1, 9, 65534}, "m1:1 cLx; cLy; i1@0=Ly;"},
                                           {"b", {2, 9, 9}, "cLy;"})),
                     "a: m1:1 cLx; i1@0=missing | b: cLy;");
    ck_assert_str_eq(losses(), "classes=1 receivers=1");
}

TEST(a_receiver_of_a_group_that_is_left_out_is_missing)
{
    ck_assert_str_eq(
        as_version(12, GROUPS({"a", {1, 9, 9}, "m1:1 i1@0=@000000020003b"}, {"b", {3, 9, 9}, ""})),
        "a: m1:1 i1@0=missing | b:");
    ck_assert_str_eq(losses(), "receivers=1");
}

TEST(a_foreign_receiver_needs_code_to_become_a_descriptor)
{
    struct dex_set code = {0};
    add_code(&code);
    const char *items =
        (const char *)joined(LITERAL("m0:1 "), span_of_text(foreign_receiver(&code))).data;
    const struct group_spec *groups = GROUPS({"a", code.at[0].dex.id, items});

    ck_assert_str_eq(as_version(15, groups), "a: m0:1 i0@0=missing");
    ck_assert_str_eq(list_file(write_groups(15, groups, &code, &summary)),
                     "a: m0:1 i0@0=Lb/Other;");
    ck_assert_str_eq(losses(), "");
    dex_set_fini(&code);
}

TEST(with_code_a_descriptor_becomes_an_own_or_a_foreign_type)
{
    struct dex_set code = {0};
    add_code(&code);
    const char *listing =
        list_file(write_groups(10,
                               GROUPS({"a", code.at[0].dex.id, "m0:1 cLa/Main; i0@0=Lb/Other;"},
                                      {"b", code.at[1].dex.id, ""}),
                               &code, &summary));

    ck_assert_ptr_nonnull(strstr(listing, "a: m0:1 c0 "));
    ck_assert_ptr_nonnull(strstr(listing, foreign_receiver(&code)));
    ck_assert_str_eq(losses(), "");
    dex_set_fini(&code);
}

TEST(two_spellings_of_a_receiver_count_once)
{
    struct dex_set code = {0};
    add_code(&code);
    struct span items = joined(LITERAL("m0:1 i0@0=0 i0@0=1 i0@0=Lb/Other; i0@0=Lx; "),
                               span_of_text(foreign_receiver(&code)));

    ck_assert_str_eq(
        list_file(write_groups(15, GROUPS({"a", code.at[0].dex.id, (const char *)items.data}),
                               &code, NULL)),
        "a: m0:1 i0@0=0 i0@0=1 i0@0=Lb/Other; i0@0=Lx;");
    dex_set_fini(&code);
}

TEST(a_missing_id_count_is_refused_with_the_cure)
{
    struct error error;
    ASSERT_FAILS(try_write(15, GROUPS({"a", {1, 9, COUNT_UNKNOWN}, ""}), SIZE_MAX, &error),
                 ERROR_INVALID, "count of type ids");
    ASSERT_FAILS(
        try_write(10, GROUPS({"a", {1, COUNT_UNKNOWN, COUNT_UNKNOWN}, ""}), SIZE_MAX, &error),
        ERROR_INVALID, "--apk");
}

TEST(id_counts_come_from_the_code_or_another_group)
{
    struct dex_set code = {0};
    struct profile profile;
    struct error error;

    add_code(&code);
    struct dex_id bare = {code.at[0].dex.id.checksum, COUNT_UNKNOWN, COUNT_UNKNOWN};
    struct span file = write_groups(
        16, GROUPS({"a", bare, ""}, {"x:p", {5, 9, COUNT_UNKNOWN}, ""}, {"x:q", {5, 9, 33}, ""}),
        &code, NULL);
    ASSERT_OK(profile_read(&profile, file, NULL, &default_limits, &error));
    ck_assert_int_eq(profile.groups.at[0].dex.method_ids, 1);
    ck_assert_int_eq(profile.groups.at[0].dex.type_ids, 2);
    ck_assert_int_eq(profile.groups.at[1].dex.type_ids, 33);
    profile_fini(&profile);
    dex_set_fini(&code);
}

TEST(more_groups_than_a_version_can_number)
{
    struct group_spec groups[257] = {0};
    struct error error;

    for (int i = 0; i < 256; i++) {
        struct buffer key = {0};
        buffer_printf(&key, "%d.jar", i);
        groups[i] = (struct group_spec){(const char *)kept(&key).data, {1, 9, 9}, ""};
    }
    ASSERT_FAILS(try_write(10, groups, SIZE_MAX, &error), ERROR_TOO_LARGE, "at most 255");
    ASSERT_OK(try_write(10, groups + 1, SIZE_MAX, &error));
}

TEST_EACH(huge_bitmaps_are_refused_before_they_are_made, 2)
{
    struct error error;
    ASSERT_FAILS(
        try_write(_i ? 12 : 16, GROUPS({"a", {1, UINT32_MAX, 9}, "m1:fffe"}), 1 << 20, &error),
        ERROR_TOO_LARGE, "limit of 1048576 bytes");
}

TEST(keys_sort_by_container_then_dex_number_then_package)
{
    static const char *const sorted[] = {"a.jar",
                                         "a.jar:p",
                                         "a.jar!classes2.dex",
                                         "a.jar!classes2.dex:p",
                                         "a.jar!classes10.dex",
                                         "a.jar2",
                                         "classes.dex",
                                         "classes2.dex",
                                         "classes10.dex"};

    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        for (size_t j = 0; j < COUNT_OF(sorted); j++) {
            ck_assert_int_eq(COMPARE(key_compare(sorted[i], sorted[j]), 0), COMPARE(i, j));
        }
    }
}

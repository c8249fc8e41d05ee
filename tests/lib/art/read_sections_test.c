/* Files of versions 015 and 016, spelled out byte by byte so that the writer plays no part. */
#include "lib/art/profile_kit.h"

#define LISTING(checksum, types, methods, key) U32(checksum), U32(types), U32(methods), U16(1), key
/* "a", with 10 types and 12 methods. */
#define ONE_GROUP ((struct section_spec){SECTION_GROUPS, BYTES(U16(1), LISTING(7, 10, 12, 'a'))})
#define DESCRIPTOR(letter) U16(3), 'L', letter, ';'

#define REFUSED(file, code, words)                                                                 \
    do {                                                                                           \
        struct error error;                                                                        \
        ASSERT_FAILS(read_all((file), &default_limits, &error), (code), (words));                  \
    } while (0)
#define DAMAGED(file, words) REFUSED((file), ERROR_BAD_FILE, (words))

/* The fields of the second section's entry in the table. */
enum {
    OFFSET_AT = 32,
    STORED_SIZE_AT = 36,
    INFLATED_SIZE_AT = 40
};

static struct span with_groups(struct span groups)
{
    return sections_file(15, SECTIONS({SECTION_GROUPS, groups}));
}

static struct span with_section(uint32_t type, struct span content)
{
    return sections_file(15, SECTIONS(ONE_GROUP, {type, content}));
}

static struct span record_of(struct span rest)
{
    return joined(BYTES(U16(0), U32(rest.size)), rest);
}

static struct span with_hot(struct span methods)
{
    return with_section(SECTION_METHODS, record_of(joined(BYTES(U16(METHOD_HOT)), methods)));
}

/* A sound method, then one with this call site. `more` methods let the fast path meet it. */
static struct span with_site(struct span site, bool more)
{
    struct span first = BYTES(U16(0), U16(1), U16(0), 1, U16(0), U16(1), U16(1), U16(9));
    struct span rest = BYTES(U16(1), U16(0), U16(1), U16(0), U16(1), U16(0));
    return with_hot(joined(joined(first, site), more ? rest : zeros(0)));
}

static struct span some_classes(void)
{
    return with_section(SECTION_CLASSES, BYTES(U16(0), U16(2), U16(1), U16(2)));
}

TEST(every_kind_of_section_is_read)
{
    struct span methods = record_of(BYTES(U16(0x7), 0x09, 0x10, 0x80, /* two bitmaps of 12 bits */
                                          U16(3), U16(4), U16(1), 6, U16(2), 7, U16(3), 0, /**/
                                          U16(5), 3, U16(4), U16(6), U16(1), U16(2), U16(0)));
    struct span file = sections_file(
        15,
        SECTIONS(ONE_GROUP, {SECTION_DESCRIPTORS, BYTES(U16(2), DESCRIPTOR('z'), DESCRIPTOR('b'))},
                 {SECTION_CLASSES, BYTES(U16(0), U16(3), U16(0), U16(9), U16(1))},
                 {SECTION_NO_PRELOAD, BYTES(U16(0), U16(1), U16(11))}, {SECTION_METHODS, methods}));
    ck_assert_str_eq(list_file(file), "a: m0:6 m3:3 m5:1 m11:4 c0 c9 cLz; nLb; i3@1=missing "
                                      "i3@2=mega i3@3=none i3@5=4 i3@5=Lb; i3@5=Lz;");
}

TEST(zero_bytes_are_an_empty_profile)
{
    ck_assert_str_eq(list_file(zeros(0)), "");
}

TEST(unknown_sections_and_server_counts_are_skipped)
{
    struct span file = sections_file(
        15, SECTIONS(ONE_GROUP, {4, BYTES(1)}, {99, BYTES(2)}, {2, BYTES(U16(0), U16(1), U16(4))}));
    ck_assert_str_eq(list_file(file), "a: c4");
}

TEST(repeated_sections_and_keys_add_up)
{
    struct span file = sections_file(
        15, SECTIONS({0, BYTES(U16(2), LISTING(7, 10, 12, 'a'), LISTING(7, 10, 12, 'a'))},
                     {1, BYTES(U16(1), DESCRIPTOR('x'))}, {1, BYTES(U16(1), DESCRIPTOR('x'))},
                     {2, BYTES(U16(1), U16(3), U16(5), U16(5), U16(1))},
                     {2, BYTES(U16(0), U16(2), U16(2), U16(3))},
                     {3, record_of(BYTES(U16(1), U16(8), U16(0)))},
                     {3, record_of(BYTES(U16(2), 0x02, 0x01))}));
    ck_assert_str_eq(list_file(file), "a: m1:2 m8:3 c2 c5 cLx;");
}

TEST(padding_of_bitmaps_is_ignored)
{
    struct span file = with_section(SECTION_METHODS, record_of(BYTES(U16(2), 0x00, 0xf8)));
    ck_assert_str_eq(list_file(file), "a: m11:2");
}

TEST(a_package_annotates_only_bare_keys_of_a_boot_profile)
{
    const struct group_spec *groups = GROUPS({"a", {1, 9, 9}, "c1"}, {"b:own", {2, 9, 9}, "c2"});
    struct profile profile;
    struct error error;

    struct span file = write_groups(16, groups, &no_code, NULL);
    ASSERT_OK(profile_read(&profile, file, "app", &default_limits, &error));
    ck_assert_str_eq(list_profile(&profile), "a:app: c1 | b:own: c2");
    profile_fini(&profile);

    file = write_groups(15, groups, &no_code, NULL);
    ASSERT_OK(profile_read(&profile, file, "app", &default_limits, &error));
    ck_assert_str_eq(list_profile(&profile), "a: c1 | b:own: c2");
    profile_fini(&profile);
}

TEST(more_type_ids_than_a_dex_file_has)
{
    struct span most = with_groups(BYTES(U16(1), LISTING(7, 65535, 12, 'a')));

    ck_assert_str_eq(list_file(most), "a:");
    DAMAGED(with_groups(BYTES(U16(1), LISTING(7, 65536, 12, 'a'))), "65536 type ids");
    DAMAGED(with_groups(BYTES(U16(1), LISTING(7, 0xffffffff, 12, 'a'))), "4294967295 type ids");
}

TEST(wrong_magic)
{
    DAMAGED(LITERAL("PRO\000015\0"), "not an ART profile");
}

TEST(version_that_is_no_number)
{
    DAMAGED(LITERAL("pro\0001x5\0"), "not three digits");
}

TEST(unknown_version)
{
    DAMAGED(LITERAL("pro\000017\0"), "version 017 is unknown");
}

TEST(no_sections)
{
    DAMAGED(LITERAL("pro\000015\0\0\0\0\0"), "table of sections is empty");
}

TEST(more_sections_than_bytes)
{
    DAMAGED(patched(some_classes(), 8, BYTES(U32(0x10000000))), "table of sections is cut short");
}

TEST(too_many_sections)
{
    struct span start = patched(LITERAL("pro\000015\0\0\0\0\0"), 8, BYTES(U32(70000)));
    REFUSED(joined(start, zeros(70000 * 16)), ERROR_TOO_LARGE, "70000 sections");
}

TEST(first_section_without_groups)
{
    DAMAGED(sections_file(15, SECTIONS({SECTION_CLASSES, BYTES(0)})), "section 0 has type 2");
}

TEST(second_section_of_groups)
{
    DAMAGED(sections_file(15, SECTIONS(ONE_GROUP, ONE_GROUP)), "section 1 has type 0");
}

TEST(section_past_the_end)
{
    DAMAGED(patched(some_classes(), OFFSET_AT, BYTES(U32(UINT32_MAX))), "the file is cut short");
}

TEST(section_that_inflates_to_less)
{
    DAMAGED(patched(some_classes(), INFLATED_SIZE_AT, BYTES(9)), "to 8 bytes, not its stated 9");
}

TEST(section_that_inflates_to_more)
{
    DAMAGED(patched(some_classes(), INFLATED_SIZE_AT, BYTES(7)), "past its stated 7 bytes");
}

TEST(section_that_cannot_inflate_so_far)
{
    DAMAGED(patched(some_classes(), INFLATED_SIZE_AT, BYTES(U32(1 << 26))), "cannot inflate");
}

TEST(section_that_claims_to_be_huge)
{
    REFUSED(patched(some_classes(), INFLATED_SIZE_AT, BYTES(U32(UINT32_MAX))), ERROR_TOO_LARGE,
            "past the limit");
}

TEST(corrupt_stream)
{
    struct span file = some_classes();
    DAMAGED(patched(file, file.size - 1, BYTES(~file.data[file.size - 1])),
            "section 1 (classes), at byte 61 of the file: the compressed data is corrupt");
}

TEST(stray_bytes_after_a_stream)
{
    struct span file = joined(some_classes(), BYTES(0));
    DAMAGED(patched(file, STORED_SIZE_AT, BYTES(file.data[STORED_SIZE_AT] + 1)), "1 stray bytes");
}

TEST(fewer_groups_than_counted)
{
    DAMAGED(with_groups(BYTES(U16(2), LISTING(7, 1, 1, 'a'))), "the section is cut short");
}

TEST(more_groups_than_counted)
{
    DAMAGED(with_groups(BYTES(U16(0), LISTING(7, 1, 1, 'a'))), "15 stray bytes");
}

TEST(empty_key)
{
    DAMAGED(with_groups(BYTES(U16(1), U32(7), U32(1), U32(1), U16(0))), "a key has 0 bytes");
}

TEST(overlong_key)
{
    DAMAGED(with_groups(joined(BYTES(U16(1), U32(7), U32(1), U32(1), U16(1025)), zeros(1025))),
            "a key has 1025 bytes");
}

TEST(key_with_a_nul)
{
    DAMAGED(with_groups(BYTES(U16(1), LISTING(7, 1, 1, 0))), "NUL");
}

TEST_EACH(one_key_for_two_dex_files, 3)
{
    struct span groups = BYTES(U16(2), LISTING(7, 1, 1, 'a'),
                               LISTING(7 + (_i == 0), 1 + (_i == 1), 1 + (_i == 2), 'a'));
    DAMAGED(with_groups(groups), "group \"a\": the key is listed twice");
}

TEST(invalid_descriptor)
{
    DAMAGED(with_section(SECTION_DESCRIPTORS, BYTES(U16(1), DESCRIPTOR('\n'))), "not a valid type");
}

TEST(descriptor_cut_short)
{
    DAMAGED(with_section(SECTION_DESCRIPTORS, BYTES(U16(1), U16(3), 'L')), "cut short");
}

TEST(descriptor_from_a_later_section)
{
    DAMAGED(sections_file(15, SECTIONS(ONE_GROUP, {2, BYTES(U16(0), U16(1), U16(10))},
                                       {1, BYTES(U16(1), DESCRIPTOR('x'))})),
            "type index 10 is out of range");
}

TEST(record_of_an_unlisted_group)
{
    DAMAGED(with_section(SECTION_CLASSES, BYTES(U16(1), U16(0))), "group index 1 is out of range");
}

TEST(record_cut_short)
{
    DAMAGED(with_section(SECTION_CLASSES, BYTES(U16(0), U16(2), U16(1))), "record is cut short");
}

TEST(class_out_of_range)
{
    DAMAGED(with_section(SECTION_CLASSES, BYTES(U16(0), U16(3), U16(1), U16(1), U16(8))),
            "group \"a\": byte 8 of section 1 (classes): type index 10 is out of range");
}

TEST(class_listed_twice)
{
    DAMAGED(with_section(SECTION_CLASSES, BYTES(U16(0), U16(3), U16(1), U16(1), U16(0))),
            "type index 2 is listed twice");
}

TEST(boot_flags_in_a_regular_profile)
{
    DAMAGED(with_section(SECTION_METHODS, record_of(BYTES(U16(0x10), 0, 0))), "boot-only");
}

TEST(bitmaps_cut_short)
{
    DAMAGED(with_section(SECTION_METHODS, record_of(BYTES(U16(0x6), 0, 0))), "too short");
}

TEST(hot_methods_without_their_flag)
{
    DAMAGED(with_section(SECTION_METHODS, record_of(BYTES(U16(0), U16(1), U16(0)))), "4 stray");
}

TEST(method_out_of_range)
{
    DAMAGED(with_hot(BYTES(U16(1), U16(0), U16(11), U16(0))), "method index 12 is out of range");
}

TEST(method_listed_twice)
{
    DAMAGED(with_hot(BYTES(U16(1), U16(0), U16(0), U16(0))), "method index 1 is listed twice");
}

TEST_EACH(hot_methods_cut_short, 8)
{
    struct span methods = BYTES(U16(1), U16(1), U16(0), 1, U16(3));
    DAMAGED(with_hot((struct span){methods.data, _i + 1}), "do not end at their stated size");
}

TEST_EACH(five_receivers, 2)
{
    DAMAGED(with_site(BYTES(5, U16(1), U16(1), U16(1), U16(1), U16(1)), _i), "5 receivers");
}

TEST_EACH(unknown_call_site_code, 2)
{
    DAMAGED(with_site(BYTES(8), _i), "8 receivers");
}

TEST_EACH(receiver_out_of_range, 2)
{
    DAMAGED(with_site(BYTES(1, U16(10)), _i), "type index 10 is out of range");
}

TEST_EACH(receiver_listed_twice, 2)
{
    DAMAGED(with_site(BYTES(2, U16(3), U16(0)), _i), "type index 3 is listed twice");
}

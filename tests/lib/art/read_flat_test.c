/* Files of versions 001 to 012, spelled out byte by byte so that the writer plays no part. */
#include "lib/art/profile_kit.h"

/* With 4 methods, so that the two bitmaps of a regular profile take one byte. */
#define HEADER(classes, hot_bytes, checksum, key)                                                  \
    U16(1), U16(classes), U32(hot_bytes), U32(checksum), U32(4), key

#define DAMAGED(file, words)                                                                       \
    do {                                                                                           \
        struct error error;                                                                        \
        ASSERT_FAILS(read_all((file), &default_limits, &error), ERROR_BAD_FILE, (words));          \
    } while (0)

enum {
    INFLATED_SIZE_AT = 9
};

static struct span with_hot(struct span methods)
{
    struct span header = BYTES(HEADER(0, methods.size, 7, 'a'));
    return flat_file(10, 1, joined(joined(header, methods), BYTES(0)));
}

TEST(version_001_has_plain_indexes_and_colons)
{
    struct span content =
        BYTES(U16(3), U16(2), U16(2), U32(7), 'a', ':', 'b', U16(9), U16(4), U16(5), U16(2));
    ck_assert_str_eq(list_file(flat_file(1, 1, content)), "a!b: m4:1 m9:1 c2 c5");
}

TEST(version_005_has_call_sites)
{
    struct span content = BYTES(U16(1), U16(1), U32(15), U32(7), 'a', U16(9), U16(1), U16(2), 1, 0,
                                1, U16(6), U16(4), U16(0), U16(5));
    ck_assert_str_eq(list_file(flat_file(5, 1, content)), "a: m4:1 m9:1 c5 i9@2=6");
}

TEST(version_009_has_each_body_after_its_header)
{
    struct span content = BYTES(HEADER(2, 0, 7, 'a'), U16(3), U16(3), 0x21, /**/
                                HEADER(0, 4, 8, 'b'), U16(3), U16(0), 0x00);
    ck_assert_str_eq(list_file(flat_file(9, 2, content)), "a: m0:2 m1:4 c3 c6 | b: m3:1");
}

TEST(version_010_has_receivers_from_other_groups)
{
    struct span content = BYTES(HEADER(0, 15, 7, 'a'), HEADER(0, 0, 8, 'b'), U16(1), U16(1), U16(2),
                                2, 1, 1, U16(300), 0, 1, U16(5), 0, 0);
    ck_assert_str_eq(list_file(flat_file(10, 2, content)),
                     "a: m1:1 i1@2=5 i1@2=@00000008012cb | b:");
}

TEST(version_012_has_fifteen_bitmaps_and_wide_group_numbers)
{
    struct span content = BYTES(HEADER(0, 12, 7, 'a'), U16(1), U16(1), U16(2), 1, U16(0), 1, U16(5),
                                0, 0x10, 0, 0, 0, 0, 0, 0x08);
    ck_assert_str_eq(list_file(flat_file(12, 1, content)), "a: m0:10 m1:1 m3:8000 i1@2=5");
}

TEST(a_package_also_annotates_the_owner_of_a_receiver)
{
    struct span file =
        write_groups(12, GROUPS({"a", {7, 4, 9}, "m1:1 i1@2=@000000080003b"}, {"b", {8, 4, 9}, ""}),
                     &no_code, NULL);
    struct profile profile;
    struct error error;

    ASSERT_OK(profile_read(&profile, file, "p", &default_limits, &error));
    ck_assert_str_eq(list_profile(&profile), "a:p: m1:1 i1@2=@000000080003b:p | b:p:");
    profile_fini(&profile);
}

TEST(repeated_indexes_count_once)
{
    struct span content =
        BYTES(HEADER(3, 8, 7, 'a'), U16(1), U16(0), U16(0), U16(0), U16(2), U16(0), U16(1), 0);
    ck_assert_str_eq(list_file(flat_file(10, 1, content)), "a: m1:1 c2 c3");
}

TEST(file_header_cut_short)
{
    DAMAGED(LITERAL("pro\000010\0\1\0\0"), "the header is cut short");
}

TEST(compressed_data_cut_short)
{
    struct span file = with_hot(zeros(0));
    DAMAGED(((struct span){file.data, file.size - 1}), "the compressed data is cut short");
}

TEST(stray_bytes_after_the_compressed_data)
{
    DAMAGED(joined(with_hot(zeros(0)), BYTES('\n')), "followed by stray bytes");
}

TEST(wrong_inflated_size)
{
    DAMAGED(patched(with_hot(zeros(0)), INFLATED_SIZE_AT, BYTES(99)), "not its stated 99");
}

TEST(inflated_size_that_the_data_cannot_reach)
{
    DAMAGED(patched(with_hot(zeros(0)), INFLATED_SIZE_AT, BYTES(U32(1 << 26))), "cannot inflate");
}

TEST(group_header_cut_short)
{
    DAMAGED(flat_file(10, 2, BYTES(HEADER(0, 0, 7, 'a'), 0)), "header of group 1 is cut short");
}

TEST(body_cut_short)
{
    DAMAGED(flat_file(10, 1, BYTES(HEADER(0, UINT32_MAX, 7, 'a'), 0)),
            "group \"a\": byte 17 of the inflated data: its methods and classes are cut short");
}

TEST(more_method_ids_than_bits)
{
    DAMAGED(flat_file(12, 1, BYTES(U16(1), U16(0), U32(0), U32(7), U32(UINT32_MAX), 'a', 0)),
            "cut short");
}

TEST(stray_bytes_after_the_last_group)
{
    DAMAGED(flat_file(10, 1, BYTES(HEADER(0, 0, 7, 'a'), 0, 0)), "1 stray bytes follow the last");
}

TEST(one_key_with_two_checksums)
{
    DAMAGED(flat_file(10, 2, BYTES(HEADER(0, 0, 7, 'a'), HEADER(0, 0, 8, 'a'), 0, 0)),
            "listed twice");
}

TEST(hot_method_out_of_range)
{
    DAMAGED(with_hot(BYTES(U16(2), U16(0), U16(2), U16(0))), "method index 4 is out of range");
}

TEST(class_past_sixteen_bits)
{
    DAMAGED(flat_file(10, 1, BYTES(HEADER(2, 0, 7, 'a'), U16(40000), U16(40000), 0)),
            "type index 80000 is out of range");
}

TEST(receiver_of_an_unlisted_group)
{
    DAMAGED(with_hot(BYTES(U16(1), U16(1), U16(0), 1, 1, 1, U16(0))), "group index 1 is out of");
}

TEST(receiver_that_means_no_type)
{
    DAMAGED(with_hot(BYTES(U16(1), U16(1), U16(0), 1, 0, 1, U16(0xffff))), "type index 65535");
}

TEST(receivers_cut_short)
{
    DAMAGED(with_hot(BYTES(U16(1), U16(1), U16(0), 1, 0, 2, U16(0))), "do not end at their");
}

/* Small files that would cost much, and the limits that stop them. */
#include "lib/art/profile_kit.h"

static const struct group_spec three_groups[] = {
    {"a", {1, 9, 9}, "m1:1 c1 i1@0=2"}, {"b", {2, 9, 9}, "m1:1 m2:1"}, {"c", {3, 9, 9}, "c1"}, {0}};
static const int versions[] = {5, 10, 12, 15};

static struct span one_group(uint32_t method_ids)
{
    return joined(BYTES(U16(1), U32(7), U32(10), U32(method_ids)), BYTES(U16(1), 'a'));
}

static struct span repeated(struct span part, size_t count)
{
    struct buffer out = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append(&out, part.data, part.size);
    }
    return kept(&out);
}

TEST_EACH(the_limit_on_groups_is_exact, COUNT_OF(versions))
{
    struct span file = write_groups(versions[_i], three_groups, &no_code, NULL);
    struct profile_limits limits = default_limits;
    struct error error;

    limits.groups = 3;
    ASSERT_OK(read_all(file, &limits, &error));
    limits.groups = 2;
    ASSERT_FAILS(read_all(file, &limits, &error), ERROR_TOO_LARGE, "3 groups, past the limit of 2");
}

/* A section that compression has made larger counts with its size in the file. */
TEST_EACH(the_limit_on_bytes_is_on_the_inflated_size, COUNT_OF(versions))
{
    struct write_summary summary;
    struct span file = write_groups(versions[_i], three_groups, &no_code, &summary);
    struct profile_limits limits = default_limits;
    struct error error;

    limits.inflated_bytes = summary.plain_bytes + (versions[_i] == 15 ? file.size : 0);
    ASSERT_OK(read_all(file, &limits, &error));
    limits.inflated_bytes = summary.plain_bytes - 1;
    ASSERT_FAILS(read_all(file, &limits, &error), ERROR_TOO_LARGE, "past the limit");
}

TEST_EACH(the_limit_on_items_is_exact, COUNT_OF(versions))
{
    struct span file = write_groups(versions[_i], three_groups, &no_code, NULL);
    struct profile_limits limits = default_limits;
    struct error error;

    limits.items = 6;
    ASSERT_OK(read_all(file, &limits, &error));
    limits.items = 5;
    ASSERT_FAILS(read_all(file, &limits, &error), ERROR_TOO_LARGE, "limit of 5 methods");
}

TEST(loading_a_group_again_is_not_counted_again)
{
    struct profile_limits limits = default_limits;
    struct profile profile;
    struct error error;

    limits.items = 6;
    ASSERT_OK(profile_read(&profile, write_groups(15, three_groups, &no_code, NULL), NULL, &limits,
                           &error));
    const char *first = list_profile(&profile);
    ck_assert_str_eq(list_profile(&profile), first);
    profile_fini(&profile);
}

TEST(a_group_may_declare_any_number_of_methods)
{
    struct span hot = BYTES(U16(0), U32(6), U16(1), U16(0xffff), U16(0));
    struct span file = sections_file(15, SECTIONS({0, one_group(UINT32_MAX)}, {3, hot}));
    ck_assert_str_eq(list_file(file), "a: m65535:1");
}

TEST(a_flag_past_the_limit_on_methods)
{
    struct span start = BYTES(U16(0), U32(2 + METHOD_LIMIT / 8 + 1), U16(METHOD_STARTUP));
    struct span methods = joined(joined(start, zeros(METHOD_LIMIT / 8)), BYTES(1));
    struct span file = sections_file(15, SECTIONS({0, one_group(METHOD_LIMIT + 1)}, {3, methods}));
    struct error error;
    ASSERT_FAILS(read_all(file, &default_limits, &error), ERROR_TOO_LARGE, "in one dex file");
}

TEST(records_without_end)
{
    struct span file = sections_file(15, SECTIONS({0, one_group(9)}, {2, zeros(5 << 20)}));
    struct error error;
    ASSERT_FAILS(read_all(file, &default_limits, &error), ERROR_TOO_LARGE, "records");
}

TEST(descriptors_without_end)
{
    struct span many = joined(BYTES(U16(40000)), repeated(BYTES(U16(1), 'I'), 40000));
    struct span file = sections_file(15, SECTIONS({0, one_group(9)}, {1, many}, {1, many}));
    struct error error;
    ASSERT_FAILS(read_all(file, &default_limits, &error), ERROR_BAD_FILE, "more than 65535 extra");
}

TEST(repeated_bitmaps_count_against_the_limit_on_items)
{
    struct span record = joined(BYTES(U16(0), U32(2 + 1000), U16(2)), repeated(BYTES(0xff), 1000));
    struct span file = sections_file(15, SECTIONS({0, one_group(8000)}, {3, repeated(record, 20)}));
    struct profile_limits limits = default_limits;
    struct error error;

    limits.items = 100000;
    ASSERT_FAILS(read_all(file, &limits, &error), ERROR_TOO_LARGE, "limit of 100000");
}

TEST(a_long_name_counts_in_each_group_that_uses_it)
{
    struct span name = joined(joined(LITERAL("cL"), repeated(BYTES('x'), 1000)), LITERAL(";"));
    const char *items = (const char *)name.data;
    struct span file =
        write_groups(15, GROUPS({"a", {1, 9, 9}, items}, {"b", {1, 9, 9}, items}), &no_code, NULL);
    struct profile_limits limits = default_limits;
    struct error error;

    limits.items = 2000;
    ASSERT_FAILS(read_all(file, &limits, &error), ERROR_TOO_LARGE, "group \"b\"");
}

TEST(one_group_cannot_take_all_of_the_limit_on_items)
{
    struct span record = joined(BYTES(U16(0), U16(9)), repeated(BYTES(U16(1)), 9));
    struct span file = sections_file(
        15, SECTIONS({0, one_group(9)}, {2, repeated(record, GROUP_ITEM_LIMIT / 9 + 1)}));
    struct error error;
    ASSERT_FAILS(read_all(file, &default_limits, &error), ERROR_TOO_LARGE, "the group is past");
}

/* The table of versions, and what follows from it. */
#include "lib/art/profile_kit.h"

TEST(the_rows_agree_with_each_other)
{
    const struct profile_version *row;
    int previous = PROFILE_VERSION_NONE;
    size_t defaults = 0;

    for (size_t i = 0; (row = profile_version_at(i)); i++) {
        ck_assert_int_gt(row->number, previous);
        previous = row->number;
        defaults += row->is_default;
        if (row->is_boot) {
            ck_assert_ptr_nonnull(profile_version_find(row->regular));
            ck_assert(!profile_version_is_boot(row->regular));
        }
    }
    ck_assert_uint_eq(defaults, 2);
    ck_assert(profile_version_is_boot(profile_default_version(true)));
    ck_assert(!profile_version_is_boot(profile_default_version(false)));
}

TEST(lists_of_versions)
{
    struct version_list all = profile_version_list(VERSIONS_ALL);
    struct version_list boot = profile_version_list(VERSIONS_BOOT | VERSIONS_NEWEST_FIRST);

    /* Only the oldest versions are spelled out, so that a new row does not break this. */
    ck_assert(span_has_prefix(span_of_text(all.text), "001, 005, 009, 010, 012, 015"));
    ck_assert_ptr_nonnull(strstr(all.text, " and "));
    ck_assert(span_has_suffix(span_of_text(boot.text), "016 or 012"));
}

static const struct {
    struct dex_id dex;
    int newest;
    int fitting;
} fittings[] = {
    {{.type_ids = 9, .method_ids = 9}, 16, 16},
    {{.type_ids = 9, .method_ids = 9}, PROFILE_VERSION_NONE, PROFILE_VERSION_NONE},
    {{.type_ids = COUNT_UNKNOWN, .method_ids = 9}, 16, 12},
    {{.type_ids = COUNT_UNKNOWN, .method_ids = 9}, 15, 10},
    {{.type_ids = COUNT_UNKNOWN, .method_ids = 9}, 9, 9},
    {{.type_ids = COUNT_UNKNOWN, .method_ids = COUNT_UNKNOWN}, 15, 5},
    {{.type_ids = COUNT_UNKNOWN, .method_ids = COUNT_UNKNOWN}, 1, 1},
};

TEST_EACH(a_missing_id_count_lowers_the_version, COUNT_OF(fittings))
{
    struct profile profile;

    make_profile(&profile, GROUPS({"a", fittings[_i].dex, "c1"}));
    ck_assert_int_eq(profile_fitting_version(&profile, fittings[_i].newest), fittings[_i].fitting);
    profile_fini(&profile);
}

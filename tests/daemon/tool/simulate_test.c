#include "lib/art/profile_kit.h"
#include "tool/simulate.h"

static const struct simulation usual = {
    .seed = 1, .packages = 12, .methods = 6000, .release = 1, .version = 16};

struct world {
    struct simulation simulation;
    struct dex_set code;
    struct fleet *fleet;
    struct span jars; /* one after another */
};

static void world_init(struct world *world, struct simulation simulation)
{
    struct error error;

    *world = (struct world){.simulation = simulation};
    for (size_t jar = 0; jar < simulated_jar_count(&simulation); jar++) {
        struct buffer out = {0};
        ASSERT_OK(simulated_jar_build(&simulation, jar, &out, &world->code, &error));
        world->jars = joined(world->jars, kept(&out));
    }
    ASSERT_OK(fleet_new(&world->simulation, &world->code, &world->fleet, &error));
}

static void world_fini(struct world *world)
{
    fleet_free(world->fleet);
    dex_set_fini(&world->code);
}

static struct span upload_of(const struct world *world, uint32_t device)
{
    struct profile profile;
    struct write_summary summary;
    struct buffer out = {0};
    struct error error;

    ASSERT_OK(fleet_profile(world->fleet, device, &profile, &error));
    ASSERT_OK(
        profile_write(&profile, profile.version, &world->code, SIZE_MAX, &out, &summary, &error));
    ck_assert_uint_gt(summary.hot_methods, 0);
    profile_fini(&profile);
    return kept(&out);
}

/* Whether the jars, and device 3's upload, are the same as in the usual simulation. */
static void check_against_usual(struct simulation simulation, bool same_jars, bool same_upload)
{
    struct world first;
    struct world second;

    world_init(&first, usual);
    world_init(&second, simulation);
    ck_assert(!span_equal(upload_of(&first, 2), upload_of(&first, 3)));
    ck_assert(span_equal(first.jars, second.jars) == same_jars);
    ck_assert(span_equal(upload_of(&first, 3), upload_of(&second, 3)) == same_upload);
    world_fini(&first);
    world_fini(&second);
}

TEST(the_same_options_give_the_same_bytes)
{
    check_against_usual(usual, true, true);
}

TEST(another_day_changes_only_the_samples)
{
    struct simulation simulation = usual;
    simulation.day++;
    check_against_usual(simulation, true, false);
}

TEST_EACH(another_seed_or_release_changes_the_jars, 2)
{
    struct simulation simulation = usual;
    simulation.seed += _i == 0;
    simulation.release += _i == 1;
    check_against_usual(simulation, false, false);
}

static const int versions[] = {1, 5, 9, 10, 12, 15, 16};

TEST_EACH(uploads_name_code_that_the_jars_have, COUNT_OF(versions))
{
    struct simulation simulation = usual;
    struct world world;
    struct profile profile;
    struct items items = {0};
    struct error error;

    simulation.version = versions[_i];
    simulation.app = !profile_version_is_boot(simulation.version);
    world_init(&world, simulation);
    ASSERT_OK(profile_read(&profile, upload_of(&world, 0), NULL, &default_limits, &error));
    for (size_t i = 0; i < profile.groups.count; i++) {
        const struct named_dex *named = dex_set_find(&world.code, profile.groups.at[i].dex);
        size_t unknown = 0;
        ck_assert_ptr_nonnull(named);
        ck_assert(!key_package(profile.groups.at[i].key) == simulation.app);
        ASSERT_OK(profile_load(&profile, i, &items, &error));
        for (size_t m = 0; m < items.methods.count; m++) {
            unknown += dex_method_code(&named->dex, items.methods.at[m].index).size == 0;
        }
        for (size_t c = 0; c < items.facts[FACTS_CALLS].count; c++) {
            uint64_t call = items.facts[FACTS_CALLS].at[c];
            unknown +=
                dex_call_target(&named->dex, fact_method(call), fact_pc(call)) == DEX_NO_INDEX;
        }
        ck_assert_uint_eq(unknown, 0);
    }
    items_fini(&items);
    profile_fini(&profile);
    world_fini(&world);
}

static int most_first(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)right, *(const uint32_t *)left);
}

TEST(a_tenth_of_the_methods_gets_over_two_fifths_of_the_votes)
{
    static uint32_t votes[HOT_METHOD_LIMIT];
    struct world world;
    struct items items = {0};
    struct error error;
    size_t all = 0;
    size_t top = 0;

    world_init(&world, usual);
    for (uint32_t device = 0; device < 10; device++) {
        struct profile profile;
        ASSERT_OK(fleet_profile(world.fleet, device, &profile, &error));
        for (size_t i = 0; i < profile.groups.count; i++) {
            ASSERT_OK(profile_load(&profile, i, &items, &error));
            bool counts = strstr(profile.groups.at[i].key, "framework.jar:") != NULL;
            for (size_t m = 0; counts && m < items.methods.count; m++, all++) {
                votes[items.methods.at[m].index]++;
            }
        }
        profile_fini(&profile);
    }
    qsort(votes, COUNT_OF(votes), sizeof *votes, most_first);
    for (size_t i = 0; i < usual.methods * 64 / 100 / 10; i++) {
        top += votes[i];
    }
    ck_assert_uint_gt(top * 5, all * 2);
    ck_assert_uint_lt(top, all);
    items_fini(&items);
    world_fini(&world);
}

static void profile_at_age(struct world *world, uint32_t device, uint32_t age,
                           struct profile *profile)
{
    struct error error;

    world->simulation.age = age;
    ASSERT_OK(fleet_profile(world->fleet, device, profile, &error));
}

/* Asserts that the later profile has all of the earlier one, and returns how much more it has. */
static size_t items_gained(struct world *world, uint32_t device, uint32_t from, uint32_t to)
{
    struct profile earlier;
    struct profile later;
    struct items old = {0};
    struct items new = {0};
    struct error error;
    size_t matched = 0;
    size_t gained = 0;

    profile_at_age(world, device, from, &earlier);
    profile_at_age(world, device, to, &later);
    for (size_t i = 0; i < later.groups.count; i++) {
        items_clear(&old);
        if (matched < earlier.groups.count &&
            strcmp(earlier.groups.at[matched].key, later.groups.at[i].key) == 0) {
            ASSERT_OK(profile_load(&earlier, matched++, &old, &error));
        }
        ASSERT_OK(profile_load(&later, i, &new, &error));
        size_t count = items_count(&new);
        ASSERT_OK(items_append(&new, &old, &error));
        ASSERT_OK(items_normalize(&new, &error));
        ck_assert_uint_eq(items_count(&new), count);
        gained += count - items_count(&old);
    }
    ck_assert_uint_eq(matched, earlier.groups.count);
    items_fini(&old);
    items_fini(&new);
    profile_fini(&earlier);
    profile_fini(&later);
    return gained;
}

TEST(a_profile_only_grows_with_age_and_ever_more_slowly)
{
    struct world world;
    size_t gained[31];

    world_init(&world, usual);
    for (uint32_t age = 2; age <= 30; age++) {
        gained[age] = items_gained(&world, 0, age - 1, age);
        ck_assert_uint_gt(gained[age], 0);
    }
    ck_assert_uint_gt(gained[2], 2 * gained[7]);
    ck_assert_uint_gt(gained[7], 2 * gained[30]);
    /* It ends as the profile that has no age. */
    ck_assert_uint_gt(items_gained(&world, 0, 30, 400), 0);
    ck_assert_uint_eq(items_gained(&world, 0, 400, 0), 0);
    world_fini(&world);
}

static size_t packages_at_age(struct world *world, uint32_t device, uint32_t age)
{
    struct profile profile;
    size_t packages = 0;
    const char *last = "";

    profile_at_age(world, device, age, &profile);
    for (size_t i = 0; i < profile.groups.count; i++) {
        const char *package = key_package(profile.groups.at[i].key);
        packages += strcmp(package, last) != 0;
        last = package;
    }
    profile_fini(&profile);
    return packages;
}

TEST(a_few_devices_install_an_app_in_their_first_month)
{
    struct world world;
    size_t installed = 0;

    world_init(&world, usual);
    for (uint32_t device = 0; device < 40; device++) {
        installed += packages_at_age(&world, device, 30) - packages_at_age(&world, device, 1);
    }
    ck_assert_uint_gt(installed, 0);
    ck_assert_uint_lt(installed, 20);
    world_fini(&world);
}

/* Seeded profiles of every version: what a version can hold, it gives back. */
#include "lib/art/profile_kit.h"
#include "support/random.h"

enum {
    SEEDS = 12,
    MAX_GROUPS = 5
};

static const int versions[] = {1, 5, 9, 10, 12, 15, 16};
/* Around the edges of a byte, a word, a block of the bitmap reader and a hot method's index. */
static const uint32_t method_counts[] = {1, 7, 64, 65, 1000, 4095, 4096, 4103, 4104, 9001, 70001};
static const char *const keys[MAX_GROUPS] = {"a.jar", "a.jar!classes2.dex", "b.jar", "c", "d.apk"};

struct dice {
    uint64_t state;
    const struct profile_version *layout;
    uint32_t groups;
    uint32_t group;
    uint32_t types;
    struct buffer words;
};

static uint32_t roll(struct dice *dice, uint32_t bound)
{
    return random_below(&dice->state, bound);
}

/* Different numbers below 60 give different types. */
static void add_type(struct dice *dice, uint32_t number, bool is_receiver)
{
    uint32_t other = roll(dice, dice->groups);
    bool outside = roll(dice, 4) == 0;

    if (outside && dice->layout->has_sections) {
        buffer_printf(&dice->words, "Lextra/N%u;", number);
    } else if (outside && is_receiver && other != dice->group) {
        buffer_printf(&dice->words, "@%08x%04x%s", other, number, keys[other]);
    } else {
        buffer_printf(&dice->words, "%u", number * (dice->types / 60));
    }
}

static void add_call_sites(struct dice *dice, uint32_t method)
{
    static const char *const markers[] = {"none", "mega", "missing"};

    for (uint32_t pc = roll(dice, 90000); pc <= UINT16_MAX; pc += 1 + roll(dice, 40000)) {
        uint32_t count = roll(dice, MAX_RECEIVERS + 1);
        if (count == 0) {
            buffer_printf(&dice->words, " i%u@%u=%s", method, pc, markers[roll(dice, 3)]);
        }
        for (uint32_t i = 0; i < count; i++) {
            buffer_printf(&dice->words, " i%u@%u=", method, pc);
            add_type(dice, i * 15 + roll(dice, 15), true);
        }
    }
}

static void add_methods(struct dice *dice, uint32_t method_ids)
{
    uint32_t used = dice->layout->flags & (roll(dice, 2) ? UINT32_MAX : roll(dice, 1 << 16));
    uint32_t gap = 1 + roll(dice, method_ids / 30 + 1);

    for (uint32_t method = 0; method < method_ids;) {
        uint32_t flags = used & roll(dice, 1 << 16) & (method < HOT_METHOD_LIMIT ? ~0U : ~1U);
        if (flags) {
            buffer_printf(&dice->words, " m%u:%x", method, flags);
        }
        if (flags & METHOD_HOT && dice->layout->has_call_sites) {
            add_call_sites(dice, method);
        }
        /* Runs and gaps, and always the last method. */
        uint32_t next = method + 1 + (roll(dice, 4) ? 0 : roll(dice, gap));
        method = next >= method_ids && method < method_ids - 1 ? method_ids - 1 : next;
    }
}

static void random_groups(int version, int seed, struct group_spec groups[MAX_GROUPS + 1])
{
    struct dice dice = {.state = (uint64_t)seed, .layout = profile_version_find(version)};

    dice.groups = 1 + roll(&dice, MAX_GROUPS);
    for (; dice.group < dice.groups; dice.group++) {
        uint32_t method_ids = method_counts[roll(&dice, COUNT_OF(method_counts))];
        dice.types = 60 + roll(&dice, 60000);
        add_methods(&dice, method_ids);
        for (uint32_t left = roll(&dice, 80); left > 0; left--) {
            buffer_text(&dice.words,
                        dice.layout->has_sections && roll(&dice, 4) == 0 ? " n" : " c");
            add_type(&dice, roll(&dice, 60), false);
        }
        groups[dice.group] = (struct group_spec){keys[dice.group],
                                                 {dice.group, method_ids, dice.types},
                                                 (const char *)kept(&dice.words).data};
    }
    groups[dice.groups] = (struct group_spec){0};
}

static void check_same_ids(const struct profile *made, const struct profile *read)
{
    const struct profile_version *layout = profile_version_find(read->version);

    for (size_t i = 0; i < made->groups.count; i++) {
        struct dex_id wanted = made->groups.at[i].dex;
        struct dex_id got = read->groups.at[i].dex;
        ck_assert_uint_eq(got.checksum, wanted.checksum);
        ck_assert_int_eq(got.method_ids, layout->is_packed ? wanted.method_ids : COUNT_UNKNOWN);
        ck_assert_int_eq(got.type_ids, layout->has_sections ? wanted.type_ids : COUNT_UNKNOWN);
    }
}

TEST_EACH(a_profile_reads_back_as_it_was_written, COUNT_OF(versions) * SEEDS)
{
    int version = versions[_i % COUNT_OF(versions)];
    struct group_spec groups[MAX_GROUPS + 1];
    struct write_summary summary;
    struct profile made;
    struct profile read;
    struct buffer again = {0};
    struct error error;

    random_groups(version, _i, groups);
    make_profile(&made, groups);
    struct span file = write_groups(version, groups, &no_code, &summary);
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        ck_assert_msg(summary.lost[loss] == 0, "lost %s", loss_name(loss));
    }
    ASSERT_OK(profile_read(&read, file, NULL, &default_limits, &error));
    ck_assert_int_eq(read.version, version);
    ck_assert(strcmp(list_profile(&read), list_profile(&made)) == 0);
    check_same_ids(&made, &read);

    ASSERT_OK(profile_write(&read, version, &no_code, SIZE_MAX, &again, &summary, &error));
    ck_assert(span_equal(kept(&again), file));
    profile_fini(&made);
    profile_fini(&read);
}

TEST_EACH(measuring_bounds_the_size, COUNT_OF(versions) * SEEDS / 4)
{
    int version = versions[_i % COUNT_OF(versions)];
    struct group_spec groups[MAX_GROUPS + 1];
    struct write_summary summary;
    struct profile profile;
    size_t sizes[MAX_GROUPS] = {0};
    size_t bound = 256;
    struct error error;

    random_groups(version, _i, groups);
    write_groups(version, groups, &no_code, &summary);
    make_profile(&profile, groups);
    ASSERT_OK(profile_measure(&profile, version, &no_code, sizes, &error));
    for (size_t i = 0; i < MAX_GROUPS; i++) {
        bound += sizes[i];
    }
    ck_assert_uint_le(summary.plain_bytes, bound);
    ck_assert_uint_ge(summary.plain_bytes * 3, bound - 256);
    profile_fini(&profile);
}

TEST_EACH(every_truncation_is_refused, COUNT_OF(versions))
{
    struct span file = write_groups(
        versions[_i], GROUPS({"a", {1, 9, 9}, "m1:3 c1 cLa; i1@0=2"}, {"b", {2, 9, 9}, "m1:1"}),
        &no_code, NULL);
    struct error error;

    for (size_t size = 1; size < file.size; size++) {
        ASSERT_FAILS(read_all((struct span){file.data, size}, &default_limits, &error),
                     ERROR_BAD_FILE, "cut short");
    }
}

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

struct profile_generator {
    uint64_t state;
    const struct profile_version *version;
    uint32_t groups;
    uint32_t group;
    uint32_t types;
    struct buffer words;
};

static uint32_t below(struct profile_generator *generator, uint32_t bound)
{
    return random_below(&generator->state, bound);
}

/* Different numbers below 60 give different types. */
static void add_type(struct profile_generator *generator, uint32_t number, bool is_receiver)
{
    uint32_t other = below(generator, generator->groups);
    bool outside = below(generator, 4) == 0;

    if (outside && generator->version->has_sections) {
        buffer_printf(&generator->words, "Lextra/N%u;", number);
    } else if (outside && is_receiver && other != generator->group) {
        buffer_printf(&generator->words, "@%08x%04x%s", other, number, keys[other]);
    } else {
        buffer_printf(&generator->words, "%u", number * (generator->types / 60));
    }
}

static void add_call_sites(struct profile_generator *generator, uint32_t method)
{
    static const char *const markers[] = {"none", "mega", "missing"};

    for (uint32_t pc = below(generator, 90000); pc <= UINT16_MAX;
         pc += 1 + below(generator, 40000)) {
        uint32_t count = below(generator, MAX_RECEIVERS + 1);
        if (count == 0) {
            buffer_printf(&generator->words, " i%u@%u=%s", method, pc,
                          markers[below(generator, 3)]);
        }
        for (uint32_t i = 0; i < count; i++) {
            buffer_printf(&generator->words, " i%u@%u=", method, pc);
            add_type(generator, i * 15 + below(generator, 15), true);
        }
    }
}

static void add_methods(struct profile_generator *generator, uint32_t method_ids)
{
    uint32_t used =
        generator->version->flags & (below(generator, 2) ? UINT32_MAX : below(generator, 1 << 16));
    uint32_t gap = 1 + below(generator, method_ids / 30 + 1);

    for (uint32_t method = 0; method < method_ids;) {
        uint32_t flags = used & below(generator, 1 << 16) & (method < HOT_METHOD_LIMIT ? ~0U : ~1U);
        if (flags) {
            buffer_printf(&generator->words, " m%u:%x", method, flags);
        }
        if (flags & METHOD_HOT && generator->version->has_call_sites) {
            add_call_sites(generator, method);
        }
        /* Runs and gaps, and always the last method. */
        uint32_t next = method + 1 + (below(generator, 4) ? 0 : below(generator, gap));
        method = next >= method_ids && method < method_ids - 1 ? method_ids - 1 : next;
    }
}

static void random_groups(int version, int seed, struct group_spec groups[MAX_GROUPS + 1])
{
    struct profile_generator generator = {.state = (uint64_t)seed,
                                          .version = profile_version_find(version)};

    generator.groups = 1 + below(&generator, MAX_GROUPS);
    for (; generator.group < generator.groups; generator.group++) {
        uint32_t method_ids = method_counts[below(&generator, COUNT_OF(method_counts))];
        generator.types = 60 + below(&generator, 60000);
        add_methods(&generator, method_ids);
        for (uint32_t left = below(&generator, 80); left > 0; left--) {
            buffer_text(&generator.words,
                        generator.version->has_sections && below(&generator, 4) == 0 ? " n" : " c");
            add_type(&generator, below(&generator, 60), false);
        }
        groups[generator.group] =
            (struct group_spec){keys[generator.group],
                                {generator.group, method_ids, generator.types},
                                (const char *)kept(&generator.words).data};
    }
    groups[generator.groups] = (struct group_spec){0};
}

static void check_same_ids(const struct profile *made, const struct profile *read)
{
    const struct profile_version *version = profile_version_find(read->version);

    for (size_t i = 0; i < made->groups.count; i++) {
        struct dex_id wanted = made->groups.at[i].dex;
        struct dex_id got = read->groups.at[i].dex;
        ck_assert_uint_eq(got.checksum, wanted.checksum);
        ck_assert_int_eq(got.method_ids, version->is_packed ? wanted.method_ids : COUNT_UNKNOWN);
        ck_assert_int_eq(got.type_ids, version->has_sections ? wanted.type_ids : COUNT_UNKNOWN);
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

/* Forty groups, whose lists together are far larger than PIECE_BYTES. */
static struct span file_of_many_groups(int version)
{
    struct group_spec groups[41] = {0};

    for (uint32_t i = 0; i + 1 < COUNT_OF(groups); i++) {
        struct buffer key = {0};
        struct buffer words = {0};
        buffer_printf(&key, "k%u", i);
        buffer_printf(&words, "m%u:7 m90:2 c%u c50 c51 i%u@3=4 i%u@3=", i, i, i, i);
        buffer_text(&words,
                    profile_version_find(version)->has_sections ? "Lx;" : "@000000000007k0");
        groups[i] = (struct group_spec){
            (const char *)kept(&key).data, {i, 100, 60}, (const char *)kept(&words).data};
    }
    return write_groups(version, groups, &no_code, NULL);
}

static const int packed_versions[] = {9, 10, 12, 15, 16};
static const struct profile_limits piece_limits = {
    .inflated_bytes = 1 << 20, .groups = 100, .items = 1 << 20, .held_bytes = 256};

TEST_EACH(reading_piece_by_piece_gives_the_same, COUNT_OF(packed_versions))
{
    struct span file = file_of_many_groups(packed_versions[_i]);
    struct profile profile;
    struct error error;

    ASSERT_OK(profile_read(&profile, file, NULL, &piece_limits, &error));
    ck_assert_str_eq(list_profile(&profile), list_file(file));
    profile_fini(&profile);
}

TEST_EACH(reading_piece_by_piece_checks_the_whole_stream_first, COUNT_OF(packed_versions))
{
    struct span file = file_of_many_groups(packed_versions[_i]);
    struct span wrong_checksum = patched(file, file.size - 1, BYTES(file.data[file.size - 1] ^ 1));
    struct profile profile;
    struct error error;

    ASSERT_FAILS(profile_read(&profile, wrong_checksum, NULL, &piece_limits, &error),
                 ERROR_BAD_FILE, "the compressed data is corrupt");
    profile_fini(&profile);
}

TEST(reading_piece_by_piece_bounds_its_memory_and_its_time)
{
    struct span file = file_of_many_groups(16);
    struct profile_limits tight = piece_limits;
    struct profile profile;
    struct items items = {0};
    struct error error;
    bool ok = true;

    tight.held_bytes = 20;
    ASSERT_FAILS(read_all(file, &tight, &error), ERROR_TOO_LARGE, "a record is past the limit");

    ASSERT_OK(profile_read(&profile, file, NULL, &piece_limits, &error));
    for (size_t i = 0; ok && i < 1000; i++) {
        ok = profile_load(&profile, i % 2 * 39, &items, &error);
    }
    ASSERT_FAILS(ok, ERROR_TOO_LARGE, "out of order");
    items_fini(&items);
    profile_fini(&profile);
}

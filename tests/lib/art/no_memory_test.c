/* Fails the n-th of our own allocations, for every n. */
#include <errno.h>

#include "art/art_file.h"
#include "dex/jars.h"
#include "lib/art/profile_kit.h"
#include "support/fault.h"
#include "tool/dex_build.h"

typedef bool operation(struct span input, int version, struct buffer *out, struct error *error);

/* Each run must report the lack of memory, or give what an undisturbed one gives. */
static void fail_each_allocation(operation *run, struct span input, int version)
{
    static const struct fault fault = {FAULT_ALLOCATION, ENOMEM, false};
    struct buffer out = {0};
    struct error error;
    size_t failures = 0;
    bool struck = true;

    ASSERT_OK(run(input, version, &out, &error));
    struct span wanted = kept(&out);
    for (size_t n = 1; struck; n++) {
        fault_arm(&fault, n);
        bool ok = run(input, version, &out, &error);
        struck = fault_disarm();
        ck_assert_msg(ok ? span_equal(buffer_span(&out), wanted) : error.code == ERROR_NO_MEMORY,
                      "allocation %zu: %s", n, ok ? "another result" : error.message);
        failures += !ok;
        buffer_fini(&out);
    }
    ck_assert_uint_gt(failures, 0);
}

static bool convert(struct span input, int version, struct buffer *out, struct error *error)
{
    struct art_file content;
    struct profile profile = {0};
    struct write_summary summary;

    bool ok = art_file_open(input, SIZE_MAX, &content, error);
    if (ok) {
        ok = profile_read(&profile, content.bytes, "p", &default_limits, error);
    }
    if (ok) {
        ok = profile_write(&profile, version, &no_code, SIZE_MAX, out, &summary, error);
    }

    profile_fini(&profile);
    buffer_fini(&content.storage);
    return ok;
}

static bool list_keys(struct span input, int version, struct buffer *out, struct error *error)
{
    static const struct jar_limits limits = JAR_LIMITS_DEFAULT;
    struct dex_set set = {0};
    FILE *file = fmemopen((void *)input.data, input.size, "rb");

    (void)version;
    bool ok = jars_scan(file, "given", &limits, jar_add_to_set, &set, error);
    for (size_t i = 0; ok && i < set.count; i++) {
        buffer_text(out, set.at[i].key);
    }
    fclose(file);
    dex_set_fini(&set);
    return ok && buffer_check(out, error);
}

static bool build_jar(struct span input, int version, struct buffer *out, struct error *error)
{
    const struct class_spec *files[] = {
        CLASSES({"La;", .final_statics = 1,
                 .methods = METHODS({"run(I)V", .calls = CALLS("Lb;->size()I")})}),
        CLASSES({.descriptor = "Lb;"})};

    (void)input;
    (void)version;
    return dex_build_jar(files, COUNT_OF(files), out, error);
}

static const int conversions[][2] = {{1, 1}, {10, 5}, {12, 12}, {15, 15}, {16, 16}, {16, 5}};

TEST_EACH(converting_without_memory, COUNT_OF(conversions))
{
    struct span file =
        write_groups(conversions[_i][0],
                     GROUPS({"a", {1, 9, 9}, "m1:3 m2:11 c1 cLz; nLa; i1@0=2 i1@0=Lb; i2@0=1"},
                            {"a:q", {1, 9, 9}, "m0:1 m1:1 c0 i1@0=@000000020003b"},
                            {"b", {2, 9, 9}, "m1:1 cLa; cLz;"}),
                     &no_code, NULL);
    fail_each_allocation(convert, ZIP(ENTRY("primary.prof", file)), conversions[_i][1]);
}

TEST(scanning_jars_without_memory)
{
    struct buffer jar = {0};
    struct error error;

    ASSERT_OK(build_jar(zeros(0), 0, &jar, &error));
    fail_each_allocation(list_keys, ZIP(ENTRY("a.jar", kept(&jar))), 0);
}

TEST(building_a_jar_without_memory)
{
    fail_each_allocation(build_jar, zeros(0), 0);
}

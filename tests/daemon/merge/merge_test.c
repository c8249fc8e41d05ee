#include "daemon/merge/toy.h"
#include "merge/result_snapshot.h"
#include "store/contents.h"
#include "store/listings.h"

#define SMALL "skipped-small-delta|-"

static struct error error;

/* Sends the first so many methods and classes. */
static void send_first(const char *device, int methods, int classes)
{
    struct buffer file = {0};

    buffer_text(&file, "app k:p");
    for (int i = 0; i < methods + classes; i++) {
        buffer_printf(&file, i < methods ? " m%d" : " C%d", i < methods ? i : i - methods);
    }
    toy_send("b", device, "p", buffer_string(&file));
    buffer_fini(&file);
}

static bool remove_device(struct tx *tx, void *name, struct error *failure)
{
    return store_remove_device(tx, name, failure);
}

#define PERCENT ", 'min_new_methods_percent_change': 50"

/* A forced result of the first size, unless that is nothing, and then a merge of the second. */
static const struct {
    int before[2]; /* methods, classes */
    int after[2];
    const char *options;
    const char *outcome;
} edges[] = {
    {{0, 0}, {99, 49}, "", SMALL},
    {{0, 0}, {100, 0}, "", "published|-"},
    {{0, 0}, {0, 50}, "", "published|-"},
    {{10, 10}, {109, 59}, "", SMALL},
    {{10, 10}, {110, 10}, "", "published|-"},
    {{10, 60}, {10, 10}, "", "published|-"},
    {{301, 0}, {450, 0}, PERCENT, SMALL},
    {{301, 0}, {451, 0}, PERCENT, "published|-"},
    {{300, 100}, {400, 100}, ", 'max_growth': 25, 'max_shrinkage': 0", "published|-"},
    {{300, 100}, {400, 101}, ", 'max_growth': 25", "held|max_growth"},
    {{300, 100}, {200, 100}, ", 'max_shrinkage': 25, 'max_growth': 0", "published|-"},
    {{300, 100}, {199, 100}, ", 'max_shrinkage': 25", "held|max_shrinkage"},
    {{10, 0}, {20, 0}, ", 'max_growth': 0", SMALL},
    {{0, 0}, {100, 0}, ", 'min_devices': 1, 'max_growth': 0", "published|-"},
    {{0, 0}, {100, 0}, ", 'min_devices': 2", "held|min_devices"},
    {{0, 0}, {1, 0}, ", 'min_devices': 2, 'force_merge': true", "held|min_devices"},
};

TEST_EACH(the_change_test_and_the_gates_turn_at_their_edges, COUNT_OF(edges))
{
    toy_start();
    const char *options = TEXT(APP "%s", edges[_i].options);
    if (edges[_i].before[0] > 0) {
        send_first("old", edges[_i].before[0], edges[_i].before[1]);
        toy_merge(TEXT("%s, 'force_merge': true", options), 1);
        ASSERT_OK(store_write(rig.store, remove_device, "old", &error));
    }
    send_first("new", edges[_i].after[0], edges[_i].after[1]);
    ck_assert_str_eq(toy_pick(toy_merge(options, 1), "outcome gate"), edges[_i].outcome);
    toy_finish();
}

TEST(a_rare_package_is_held_and_a_missing_stream_is_explained)
{
    toy_start();
    send_first("d", 100, 0);
    ck_assert_str_eq(toy_pick(toy_merge(APP, 2), "outcome gate files"),
                     "held|min_package_devices|[]");
    ck_assert_str_eq(toy_pick(toy_merge(APP ", 'format': 'alt'", 1), "outcome reason"),
                     "skipped-empty|There are no samples to merge. For the build's app samples, "
                     "leave out --boot-image-merge and --format.");
    send_first("e", 1, 0);
    ck_assert_str_eq(toy_pick(toy_merge(APP, 2), "outcome devices samples"), "published|2|2");
    toy_finish();
}

static bool read_inputs(struct tx *tx, void *inputs, struct error *failure)
{
    return inputs_read(inputs, tx, 3, failure);
}

TEST(the_fingerprint_is_of_the_options_and_not_of_the_samples)
{
    const char *changed = "The options or the registered files changed.";

    toy_start();
    send_first("d", 100, 0);
    ck_assert_str_eq(toy_pick(toy_merge(APP, 1), "reason"), "This is the job's first result.");
    send_first("e", 101, 0);
    ck_assert_str_eq(toy_pick(toy_merge(APP, 1), "outcome gate"), SMALL);
    ck_assert_str_eq(toy_pick(toy_merge(APP, 2), "reason"), changed);
    ck_assert_str_eq(toy_pick(toy_merge(APP ", 'min_devices': 1", 2), "reason"), changed);

    /* Results store it, so its text must not change. */
    struct inputs inputs = inputs_for(toy_options(APP ", 'format': 'alt'"));
    struct digest expected = digest_of(span_of_text(
        "{\"build\":\"b\",\"package\":\"p\",\"label\":[],\"skip_label\":[],\"since\":null,"
        "\"admit_outliers\":false,\"format\":\"alt\","
        "\"min_new_methods_percent_change\":2,\"min_devices\":null,\"max_growth\":null,"
        "\"max_shrinkage\":null}\n3\nb\n"));
    ASSERT_OK(store_read(rig.store, read_inputs, &inputs, &error));
    ck_assert_str_eq(inputs.fingerprint.hex, expected.hex);
    inputs_fini(&inputs);
    toy_finish();
}

static bool scheduled_run_reports(const char *options)
{
    struct merge_request request = {.options = toy_options(options)};
    struct buffer report = {0};

    request.options->scheduled = true;
    ASSERT_OK(merge_run(rig.store, &request, &report, &error));
    bool reports = report.size > 0;
    buffer_fini(&report);
    return reports;
}

TEST(a_scheduled_run_waits_for_new_samples)
{
    toy_start();
    send_first("d", 1, 0);
    ck_assert(scheduled_run_reports(APP));
    send_first("d", 1, 0);
    ck_assert(!scheduled_run_reports(APP));
    send_first("d", 2, 0);
    ck_assert(scheduled_run_reports(APP));
    ck_assert(scheduled_run_reports(APP ", 'since': '1h'"));
    ck_assert(scheduled_run_reports(APP ", 'since': '1h'"));
    toy_finish();
}

static bool read_snapshot(struct tx *tx, void *snapshot, struct error *failure)
{
    return store_read_snapshot(tx, 1, &rig.arena, snapshot, failure);
}

TEST(a_snapshot_reads_back_without_the_names_of_rare_packages)
{
    struct snapshot_row snapshot;
    struct merge_counts counts = {0};
    struct result_file_rows files;
    struct ids voters = {0};
    cJSON *options;

    toy_start();
    toy_send("b", "d", NULL, "all j:p a k:p a b k:rare c");
    toy_send("c", "elsewhere", NULL, "all k:p z");
    toy_send("b", "e", NULL, "all k:p b");
    toy_merge(ALL ", 'min_votes': 2, 'force_merge': true", 2);
    ASSERT_OK(store_read(rig.store, read_snapshot, &snapshot, &error));

    ASSERT_OK(result_snapshot_read_counts(&snapshot, 0, &counts, &error));
    ck_assert_str_eq(toy_columns(&counts),
                     "j:p(1) a=1; k:p(2) a=1 b=2; k:" PACKAGE_WITHHELD "(1) c=1; ");
    ck_assert(!span_contains(snapshot.counts, "rare"));
    ck_assert_int_eq(counts.devices, 2);
    ck_assert_int_eq(counts.packages.at[0].devices, 2);
    ck_assert_int_eq(counts.packages.at[0].samples, 3);
    merge_counts_fini(&counts);

    ASSERT_OK(result_snapshot_read_voters(&snapshot, &voters, &error));
    ck_assert_uint_eq(voters.count, 2);
    ck_assert_mem_eq(voters.at, toy_count(ALL)->voters.at, 2 * sizeof *voters.at);
    vec_free(&voters);

    ASSERT_OK(result_snapshot_read_setting(&snapshot, &rig.arena, &options, &files, &error));
    ck_assert_str_eq(toy_pick(options, "build min_votes force_merge"), "b|2|-");
    ck_assert_uint_eq(files.count, 1);
    ck_assert_str_eq(files.at[0].name, "kept");
    ck_assert(span_equal(files.at[0].stored, span_of_text("bytes")));
    cJSON_Delete(options);

    snapshot.counts.size--;
    ASSERT_FAILS(result_snapshot_read_counts(&snapshot, 0, &counts, &error), ERROR_CORRUPT,
                 "damaged");
    merge_counts_fini(&counts);
    toy_finish();
}

/* Answers read "kind|samples|changed|dropped|worker". A file that was not decoded has no worker. */
#include <stdio.h>

#include "daemon/merge/toy.h"
#include "ingest/draft.h"

static const char *send_with(struct span file, const struct upload_policy *policy)
{
    struct upload upload = rig_upload("d", file);

    upload.policy = policy ? policy : upload.policy;
    return toy_try(upload);
}

static const char *send_text(const char *file)
{
    return send_with(span_of_text(file), NULL);
}

TEST(a_repeat_adds_nothing)
{
    toy_start();
    ck_assert_str_eq(send_text("all j:p a k:p a b"), "all|2|2|-|light");
    int64_t journal_rows = rig_usage(&rig).journal_rows;
    ck_assert_str_eq(send_text("all j:p a k:p a b"), "all|2|0|-|-");
    ck_assert_str_eq(send_text("all k:p b"), "all|1|0|-|light");
    ck_assert_int_eq(rig_usage(&rig).journal_rows, journal_rows);
    ck_assert_str_eq(send_text("all j:p a k:p b c"), "all|2|1|-|light");
    ck_assert_str_eq(toy_columns(toy_count(ALL)), "j:p(1) a=1; k:p(1) a=1 b=1 c=1; ");
    toy_finish();
}

TEST(samples_of_one_key_are_united)
{
    toy_start();
    ck_assert_str_eq(send_text("all k:p a b j:p c k:p b d j:p c k:p e"), "all|2|2|-|light");
    ck_assert_str_eq(toy_columns(toy_count(ALL)), "j:p(1) c=1; k:p(1) a=1 b=1 d=1 e=1; ");
    toy_finish();
}

static const struct {
    const char *allowed;
    const char *denied;
    const char *stored;
} policies[] = {
    {"p*", NULL, "k:p1(1) a=1; k:p2(1) a=1; "},
    {NULL, "?2", "k:p1(1) a=1; k:q(1) a=1; "},
    {"*", "p1", "k:p2(1) a=1; k:q(1) a=1; "},
};

TEST_EACH(the_policy_drops_packages_until_it_changes, COUNT_OF(policies))
{
    const char *file = "all k:p1 a k:p2 a k:q a";
    const char *allowed = policies[_i].allowed;
    const char *denied = policies[_i].denied;
    struct upload_policy policy = {.limits = PROFILE_LIMITS_DEFAULT,
                                   .allowed_packages = {&allowed, allowed != NULL, 0},
                                   .denied_packages = {&denied, denied != NULL, 0}};

    toy_start();
    ck_assert_str_eq(send_with(span_of_text(file), &policy), "all|2|2|1|light");
    ck_assert_str_eq(toy_columns(toy_count(ALL)), policies[_i].stored);
    ck_assert_str_eq(send_text(file), "all|3|1|-|light");
    toy_finish();
}

TEST(a_refused_file_stores_nothing)
{
    struct upload as_boot = rig_upload("d", span_of_text("alt k: a"));

    toy_start();
    toy_send("b", "d", NULL, "all k:p a");
    ck_assert_str_eq(send_text("all k:p b j:p c !"), "a fault");
    ck_assert_str_eq(send_text("all k:p b j:p c !"), "a fault");
    as_boot.boot = true;
    ck_assert_str_eq(toy_try(as_boot), "this is a toy; --boot is for text profiles");
    ck_assert_str_eq(toy_columns(toy_count(ALL)), "k:p(1) a=1; ");
    ck_assert_str_eq(toy_columns(toy_count("'build': 'b', 'format': 'alt'")), "");
    toy_finish();
}

TEST(a_large_file_goes_to_the_heavy_worker)
{
    struct upload_policy policy = {.limits.inflated_bytes = LIGHT_INFLATED_BYTES + 1};
    uint8_t *file = calloc(LIGHT_INFLATED_BYTES + 2, 1);
    const char *answers[] = {"all|1|1|-|light", "all|1|1|-|heavy", "too large"};

    toy_start();
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        snprintf((char *)file, LIGHT_INFLATED_BYTES, "all k:p m%zu", i);
        ck_assert_str_eq(send_with((struct span){file, LIGHT_INFLATED_BYTES + i}, &policy),
                         answers[i]);
    }
    ck_assert_str_eq(toy_columns(toy_count(ALL)), "k:p(1) m0=1 m1=1; ");
    free(file);
    toy_finish();
}

TEST(a_large_stored_sample_goes_to_the_heavy_worker)
{
    const char *file = "all k:p";

    toy_start();
    for (int i = 0; i < 16; i++) {
        file = TEXT("%s %x%0*d", file, i, LIGHT_SAMPLE_BYTES / 16, 0);
    }
    ck_assert_str_eq(send_text(file), "all|1|1|-|light");
    ck_assert_str_eq(send_text("all j:p a"), "all|1|1|-|light");
    ck_assert_str_eq(send_text("all k:p a"), "all|1|1|-|heavy");
    toy_finish();
}

TEST_EACH(uploads_in_any_order_give_the_same_samples, 4)
{
    const char *files[] = {"all k:p a b", "all k:p b c j:q a", "all j:q d", "all k:p a b",
                           "all k:p e"};
    const char *devices[] = {"d", "e", "f"};
    struct upload uploads[COUNT_OF(files) * COUNT_OF(devices)] = {0};
    uint64_t seed = (uint64_t)_i;

    toy_start();
    for (uint32_t i = 0; i < COUNT_OF(uploads); i++) {
        uint32_t place = random_below(&seed, i + 1);
        uploads[i] = uploads[place];
        uploads[place] =
            rig_upload(devices[i / COUNT_OF(files)], span_of_text(files[i % COUNT_OF(files)]));
    }
    rig_send(&rig, uploads, COUNT_OF(uploads));

    ck_assert_str_eq(toy_columns(toy_count(ALL)), "j:q(3) a=3 d=3; k:p(3) a=3 b=3 c=3 e=3; ");

    /* Pooling a device with itself makes the count read the samples, not the tallies. */
    toy_send("c", "d", NULL, "all k:p a");
    const struct merge_counts *counts = toy_count(ALL ", 'also_build': 'c'");
    ck_assert(counts->recounted);
    ck_assert_str_eq(toy_columns(counts), "j:q(3) a=3 d=3; k:p(3) a=3 b=3 c=3 e=3; ");
    toy_finish();
}

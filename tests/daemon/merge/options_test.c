#include "art/options.h"
#include "maintenance/jobs.h"
#include "merge/options.h"
#include "support/suite.h"

#define BOOT "'build': 'b', 'boot_image_merge': true, "
#define APP "'build': 'b', 'package': 'p', "
#define JOB "{'name': 'n', 'every': '1h', 'build': '*'"

struct refusal {
    const char *json;
    const char *words;
};

static struct error error;

/* The tests write JSON with single quotes. */
static cJSON *parse(const char *open, const char *members, const char *close)
{
    struct buffer text = {0};
    cJSON *document;

    buffer_printf(&text, "%s%s%s", open, members, close);
    for (size_t i = 0; i < text.size; i++) {
        text.data[i] = text.data[i] == '\'' ? '"' : text.data[i];
    }
    ASSERT_OK(json_parse(buffer_span(&text), &document, &error));
    buffer_fini(&text);
    return document;
}

static const struct refusal wrong_options[] = {
    {"", "\"build\" is missing"},
    {BOOT "'method-threshold': 5", "did you mean \"method_threshold\""},
    {BOOT "'every': '1h'", "unknown key \"every\""},
    {BOOT "'method_threshold': 101", "method_threshold: must be a percentage from 0 to 100"},
    {BOOT "'class_threshold': 1.00001", "class_threshold: must be a percentage"},
    {BOOT "'budget_methods': 1.5", "budget_methods: must be a whole number"},
    {BOOT "'budget_bytes': '2 Mbit'", "budget_bytes: must be a number of bytes"},
    {BOOT "'budget_bytes': '1.5'", "budget_bytes: must be a whole number"},
    {APP "'budget_preloaded': 5", "need --boot-image-merge"},
    {BOOT "'special_package_share': ['android:1e1']", "must be NAME:P"},
    {BOOT "'special_package_share': ['android:1.2.3']", "must be NAME:P"},
    {BOOT "'special_package_share': ['android:.']", "must be NAME:P"},
    {BOOT "'margin': 0.00001", "margin: must be a percentage"},
    {BOOT "'max_shrinkage': -1", "max_shrinkage: must be a percentage"},
    {BOOT "'special_package': ['android']", "must be NAME:P"},
    {BOOT "'special_package': [':1']", "must be NAME:P"},
    {BOOT "'special_package': ['android:101']", "android:101: must be a percentage from 0"},
    {BOOT "'label': ['ram']", "\"ram\" is not KEY=VALUE"},
    {BOOT "'label': ['ram=']", "\"ram=\" is not KEY=VALUE"},
    {BOOT "'since': 'yesterday'", "since: "},
    {BOOT "'format': '015'", "015 cannot hold a boot profile"},
    {APP "'format': '016'", "016 cannot hold a regular profile"},
    {APP "'format': '011'", "format: "},
    {BOOT "'dm': true", "for an app"},
    {BOOT "'min_device_share': 5", "for an app"},
    {APP "'method_threshold': 10", "need --boot-image-merge"},
    {APP "'always_package': ['p']", "need --boot-image-merge"},
    {APP "'outputs': [{'name': 'a', 'min_package_share': 5}]", "need --boot-image-merge"},
    {BOOT "'include': [{'name': 'rules', 'base64': '!'}]", "rules is not base64"},
    {APP "'upgrade_startup_to_hot': true", "--upgrade-startup-to-hot need --boot-image-merge"},
    {APP "'upgrade_startup_to_hot': false", "--upgrade-startup-to-hot need --boot-image-merge"},
    {APP "'min_matched_percent': 75", "--min-matched-percent need --boot-image-merge"},
    {APP "'min_matched_percent': 0", "--min-matched-percent need --boot-image-merge"},
    {APP "'outputs': [{'name': 'a', 'upgrade_startup_to_hot': false}]", "need --boot-image-merge"},
    {APP "'skip_type': ['a']", "skip_type is for Mono profiles; add --format aprof"},
    {APP "'format': 'aprof', 'margin': 1", "margin does not go with --format aprof"},
    {APP "'format': 'aprof', 'margin': false", "margin does not go"},
    {APP "'format': 'aprof', 'dm': []", "dm does not go"},
    {BOOT "'format': 'simpleperf'", "boot_image_merge does not go with --format simpleperf"},
    {BOOT "'outputs': []", "outputs: must be an array of 1 to"},
    {BOOT "'outputs': [{}]", "each needs a name"},
    {BOOT "'outputs': [{'name': '../up'}]", "each needs a name"},
    {BOOT "'outputs': [{'name': 'a'}, {'name': 'a'}]", "\"a\" appears twice"},
    {BOOT "'outputs': [{'name': 'a', 'format': '012'}]", "unknown key \"format\""},
};

TEST_EACH(a_wrong_option_is_named, COUNT_OF(wrong_options))
{
    cJSON *object = parse("{", wrong_options[_i].json, "}");
    struct merge_options *options;

    ASSERT_FAILS(options_read(&options, object, object, &error), ERROR_INVALID,
                 wrong_options[_i].words);
    options_free(options);
    cJSON_Delete(object);
}

static const struct refusal wrong_jobs[] = {
    {"{'every': '1h', 'build': 'b'}", "job 1: the key \"name\" is missing"},
    {"{'name': 'n', 'build': 'b'}", "job \"n\": the key \"every\" is missing"},
    {"{'name': 'n', 'build': 'b', 'every': '0s'}", "job \"n\": every: "},
    {JOB "}, " JOB "}", "another job has this name"},
    {JOB ", 'include': ['/no/such/rules']}", "/no/such/rules"},
    {JOB ", 'exclude': [{'name': 'rules', 'base64': 'YS5i'}]}", "rules: line 1"},
};

TEST_EACH(a_wrong_job_is_named, COUNT_OF(wrong_jobs))
{
    cJSON *jobs = parse("[", wrong_jobs[_i].json, "]");

    ck_assert(!jobs_check(jobs, &error));
    ck_assert_msg(strstr(error.message, wrong_jobs[_i].words), "%s", error.message);
    cJSON_Delete(jobs);
}

TEST(an_output_inherits_the_options_that_it_does_not_set)
{
    cJSON *object = parse("{",
                          BOOT "'margin': 2.5, 'jars': ['a', 'b'], 'outputs': [{'name': 'x'},"
                               " {'name': 'y', 'margin': 0, 'jars': ['c']}]",
                          "}");
    struct merge_options *options;

    ASSERT_OK(options_read(&options, object, object, &error));
    const struct art_options *art = (struct art_options *)options;
    ck_assert_uint_eq(art->output_count, 2);
    ck_assert_int_eq(art->outputs[0].margin, 5 * SHARE_PERCENT / 2);
    ck_assert_uint_eq(art->outputs[0].jars.count, 2);
    ck_assert_int_eq(art->outputs[1].margin, 0);
    ck_assert_uint_eq(art->outputs[1].jars.count, 1);
    options_free(options);
    cJSON_Delete(object);
}

static const char *const harmless_options[] = {
    BOOT "'dm': false, 'min_device_share': 0, 'skip_type': [], 'also_package': null",
    APP "'format': 'aprof', 'boot_image_merge': false, 'method_threshold': null, 'jars': []",
    APP "'outputs': [{'name': 'a', 'upgrade_startup_to_hot': true, 'clean_class_threshold': 5}]",
    APP "'outputs': [{'name': 'a', 'preloaded_class_threshold': 10, 'budget_preloaded': null}]",
};

TEST_EACH(an_option_that_asks_for_nothing_goes_with_any_kind, COUNT_OF(harmless_options))
{
    cJSON *object = parse("{", harmless_options[_i], "}");
    struct merge_options *options;

    ASSERT_OK(options_read(&options, object, object, &error));
    options_free(options);
    cJSON_Delete(object);
}

TEST(a_result_may_have_kept_options_that_its_kind_refuses)
{
    cJSON *kept = parse("{", APP "'upgrade_startup_to_hot': false, 'min_matched_percent': 9", "}");
    cJSON *asked = parse("{", "'min_device_share': 5", "}");
    struct merge_options *options;

    ASSERT_OK(options_read(&options, kept, asked, &error));
    options_free(options);
    ASSERT_FAILS(options_read(&options, kept, kept, &error), ERROR_INVALID, "need --boot");
    options_free(options);
    cJSON_Delete(kept);
    cJSON_Delete(asked);
}

#define ART_STREAM                                                                                 \
    "build package boot_image_merge also_build newest_builds label skip_label "                    \
    "since admit_outliers event format "                                                           \
    "inline_caches dm "
#define ART_SELECTION                                                                              \
    "method_threshold class_threshold clean_class_threshold preloaded_class_threshold "            \
    "budget_methods budget_bytes budget_preloaded special_package special_package_share "          \
    "preloaded_classes_denylist upgrade_startup_to_hot jars skip_jars "                            \
    "min_package_share always_package min_device_share hot_threshold startup_threshold "           \
    "post_startup_threshold receiver_threshold include exclude restrict baseline "                 \
    "preloaded_baseline margin entry_margin admit_costly "
#define GATES "min_devices max_growth max_shrinkage "
#define ART_PUBLISHING                                                                             \
    "min_new_methods_percent_change min_new_classes_percent_change min_matched_percent " GATES     \
    "max_coverage_loss "

static const char *const written_keys[][2] = {
    {BOOT "'job': 'j'", ART_STREAM ART_SELECTION ART_PUBLISHING},
    {APP "'job': 'j'", ART_STREAM ART_SELECTION ART_PUBLISHING},
    {BOOT "'outputs': [{'name': 'x'}]", ART_STREAM ART_PUBLISHING "outputs name " ART_SELECTION},
    {APP "'format': 'aprof'",
     "build package also_build newest_builds also_package label skip_label since admit_outliers "
     "format min_package_share "
     "always_package "
     "min_device_share filter_module skip_module filter_type skip_type filter_method skip_method "
     "min_new_methods_percent_change " GATES},
    {APP "'format': 'simpleperf'", "build package label skip_label since admit_outliers format "
                                   "min_new_methods_percent_change " GATES},
};

/* Stored fingerprints depend on the order. After a change to it, every job would publish once. */
TEST_EACH(options_are_written_in_a_fixed_order, COUNT_OF(written_keys))
{
    cJSON *document = parse("{", written_keys[_i][0], "}");
    cJSON *written = json_new();
    struct merge_options *options;
    struct buffer keys = {0};
    const cJSON *member;

    ASSERT_OK(options_read(&options, document, document, &error));
    options_write(options, written);
    cJSON_ArrayForEach (member, written) {
        buffer_printf(&keys, "%s ", member->string);
    }
    const cJSON *output = cJSON_GetArrayItem(cJSON_GetObjectItem(written, "outputs"), 0);
    cJSON_ArrayForEach (member, output) {
        buffer_printf(&keys, "%s ", member->string);
    }
    ck_assert_str_eq(buffer_string(&keys), written_keys[_i][1]);
    buffer_fini(&keys);
    options_free(options);
    cJSON_Delete(written);
    cJSON_Delete(document);
}

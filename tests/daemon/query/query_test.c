#include "daemon/merge/toy.h"
#include "query/diff.h"
#include "query/subject.h"

#define FORCED ", 'force_merge': true"

struct asking {
    struct question question;
    const char *topic; /* NULL for a diff */
    struct diff_request diff;
};

static bool answer(struct tx *tx, void *context, struct error *error)
{
    struct asking *asking = context;

    asking->question.tx = tx;
    if (asking->topic) {
        return subject_ask(&asking->question, asking->topic, error);
    }
    return diff_answer(&asking->question, &asking->diff, error);
}

/* Returns these members of the answer, or the error's message. */
static const char *ask(struct asking asking, const char *keys)
{
    struct error error;

    asking.question.arena = &rig.arena;
    asking.question.answer = toy_parse("");
    if (!store_read(rig.store, answer, &asking, &error)) {
        return TEXT("%s", error.message);
    }
    return toy_pick(asking.question.answer, keys);
}

static const char *show(int64_t result, const char *options, int64_t min_devices, const char *keys)
{
    struct question question = {
        .options = toy_parse(options), .result = result, .min_package_devices = min_devices};

    return ask((struct asking){question, .topic = "show"}, keys);
}

/* Without the options that end every command. */
static const char *command_of(int64_t result, const char *options)
{
    const char *command = show(result, options, 1, "command");
    const char *end = strstr(command, " --force-merge");

    ck_assert_msg(end, "%s", command);
    return TEXT("%.*s", (int)(end - command), command);
}

static const char *const guesses[][2] = {
    {"'build': 'one'", "app|maps"},
    {"'build': 'one', 'package': 'mops'",
     "build \"one\" has no app \"mops\"; did you mean \"maps\"?"},
    {"'build': 'one', 'boot_image_merge': true",
     "build \"one\" has no such all samples. For the build's app samples, leave out "
     "--boot-image-merge and --format, and name the app with --package."},
    {"'build': 'two'", "build \"two\" has 2 apps; choose one with --package, such as maps"},
    {"'build': 'alt'", "alt|game"},
    {"'build': 'mixed'", "all|null"},
    {"'build': 'mixed', 'package': 'maps'", "app|maps"},
    {"'build': 'mixed', 'package': 'game'", "alt|game"},
    {"'build': 'mixed', 'package': 'android'", "all|android"},
    {"'build': 'mixed', 'package': 'mope'",
     "build \"mixed\" has no app \"mope\"; did you mean \"maps\"?"},
    {"'build': 'mixed', 'package': 'maps', 'format': 'alt'", "alt|maps"},
};

TEST(a_question_guesses_its_stream)
{
    toy_start();
    toy_send("one", "d", "maps", "app k:maps a");
    toy_send("two", "d", "maps", "app k:maps a");
    toy_send("two", "d", "chat", "app k:chat a");
    toy_send("alt", "d", "game", "alt k:game a");
    toy_send("mixed", "d", NULL, "all k:android a");
    toy_send("mixed", "d", "maps", "app k:maps a");
    toy_send("mixed", "d", "maps", "alt k:maps a");
    toy_send("mixed", "d", "game", "alt k:game a");
    for (size_t i = 0; i < COUNT_OF(guesses); i++) {
        ck_assert_str_eq(show(0, guesses[i][0], 1, "kind package"), guesses[i][1]);
    }
    toy_finish();
}

TEST(a_result_keeps_its_samples_and_the_options_that_chose_them)
{
    const char *fixed[][2] = {
        {"build", "'c'"},        {"package", "'q'"},   {"boot_image_merge", "true"},
        {"also_build", "['c']"}, {"label", "['a=b']"}, {"since", "'1h'"}};

    toy_start();
    toy_send("b", "d", "p", "app k:p a");
    toy_merge(APP FORCED ", 'min_votes': 0", 1);
    toy_send("b", "e", "p", "app k:p b");
    ck_assert_str_eq(show(0, APP, 1, "result devices columns"), "null|2|k:p(2) a=1 b=1; ");
    ck_assert_str_eq(show(1, APP, 1, "result devices columns"), "1|1|k:p(1) a=1; ");
    ck_assert_str_eq(command_of(1, ""), "fleetprof merge --result 1 --build b --package p");
    ck_assert_str_eq(command_of(1, "'min_votes': 1"),
                     "fleetprof merge --result 1 --build b --package p --min-votes 1");
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        ck_assert_str_eq(show(1, TEXT("'%s': %s", fixed[i][0], fixed[i][1]), 1, "kind"),
                         TEXT("a result's samples are fixed, so its \"%s\" cannot change; leave "
                              "out that option, or give --from-result in place of --result",
                              fixed[i][0]));
    }
    toy_finish();
}

TEST(a_rare_package_is_hidden)
{
    const char *keys = "names listed";

    toy_start();
    toy_send("b", "d", NULL, "all k:p a k:rare a");
    toy_send("b", "e", NULL, "all k:p a");
    ck_assert_str_eq(show(0, ALL, 1, keys), "['p','rare']|['p','rare']");
    ck_assert_str_eq(show(0, ALL, 2, keys), "['p','(hidden)']|['p']");
    ck_assert_str_eq(show(0, ALL, 2, "columns"), "k:p(2) a=2; k:\\x7f(1) a=1; ");

    /* A result hides what either its merge or the asker may not name. */
    toy_merge(ALL FORCED, 1);
    toy_merge(ALL FORCED, 2);
    ck_assert_str_eq(show(1, "", 2, keys), "['p','(hidden)']|['p']");
    ck_assert_str_eq(show(2, "", 1, keys), "['p','(hidden)']|['p']");

    const char *asked[] = {"rare", "absent"};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        ck_assert_str_eq(show(0, TEXT(ALL ", 'package': '%s'", asked[i]), 2, keys),
                         TEXT("build \"b\" has no all samples of the package \"%s\" that count; "
                              "`fleetprof packages --build b` lists those that do",
                              asked[i]));
    }

    /* Nor does a guess count a rare app. */
    toy_send("c", "d", "rare", "app k:rare a");
    toy_send("c", "d", "p", "app k:p a");
    toy_send("c", "e", "p", "app k:p a");
    ck_assert_str_eq(show(0, "'build': 'c'", 2, "package"), "p");
    toy_finish();
}

TEST(a_kind_declines_what_it_cannot_answer)
{
    toy_start();
    toy_send("b", "d", "p", "alt k:p a");
    toy_merge(APP FORCED ", 'format': 'alt'", 1);
    ck_assert_str_eq(ask((struct asking){{.options = toy_parse(APP)}, .topic = "tree"}, ""),
                     "tree does not work on alt streams; show does");
    ck_assert_str_eq(ask((struct asking){{.options = toy_parse(ALL)}, .topic = "tree"}, ""),
                     "tree does not work on all streams");
    ck_assert_str_eq(ask((struct asking){.diff.results = {1, 1}}, ""),
                     "diff does not work on alt streams; show does");
    toy_finish();
}

TEST(the_command_and_the_job_name_the_stream_first_and_leave_out_defaults)
{
    const char *options = "'min_votes': 1, 'max_growth': 2.5, 'job': 'j', 'label': [], 'since': "
                          "null, 'also_build': ['*', '-c'], 'force_merge': true, 'build': 'b'";

    toy_start();
    toy_send("b", "d", NULL, "all k:p a");
    toy_send("-c", "d", "p", "alt k:p a");
    ck_assert_str_eq(command_of(0, options),
                     "fleetprof merge --build b --boot-image-merge --max-growth 2.5 --also-build "
                     "'*' --also-build=-c --job j");
    ck_assert_str_eq(show(0, options, 1, "job"),
                     "{'name':'j','every':'24h','build':'b','boot_image_merge':true,'max_growth':2."
                     "5,'also_build':['*','-c'],'force_merge':true}");
    ck_assert_str_eq(show(0, "'build': '-c', 'also_build': []", 1, "job"),
                     "{'name':'nightly','every':'24h','build':'-c','package':'p','format':'alt'}");
    toy_finish();
}

#define GROUP(jar, added, removed)                                                                 \
    "{'jar':'" jar "','java_package':'x','added':" #added ",'removed':" #removed ",'changed':0}"
#define ADDED(jar, name)                                                                           \
    "{'jar':'" jar "','java_package':'x','change':'added','name':'" name                           \
    "','before':null,'after':'" name "'}"

TEST(a_diff_pages_its_lines_and_sums_them_all)
{
    struct asking asking = {
        .question.page = {.offset = 1, .limit = 2},
        .diff = {.results = {0, 1}, .files[SIDE_FROM].content = span_of_text("a1\nb0\nb2\n")}};
    struct buffer out = {0};

    toy_start();
    toy_send("b", "d", "p", "app k:p a2 b0 b1 b3");
    toy_merge(APP FORCED, 1);
    ck_assert_str_eq(ask(asking, "total offset changes"),
                     "5|1|[" ADDED("a", "a2") "," ADDED("b", "b1") "]");
    ck_assert_str_eq(ask(asking, "methods groups"),
                     "{'before':3,'added':3,'removed':2,'changed':0}|[" GROUP("a", 1, 1) "," GROUP(
                         "b", 2, 1) "]");

    asking.question.jar = "b";
    asking.question.page.offset = 2;
    ck_assert_str_eq(ask(asking, "total changes"), "3|[" ADDED("b", "b3") "]");
    asking.question.page.offset = 3;
    ck_assert_str_eq(ask(asking, "total changes"), "3|[]");

    asking.question.page.offset = 0;
    asking.question.out = &out;
    asking.diff.markdown = true;
    ask(asking, "");
    ck_assert_pstr_eq(strstr(buffer_string(&out), "### "),
                      "### b: x\n\n```diff\n+ b1\n- b2\n```\n\nThese are 2 of 3 changes.\n");
    buffer_fini(&out);
    toy_finish();
}

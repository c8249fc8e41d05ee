#include "mono/regex.h"

#include "base/vec.h"
#include "support/suite.h"

static const struct {
    const char *pattern;
    const char *matches;
    const char *misses;
} taken[] = {
    {"^System\\.", "System.Core", "Systems"},
    {"List\\`\\d\\<", "a.List`1<b>", "a.List`d<b>"},
    {"\\D\\>", "a>", "1>"},
    {"^(?:Mono|Java)\\b", "Java.Interop", "JavaScript"},
    {"^a.+?c$", "abbc", "ac"},
    {"^[]a]{2}[^]b]$", "a]c", "a]]"},
    {"\\(\\w+\\)$", "f (int)", "f (int,int)"},
    {"^[0-9a-f]{8}-[0-9a-f]{4}$", "01234567-89ab", "01234567-89a"},
    {"^(a*b|c)+(d*)?$", "bcabd", "ba"},
    {"Größe", "N.Größe", "N.größe"},
    {"(?i)^system\\.", "SYSTEM.Core", "Systems"},
    {"^(?i:a)b", "Ab", "AB"},
    {"^(?!MyApp).+", "Mono.MyApp", "MyApp.Core"},
    {"(?<!a)b(?=c)", "bc", "abc"},
    {"^[\\w.]+$", "N.a_1", "N.a`1"},
    {"^[\\]\\-[]+$", "]-[", "a"},
    {"\\A[-[]\\z", "[", "a"},
    {"^a{b}+$", "a{b}}", "ab"},
    {"\\++$", "a++", "a"},
    {"^(a|b?)+$", "ab", "c"},
    {"^(?<first>\\p{Lu})\\k<first>\\x2e$", "AA.", "AB."},
    {"^(a|b)\\1$", "bb", "ab"},
    /* Names are bytes. */
    {"^a.b$", "a\377b", "aöb"},
    {"^\\w+$", "Grosse", "Größe"},
    {"^a.b$", "a\nb", "a.b\n"},
};

static struct regex *compile(const char *pattern)
{
    struct error error;
    struct regex *regex;

    ASSERT_OK(regex_compile(pattern, &regex, &error));
    return regex;
}

static bool finds(struct regex *regex, const char *name)
{
    struct error error;
    bool found;

    ASSERT_OK(regex_search(regex, span_of_text(name), &found, &error));
    return found;
}

TEST_EACH(patterns_select_the_right_names, COUNT_OF(taken))
{
    struct regex *regex = compile(taken[_i].pattern);

    ck_assert(finds(regex, taken[_i].matches));
    ck_assert(!finds(regex, taken[_i].misses));
    regex_free(regex);
}

static const char *const refused[][2] = {
    {"[a-z-[aeiou]]", "-[ is not supported"}, {"(*UTF)a", "not a regular expression"},
    {"[a", "missing terminating ]"},          {"(a", "not a regular expression"},
    {"((ab){999}){999}", "too large"},
};

TEST_EACH(other_patterns_are_explained, COUNT_OF(refused))
{
    struct error error;
    struct regex *regex;

    ASSERT_FAILS(regex_compile(refused[_i][0], &regex, &error), ERROR_INVALID, refused[_i][1]);
}

/* On a name of that many letters and a "!". */
static const struct {
    const char *pattern;
    size_t letters;
} costly[] = {
    {"^(a+)+$", 60},           /* exponential */
    {"a*[bc]", 60000},         /* few steps, each a long scan */
    {"^(((a|b)))*$", 1000000}, /* deep */
};

TEST_EACH(a_costly_match_is_an_error, COUNT_OF(costly))
{
    struct regex *regex = compile(costly[_i].pattern);
    struct buffer name = {0};
    struct error error;
    bool found;

    while (name.size < costly[_i].letters) {
        buffer_u8(&name, 'a');
    }
    buffer_u8(&name, '!');
    ASSERT_FAILS(regex_search(regex, buffer_span(&name), &found, &error), ERROR_INVALID,
                 "too much work");
    buffer_fini(&name);
    regex_free(regex);
}

TEST(the_work_on_many_names_is_limited_too)
{
    struct regex *regex = compile("^(a+)+$");
    struct error error;
    size_t searches = 0;
    bool found;

    while (regex_search(regex, span_of_text("aaaaaaaaaaaaaaaaaa!"), &found, &error)) {
        ck_assert_uint_lt(++searches, 1000);
    }
    ck_assert_uint_gt(searches, 1);
    ck_assert_int_eq(error.code, ERROR_INVALID);
    regex_free(regex);
}

TEST(an_ordinary_pattern_never_runs_out_of_steps)
{
    struct regex *regex = compile(".+[XY]");
    char name[201] = "";

    memset(name, 'a', sizeof name - 1);
    for (int i = 0; i < 1500; i++) {
        ck_assert(!finds(regex, name));
    }
    regex_free(regex);
}

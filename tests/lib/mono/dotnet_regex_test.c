#include "mono/dotnet_regex.h"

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
};

TEST_EACH(patterns_mean_what_they_do_in_dotnet, COUNT_OF(taken))
{
    struct error error;
    regex_t compiled;

    ASSERT_OK(dotnet_regex_compile(taken[_i].pattern, &compiled, &error));
    ck_assert_int_eq(regexec(&compiled, taken[_i].matches, 0, NULL, 0), 0);
    ck_assert_int_eq(regexec(&compiled, taken[_i].misses, 0, NULL, 0), REG_NOMATCH);
    regfree(&compiled);
}

static const char *const refused[][2] = {
    {"^(?!MyApp).+", "--skip-module"},
    {"(?=a)", "--skip-module"},
    {"(?<!a)b", "--skip-module"},
    {"(?i)a", "(?i is not supported"},
    {"(a)\\1", "\\1 is not supported"},
    {"\\p{L}", "\\p is not supported"},
    {"[\\w.]", "between [ and ]"},
    {"[[:alpha:]]", "[: is not supported"},
    {"[a", "has no ]"},
    {"a\\", "ends in a backslash"},
    {"(a", "not a regular expression"},
    {"(a{99}){99}", "repeats written out"},
    {"((((((((((((a+)+)+)+)+)+)+)+)+)+)+)+)+", "repeats written out"},
    {"^(:)*****************************************+s$$$$$$$$$$$$$$$$,", "* must follow"},
    {"(a|b?)+", "+ must follow"},
    {"(\\b){2}", "{ must follow"},
    {"(a{0,2}())*", "* must follow"},
    {"^a?a?a?a?a?a?a?a?a?a?a?a?a?a?a?a?$$$$$$$$$$$$$$$$", "at most 32 anchors and optional parts"},
};

TEST_EACH(other_patterns_are_explained, COUNT_OF(refused))
{
    struct error error;
    regex_t compiled;

    ASSERT_FAILS(dotnet_regex_compile(refused[_i][0], &compiled, &error), ERROR_INVALID,
                 refused[_i][1]);
}

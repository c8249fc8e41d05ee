#include "support/random.h"
#include "support/suite.h"
#include "text/rule_index.h"
#include "text/rules.h"

static struct error error;

static struct rules *parse(const char *text)
{
    struct rules *rules;
    ASSERT_OK(rules_parse(span_of_text(text), &rules, &error));
    return rules;
}

static bool matches(struct rules *rules, const char *name)
{
    return strstr(name, "->") ? rules_match_method(rules, name) : rules_match_class(rules, name);
}

static const struct {
    const char *rule;
    const char *name;
    bool matches;
} examples[] = {
    {"La/B;", "La/B;", true},
    {"La/B;", "La/B;->f()V", false},
    {"S", "S", true},
    {"[[I # why", "[[I", true},
    {"[[I // why", "[[I", true},
    {"La/B;// see a/C.java #2", "La/B;", true},
    {"HSPLa/B;->f()V\t// why -> this + that", "La/B;->f()V", true},
    {"HSPLa/**->**(**)** // why", "La/B;->f()V", true},
    {"{p#q} HSPLa/B;->f(I[J)V", "La/B;->f(I[J)V", true},
    {"PSLa/B;->f()V+]La/C;La/D;,[I][Imissing_types", "La/B;->f()V", true},
    {"H[I->clone()Ljava/lang/Object;", "[I->clone()Ljava/lang/Object;", true},
    {"La/B;->f()V", "La/B;", false},
    {"La/B;->f()V", "La/B;->f()I", false},
    {"La/B;->*", "La/B;", true},
    {"La/B;->*", "La/B;->f(La/C;)V", true},
    {"La/B;->**(**)**", "La/B;", false},
    {"La/*;", "La/B$C;", true},
    {"La/*;", "La/b/C;", false},
    {"La/**", "La/b/C;", true},
    {"La/**", "La/B;->f()V", false},
    {"HSPLa/**->**(**)**", "La/b/C;-><init>()V", true},
    {"H**->on*(*)V", "La/B;->onStop(I)V", true},
    {"H**->on*(*)V", "La/B;->onStop(La/C;)V", false},
    {"H**->on*(*)V", "La/B;->onStop(LC;)V", false},
    {"H**->on*(L*;)V", "La/B;->onStop(LC;)V", true},
    {"H**->on*(L*;)V", "La/B;->onStop(LC;LD;)V", false},
    {"La/*", "La/B;", false},
    {"La/B?", "La/B;", false},
    {"La?B;", "La/B;", false},
    {"La/B?1;", "La/B$1;", false},
    {"La/B?1;", "La/B-1;", false},
    {"La/B?1;", "La/B_1;", true},
    {"La/?;", "La/é;", true},
    {"La/??;", "La/é;", false},
    {"La/?;", "La/\xed\xa0\xbd\xed\xb8\x80;", true},
    {"La/\xf0\x9f\x98\x80;", "La/\xed\xa0\xbd\xed\xb8\x80;", true},
};

TEST_EACH(a_rule_names_what_it_says, COUNT_OF(examples))
{
    struct rules *rules = parse(examples[_i].rule);
    ck_assert_int_eq(matches(rules, examples[_i].name), examples[_i].matches);
    ck_assert_int_eq(rules_line(rules, 0).matched, examples[_i].matches);
    ck_assert_str_eq(rules_line(rules, 0).text, examples[_i].rule);
    rules_free(rules);
}

#define MALFORMED(name, line, words)                                                               \
    TEST(refuses_##name)                                                                           \
    {                                                                                              \
        expect_refusal("La/Fine;\n\n" line, words);                                                \
    }

static void expect_refusal(const char *text, const char *words)
{
    struct rules *rules;
    ASSERT_FAILS(rules_parse(span_of_text(text), &rules, &error), ERROR_BAD_FILE, words);
    ck_assert_ptr_nonnull(strstr(error.message, "line 3: "));
    ck_assert_ptr_null(rules);
}

MALFORMED(a_dotted_class, "java.lang.String", "has dots; write")
MALFORMED(a_dotted_pattern, "com.example.**", "has dots; write")
MALFORMED(a_dotted_argument, "La/B;->f(Ljava.lang.String;)V", "has dots; write")
MALFORMED(a_class_without_its_semicolon, "La/B", "not a type descriptor")
MALFORMED(a_pattern_without_its_end, "La/*/B", "not a class pattern")
MALFORMED(a_doubled_slash, "La//B;", "\"La//B;\" is not a type descriptor")
MALFORMED(two_classes_on_a_line, "La/*; La/C;", "not a class pattern")
MALFORMED(letters_on_a_class, "HSPLa/B;", "takes no letters")
MALFORMED(an_unknown_letter, "HXLa/B;->f()V", "letters from HSP")
MALFORMED(a_method_without_a_class, "->f()V", "not a type descriptor")
MALFORMED(a_method_without_its_arrow, "HLa/B;.f()V", "lacks the \"->\"")
MALFORMED(an_arrow_without_a_method, "La/B;->", "not a method")
MALFORMED(a_method_without_a_signature, "La/B;->get*", "get(**)**")
MALFORMED(a_method_without_a_name, "La/B;->()V", "not a method")
MALFORMED(a_method_without_a_result, "La/B;->f()", "not a method")
MALFORMED(an_unclosed_signature, "La/B;->f(I", "not a method")
MALFORMED(an_argument_in_java, "La/B;->f(int)V", "\"int\" is not a type descriptor")
MALFORMED(text_after_a_method, "La/B;->f()V again", "\"V again\"")
MALFORMED(an_unclosed_annotation, "{android La/B;", "lacks the \"}\"")
MALFORMED(an_annotation_alone, "{android}", "not a type descriptor")
MALFORMED(a_colon_in_an_annotation, "{a:remote}La/B;", "cannot be an annotation")
MALFORMED(a_cache_without_its_declared_type, "La/B;->f()V+]", "inline cache")
MALFORMED(a_bad_receiver, "La/B;->f()V+]La/C;La/D;,,La/E;", "inline cache")
MALFORMED(a_mark_among_receivers, "La/B;->f()V+La/D;,missing_types", "inline cache")

TEST(a_pattern_past_the_limit_is_refused)
{
    char text[PATTERN_MAX_BYTES + 2] = "";
    memset(text, '*', PATTERN_MAX_BYTES);
    struct rules *rules = parse(text);
    ck_assert(rules_match_class(rules, "La/B;"));
    rules_free(rules);
    text[PATTERN_MAX_BYTES] = '*';
    ASSERT_FAILS(rules_parse(span_of_text(text), &rules, &error), ERROR_TOO_LARGE, "1025 bytes");
}

TEST(too_many_wildcard_lines_are_refused)
{
    struct buffer text = {0};
    struct rules *rules;
    for (int i = 0; i <= RULES_MAX_WILDCARD_LINES; i++) {
        buffer_text(&text, "L*\n");
    }
    ASSERT_FAILS(rules_parse(buffer_span(&text), &rules, &error), ERROR_TOO_LARGE, "line 50001");
    buffer_fini(&text);
}

TEST(a_pattern_that_makes_backtracking_explode_takes_few_steps)
{
    char pattern[202] = "";
    char name[1001] = "";
    uint64_t steps = 0;
    for (size_t i = 0; i < 200; i++) {
        pattern[i] = "*a"[i % 2];
    }
    pattern[199] = 'b';
    pattern[200] = '*';
    memset(name, 'a', sizeof name - 1);
    ck_assert(!wildcard_matches(pattern_of(pattern), span_of_text(name), &steps));
    ck_assert_uint_le(steps, sizeof pattern * sizeof name);
}

enum {
    WORD_BYTES = 10
};

/* The textbook table: whether each end of the pattern matches each end of the name. */
static bool matches_naively(const char *pattern, const char *name)
{
    bool rest[WORD_BYTES + 2][WORD_BYTES + 1] = {{false}};
    rest[strlen(pattern)][strlen(name)] = true;
    for (size_t p = strlen(pattern); p-- > 0;) {
        for (size_t n = strlen(name) + 1; n-- > 0;) {
            bool in_word = name[n] && name[n] != '/' && name[n] != ';';
            if (pattern[p] != '*') {
                bool fits = pattern[p] == '?' ? in_word : pattern[p] == name[n];
                rest[p][n] = fits && rest[p + 1][n + 1];
            } else if (pattern[p + 1] == '*') {
                rest[p][n] = rest[p + 2][n] || (name[n] && rest[p][n + 1]);
            } else {
                rest[p][n] = rest[p + 1][n] || (in_word && rest[p][n + 1]);
            }
        }
    }
    return rest[0][0];
}

/* Such as "La*b;". */
static void random_class(uint64_t *seed, const char *alphabet, char word[WORD_BYTES])
{
    size_t size = 1 + random_below(seed, WORD_BYTES - 3);
    word[0] = 'L';
    for (size_t i = 1; i <= size; i++) {
        word[i] = alphabet[random_below(seed, (uint32_t)strlen(alphabet))];
        if (word[i] == '/' && (i == 1 || i == size || word[i - 1] == '/')) {
            word[i] = 'a';
        }
    }
    memcpy(word + size + 1, ";", 2);
}

TEST_EACH(the_index_finds_what_a_naive_matcher_does, 200)
{
    uint64_t seed = (uint64_t)_i;
    char patterns[40][WORD_BYTES];
    bool wanted[COUNT_OF(patterns)] = {false};
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        random_class(&seed, "aab/**?", patterns[i]);
        buffer_printf(&text, "%s\n", patterns[i]);
    }
    struct rules *rules = parse(buffer_string(&text));
    for (int round = 0; round < 3; round++) {
        char name[WORD_BYTES];
        bool any = false;
        random_class(&seed, "aab/", name);
        bool found = rules_match_class(rules, name);
        for (size_t i = 0; i < COUNT_OF(patterns); i++) {
            any |= matches_naively(patterns[i], name);
            wanted[i] |= matches_naively(patterns[i], name);
            ck_assert_msg(rules_line(rules, i).matched == wanted[i], "%s, %s", patterns[i], name);
        }
        ck_assert_int_eq(found, any);
    }
    rules_free(rules);
    buffer_fini(&text);
}

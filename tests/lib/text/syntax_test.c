/* Which of ART's text files a file is, by its content. */
#include "base/vec.h"
#include "support/suite.h"
#include "text/syntax.h"

static const struct {
    const char *text;
    enum text_syntax syntax;
} syntaxes[] = {
    {"java.lang.String\njava.util.Map$Entry\n", SYNTAX_CLASS_LIST},
    {"\xef\xbb\xbf# See a/b.txt\r\n\r\n  java.lang.String  # as in La/B;->c()V\r\n",
     SYNTAX_CLASS_LIST},
    {"[B\n[[I\n[Ljava.lang.String;", SYNTAX_CLASS_LIST},
    {"Main\n", SYNTAX_CLASS_LIST},
    {"a.B\nLa/C;\na.D\n", SYNTAX_CLASS_LIST},
    {"Classes to preload\na.B\n", SYNTAX_CLASS_LIST},
    {"[B\n[[I\n[Ljava/lang/String;", SYNTAX_PROFILE},
    {"# preloaded.classes\r\nLjava/lang/String; // java.lang.String\r\n", SYNTAX_PROFILE},
    {"A title.\nHSPLa/B;->c()V\nLa/B;\n", SYNTAX_PROFILE},
    {"{com.app}LMain;\n", SYNTAX_PROFILE},
    {"LMain;\n", SYNTAX_PROFILE},
    {"HSPLMain;->run()V\n", SYNTAX_PROFILE},
    {"HSPLa/B;->a name with blanks()V+La/C;,La/D;\n", SYNTAX_PROFILE},
    {"HSPLa/**->**(**)**\n", SYNTAX_PROFILE},
    {"**\n", SYNTAX_EITHER},
    {"[B\n[[I\n", SYNTAX_EITHER},
    {"B\nD\nLa/B;\n", SYNTAX_PROFILE},
    {"# Only a comment.\n", SYNTAX_EITHER},
    {"", SYNTAX_EITHER},
};

TEST_EACH(a_syntax_is_known_by_its_content, COUNT_OF(syntaxes))
{
    enum text_syntax syntax;
    struct error error;

    ASSERT_OK(text_find_syntax(span_of_text(syntaxes[_i].text), &syntax, &error));
    ck_assert_int_eq(syntax, syntaxes[_i].syntax);
}

static const struct {
    const char *text;
    const char *cause;
} others[] = {
    {"a.B\n\x01", "control character"},
    {"{\"classes\": [\"a.B\"]}", "such as line 1,"},
    {"{\n  \"jars\": [\n    \"a/b.jar\"\n  ]\n}\n", "such as line 2,"},
    {"# A title\n\nSome words, and\nsome more words.\n\nUsage\n", "such as line 3,"},
    {"name,votes\na.B,3\n", "such as line 1,"},
    {"ro.build.id=TQ3A\nro.build.type=user\n", "such as line 1,"},
};

TEST_EACH(any_other_file_is_refused, COUNT_OF(others))
{
    enum text_syntax syntax;
    struct error error;

    ASSERT_FAILS(text_find_syntax(span_of_text(others[_i].text), &syntax, &error), ERROR_BAD_FILE,
                 others[_i].cause);
}

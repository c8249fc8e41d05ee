/* Which of ART's text files a file is, by its content. */
#include "base/vec.h"
#include "support/suite.h"
#include "text/form.h"

static const struct {
    const char *text;
    enum text_form form;
} forms[] = {
    {"java.lang.String\njava.util.Map$Entry\n", TEXT_CLASS_LIST},
    {"\xef\xbb\xbf# See a/b.txt\r\n\r\n  java.lang.String  # as in La/B;->c()V\r\n",
     TEXT_CLASS_LIST},
    {"[B\n[[I\n[Ljava.lang.String;", TEXT_CLASS_LIST},
    {"Main\n", TEXT_CLASS_LIST},
    {"a.B\nLa/C;\na.D\n", TEXT_CLASS_LIST},
    {"Classes to preload\na.B\n", TEXT_CLASS_LIST},
    {"[B\n[[I\n[Ljava/lang/String;", TEXT_PROFILE},
    {"# preloaded.classes\r\nLjava/lang/String; // java.lang.String\r\n", TEXT_PROFILE},
    {"A title.\nHSPLa/B;->c()V\nLa/B;\n", TEXT_PROFILE},
    {"{com.app}LMain;\n", TEXT_PROFILE},
    {"LMain;\n", TEXT_PROFILE},
    {"HSPLMain;->run()V\n", TEXT_PROFILE},
    {"HSPLa/B;->a name with blanks()V+La/C;,La/D;\n", TEXT_PROFILE},
    {"HSPLa/**->**(**)**\n", TEXT_PROFILE},
    {"**\n", TEXT_EITHER},
    {"[B\n[[I\n", TEXT_EITHER},
    {"# Only a comment.\n", TEXT_EITHER},
    {"", TEXT_EITHER},
};

TEST_EACH(a_form_is_known_by_its_content, COUNT_OF(forms))
{
    enum text_form form;
    struct error error;

    ASSERT_OK(text_find_form(span_of_text(forms[_i].text), &form, &error));
    ck_assert_int_eq(form, forms[_i].form);
}

static const struct {
    const char *text;
    const char *cause;
} others[] = {
    {"a.B\n\x01", "binary"},
    {"{\"classes\": [\"a.B\"]}", "such as line 1,"},
    {"{\n  \"jars\": [\n    \"a/b.jar\"\n  ]\n}\n", "such as line 2,"},
    {"# A title\n\nSome words, and\nsome more words.\n\nUsage\n", "such as line 3,"},
    {"name,votes\na.B,3\n", "such as line 1,"},
    {"ro.build.id=TQ3A\nro.build.type=user\n", "such as line 1,"},
};

TEST_EACH(any_other_file_is_refused, COUNT_OF(others))
{
    enum text_form form;
    struct error error;

    ASSERT_FAILS(text_find_form(span_of_text(others[_i].text), &form, &error), ERROR_BAD_FILE,
                 others[_i].cause);
}

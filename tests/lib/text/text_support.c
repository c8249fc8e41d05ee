#include "lib/text/text_support.h"

#include "support/suite.h"
#include "tool/dex_build.h"

static struct error error;

static void build_code(struct dex_set *code)
{
    const struct class_spec *first =
        CLASSES({.descriptor = "La/Box;"}, {.descriptor = "La/Disc;"},
                {"La/Main;",
                 .methods = METHODS(
                     {"draw(La/Shape;)V", .calls = CALLS("La/Shape;->area()I", "La/Pen;->lift()V",
                                                         "La/Shape;->edge()I")},
                     {"onStart()V", .calls = CALLS("La/Sub;->draw(La/Shape;)V")},
                     {.name = "onStop(I)V"}, {"peek()I", .access = ACCESS_NATIVE})},
                {"La/Sub;", .superclass = "La/Main;"}, {.descriptor = "La/b/Deep;"});
    const struct class_spec *second =
        CLASSES({"La/Box;", .methods = METHODS({.name = "hidden()V"})},
                {"Lz/Ring;", .methods = METHODS({.name = "spin()V"})});

    ASSERT_OK(dex_build_into_set(code, "a.jar", 0, first, &error));
    ASSERT_OK(dex_build_into_set(code, "z.jar", 0, second, &error));
}

void resolved_prepare(struct resolved *resolved, const char *text)
{
    *resolved = (struct resolved){0};
    build_code(&resolved->code);
    ASSERT_OK(rules_parse(span_of_text(text), &resolved->rules, &error));
}

void resolved_init(struct resolved *resolved, const char *text)
{
    resolved_prepare(resolved, text);
    ASSERT_OK(rules_resolve(resolved->rules, &resolved->code, 16, NULL, SIZE_MAX,
                            &resolved->profile, &error));
}

void resolved_fini(struct resolved *resolved)
{
    profile_fini(&resolved->profile);
    rules_free(resolved->rules);
    dex_set_fini(&resolved->code);
}

void expect_written(const struct resolved *resolved, enum text_form form, const char *wanted)
{
    struct buffer out = {0};
    struct text_summary summary;
    size_t lines = 0;
    size_t methods = 0;

    for (const char *at = wanted; *at; at++) {
        lines += *at == '\n';
        methods += strncmp(at, "->", 2) == 0;
    }
    ASSERT_OK(text_write(&resolved->profile, &resolved->code, form, true, &out, &summary, &error));
    ck_assert_str_eq(buffer_string(&out), wanted);
    ck_assert_uint_eq(summary.methods, methods);
    ck_assert_uint_eq(summary.classes, lines - methods);
    buffer_fini(&out);
}

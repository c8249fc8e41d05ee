/* Any bytes are refused, or make a profile whose text makes the same profile again. */
#include "fuzz/require.h"
#include "text/rules.h"
#include "text/syntax.h"
#include "text/text_write.h"
#include "tool/dex_build.h"

enum {
    MAX_ITEMS = 100000
};

/* Short names, which a fuzzer can find. seeds/text has them. */
static const struct dex_set *code(void)
{
    static struct dex_set set;
    const struct class_spec *first = CLASSES(
        {"La/A;",
         .methods = METHODS({"f()V", .calls = CALLS("La/B;->f()V", "LI;->g(I)I", "LI;->h()V")},
                            {"n()I", .access = ACCESS_NATIVE})},
        {"La/B;", .superclass = "La/A;"});
    const struct class_spec *second =
        CLASSES({.descriptor = "La/A;"}, {"Lé;", .methods = METHODS({.name = "é([La/A;)V"})});
    struct error error;

    REQUIRE(set.count > 0 || (dex_build_into_set(&set, "a.jar", 0, first, &error) &&
                              dex_build_into_set(&set, "a.jar", 1, second, &error)));
    return &set;
}

/* False if the text is refused. */
static bool rewrite(struct span text, bool inline_caches, struct buffer *out)
{
    struct rules *rules;
    struct profile profile = {0};
    struct text_summary summary;
    struct error error;

    bool ok = rules_parse(text, &rules, &error);
    if (ok) {
        ok = rules_resolve(rules, code(), 16, NULL, MAX_ITEMS, &profile, &error);
    }
    REQUIRE(!ok ||
            text_write(&profile, code(), TEXT_ANNOTATED, inline_caches, out, &summary, &error));
    /* As a rule file, the text must name each class that it put in the profile. */
    REQUIRE(!ok || !strstr(buffer_string(out), "\nLa/B;\n") || rules_match_class(rules, "La/B;"));
    profile_fini(&profile);
    rules_free(rules);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer with_caches = {0};
    struct buffer without = {0};
    struct buffer again = {0};
    enum text_syntax syntax;
    struct error error;

    text_find_syntax((struct span){data, size}, &syntax, &error);
    /* The comparison leaves caches out, since a united list may read back as megamorphic. */
    if (rewrite((struct span){data, size}, true, &with_caches)) {
        REQUIRE(rewrite((struct span){data, size}, false, &without));
        REQUIRE(rewrite(buffer_span(&with_caches), false, &again));
        REQUIRE(span_equal(buffer_span(&without), buffer_span(&again)));
        REQUIRE(!text_find_syntax(buffer_span(&without), &syntax, &error) ||
                syntax != SYNTAX_CLASS_LIST);
    }
    buffer_fini(&with_caches);
    buffer_fini(&without);
    buffer_fini(&again);
    return 0;
}

/* Carrying samples from one version of the code to another, by name. */
#include "art/profile.h"
#include "kinds/art/count/carry.h"
#include "support/suite.h"
#include "text/rules.h"
#include "text/text_write.h"
#include "tool/dex_build.h"

#define AREA "La/Shape;->area()I"

static struct error error;

/* The new version shifts every index, moves a class to another jar, and drops and changes code. */
static void build_versions(struct dex_set *old, struct dex_set *new)
{
    const struct class_spec *before = CLASSES(
        {.descriptor = "La/Box;"}, {"La/Gone;", .methods = METHODS({.name = "f()V"})},
        {"La/Main;", .methods = METHODS({"changed()V", .calls = CALLS(AREA, AREA)},
                                        {.name = "gone()V"}, {.name = "over(I)V"},
                                        {.name = "over(J)V"}, {"same()V", .calls = CALLS(AREA)})},
        {"La/Moved;", .methods = METHODS({"go()V", .calls = CALLS(AREA)})});
    const struct class_spec *after = CLASSES(
        {"La/Added;",
         .methods = METHODS({"f()V", .calls = CALLS("La/Main;->gone()V", "La/Moved;->go()V")})},
        {.descriptor = "La/Box;"},
        {"La/Main;", .methods = METHODS({"changed()V", .calls = CALLS("La/Pen;->lift()V", AREA)},
                                        {.name = "over(J)V"}, {"same()V", .calls = CALLS(AREA)})});
    const struct class_spec *split =
        CLASSES({"La/Moved;", .methods = METHODS({"go()V", .calls = CALLS(AREA)})});

    ASSERT_OK(dex_build_into_set(old, "a.jar", 0, before, &error) &&
              dex_build_into_set(new, "a.jar", 0, after, &error) &&
              dex_build_into_set(new, "b.jar", 0, split, &error));
}

static const struct {
    const char *sample;
    const char *carried; /* each dex file's lines, after its key */
    size_t dropped_methods;
    size_t dropped_classes;
} cases[] = {
    {"La/Box;\nSPLa/Main;->same()V", "a.jar\nLa/Box;\nSPLa/Main;->same()V\n", 0, 0},
    {"La/Gone;\nHLa/Gone;->f()V", "", 1, 1},
    {"HLa/Main;->over(I)V\nSLa/Main;->over(J)V", "a.jar\nSLa/Main;->over(J)V\n", 1, 0},
    /* The new a.jar still refers to both of these methods, and defines neither. */
    {"HLa/Main;->gone()V", "", 1, 0},
    {"La/Box;\nLa/Moved;\nHLa/Moved;->go()V",
     "a.jar\nLa/Box;\nb.jar\nLa/Moved;\nHLa/Moved;->go()V\n", 0, 0},
    {"HLa/Main;->same()V+]La/Shape;La/Box;,La/Moved;",
     "a.jar\nHLa/Main;->same()V+]La/Shape;La/Box;,La/Moved;\n", 0, 0},
    {"HLa/Moved;->go()V+]La/Shape;La/Box;", "b.jar\nHLa/Moved;->go()V+]La/Shape;La/Box;\n", 0, 0},
    {"HLa/Main;->changed()V+]La/Shape;megamorphic_types",
     "a.jar\nHLa/Main;->changed()V+]La/Shape;megamorphic_types\n", 0, 0},
    {"[La/Box;", "a.jar\n[La/Box;\n", 0, 0},
};

static void list_carried(struct carrier *carrier, struct buffer *out)
{
    for (size_t i = 0; i < carrier->places.count; i++) {
        const struct named_dex *dex = &carrier->own->at[carrier->places.at[i]];
        struct items copy = {0};
        struct profile profile;
        struct text_summary summary;
        buffer_printf(out, "%s\n", dex->key);
        ASSERT_OK(items_append(&copy, &carrier->carried.at[carrier->places.at[i]].items, &error) &&
                  profile_init(&profile, 16, &error) &&
                  profile_add(&profile, dex->key, dex->dex.id, &copy, &error) &&
                  text_write(&profile, carrier->own, TEXT_BOOT_IMAGE, true, out, &summary, &error));
        profile_fini(&profile);
    }
}

TEST_EACH(a_name_goes_where_it_is_defined_now, COUNT_OF(cases))
{
    struct dex_set old = {0};
    struct dex_set new = {0};
    struct carrier carrier = {.own = &new, .others = &old};
    struct rules *rules;
    struct profile sample;
    struct items items = {0};

    build_versions(&old, &new);
    ASSERT_OK(rules_parse(span_of_text(cases[_i].sample), &rules, &error) &&
              rules_resolve(rules, &old, 16, NULL, SIZE_MAX, &sample, &error) &&
              profile_load(&sample, 0, &items, &error));
    /* The second time, the routes are known. */
    for (int round = 0; round < 2; round++) {
        struct buffer text = {0};
        ASSERT_OK(carry_sample(&carrier, &old.at[0], &items, &error));
        ASSERT_OK(carry_finish(&carrier, &error));
        list_carried(&carrier, &text);
        ck_assert_str_eq(buffer_string(&text), cases[_i].carried);
        buffer_fini(&text);
    }
    strings_sort_unique(&carrier.dropped_methods);
    strings_sort_unique(&carrier.dropped_classes);
    ck_assert_uint_eq(carrier.dropped_methods.count, cases[_i].dropped_methods);
    ck_assert_uint_eq(carrier.dropped_classes.count, cases[_i].dropped_classes);
    items_fini(&items);
    profile_fini(&sample);
    rules_free(rules);
    carrier_fini(&carrier);
    dex_set_fini(&old);
    dex_set_fini(&new);
}

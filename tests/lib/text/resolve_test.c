#include "lib/text/text_support.h"
#include "support/suite.h"
#include "tool/dex_build.h"

static struct error error;

/* Each is a text, and the lines of the profile that it makes. */
#define RESOLVES(name, text, wanted)                                                               \
    TEST(name)                                                                                     \
    {                                                                                              \
        expect_resolved(text, wanted);                                                             \
    }

static void expect_resolved(const char *text, const char *wanted)
{
    struct resolved resolved;
    resolved_init(&resolved, text);
    expect_written(&resolved, TEXT_ANNOTATED, wanted);
    ck_assert_int_eq(rules_line(resolved.rules, 0).matched, *wanted != '\0');
    resolved_fini(&resolved);
}

RESOLVES(a_method_without_letters_is_hot, DRAW, "H" DRAW "\n")
RESOLVES(repeated_lines_unite_their_letters, "P" DRAW "\nS" DRAW, "SP" DRAW "\n")
RESOLVES(an_unknown_class_matches_nothing, "La/Gone;\n[La/Gone;", "")
RESOLVES(a_class_that_is_only_mentioned_matches_nothing, "La/Shape;\nLa/Shape;->area()I", "")
RESOLVES(another_signature_matches_nothing, "La/Main;->onStop(J)V", "")
RESOLVES(the_first_definition_of_a_class_hides_the_next, "La/Box;->hidden()V\nLa/Box;->h*(**)**",
         "")
RESOLVES(arrays_need_no_mention, "[[Lz/Ring;\n[J", "[J\n[[Lz/Ring;\n")
RESOLVES(a_native_method_can_be_named, "SLa/Main;->peek()I", "SLa/Main;->peek()I\n")
RESOLVES(a_star_names_the_class_and_its_code, "SLa/Main;->*",
         "La/Main;\nS" DRAW "\nSLa/Main;->onStart()V\nSLa/Main;->onStop(I)V\n")
RESOLVES(one_star_stays_in_its_package, "La/*;", "La/Box;\nLa/Disc;\nLa/Main;\nLa/Sub;\n")
RESOLVES(two_stars_cross_packages, "L**/D**", "La/Disc;\nLa/b/Deep;\n")
RESOLVES(a_method_pattern_names_no_class, "PL**;->??S*(**)V\nH**->s*()V",
         "HLz/Ring;->spin()V\nPLa/Main;->onStart()V\nPLa/Main;->onStop(I)V\n")
RESOLVES(annotations_stay_apart, "{q}H" DRAW "\n{p}S" DRAW "\n{}La/Box;",
         "La/Box;\n{p}S" DRAW "\n{q}H" DRAW "\n")

RESOLVES(a_cache_goes_to_its_declared_type, DRAW "+]La/Shape;La/Disc;,La/Box;]La/Pen;La/Sub;",
         "H" DRAW "+]La/Pen;La/Sub;]La/Shape;La/Box;,La/Disc;\n")
RESOLVES(a_cache_keeps_its_mark, DRAW "+]La/Pen;missing_types]La/Shape;megamorphic_types",
         "H" DRAW "+]La/Pen;missing_types]La/Shape;megamorphic_types\n")
RESOLVES(a_fifth_receiver_is_megamorphic, DRAW "+]La/Pen;La/Box;,La/Disc;,La/Main;,La/Sub;,La/Pen;",
         "H" DRAW "+]La/Pen;megamorphic_types\n")
RESOLVES(a_receiver_may_be_in_another_dex, DRAW "+]La/Pen;Lz/Ring;,La/Box;",
         "H" DRAW "+]La/Pen;La/Box;,Lz/Ring;\n")
RESOLVES(an_unknown_receiver_is_missing_types, DRAW "+]La/Pen;La/Box;,La/Gone;",
         "H" DRAW "+]La/Pen;missing_types\n")
RESOLVES(a_cache_without_its_call_is_dropped, DRAW "+]La/Box;La/Box;", "H" DRAW "\n")
RESOLVES(only_hot_methods_have_caches, "S" DRAW "+]La/Pen;La/Box;", "S" DRAW "\n")
RESOLVES(an_inherited_method_gets_the_cache, "La/Sub;->draw(La/Shape;)V+]La/Pen;La/Box;",
         "H" DRAW "+]La/Pen;La/Box;\nHLa/Sub;->draw(La/Shape;)V\n")
RESOLVES(the_older_form_goes_to_the_first_call, DRAW "+La/Box;", "H" DRAW "+]La/Shape;La/Box;\n")
RESOLVES(the_older_form_needs_a_call, "La/Main;->onStop(I)V+La/Box;", "")
RESOLVES(the_older_form_needs_known_receivers, DRAW "+La/Gone;", "")

TEST(a_cache_reaches_each_call_on_its_type)
{
    struct resolved resolved;
    struct items items = {0};
    resolved_init(&resolved, DRAW "+]La/Shape;La/Box;");
    ASSERT_OK(profile_load(&resolved.profile, 0, &items, &error));
    const struct facts *calls = &items.facts[FACTS_CALLS];
    ck_assert_uint_eq(calls->count, 2);
    ck_assert_uint_eq(fact_pc(calls->at[0]), 0);
    ck_assert_uint_eq(fact_pc(calls->at[1]), (size_t)2 * DEX_BUILD_CALL_UNITS);
    items_fini(&items);
    resolved_fini(&resolved);
}

TEST(groups_follow_the_code_and_take_the_given_package)
{
    static const char *const keys[] = {"a.jar:own", "a.jar:usual", "z.jar:usual"};
    struct resolved resolved;
    resolved_prepare(&resolved, "[Lz/Ring;\n[I\n{own}La/Box;");
    ASSERT_OK(rules_resolve(resolved.rules, &resolved.code, 16, "usual", SIZE_MAX,
                            &resolved.profile, &error));
    ck_assert_uint_eq(resolved.profile.groups.count, COUNT_OF(keys));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        ck_assert_str_eq(resolved.profile.groups.at[i].key, keys[i]);
    }
    resolved_fini(&resolved);
}

TEST(the_item_limit_counts_no_repeats)
{
    struct resolved resolved;
    resolved_prepare(&resolved, "La/*;\nLa/*;\nLa/Box;");
    ASSERT_OK(
        rules_resolve(resolved.rules, &resolved.code, 15, NULL, 4, &resolved.profile, &error));
    profile_fini(&resolved.profile);
    ASSERT_FAILS(
        rules_resolve(resolved.rules, &resolved.code, 15, NULL, 3, &resolved.profile, &error),
        ERROR_TOO_LARGE, "limit of 3 methods");
    resolved_fini(&resolved);
}

TEST(too_many_annotations_are_refused)
{
    struct buffer text = {0};
    struct resolved resolved;
    for (int i = 0; i <= UINT16_MAX; i++) {
        buffer_printf(&text, "{p%d}La/Box;\n", i);
    }
    resolved_prepare(&resolved, buffer_string(&text));
    ASSERT_FAILS(rules_resolve(resolved.rules, &resolved.code, 16, NULL, SIZE_MAX,
                               &resolved.profile, &error),
                 ERROR_TOO_LARGE, "annotations; the limit is 65535");
    resolved_fini(&resolved);
    buffer_fini(&text);
}

TEST(two_jars_of_one_name_are_refused)
{
    struct resolved resolved;
    resolved_prepare(&resolved, "La/Box;\nLb/New;");
    ASSERT_OK(
        dex_build_into_set(&resolved.code, "a.jar", 0, CLASSES({.descriptor = "Lb/New;"}), &error));
    ASSERT_FAILS(rules_resolve(resolved.rules, &resolved.code, 15, NULL, SIZE_MAX,
                               &resolved.profile, &error),
                 ERROR_INVALID, "would have the key a.jar");
    resolved_fini(&resolved);
}

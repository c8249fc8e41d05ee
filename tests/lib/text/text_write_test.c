#include "lib/text/text_support.h"
#include "support/random.h"
#include "support/suite.h"
#include "tool/dex_build.h"

#define STOP "La/Main;->onStop(I)V"

static struct error error;

static const char *const by_form[] = {
    [TEXT_BOOT_IMAGE] = "La/Box;\nLz/Ring;\n[La/Box;\nS" DRAW "\nH" STOP "\n",
    [TEXT_PRELOADED] = "[La.Box;\na.Box\nz.Ring\n",
    [TEXT_BASELINE] = "H" STOP "\nLa/Box;\nLz/Ring;\nSP" DRAW "\n[La/Box;\n",
    [TEXT_STARTUP] = "La/Box;\nLz/Ring;\nSP" DRAW "\n[La/Box;\n",
    [TEXT_ANNOTATED] = "H" STOP "\nLz/Ring;\n[La/Box;\n{p}La/Box;\n{p}S" DRAW "\n{q}La/Box;\n"
                       "{q}P" DRAW "\n",
    [TEXT_BOOT_ORDER] = "La/Box;\nLz/Ring;\n[La/Box;\nSP" DRAW "\nH" STOP "\n",
};

TEST_EACH(each_form_has_its_lines_and_order, COUNT_OF(by_form))
{
    struct resolved resolved;
    resolved_init(&resolved, by_form[TEXT_ANNOTATED]);
    expect_written(&resolved, (enum text_form)_i, by_form[_i]);
    resolved_fini(&resolved);
}

/* For profiles that no text makes. Takes over `items`, as a group of the first jar. */
static void init_with_items(struct resolved *resolved, const char *key, struct items *items)
{
    resolved_prepare(resolved, "");
    ASSERT_OK(items_normalize(items, &error));
    ASSERT_OK(profile_init(&resolved->profile, 16, &error));
    ASSERT_OK(profile_add(&resolved->profile, key, resolved->code.at[0].dex.id, items, &error));
}

/* The indexes of the first jar. */
static struct indexes {
    uint32_t draw;
    uint32_t box;
    uint32_t methods;
    uint32_t types;
} find_indexes(void)
{
    struct resolved resolved;
    resolved_prepare(&resolved, "");
    const struct dex *dex = &resolved.code.at[0].dex;
    struct indexes indexes = {
        dex_find_method(dex, dex_find_type(dex, "La/Main;"), "draw(La/Shape;)V"),
        dex_find_type(dex, "La/Box;"), (uint32_t)dex->id.method_ids, (uint32_t)dex->id.type_ids};
    resolved_fini(&resolved);
    return indexes;
}

TEST(only_a_boot_image_lists_a_method_without_letters)
{
    struct resolved resolved;
    struct items items = {0};
    ck_assert(vec_push(&items.methods, (struct method){find_indexes().draw, METHOD_LETTERS + 1}));
    init_with_items(&resolved, "a.jar", &items);
    expect_written(&resolved, TEXT_BOOT_IMAGE, DRAW "\n");
    expect_written(&resolved, TEXT_BOOT_ORDER, "");
    resolved_fini(&resolved);
}

TEST(an_index_beyond_the_dex_file_is_passed_over)
{
    struct indexes indexes = find_indexes();
    struct resolved resolved;
    struct items items = {0};
    ck_assert(vec_push(&items.methods, (struct method){indexes.methods, METHOD_HOT}));
    ck_assert(vec_push(&items.facts[FACTS_CLASSES], indexes.types));
    ck_assert(vec_push(&items.facts[FACTS_CLASSES], indexes.box));
    init_with_items(&resolved, "a.jar", &items);
    expect_written(&resolved, TEXT_BASELINE, "La/Box;\n");
    resolved_fini(&resolved);
}

TEST(calls_on_one_type_unite_beyond_four_and_stray_pcs_are_skipped)
{
    /* The first and the last call of DRAW are on La/Shape;. */
    static const struct {
        uint32_t pc;
        const char *receiver;
    } seen[] = {{0, "Lx/A;"}, {0, "Lx/B;"}, {0, "Lx/C;"},  {6, "Lx/C;"},
                {6, "Lx/D;"}, {6, "Lx/E;"}, {999, "Lx/F;"}};
    uint32_t draw = find_indexes().draw;
    struct resolved resolved;
    struct items items = {0};

    ck_assert(vec_push(&items.methods, (struct method){draw, METHOD_HOT}));
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        uint32_t type;
        ASSERT_OK(items_add_name(&items, seen[i].receiver, &type, &error));
        ck_assert(vec_push(&items.facts[FACTS_CALLS], call_fact(draw, seen[i].pc, type)));
    }
    init_with_items(&resolved, "a.jar", &items);
    expect_written(&resolved, TEXT_BASELINE, "H" DRAW "+]La/Shape;Lx/A;,Lx/B;,Lx/C;,Lx/D;,Lx/E;\n");
    resolved_fini(&resolved);
}

TEST(a_package_that_would_break_its_line_is_refused)
{
    struct resolved resolved;
    struct items items = {0};
    struct buffer out = {0};
    struct text_summary summary;
    init_with_items(&resolved, "a.jar:p}La/Box;", &items);
    ASSERT_FAILS(text_write(&resolved.profile, &resolved.code, TEXT_ANNOTATED, false, &out,
                            &summary, &error),
                 ERROR_BAD_FILE, "cannot be an annotation");
    buffer_fini(&out);
    resolved_fini(&resolved);
}

TEST(groups_without_their_dex_file_are_counted)
{
    struct resolved resolved;
    struct dex_set none = {0};
    struct buffer out = {0};
    struct text_summary summary;
    resolved_init(&resolved, "La/Box;\nLz/Ring;");
    ASSERT_OK(text_write(&resolved.profile, &none, TEXT_BASELINE, false, &out, &summary, &error));
    ck_assert_uint_eq(summary.unnamed_groups, 2);
    ck_assert_uint_eq(out.size, 0);
    buffer_fini(&out);
    resolved_fini(&resolved);
}

enum {
    NUMBERED_METHODS = 100
};

/* One class, whose methods m00 to m99 have those indexes. */
static void build_numbered_methods(struct dex_set *code)
{
    struct method_spec methods[NUMBERED_METHODS + 1] = {0};

    for (int i = 0; i < NUMBERED_METHODS; i++) {
        methods[i].name = arena_printf(&code->arena, "m%02d()V", i);
    }
    ASSERT_OK(dex_build_into_set(code, "a.jar", 0, CLASSES({"La;", .methods = methods}), &error));
}

/* Each group has one random method, so the lines arrive in any order and with repeats. */
TEST_EACH(lines_sort_by_name_and_the_first_of_each_stays, 40)
{
    static const char *const letters[] = {"", "H", "S", "HS", "P", "HP", "SP", "HSP"};
    uint64_t seed = (uint64_t)_i;
    uint32_t first_flags[NUMBERED_METHODS] = {0};
    struct resolved resolved = {0};
    struct buffer wanted = {0};

    build_numbered_methods(&resolved.code);
    ASSERT_OK(profile_init(&resolved.profile, 16, &error));
    for (int i = 0; i < 7 * _i; i++) {
        struct items items = {0};
        struct method method = {.index = random_below(&seed, NUMBERED_METHODS)};
        method.flags = 1 + random_below(&seed, METHOD_LETTERS);
        if (!first_flags[method.index]) {
            first_flags[method.index] = method.flags;
        }
        ck_assert(vec_push(&items.methods, method));
        const char *key = arena_printf(&resolved.profile.arena, "a.jar:p%d", i);
        ASSERT_OK(profile_add(&resolved.profile, key, resolved.code.at[0].dex.id, &items, &error));
    }
    for (int i = 0; i < NUMBERED_METHODS; i++) {
        if (first_flags[i]) {
            buffer_printf(&wanted, "%sLa;->m%02d()V\n", letters[first_flags[i]], i);
        }
    }
    expect_written(&resolved, TEXT_BOOT_IMAGE, buffer_string(&wanted));
    buffer_fini(&wanted);
    resolved_fini(&resolved);
}

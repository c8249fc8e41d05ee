/* Text, rules and pooling for an app with a mapping. */
#include "art/profile_read.h"
#include "art/profile_write.h"
#include "kinds/art/count/carry.h"
#include "lib/dex/mapping_support.h"
#include "support/random.h"
#include "support/suite.h"
#include "text/rules.h"
#include "text/text_write.h"

#define DRAW "Lshop/Cart;->draw(Lshop/Shape;)V"
#define LOG "Lshop/Util;->log()V"

static struct error error;

/* Util.log and the default method Shape.hide have moved to the second dex file. */
static void build_first_version(struct minified_app *app)
{
    static const char text[] = R8_HEADER
        "shop.Cart -> a:\n void draw(shop.Shape) -> a\n void clear() -> b\n void clear() -> c\n"
        "shop.Shape -> b:\n int area() -> a\n void hide() -> b\n"
        "shop.Disc -> c:\n void shop.Util.log() -> a\n void shop.Shape.hide() -> b\n";
    const struct class_spec *first =
        CLASSES({"La;", .methods = METHODS({"a(Lb;)V", .calls = CALLS("Lb;->a()I")},
                                           {.name = "b()V"}, {.name = "c()V"})},
                {"Lb;", .methods = METHODS({"a()I", .access = ACCESS_ABSTRACT},
                                           {"b()V", .access = ACCESS_ABSTRACT})});

    ASSERT_OK(app_read_mapping(app, span_of_text(text), &error));
    ASSERT_OK(app_add_dex(app, first, &error));
    ASSERT_OK(app_add_dex(
        app, CLASSES({"Lc;", .methods = METHODS({.name = "a()V"}, {.name = "b()V"})}), &error));
}

/* Every raw name now means something else. Util.log is at home, and Cart.clear has moved. */
static void build_second_version(struct minified_app *app)
{
    static const char text[] =
        R8_HEADER "shop.Cart -> c:\n void draw(shop.Shape) -> b\n"
                  "shop.Shape -> a:\n int area() -> b\n"
                  "shop.Util -> b:\n void log() -> b\n void shop.Cart.clear() -> a\n"
                  "shop.Disc -> d:\n";
    const struct class_spec *first = CLASSES(
        {"Lb;", .methods = METHODS({.name = "a()V"}, {.name = "b()V"})},
        {"Lc;", .methods = METHODS({"b(La;)V", .calls = CALLS("La;->b()I")}, {.name = "c()V"})});

    ASSERT_OK(app_read_mapping(app, span_of_text(text), &error));
    ASSERT_OK(app_add_dex(app, first, &error));
    ASSERT_OK(app_add_dex(app, CLASSES({.descriptor = "Ld;"}), &error));
}

static void expect_text(const struct profile *profile, const struct dex_set *code,
                        const char *wanted)
{
    struct buffer text = {0};
    struct text_summary summary;

    ASSERT_OK(text_write(profile, code, TEXT_ANNOTATED, true, &text, &summary, &error));
    ck_assert_str_eq(buffer_string(&text), wanted);
    buffer_fini(&text);
}

/* What a device would get of the rules: a binary profile, read back. */
static void compile(const char *text, const struct dex_set *code, struct buffer *binary,
                    struct profile *read)
{
    static const struct profile_limits limits = PROFILE_LIMITS_DEFAULT;
    struct rules *rules;
    struct profile resolved;
    struct write_summary summary;

    ASSERT_OK(rules_parse(span_of_text(text), &rules, &error));
    ASSERT_OK(rules_resolve(rules, code, 15, NULL, SIZE_MAX, &resolved, &error));
    ASSERT_OK(profile_write(&resolved, 15, code, SIZE_MAX, binary, &summary, &error));
    ASSERT_OK(profile_read(read, buffer_span(binary), NULL, &limits, &error));
    profile_fini(&resolved);
    rules_free(rules);
}

static const struct {
    const char *rules;
    const char *text;    /* that they come back as */
    const char *carried; /* to the second version */
    const char *extra;   /* the one descriptor that the binary profile spells out, if any */
    const char *carried_extra;
} cases[] = {
    {.rules = "Lshop/Cart;\nH" DRAW,
     .text = "H" DRAW "\nLshop/Cart;\n",
     .carried = "H" DRAW "\nLshop/Cart;\n"},
    {.rules = "HLa;->b()V\nLa;", .text = "", .carried = ""},
    {.rules = "S" LOG, .text = "S" LOG "\n", .carried = "S" LOG "\n"},
    {.rules = "SLshop/Util;->**(**)**", .text = "S" LOG "\n", .carried = "S" LOG "\n"},
    {.rules = "SLshop/Disc;->**(**)**", .text = "", .carried = ""},
    {.rules = "SLshop/Shape;->hide()V", .text = "SLshop/Shape;->hide()V\n", .carried = ""},
    {.rules = "SLshop/Cart;->clear()V",
     .text = "SLshop/Cart;->clear()V\n",
     .carried = "SLshop/Cart;->clear()V\n"},
    /* Both versions have a Cart.c(), and it is not the same method. */
    {.rules = "SLshop/Cart;->c()V", .text = "SLshop/Cart;->c()V\n", .carried = ""},
    {"[[Lshop/Cart;", "[[Lshop/Cart;\n", "[[Lshop/Cart;\n", "[[La;", "[[Lc;"},
    {"H" DRAW "+]Lshop/Shape;Lshop/Disc;", "H" DRAW "+]Lshop/Shape;Lshop/Disc;\n",
     "H" DRAW "+]Lshop/Shape;Lshop/Disc;\n", "Lc;", "Ld;"},
};

static void expect_extra(const struct items *items, const char *wanted)
{
    ck_assert_uint_eq(items->names.count, wanted != NULL);
    if (wanted) {
        ck_assert_str_eq(items->names.at[0], wanted);
    }
}

TEST_EACH(rules_take_source_names_and_pooling_follows_them, COUNT_OF(cases))
{
    struct minified_app old = {0};
    struct minified_app new = {0};
    struct carrier carrier = {.own = &new.code, .others = &old.code};
    struct buffer binary = {0};
    struct profile sample;
    struct profile carried;
    struct items items = {0};

    build_first_version(&old);
    build_second_version(&new);
    compile(cases[_i].rules, &old.code, &binary, &sample);
    expect_text(&sample, &old.code, cases[_i].text);
    for (size_t i = 0; i < sample.groups.count; i++) {
        const struct named_dex *from = dex_set_find(&old.code, sample.groups.at[i].dex);
        ASSERT_OK(profile_load(&sample, i, &items, &error));
        expect_extra(&items, cases[_i].extra);
        ASSERT_OK(carry_sample(&carrier, from, &items, &error));
    }
    ASSERT_OK(carry_finish(&carrier, &error));
    ASSERT_OK(profile_init(&carried, 15, &error));
    for (size_t i = 0; i < carrier.places.count; i++) {
        const struct named_dex *to = &new.code.at[carrier.places.at[i]];
        struct items *landed = &carrier.carried.at[carrier.places.at[i]].items;
        expect_extra(landed, cases[_i].carried_extra);
        ASSERT_OK(profile_add(&carried, to->key, to->dex.id, landed, &error));
    }
    expect_text(&carried, &new.code, cases[_i].carried);

    profile_fini(&carried);
    profile_fini(&sample);
    items_fini(&items);
    buffer_fini(&binary);
    carrier_fini(&carrier);
    app_fini(&old);
    app_fini(&new);
}

TEST(a_default_method_resolves_to_its_code)
{
    struct minified_app app = {0};
    uint32_t method;

    build_first_version(&app);
    ck_assert_ptr_eq(dex_set_find_method(&app.code, "Lshop/Shape;", "hide()V", &method),
                     &app.code.at[1]);
    ck_assert_str_eq(dex_raw_method_name(&app.code.at[1].dex, method), "b");
    app_fini(&app);
}

enum {
    CLASS_COUNT = 6,
    METHOD_COUNT = 8
};

/* A made-up minifier's output, and the text that names all of it. */
struct minification {
    struct class_spec classes[CLASS_COUNT + 1];
    struct method_spec methods[CLASS_COUNT][METHOD_COUNT + 1];
    struct buffer mapping;
    struct strings lines;
    struct arena arena;
    uint64_t random;
    uint32_t shift; /* class n becomes the letter n + shift */
};

static char raw_letter(const struct minification *made, uint32_t class)
{
    return (char)('a' + (class + made->shift) % CLASS_COUNT);
}

/* Methods share two raw names, and differ in their parameter's dimensions. */
static void minify_method(struct minification *made, uint32_t class, uint32_t number)
{
    uint32_t owner = random_below(&made->random, 4) ? class : random_below(&made->random, 9);
    uint32_t parameter = random_below(&made->random, CLASS_COUNT);
    bool has_residual = random_below(&made->random, 3) == 0;
    int dimensions = (int)number / 2;
    char name = (char)('a' + number % 2);
    const char *raw = arena_printf(&made->arena, "%c(%.*sL%c;)%c", name, dimensions, "[[[[",
                                   raw_letter(made, parameter), has_residual ? 'V' : 'I');

    made->methods[class][number].name = raw;
    for (uint32_t run = 0, runs = 1 + random_below(&made->random, 3); run < runs; run++) {
        uint32_t line = 10 * number + run;
        if (random_below(&made->random, 2)) {
            buffer_printf(&made->mapping, " %u:%u:int inlined():7:7 -> %c\n", line, line, name);
        }
        buffer_printf(&made->mapping, " %u:%u:int p.C%u.m%u_%u(p.C%u%.*s):9 -> %c\n", line, line,
                      owner, class, number, parameter, 2 * dimensions, "[][][][]", name);
        if (has_residual && run == 0) {
            buffer_printf(&made->mapping, RESIDUAL("%s"), raw + 1);
        }
    }
    const char *text = arena_printf(&made->arena, "HLp/C%u;->m%u_%u(%.*sLp/C%u;)I\n", owner, class,
                                    number, dimensions, "[[[[", parameter);
    ck_assert(vec_push(&made->lines, text));
}

static void minify(struct minification *made)
{
    made->shift = random_below(&made->random, CLASS_COUNT);
    buffer_text(&made->mapping, R8_HEADER);
    for (uint32_t class = 0; class < CLASS_COUNT; class ++) {
        made->classes[class].descriptor =
            arena_printf(&made->arena, "L%c;", raw_letter(made, class));
        made->classes[class].methods = made->methods[class];
        buffer_printf(&made->mapping, "p.C%u -> %c:\n", class, raw_letter(made, class));
        ck_assert(vec_push(&made->lines, arena_printf(&made->arena, "Lp/C%u;\n", class)));
        for (uint32_t number = 0; number < METHOD_COUNT; number++) {
            minify_method(made, class, number);
        }
    }
    strings_sort_unique(&made->lines);
}

TEST_EACH(any_text_survives_the_way_through_a_binary_profile, 50)
{
    struct minification made = {.random = (uint64_t)_i};
    struct minified_app app = {0};
    struct buffer text = {0};
    struct buffer binary = {0};
    struct profile profile;

    minify(&made);
    ASSERT_OK(app_read_mapping(&app, buffer_span(&made.mapping), &error));
    ASSERT_OK(app_add_dex(&app, made.classes, &error));
    for (size_t i = 0; i < made.lines.count; i++) {
        buffer_text(&text, random_below(&made.random, 3) ? made.lines.at[i] : "");
    }
    compile(buffer_string(&text), &app.code, &binary, &profile);
    expect_text(&profile, &app.code, buffer_string(&text));

    profile_fini(&profile);
    buffer_fini(&binary);
    buffer_fini(&text);
    app_fini(&app);
    buffer_fini(&made.mapping);
    vec_free(&made.lines);
    arena_fini(&made.arena);
}

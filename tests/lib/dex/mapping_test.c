/* What the lines of a mapping.txt make of a dex file's names. */
#include <errno.h>

#include "base/lines.h"
#include "dex/mapping.h"
#include "dex/minified.h"
#include "lib/dex/mapping_support.h"
#include "support/fault.h"
#include "support/suite.h"

#define CART "shop.Cart -> a:\n"
#define ITEM "shop.Item -> b:\n"

static struct error error;

static const struct {
    const char *mapping;
    const char *raw[3]; /* the methods of La; */
    const char *wanted; /* their names, in the dex file's order; "?" marks a stand-in */
} namings[] = {
    /* ProGuard's files, with and without line numbers. */
    {CART "    int count -> a\n    void clear() -> a\n", {"a()V"}, "Lshop/Cart;->clear()V\n"},
    {CART "    7:9:long[][] sum(shop.Item[],char) -> a\n" ITEM,
     {"a([Lb;C)[[J"},
     "Lshop/Cart;->sum([Lshop/Item;C)[[J\n"},
    {CART "    5:5:int access$000() -> a\n    5:5:void access$100(int) -> a\n",
     {"a()I", "a(I)V"},
     "Lshop/Cart;->access$000()I\nLshop/Cart;->access$100(I)V\n"},
    /* Overloads, and names that the file lacks. */
    {CART "    void add(int) -> a\n    void drop(long) -> a\n" ITEM,
     {"a(I)V", "a(J)V", "kept(Lb;Lc;)V"},
     "Lshop/Cart;->add(I)V\nLshop/Cart;->drop(J)V\nLshop/Cart;->kept(Lshop/Item;Lc;)V\n"},
    {ITEM, {"a(Lb;)V"}, "La;->a(Lshop/Item;)V\n"},
    /* Inlined calls, also with a note inside the run, and with the method's own signature. */
    {CART "    1:4:void shop.Item.reset():12:15 -> a\n" SYNTHESIZED
          "    1:4:void first(int):20 -> a\n    1:4:void second():30 -> a\n",
     {"a()V", "a(I)V"},
     "Lshop/Cart;->second()V\nLshop/Cart;->a(I)V\n"},
    {CART "    1:4:void inner() -> a\n    1:4:void outer() -> a\n",
     {"a()V"},
     "Lshop/Cart;->outer()V\n"},
    {CART "    1:1:void add():5:5 -> a\n    1:1:void drop():9:9 -> b\n",
     {"a()V", "b()V"},
     "Lshop/Cart;->add()V\nLshop/Cart;->drop()V\n"},
    /* A residual signature holds for all the method's lines, and a field's is not a method's. */
    {R8_HEADER CART "    1:2:int add(int):4:5 -> a\n    3:3:int add(int):6:6 -> a\n" RESIDUAL(
         "()V") "    4:4:int add(int):7:7 -> a\n",
     {"a()V", "a(I)I"},
     "Lshop/Cart;->a(I)I\nLshop/Cart;->add(I)I\n"},
    {R8_HEADER CART "    void add() -> a\n    int[] all -> a\n" RESIDUAL("[J"),
     {"a()V"},
     "Lshop/Cart;->add()V\n"},
    /* Moved methods, and a class that is gone. */
    {"shop.Util -> R8$$REMOVED$$CLASS$$0:\n    void gone() -> a\n" CART
     "    1:1:void shop.Util.log():3:3 -> a\n    void shop.Cart.own() -> b\n",
     {"a()V", "b()V"},
     "Lshop/Util;->log()V\nLshop/Cart;->own()V\n"},
    /* What R8 made keeps its name, but not the owner and classes that R8 made up for it. */
    {R8_HEADER CART "    1:1:void x.Cart.m(x.Item):0:0 -> a\n" SYNTHESIZED RESIDUAL(
         "(Lb;)V") "    1:1:void $r8$lambda$Q():0:0 -> b\n" SYNTHESIZED ITEM,
     {"a(Lb;)V", "b()V"},
     "Lshop/Cart;->m(Lshop/Item;)V\nLshop/Cart;->$r8$lambda$Q()V\n"},
    {R8_HEADER CART "    void <init>(x.Item) -> a\n" SYNTHESIZED RESIDUAL(
         "(Lb;)V") "    void access$0(int) -> b\n" SYNTHESIZED RESIDUAL("()V") ITEM,
     {"a(Lb;)V", "b()V"},
     "Lshop/Cart;-><init>(Lshop/Item;)V\nLshop/Cart;->access$0(I)V\n"},
    /* Two methods that were one. */
    {CART "    void add() -> a\n" SYNTHESIZED "    void add() -> b\n",
     {"a()V", "b()V"},
     "Lshop/Cart;->a()V?\nLshop/Cart;->add()V\n"},
    /* Older versions of R8 change signatures without a note. Newer ones are taken at their word. */
    {"# compiler: R8\n" CART "    void add(int) -> a\n", {"a()V"}, "Lshop/Cart;->add(I)V\n"},
    {"# compiler: R8\n" CART "    void add(int) -> a\n    void drop(long) -> a\n",
     {"a()V"},
     "Lshop/Cart;->a()V?\n"},
    {R8_HEADER CART "    void add(int) -> a\n", {"a()V"}, "Lshop/Cart;->a()V\n"},
    /* As editors save it, and with names beyond ASCII. */
    {"\xef\xbb\xbfshop.Cart -> a:\r\n\r\n\tvoid add(int, long) -> a \r\tvoid drop() -> b",
     {"a(IJ)V", "b()V"},
     "Lshop/Cart;->add(IJ)V\nLshop/Cart;->drop()V\n"},
    {CART "    void f\xc3\xbcll \xf0\x90\x90\x80() -> a\n",
     {"a()V"},
     "Lshop/Cart;->f\xc3\xbcll \xed\xa0\x81\xed\xb0\x80()V\n"},
};

static bool list_names(size_t row, struct buffer *out, struct error *failure)
{
    const char *const *raw = namings[row].raw;
    struct minified_app app = {0};
    const struct class_spec *classes =
        CLASSES({"La;", .methods = METHODS({.name = raw[0]}, {.name = raw[1]}, {.name = raw[2]})});
    bool ok = app_read_mapping(&app, span_of_text(namings[row].mapping), failure) &&
              app_add_dex(&app, classes, failure);

    for (uint32_t method = 0; ok && method < app.code.at[0].dex.id.method_ids; method++) {
        dex_append_method(&app.code.at[0].dex, method, out);
        buffer_text(out, dex_method_is_stand_in(&app.code.at[0].dex, method) ? "?\n" : "\n");
    }
    app_fini(&app);
    if (ok && !buffer_string(out)) {
        return error_no_memory(failure);
    }
    return ok;
}

TEST_EACH(methods_get_their_source_names, COUNT_OF(namings))
{
    struct buffer names = {0};

    ASSERT_OK(list_names((size_t)_i, &names, &error));
    ck_assert_str_eq(buffer_string(&names), namings[_i].wanted);
    buffer_fini(&names);
}

TEST_EACH(naming_without_memory_fails_or_is_right, COUNT_OF(namings))
{
    static const struct fault fault = {FAULT_ALLOCATION, ENOMEM, false};
    bool struck = true;

    for (size_t n = 1; struck; n++) {
        struct buffer names = {0};
        fault_arm(&fault, n);
        bool ok = list_names((size_t)_i, &names, &error);
        struck = fault_disarm();
        ck_assert_msg(ok ? strcmp(buffer_string(&names), namings[_i].wanted) == 0
                         : error.code == ERROR_NO_MEMORY,
                      "allocation %zu: %s", n, ok ? "another result" : error.message);
        buffer_fini(&names);
    }
}

static const char *const faults[][2] = {
    {"# compiler: R8\n", "lists no class"},
    {"HSPLa/B;\n", "line 1: \"->\" is missing"},
    {"HSPLa/B;->run()V\n", "line 1: a member needs a type and a name"},
    {"\n    void add() -> a\n", "line 2: a class such as"},
    {"shop.Cart -> a\n", "line 1: a member needs a type and a name, and a class a \":\""},
    {CART "    void add() ->", "line 2: no name follows"},
    {CART "    void add(int -> a\n", "line 2: the method's parameters lack"},
    {CART "    void add() x -> a\n", "line 2: only line numbers"},
    {CART "    void add(int,,int) -> a\n\n\n" ITEM, "line 2: a name is empty"},
    {CART "    void a;b() -> a\n", "line 2: a name has a bracket"},
    {CART "    void f\xfcll() -> a\n", "line 2: a name is not UTF-8"},
    {CART "    void add() -> a\n" RESIDUAL("(L"), "line 3: R8's note lacks a signature"},
    {CART "    void add() -> a\n# {\"com.android.tools.r8.residualsignature\"",
     "line 3: R8's note"},
    {CART "\r\nshop.Other -> a:\r\n", "line 3: an earlier class also became La;"},
    {"# pg_map_id: \xff\n" CART, "line 1: a pg_map_id is"},
};

TEST_EACH(a_fault_is_named_with_its_line, COUNT_OF(faults))
{
    struct minified_app app = {0};

    ASSERT_FAILS(app_read_mapping(&app, span_of_text(faults[_i][0]), &error), ERROR_BAD_FILE,
                 faults[_i][1]);
    app_fini(&app);
}

TEST(wide_text_is_refused)
{
    static const uint8_t text[] = "\xff\xfe#\0 \0";
    struct minified_app app = {0};

    ASSERT_FAILS(app_read_mapping(&app, (struct span){text, sizeof text - 1}, &error),
                 ERROR_BAD_FILE, "UTF-16");
    app_fini(&app);
}

TEST(an_endless_line_is_refused)
{
    struct minified_app app = {0};
    struct buffer text = {0};

    buffer_printf(&text, CART "%*s", 2 * LINE_MAX_BYTES, "");
    ASSERT_FAILS(app_read_mapping(&app, buffer_span(&text), &error), ERROR_TOO_LARGE, "line 2");
    buffer_fini(&text);
    app_fini(&app);
}

/* The file is read in pieces. Some padding puts a CR at the end of one, and its LF in the next. */
TEST_EACH(lines_are_counted_across_pieces, 2)
{
    struct minified_app app = {0};
    struct buffer text = {0};

    buffer_printf(&text, "%*s", _i, "");
    for (int line = 0; line < 100000; line++) {
        buffer_text(&text, "\r\n");
    }
    buffer_text(&text, "wrong");
    ASSERT_FAILS(app_read_mapping(&app, buffer_span(&text), &error), ERROR_BAD_FILE,
                 "line 100001:");
    buffer_fini(&text);
    app_fini(&app);
}

TEST(line_numbers_and_inlined_calls_take_no_room)
{
    struct minified_app small = {0};
    struct minified_app large = {0};
    struct buffer text = {0};

    buffer_text(&text, CART);
    for (int line = 1; line < 5000; line++) {
        buffer_printf(&text, "    %d:%d:int x.Y.z%d():3:3 -> a\n", line, line, line);
        buffer_printf(&text, "    %d:%d:void add():%d -> a\n", line, line, line);
    }
    ASSERT_OK(app_read_mapping(&large, buffer_span(&text), &error));
    ASSERT_OK(app_read_mapping(&small, span_of_text(CART "void add() -> a"), &error));
    ck_assert(span_equal(buffer_span(&large.reduced), buffer_span(&small.reduced)));
    buffer_fini(&text);
    app_fini(&small);
    app_fini(&large);
}

TEST(a_reduced_form_that_is_cut_short_is_damaged)
{
    struct minified_app app = {0};
    struct mapping *mapping;

    ASSERT_OK(app_read_mapping(&app, span_of_text(CART "void add() -> a"), &error));
    struct span cut = {app.reduced.data, app.reduced.size - 1};
    ASSERT_FAILS(mapping_open(cut, &mapping, &error), ERROR_CORRUPT, "damaged");
    app_fini(&app);
}

TEST(types_are_translated_both_ways)
{
    struct minified_app app = {0};

    ASSERT_OK(app_read_mapping(&app, span_of_text(CART "b -> c:\nshop.Item -> b:\n"), &error));
    ck_assert_str_eq(mapping_source_type(app.mapping, "[[La;"), "[[Lshop/Cart;");
    ck_assert_str_eq(mapping_raw_type(app.mapping, "[[Lshop/Cart;"), "[[La;");
    ck_assert_str_eq(mapping_source_type(app.mapping, "[I"), "[I");
    ck_assert_str_eq(mapping_raw_type(app.mapping, "Lb;"), "Lc;");
    ck_assert_str_eq(mapping_raw_type(app.mapping, "Lz;"), "Lz;");
    ck_assert_ptr_null(mapping_raw_type(app.mapping, "La;"));
    ck_assert_ptr_null(mapping_source_type(app.mapping, "[[[[[[[[[La;"));
    app_fini(&app);
}

static const char *const frames[][2] = {
    {"x.a.a", "shop.Cart.add"},
    {"x.a.b", "shop.Cart.clear|shop.Util.log"},
    {"x.a.<init>", "shop.Cart.<init>"},
    {"shop.Cart.add", "shop.Cart.add"},
    {"android.os.Looper.loop", "android.os.Looper.loop"},
    {"nodot", "nodot"},
};

TEST_EACH(frames_get_their_source_names, COUNT_OF(frames))
{
    static const char text[] = "shop.Cart -> x.a:\n void shop.Util.log(int) -> b\n"
                               " void add(int) -> a\n void clear() -> b\n void add(long) -> a\n";
    struct minified_app app = {0};
    struct buffer name = {0};

    ASSERT_OK(app_read_mapping(&app, span_of_text(text), &error));
    mapping_append_frame(app.mapping, frames[_i][0], &name);
    ck_assert_str_eq(buffer_string(&name), frames[_i][1]);
    buffer_fini(&name);
    app_fini(&app);
}

static const struct {
    const char *class;
    const char *method;
    bool minified;
} evidence[] = {
    {"Lshop/Cart;", "add()V", false}, {"Lshop/R;", "x()V", false},
    {"Lshop/Cart;", "a()V", true},    {"Lshop/Cart$b;", "<init>()V", true},
    {"La;", "run()V", true},
};

TEST_EACH(short_names_show_that_code_is_minified, COUNT_OF(evidence))
{
    struct minified_app app = {0};

    /* The evidence of one dex file holds for its neighbour. */
    ASSERT_OK(app_add_dex(
        &app, CLASSES({evidence[_i].class, .methods = METHODS({.name = evidence[_i].method})}),
        &error));
    ASSERT_OK(app_add_dex(&app, CLASSES({.descriptor = "Lshop/Kept;"}), &error));
    bool unmapped[2];
    ck_assert_int_eq(minified_find_unmapped(&app.code, unmapped), evidence[_i].minified);
    ck_assert_int_eq(unmapped[1], evidence[_i].minified);
    app_fini(&app);
}

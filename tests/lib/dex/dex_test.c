#include "dex/dex_tables.h"
#include "lib/art/profile_kit.h"
#include "tool/dex_build.h"

#define HEADER_AT(field) offsetof(struct dex_header, field)

static struct span built(const struct class_spec *classes)
{
    struct buffer out = {0};
    struct error error;
    ASSERT_OK(dex_build(classes, &out, &error));
    return kept(&out);
}

static struct span some_dex(void)
{
    return built(
        CLASSES({"La/Main;", .final_statics = 2,
                 .methods = METHODS({.name = "run()V"}, {"todo()V", .access = ACCESS_ABSTRACT},
                                    {"run(I[Ljava/lang/String;)J", .filler = 4,
                                     .calls = CALLS("Lx/List;->size()I", "La/Main;->run()V")})},
                {"La/Mutable;", .superclass = "La/Main;", .final_statics = 1, .mutable_statics = 1},
                {"La/Native;", .methods = METHODS({"call()V", .access = ACCESS_NATIVE})},
                {"La/Static;", .methods = METHODS({"<clinit>()V", .access = ACCESS_STATIC})}));
}

static const struct dex_header *header_of(struct span file)
{
    return (const struct dex_header *)file.data;
}

static struct dex opened(struct span file)
{
    struct dex dex;
    struct error error;
    ASSERT_OK(dex_open(&dex, file, 0, 1, 1, &error));
    return dex;
}

static uint32_t main_method(const struct dex *dex, const char *name)
{
    return dex_find_method(dex, dex_find_type(dex, "La/Main;"), name);
}

static const char *method_text(const struct dex *dex, uint32_t method)
{
    struct buffer out = {0};
    dex_append_method(dex, method, &out);
    return (const char *)kept(&out).data;
}

static void check_refused(struct span file, enum error_code code, const char *words)
{
    struct dex dex;
    struct error error;
    ASSERT_FAILS(dex_open(&dex, file, 0, 1, 1, &error), code, words);
}

static void check_damage(size_t offset, struct span bytes, const char *words)
{
    check_refused(patched(some_dex(), offset, bytes), ERROR_BAD_FILE, words);
}

static size_t offset_of_text(const char *text)
{
    struct span file = some_dex();
    return (size_t)((const uint8_t *)memmem(file.data, file.size, text, strlen(text)) - file.data);
}

TEST(every_name_leads_back_to_its_index)
{
    struct dex dex = opened(some_dex());

    ck_assert_int_eq(dex.id.method_ids, 6);
    ck_assert_str_eq(method_text(&dex, 0), "La/Main;->run(I[Ljava/lang/String;)J");
    for (uint32_t type = 0; type < dex.id.type_ids; type++) {
        ck_assert_uint_eq(dex_find_type(&dex, dex_type(&dex, type)), type);
    }
    for (uint32_t method = 0; method < dex.id.method_ids; method++) {
        const char *name = strstr(method_text(&dex, method), "->") + 2;
        ck_assert_uint_eq(dex_find_method(&dex, dex_method_class(&dex, method), name), method);
    }
    dex_close(&dex);
}

TEST(other_names_are_not_found)
{
    static const char *const names[] = {"run", "run(", "run()", "run()I", "run(I)J", "run(La", ""};
    struct dex dex = opened(some_dex());

    ck_assert_uint_eq(dex_find_type(&dex, "La/Mai;"), DEX_NO_INDEX);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_uint_eq(main_method(&dex, names[i]), DEX_NO_INDEX);
    }
    dex_close(&dex);
}

TEST(plain_utf8_finds_a_name_with_surrogates)
{
    struct dex dex = opened(built(CLASSES({.descriptor = "L\xed\xa0\xbd\xed\xb8\x80;"})));
    ck_assert_uint_ne(dex_find_type(&dex, "L\xf0\x9f\x98\x80;"), DEX_NO_INDEX);
    dex_close(&dex);
}

TEST(what_makes_a_class_clean)
{
    static const char *const unclean[] = {"La/Mutable;", "La/Native;", "La/Static;", "Lx/List;"};
    struct dex dex = opened(some_dex());

    ck_assert(dex_class_is_clean(&dex, dex_find_type(&dex, "La/Main;")));
    for (size_t i = 0; i < COUNT_OF(unclean); i++) {
        ck_assert(!dex_class_is_clean(&dex, dex_find_type(&dex, unclean[i])));
    }
    dex_close(&dex);
}

TEST(defined_is_not_mentioned)
{
    struct dex dex = opened(some_dex());
    uint32_t list = dex_find_type(&dex, "Lx/List;");

    ck_assert(!dex_defines_type(&dex, list));
    ck_assert(!dex_defines_method(&dex, dex_find_method(&dex, list, "size()I")));
    ck_assert_uint_eq(dex_superclass(&dex, list), DEX_NO_INDEX);
    ck_assert_uint_eq(dex_superclass(&dex, dex_find_type(&dex, "La/Mutable;")),
                      dex_find_type(&dex, "La/Main;"));
    ck_assert(dex_defines_method(&dex, main_method(&dex, "todo()V")));
    ck_assert_uint_eq(dex_method_code(&dex, main_method(&dex, "todo()V")).size, 0);
    dex_close(&dex);
}

TEST(calls_are_found_at_their_pcs)
{
    struct dex dex = opened(some_dex());

    ck_assert_uint_eq(dex_next_call(&dex, 0, DEX_NO_INDEX), 0);
    ck_assert_uint_eq(dex_next_call(&dex, 0, 0), DEX_BUILD_CALL_UNITS);
    ck_assert_uint_eq(dex_next_call(&dex, 0, DEX_BUILD_CALL_UNITS), DEX_NO_INDEX);
    ck_assert_str_eq(method_text(&dex, dex_call_target(&dex, 0, 0)), "Lx/List;->size()I");
    ck_assert_uint_eq(dex_call_target(&dex, 0, 2 * DEX_BUILD_CALL_UNITS), DEX_NO_INDEX);
    ck_assert_uint_eq(dex_call_target(&dex, 0, UINT32_MAX), DEX_NO_INDEX);
    dex_close(&dex);
}

TEST(a_table_in_the_code_hides_no_call)
{
    struct span file = some_dex();
    struct dex dex = opened(file);
    size_t code = (size_t)(dex_method_code(&dex, 0).data - file.data);
    dex_close(&dex);

    /* Four bytes of array data that look like a call, and then a true one. */
    dex = opened(patched(file, code,
                         BYTES(U16(0x300), U16(1), U32(4), U16(OP_INVOKE_VIRTUAL), U16(0),
                               U16(OP_INVOKE_INTERFACE), U16(1), U16(0))));
    ck_assert_uint_eq(dex_next_call(&dex, 0, DEX_NO_INDEX), 6);
    dex_close(&dex);
}

TEST_EACH(versions_035_to_040_share_a_layout, 6)
{
    struct dex dex =
        opened(patched(some_dex(), 5, BYTES('0' + (35 + _i) / 10, '0' + (5 + _i) % 10)));
    ck_assert_int_eq(dex.id.method_ids, 6);
    dex_close(&dex);
}

TEST(a_set_finds_by_id_and_the_first_definition_of_a_class)
{
    struct dex_set set = {0};
    struct error error;
    uint32_t type;

    ASSERT_OK(dex_build_into_set(&set, "a", 0, CLASSES({"La;", .superclass = "Lb;"}), &error));
    ASSERT_OK(dex_build_into_set(&set, "a", 1, CLASSES({.descriptor = "Lb;"}), &error));
    ASSERT_OK(dex_build_into_set(&set, "c", 0, CLASSES({"Lb;", .final_statics = 1}), &error));
    ck_assert_str_eq(dex_set_find_class(&set, "Lb;", &type)->key, "a!classes2.dex");
    ck_assert_ptr_null(dex_set_find_class(&set, "Ljava/lang/Object;", &type));

    struct dex_id id = {set.at[2].dex.id.checksum, COUNT_UNKNOWN, COUNT_UNKNOWN};
    ck_assert_ptr_eq(dex_set_find(&set, id), &set.at[2]);
    id.method_ids = 99;
    ck_assert_ptr_null(dex_set_find(&set, id));
    dex_set_fini(&set);
}

TEST(the_builder_refuses_a_misspelt_name)
{
    struct buffer out = {0};
    struct error error;
    ASSERT_FAILS(dex_build(CLASSES({"La;", .methods = METHODS({.name = "run"})}), &out, &error),
                 ERROR_INVALID, "La;->run");
    buffer_fini(&out);
}

TEST(dex_cut_short)
{
    struct span file = some_dex();
    for (size_t size = 0; size < file.size; size += 7) {
        check_refused((struct span){file.data, size}, ERROR_BAD_FILE, "cut short");
    }
}

TEST(wrong_dex_magic)
{
    check_damage(0, LITERAL("dey"), "no dex header");
}

TEST(unknown_dex_version)
{
    check_damage(4, LITERAL("034"), "version 034 is not one of 035 to 041");
    check_damage(4, LITERAL("042"), "version 042");
}

TEST(big_endian_dex)
{
    check_damage(HEADER_AT(endian_tag), BYTES(0x12, 0x34, 0x56, 0x78), "header at byte 0");
}

TEST(table_past_the_end)
{
    check_damage(HEADER_AT(strings), BYTES(U32(UINT32_MAX)), "4294967295 strings at byte");
    check_damage(HEADER_AT(methods.offset), BYTES(U32(UINT32_MAX)), "6 methods at byte");
}

TEST(string_past_the_end)
{
    check_damage(header_of(some_dex())->strings.offset, BYTES(U32(UINT32_MAX)), "string 0 runs");
}

TEST(strings_out_of_order)
{
    check_damage(offset_of_text("La/Main;"), LITERAL("Lz"), "is out of order");
}

TEST(line_break_in_a_name)
{
    check_damage(offset_of_text("Main;"), LITERAL("M\n"), "not a type descriptor");
    check_damage(offset_of_text("todo"), LITERAL("t\n"), "not a method name");
}

TEST(type_with_a_bad_index)
{
    size_t types = header_of(some_dex())->types.offset;
    check_damage(types, BYTES(U32(999)), "type 0 has an index out of range");
    check_damage(types + 4, BYTES(U32(0)), "type 1 is out of order");
}

TEST(method_with_a_bad_index)
{
    size_t methods = header_of(some_dex())->methods.offset;
    check_damage(methods + 2, BYTES(U16(999)), "method 0 has an index out of range");
    check_damage(methods + 8, BYTES(U16(0)), "method 1 is out of order");
}

TEST(prototype_with_a_bad_index)
{
    size_t protos = header_of(some_dex())->protos.offset;
    check_damage(protos + 4, BYTES(U32(999)), "prototype 0 has an index out of range");
    check_damage(protos + 8, BYTES(U32(UINT32_MAX)), "parameters of prototype 0 run past");
}

TEST(class_with_a_bad_index)
{
    check_damage(header_of(some_dex())->classes.offset, BYTES(U32(999)), "class 0: a type index");
}

TEST(class_defined_twice)
{
    struct span file = some_dex();
    size_t first = header_of(file)->classes.offset;
    check_damage(first + sizeof(struct dex_class_def), (struct span){file.data + first, 4},
                 "defined twice");
}

TEST(class_data_past_the_end_or_of_another_class)
{
    struct span file = some_dex();
    size_t data = header_of(file)->classes.offset + offsetof(struct dex_class_def, data);
    check_damage(data, BYTES(U32(file.size - 1)), "class 0: its data runs past the end");
    check_damage(data + sizeof(struct dex_class_def), (struct span){file.data + data, 4},
                 "is not its own");
}

TEST(code_past_the_end)
{
    struct span file = some_dex();
    struct dex dex = opened(file);
    check_damage((size_t)(dex_method_code(&dex, 0).data - file.data) - 4, BYTES(U32(UINT32_MAX)),
                 "the code of method 0 is outside the file");
    dex_close(&dex);
}

static const char *long_name(const char *before, size_t size, const char *after)
{
    struct buffer out = {0};
    buffer_printf(&out, "%s%0*d%s", before, (int)size, 0, after);
    return (const char *)kept(&out).data;
}

TEST(overlong_name)
{
    struct span file = some_dex();
    struct span name = span_of_text(long_name("\1L", DEX_MAX_NAME_BYTES, ";"));
    struct span longer = joined(joined(file, name), BYTES(0));
    check_refused(patched(longer, header_of(file)->strings.offset, BYTES(U32(file.size))),
                  ERROR_TOO_LARGE, "a name of 4098 bytes");
}

TEST(names_that_expand_far_beyond_the_file)
{
    struct method_spec methods[301] = {0};
    for (size_t i = 0; i < 300; i++) {
        struct buffer name = {0};
        buffer_printf(&name, "m%zu()V", i);
        methods[i] = (struct method_spec){(const char *)kept(&name).data, .access = ACCESS_NATIVE};
    }
    check_refused(built(CLASSES({long_name("L", 4000, ";"), .methods = methods})), ERROR_TOO_LARGE,
                  "over 64 times");
}

#include "base/lines.h"
#include "support/random.h"
#include "support/suite.h"
#include "text/denylist.h"

#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

static struct error error;

static void expect_lines(struct span text, const char *wanted)
{
    struct lines lines;
    struct buffer seen = {0};
    ASSERT_OK(lines_init(&lines, text, &error));
    for (struct span line; lines_next(&lines, &line);) {
        buffer_printf(&seen, "%zu=%.*s|", lines.number, (int)line.size, (const char *)line.data);
    }
    ck_assert_str_eq(buffer_string(&seen), wanted);
    buffer_fini(&seen);
}

TEST(lines_keep_their_numbers_under_every_line_end)
{
    expect_lines(span_of_text("a\nb\r\nc\rd\n\r\n\r # note\n e f "), "1=a|2=b|3=c|4=d|8=e f|");
}

TEST(an_empty_file_has_no_lines)
{
    expect_lines((struct span){0}, "");
    expect_lines(span_of_text("\xef\xbb\xbf"), "");
}

TEST(modified_utf8_passes)
{
    expect_lines(span_of_text("\xed\xa0\xbd\xed\xb8\x80é"), "1=\xed\xa0\xbd\xed\xb8\x80é|");
}

TEST(a_comment_may_be_in_latin1)
{
    expect_lines(span_of_text("# \xa9 2020\nx"), "2=x|");
}

static const struct {
    struct span text;
    const char *words;
} not_utf8[] = {
    {BYTES("\xff\xfeL\0x\0"), "UTF-16 text; save it as UTF-8"},
    {BYTES("\xfe\xff\0L\0x"), "UTF-16"},
    {BYTES("L\0x\0"), "UTF-16"},
    {BYTES("\0L\0x"), "UTF-16"},
    {BYTES("\xff\xfe\0\0L\0\0\0"), "UTF-32"},
    {BYTES("\0\0\xfe\xff\0\0\0L"), "UTF-32"},
    {BYTES("L\0\0\0"), "UTF-32"},
    {BYTES("x\ncaf\xe9"), "line 2 is not UTF-8 (byte 0xe9); if the file is Latin-1"},
    {BYTES("x\xe2\x82"), "line 1 is not UTF-8"},
    {BYTES("pro\0"
           "015\0"),
     "binary data"},
    {BYTES("x\n\n\x1b[0m"), "line 3 has the control character 0x1b"},
};

TEST_EACH(another_encoding_is_named, COUNT_OF(not_utf8))
{
    struct lines lines;
    ASSERT_FAILS(lines_init(&lines, not_utf8[_i].text, &error), ERROR_BAD_FILE, not_utf8[_i].words);
}

TEST(a_line_past_the_limit_is_refused)
{
    static uint8_t text[LINE_MAX_BYTES + 1];
    struct lines lines;
    memset(text, 'x', sizeof text);
    ASSERT_OK(lines_init(&lines, (struct span){text, LINE_MAX_BYTES}, &error));
    ASSERT_FAILS(lines_init(&lines, (struct span){text, sizeof text}, &error), ERROR_TOO_LARGE,
                 "line 1 has 1048577 bytes");
}

static void expect_denylist(struct span text, const char *wanted)
{
    struct arena arena = {0};
    struct strings names = {0};
    struct buffer seen = {0};
    ASSERT_OK(denylist_parse(text, &arena, &names, &error));
    for (size_t i = 0; i < names.count; i++) {
        buffer_printf(&seen, "%s|", names.at[i]);
    }
    ck_assert_str_eq(buffer_string(&seen), wanted);
    buffer_fini(&seen);
    vec_free(&names);
    arena_fini(&arena);
}

TEST(a_denylist_takes_each_spelling_of_a_class)
{
    expect_denylist(span_of_text("a.B$C\nLa/B$C;\na/B$C\n[La/B;\n[La.B;\n[I\nList # why"),
                    "List|[I|[La.B;|a.B$C|");
}

TEST(names_are_spelled_as_in_dex_files)
{
    expect_denylist(span_of_text("a.\xf0\x9f\x98\x80"), "a.\xed\xa0\xbd\xed\xb8\x80|");
}

TEST_EACH(however_a_file_is_saved_it_means_the_same, 50)
{
    static const char *const names[] = {"z.Z", "a.é", "[La.B;"};
    static const char *const blanks[] = {"", " ", "\t", "\xc2\xa0", "\xef\xbb\xbf", "\xe2\x80\x8b"};
    static const char *const ends[] = {"\n",           "\r\n",   "\r",      "\n\n",
                                       "\r\n # x\r\n", " # y\n", " // y\n", "\n// x\n"};
    uint64_t seed = (uint64_t)_i;
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer_text(&text, blanks[random_below(&seed, COUNT_OF(blanks))]);
        buffer_text(&text, names[i]);
        buffer_text(&text, blanks[random_below(&seed, COUNT_OF(blanks))]);
        if (i + 1 < COUNT_OF(names) || random_below(&seed, 2)) {
            buffer_text(&text, ends[random_below(&seed, COUNT_OF(ends))]);
        }
    }
    expect_denylist(buffer_span(&text), "[La.B;|a.é|z.Z|");
    buffer_fini(&text);
}

static const char *const bad_entries[][2] = {
    {"a.B\na.*", "line 2: \"a.*\" is not a class name; this list takes no wildcards"},
    {"HLa/B;->f()V", "not methods"},
    {"a.B,a.C", "one to a line"},
    {"a..B", "not a class name"},
    {"a//B", "not a class name"},
    {"a.B[]", "not a class name"},
};

TEST_EACH(a_bad_denylist_entry_gets_its_cure, COUNT_OF(bad_entries))
{
    struct arena arena = {0};
    struct strings names = {0};
    ASSERT_FAILS(denylist_parse(span_of_text(bad_entries[_i][0]), &arena, &names, &error),
                 ERROR_BAD_FILE, bad_entries[_i][1]);
    vec_free(&names);
    arena_fini(&arena);
}

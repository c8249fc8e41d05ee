#include "base/clock.h"
#include "base/fields.h"
#include "support/suite.h"

static struct error error;

struct inner {
    int64_t max_depth;
};

struct settings {
    bool on;
    int64_t count;
    int64_t share;
    int64_t size;
    int64_t every;
    int64_t colour;
    const char *name;
    struct strings tags;
    struct inner nested;
    struct inner flat;
};

static const char *const colours[] = {"red", "green", NULL};

static const struct field inner_fields[] = {
    {"max_depth", &field_integer, offsetof(struct inner, max_depth), .most = 9},
    {0},
};

#define AT(member) .offset = offsetof(struct settings, member)

static const struct field table[] = {
    {"on", &field_bool, AT(on)},
    {"count", &field_integer, AT(count), .least = 1, .most = 10},
    {"share", &field_share, AT(share), .most = 100},
    {"size", &field_size, AT(size), .most = INT64_C(1) << 40},
    {"every", &field_duration, AT(every)},
    {"colour", &field_choice, AT(colour), .detail = colours},
    {"name", &field_label, AT(name)},
    {"tags", &field_texts, AT(tags)},
    {"nested", &field_object, AT(nested), .detail = inner_fields},
    {"", &field_inline, AT(flat), .detail = inner_fields},
    {0},
};

/* Takes single quotes for double ones. */
static bool read_settings(const char *text, struct arena *arena, struct settings *settings)
{
    char *json = arena_text(arena, text);
    for (char *quote = json; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    cJSON *document;
    ASSERT_OK(json_parse(span_of_text(json), &document, &error));
    bool ok = fields_read(table, document, arena, settings, &error);
    cJSON_Delete(document);
    return ok;
}

TEST(each_type_of_field_is_read)
{
    struct arena arena = {0};
    struct settings settings = {0};
    ASSERT_OK(read_settings("{'on': true, 'count': 10, 'share': 12.3456, 'size': '1.5K', 'every': "
                            "'2h', 'colour': 'green', 'name': 'é', 'tags': ['a', 'b'], 'nested': "
                            "{'max_depth': 3}, 'max_depth': 4}",
                            &arena, &settings));
    ck_assert(settings.on);
    ck_assert_int_eq(settings.count, 10);
    ck_assert_int_eq(settings.share, 123456);
    ck_assert_int_eq(settings.size, 1536);
    ck_assert_int_eq(settings.every, 2 * HOUR);
    ck_assert_int_eq(settings.colour, 1);
    ck_assert_str_eq(settings.name, "é");
    ck_assert_uint_eq(settings.tags.count, 2);
    ck_assert_str_eq(settings.tags.at[1], "b");
    ck_assert_int_eq(settings.nested.max_depth, 3);
    ck_assert_int_eq(settings.flat.max_depth, 4);
    arena_fini(&arena);
}

TEST(absent_and_null_fields_keep_their_values_and_unset_ones_are_written_as_null)
{
    struct arena arena = {0};
    struct settings settings = {.on = true, .share = SHARE_PERCENT / 2};
    struct buffer out = {0};
    cJSON *document = json_new();

    ASSERT_OK(read_settings("{'share': null, 'tags': 'one'}", &arena, &settings));
    fields_write(table, &settings, document);
    ASSERT_OK(json_render(document, false, &out, &error));
    ck_assert_str_eq(buffer_string(&out), "{\"on\":true,\"count\":null,\"share\":0.5,\"size\":0,"
                                          "\"name\":null,\"tags\":[\"one\"],\"max_depth\":0}\n");
    cJSON_Delete(document);
    buffer_fini(&out);
    arena_fini(&arena);
}

static const char *const faults[][2] = {
    {"[]", "must be an object"},
    {"{'of': true}", "unknown key \"of\""},
    {"{'--Max-Depth': 1}", "did you mean \"max_depth\"?"},
    {"{'on': true, 'on': false}", "\"on\" appears twice"},
    {"{'on': 1}", "on: must be true or false"},
    {"{'count': 0}", "count: must be a whole number from 1 to 10"},
    {"{'count': 11}", "count: must be"},
    {"{'count': 1.5}", "count: must be"},
    {"{'count': '2'}", "count: must be"},
    {"{'count': 1e999}", "count: must be"},
    {"{'share': 100.1}", "share: must be a percentage"},
    {"{'share': 0.00001}", "four decimals"},
    {"{'size': '1Mbit'}", "size: must be a number of bytes"},
    {"{'size': 'K'}", "size: must be a number of bytes"},
    {"{'size': '2T'}", "size: must be a whole number"},
    {"{'size': 'nanK'}", "size: must be"},
    {"{'every': 60}", "every: must be text like"},
    {"{'colour': 'blue'}", "one of \"red\", \"green\""},
    {"{'name': ''}", "name: must be text"},
    {"{'name': 'a\\nb'}", "name: has a control character"},
    {"{'tags': ['\xf5']}", "tags: has a control character or invalid UTF-8"},
    {"{'tags': ['a', 1]}", "tags: must be text"},
    {"{'nested': {'max_depth': 10}}", "nested: max_depth: must be"},
};

TEST_EACH(a_fault_names_its_key, COUNT_OF(faults))
{
    struct arena arena = {0};
    struct settings settings = {0};
    ASSERT_FAILS(read_settings(faults[_i][0], &arena, &settings), ERROR_INVALID, faults[_i][1]);
    arena_fini(&arena);
}

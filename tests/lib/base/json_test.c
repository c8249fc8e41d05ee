#include "base/json.h"

#include "base/vec.h"
#include "support/suite.h"

static struct error error;

TEST(json_text_is_always_valid_utf8)
{
    struct buffer out = {0};
    cJSON *document = json_new();
    json_text(document, "key", "é\xff\x1b");
    json_time(document, "time", INT64_C(86400000));
    ASSERT_OK(json_render(document, false, &out, &error));
    ck_assert_str_eq(buffer_string(&out),
                     "{\"key\":\"é\\\\xff\\\\x1b\",\"time\":\"1970-01-02T00:00:00Z\"}\n");
    cJSON_Delete(document);
    buffer_fini(&out);
}

TEST(json_faults_are_named_by_line)
{
    cJSON *document;
    ASSERT_FAILS(json_parse(span_of_text("{\n\"a\": x}"), &document, &error), ERROR_INVALID,
                 "line 2, column 6");
    ASSERT_FAILS(json_parse(span_of_text("{}\n{}"), &document, &error), ERROR_INVALID, "line 2");
    ASSERT_OK(json_parse(span_of_text("\xef\xbb\xbf{ }\r\n"), &document, &error));
    cJSON_Delete(document);
}

static const char *const with_nul[] = {
    "\"b\\u0000other\"", "{\"b\\u0000other\": 1}", "[\"\\\\\", \"\\u0000\"]",
    "\"b\\u00zzother\"", "\"b\\u 041other\"",      "\"b\\u00",
};

TEST_EACH(json_text_cannot_hold_a_nul, COUNT_OF(with_nul))
{
    cJSON *document;
    ASSERT_FAILS(json_parse_trusted(span_of_text(with_nul[_i]), &document, &error), ERROR_INVALID,
                 "cannot hold a NUL");
}

static void check_is_printed_as_read(const char *text)
{
    struct buffer out = {0};
    cJSON *document;

    ASSERT_OK(json_parse(span_of_text(text), &document, &error));
    ASSERT_OK(json_render(document, false, &out, &error));
    out.size--;
    ck_assert_str_eq(buffer_string(&out), text);
    cJSON_Delete(document);
    buffer_fini(&out);
}

TEST(an_escaped_backslash_starts_no_escape)
{
    check_is_printed_as_read("[\"b\\\\u0000\",\"\\\"\\u0001\"]");
}

TEST(large_integers_are_read_exactly)
{
    check_is_printed_as_read("{\"1\":\"2\",\"a\":[1.5,true,9007199254740993,{\"b\":-3}],"
                             "\"c\":-1234567890123460,\"d\":18446744073709551615}");
}

static const struct {
    const char *text;
    bool is_exact;
    int64_t value;
} integers[] = {
    {"9007199254740993", true, INT64_C(9007199254740993)},
    {"-9223372036854775808", true, INT64_MIN},
    {"1e15", true, INT64_C(1000000000000000)},
    {"9223372036854775808", false, 0},
    {"9007199254740993.0", false, 0},
    {"09007199254740993", false, 0},
    {"1.5", false, 0},
    {"\"1\"", false, 0},
};

TEST_EACH(an_integer_is_exact_or_refused, COUNT_OF(integers))
{
    cJSON *document;
    int64_t value;

    ASSERT_OK(json_parse(span_of_text(integers[_i].text), &document, &error));
    ck_assert_int_eq(json_integer_value(document, &value), integers[_i].is_exact);
    ck_assert(!integers[_i].is_exact || value == integers[_i].value);
    cJSON_Delete(document);
}

TEST(large_integers_are_written_exactly)
{
    struct buffer out = {0};
    cJSON *document = json_new();

    json_integer(document, "a", INT64_C(1234567890123460));
    json_integer(document, "b", INT64_MIN);
    json_unsigned(document, "c", UINT64_MAX);
    ASSERT_OK(json_render(document, false, &out, &error));
    ck_assert_str_eq(buffer_string(&out), "{\"a\":1234567890123460,\"b\":-9223372036854775808,"
                                          "\"c\":18446744073709551615}\n");
    cJSON_Delete(document);
    buffer_fini(&out);
}

static void repeat(struct buffer *text, const char *part, size_t times)
{
    for (size_t i = 0; i < times; i++) {
        buffer_text(text, part);
    }
}

TEST_EACH(values_are_limited, 2)
{
    struct buffer text = {0};
    cJSON *document;

    buffer_text(&text, "{");
    repeat(&text, "\"[,\":[],", JSON_MAX_VALUES - 2 + (size_t)_i);
    buffer_text(&text, "\"a\":null}");
    if (_i == 0) {
        ASSERT_OK(json_parse(buffer_span(&text), &document, &error));
    } else {
        ASSERT_FAILS(json_parse(buffer_span(&text), &document, &error), ERROR_INVALID,
                     "more than 100000 values");
        ASSERT_OK(json_parse_trusted(buffer_span(&text), &document, &error));
    }
    cJSON_Delete(document);
    buffer_fini(&text);
}

TEST(depth_is_limited)
{
    struct buffer text = {0};
    cJSON *document;

    repeat(&text, "[", JSON_MAX_DEPTH + 1);
    repeat(&text, "]", JSON_MAX_DEPTH + 1);
    ASSERT_FAILS(json_parse(buffer_span(&text), &document, &error), ERROR_INVALID, "32 deep");
    ASSERT_OK(json_parse((struct span){text.data + 1, text.size - 2}, &document, &error));
    cJSON_Delete(document);
    buffer_fini(&text);
}

#include <stdio.h>

#include "base/clock.h"
#include "http/query.h"
#include "support/suite.h"

static const struct parameter declared[MAX_PARAMETERS] = {
    {"build", PARAMETER_NAME, .required = true},
    {"text", .type = PARAMETER_TEXT},
    {"on", .type = PARAMETER_SWITCH},
    {"limit", PARAMETER_NUMBER, .most = 100},
    {"every", .type = PARAMETER_DURATION},
    {"label", .type = PARAMETER_LABELS},
};

struct fixture {
    struct arena arena;
    struct query_string query;
};

static bool add(struct fixture *fixture, const char *key, const char *value, struct error *error)
{
    fixture->query.declared = declared;
    return query_add(&fixture->query, span_of_text(key),
                     value ? span_of_text(value) : (struct span){0}, &fixture->arena, error);
}

TEST(values_come_back_by_name)
{
    struct fixture fixture = {0};
    const struct query_string *query = &fixture.query;
    struct error error;

    ASSERT_OK(add(&fixture, "every", "2d", &error));
    ASSERT_FAILS(query_check(query, &error), ERROR_INVALID, "\"build\" is missing");
    ASSERT_OK(add(&fixture, "build", "a/b:c", &error) && query_check(query, &error));
    ck_assert_str_eq(query_text(query, "build"), "a/b:c");
    ck_assert_int_eq(query_number(query, "every", 0), 2 * DAY);
    ck_assert_ptr_null(query_text(query, "text"));
    ck_assert_int_eq(query_number(query, "limit", 7), 7);
    ASSERT_OK(add(&fixture, "limit", "0", &error));
    ck_assert_int_eq(query_number(query, "limit", 7), 0);
    ck_assert(!query_switch(query, "on"));
    ASSERT_OK(add(&fixture, "on", NULL, &error));
    ck_assert(query_switch(query, "on"));
    ASSERT_FAILS(add(&fixture, "build", "b", &error), ERROR_INVALID, "\"build\" appears twice");
    arena_fini(&fixture.arena);
}

static const char *const faults[][3] = {
    {"biuld", "b", "unknown parameter \"biuld\"; this route takes build, text, on"},
    {"build", "", "parameter \"build\": the build is missing or empty"},
    {"build", NULL, "parameter \"build\": the build is missing or empty"},
    {"build", "a\nb", "control character"},
    {"build", "\xff", "invalid UTF-8"},
    {"text", "a\tb", "parameter \"text\": has a control character"},
    {"on", "yes", "parameter \"on\": must be 1, true, 0 or false"},
    {"limit", "101", "parameter \"limit\": must be at most 100"},
    {"limit", "-1", "whole number"},
    {"limit", "1x", "whole number"},
    {"limit", "99999999999999999999", "whole number"},
    {"every", "90", "parameter \"every\": \"90\" is no duration"},
    {"label", "key", "parameter \"label\": must be KEY=VALUE"},
    {"label", "=value", "the key is missing"},
    {"label", "key=\x01", "the value has a control character"},
};

TEST_EACH(a_wrong_parameter_is_named, COUNT_OF(faults))
{
    struct fixture fixture = {0};
    struct error error;

    ASSERT_FAILS(add(&fixture, faults[_i][0], faults[_i][1], &error), ERROR_INVALID, faults[_i][2]);
    arena_fini(&fixture.arena);
}

TEST(a_nul_does_not_cut_a_name_or_value_short)
{
    struct fixture fixture = {.query.declared = declared};
    const struct span odd = {(const uint8_t *)"build\0x", 7};
    struct error error;

    ASSERT_FAILS(query_add(&fixture.query, odd, span_of_text("b"), &fixture.arena, &error),
                 ERROR_INVALID, "NUL byte");
    ASSERT_FAILS(query_add(&fixture.query, span_of_text("build"), odd, &fixture.arena, &error),
                 ERROR_INVALID, "parameter \"build\": has a NUL byte");
    arena_fini(&fixture.arena);
}

TEST(labels_repeat_up_to_a_limit_with_distinct_keys)
{
    struct fixture fixture = {0};
    const struct labels *labels = &fixture.query.labels;
    struct error error;

    ASSERT_OK(add(&fixture, "label", "a=b=c", &error) && add(&fixture, "label", "gone=", &error));
    ck_assert_str_eq(labels->at[0].name, "a");
    ck_assert_str_eq(labels->at[0].value, "b=c");
    ck_assert_str_eq(labels->at[1].value, "");
    ASSERT_FAILS(add(&fixture, "label", "a=d", &error), ERROR_INVALID, "\"a\" appears twice");
    while (labels->count < MAX_LABELS) {
        char text[32];
        snprintf(text, sizeof text, "%zu=v", labels->count);
        ASSERT_OK(add(&fixture, "label", text, &error));
    }
    ASSERT_FAILS(add(&fixture, "label", "last=v", &error), ERROR_INVALID, "more than 32 times");
    arena_fini(&fixture.arena);
}

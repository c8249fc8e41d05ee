/* Declares libcheck tests that register themselves, so that none can be written and never run. */
#ifndef FLEETPROF_TESTS_SUITE_H
#define FLEETPROF_TESTS_SUITE_H

#include <check.h>
#include <string.h>

#include "base/error.h"

/* Adds a test that runs `rounds` times, with the round's number in `_i`. */
void suite_register(const char *file, const TTest *test, int rounds);

/* A test that runs once for each of `rounds` seeds or table rows, numbered by `_i`. */
#define TEST_EACH(name, rounds)                                                                    \
    static void name(int _i);                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        suite_register(__FILE__, &test, (int)(rounds));                                            \
    }                                                                                              \
    static void name(int _i __attribute__((unused)))

#define TEST(name) TEST_EACH(name, 1)

/* Both expect a `struct error error` in scope, which `call` is given. */
#define ASSERT_OK(call) ck_assert_msg((call), "%s: %s", #call, error.message)
#define ASSERT_FAILS(call, wanted_code, words)                                                     \
    do {                                                                                           \
        ck_assert_msg(!(call), "%s succeeded", #call);                                             \
        ck_assert_msg(strstr(error.message, (words)), "\"%s\" lacks \"%s\"", error.message,        \
                      (words));                                                                    \
        ck_assert_int_eq(error.code, (wanted_code));                                               \
    } while (0)

#endif

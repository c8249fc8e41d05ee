#include <stdio.h>

#include "base/clock.h"
#include "http/rates.h"
#include "support/suite.h"

static const struct allowance three_a_minute = {3, MINUTE};

/* How many uploads the device gets at that moment. */
static int exhaust(struct rates *rates, const char *device, int64_t now, int64_t *wait)
{
    struct error error;
    int count = 0;

    while (rates_take(rates, device, three_a_minute, now, wait, &error)) {
        ck_assert_int_le(++count, three_a_minute.count);
    }
    ck_assert_int_eq(error.code, ERROR_TOO_OFTEN);
    return count;
}

TEST(a_burst_is_followed_by_a_steady_rate)
{
    struct rates rates = {0};
    int64_t wait;

    ck_assert_int_eq(exhaust(&rates, "a", 0, &wait), 3);
    ck_assert_int_eq(wait, 20 * SECOND);
    ck_assert_int_eq(exhaust(&rates, "b", 0, &wait), 3);
    ck_assert_int_eq(exhaust(&rates, "a", 20 * SECOND - 1, &wait), 0);
    ck_assert_int_eq(wait, 1);
    ck_assert_int_eq(exhaust(&rates, "a", 20 * SECOND, &wait), 1);
    ck_assert_int_eq(exhaust(&rates, "a", DAY, &wait), 3);
    rates_give_back(&rates, "a", three_a_minute);
    ck_assert_int_eq(exhaust(&rates, "a", DAY, &wait), 1);
    rates_fini(&rates);
}

TEST(a_shorter_period_applies_to_old_debts)
{
    struct rates rates = {0};
    struct error error;
    int64_t wait;

    ASSERT_OK(rates_take(&rates, "a", (struct allowance){1, DAY}, 0, &wait, &error));
    ck_assert_int_eq(exhaust(&rates, "a", 0, &wait), 0);
    ck_assert_int_eq(exhaust(&rates, "a", wait, &wait), 1);
    rates_fini(&rates);
}

TEST(a_crowd_is_admitted_and_does_not_free_a_busy_device)
{
    struct rates rates = {0};
    struct error error;
    int64_t wait;
    bool admitted = true;

    ck_assert_int_eq(exhaust(&rates, "busy", 0, &wait), 3);
    for (int i = 0; admitted && i < 2 * RATES_DEVICES; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        admitted = rates_take(&rates, name, three_a_minute, 0, &wait, &error);
    }
    ck_assert(admitted);
    ck_assert_int_eq(exhaust(&rates, "busy", 0, &wait), 0);
    rates_fini(&rates);
}

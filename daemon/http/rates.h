/*
 * Limits how often each device uploads: a burst of `count`, and then one each `period` / `count`.
 *
 * The table has a hard size. When it is crowded it forgets the device that owes least, so it errs
 * only towards admitting. A zeroed table is empty. It belongs to one thread.
 */
#ifndef FLEETPROF_HTTP_RATES_H
#define FLEETPROF_HTTP_RATES_H

#include <stdint.h>

#include "base/error.h"

enum {
    RATES_DEVICES = 1 << 18
};

struct rates {
    struct rate *entries;
};

struct allowance {
    int64_t count;
    int64_t period;
};

/*
 * The rule itself, for a caller that keeps its own `*settled`: the time, in microseconds, at which
 * the allowance is whole again. Counts one use, or returns false and gives the time to `wait`.
 */
bool allowance_take(struct allowance allowance, int64_t *settled, int64_t now, int64_t *wait);

void rates_fini(struct rates *rates);
/* Counts an upload; or gives ERROR_TOO_OFTEN and the time to `wait`. `now` is monotonic. */
bool rates_take(struct rates *rates, const char *device, struct allowance allowance, int64_t now,
                int64_t *wait, struct error *error);
/* Undoes a rates_take(). */
void rates_give_back(struct rates *rates, const char *device, struct allowance allowance);

#endif

/*
 * A device's entry holds one time: when its allowance will be whole again. Each upload moves that
 * on by `period` / `count`, and one that would move it more than a period ahead is refused.
 */
#include "http/rates.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/vec.h"

enum {
    WAYS = 8,           /* the places where one device may be */
    MICROSECONDS = 1000 /* in a millisecond */
};

struct rate {
    uint64_t device; /* the start of its name's digest */
    int64_t settled; /* when it has its whole allowance again, in microseconds */
};

void rates_fini(struct rates *rates)
{
    free(rates->entries);
    rates->entries = NULL;
}

static struct rate *entry_for(struct rates *rates, const char *device)
{
    struct digest digest = digest_of(span_of_text(device));
    digest.hex[2 * sizeof(uint64_t)] = '\0';
    uint64_t key = strtoull(digest.hex, NULL, 16);
    struct rate *set = &rates->entries[key % (RATES_DEVICES / WAYS) * WAYS];
    struct rate *least = set;

    for (struct rate *entry = set; entry < set + WAYS; entry++) {
        if (entry->device == key) {
            return entry;
        }
        least = entry->settled < least->settled ? entry : least;
    }
    *least = (struct rate){.device = key};
    return least;
}

static int64_t cost_of(struct allowance allowance)
{
    assert(allowance.count > 0);
    return allowance.period * MICROSECONDS / allowance.count;
}

bool allowance_take(struct allowance allowance, int64_t *settled, int64_t now, int64_t *wait)
{
    int64_t period = allowance.period * MICROSECONDS;
    /* A debt from before a reload is cut to the new period. */
    int64_t owed = MIN(MAX(*settled - now * MICROSECONDS, 0), period);
    int64_t excess = cost_of(allowance) - (period - owed);

    *settled = now * MICROSECONDS + owed + (excess > 0 ? 0 : cost_of(allowance));
    if (excess > 0) {
        *wait = (excess + MICROSECONDS - 1) / MICROSECONDS;
    }
    return excess <= 0;
}

bool rates_take(struct rates *rates, const char *device, struct allowance allowance, int64_t now,
                int64_t *wait, struct error *error)
{
    if (!rates->entries) {
        rates->entries = calloc(RATES_DEVICES, sizeof *rates->entries);
    }
    if (!rates->entries) {
        return error_no_memory(error);
    }
    if (allowance_take(allowance, &entry_for(rates, device)->settled, now, wait)) {
        return true;
    }
    return error_set(error, ERROR_TOO_OFTEN,
                     "the device \"%s\" may upload %" PRId64 " times in %" PRId64
                     " s (limits.device_uploads)",
                     device, allowance.count, allowance.period / SECOND);
}

void rates_give_back(struct rates *rates, const char *device, struct allowance allowance)
{
    entry_for(rates, device)->settled -= cost_of(allowance);
}

/*
 * Makes the n-th call of some kind fail, on whichever thread it comes. Our own allocations come
 * here if the program is linked with $(FAULT_WRAPS). So do libcheck's: assert nothing meanwhile.
 */
#ifndef FLEETPROF_TESTS_FAULT_H
#define FLEETPROF_TESTS_FAULT_H

#include <stdbool.h>
#include <stddef.h>

enum fault_point {
    FAULT_ALLOCATION,
    FAULT_WRITE,
    FAULT_SYNC
};

struct fault {
    enum fault_point point;
    int error_number;
    bool lasting; /* all later calls fail too */
};

/* Counts from 1. The fault must last until it is disarmed. */
void fault_arm(const struct fault *fault, size_t n);
/* True if it struck. */
bool fault_disarm(void);

/* For each call that can fail. If this one is to, it sets errno. */
bool fault_strikes(enum fault_point point);

#endif

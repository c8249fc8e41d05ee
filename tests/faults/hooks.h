/* Leads the libraries' allocations, writes and syncs through fault_strikes(). */
#ifndef FLEETPROF_TESTS_HOOKS_H
#define FLEETPROF_TESTS_HOOKS_H

/* Once, before a store is opened. */
void hooks_install(void);

#endif

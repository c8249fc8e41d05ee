/*
 * Stands between the store and libpq, by the linker's --wrap. Any thread.
 * A program that has it runs only under contrib/with-postgresql.
 */
#ifndef FLEETPROF_TESTS_WIRE_H
#define FLEETPROF_TESTS_WIRE_H

#include <stdbool.h>

/*
 * Breaks the connection that sends the n-th message from now. The server acts on all up to that
 * one, and then either none of its answer arrives, or the first half.
 */
void wire_arm(long n, bool keeps_half);
/* Whether it came to that. */
bool wire_disarm(void);

/* Since the last call, and after connecting. A rollback counts too, although nobody waits for it.
 */
long wire_take_round_trips(void);

#endif

/* Random values, from the kernel. Any thread. */
#ifndef FLEETPROF_AGENT_CHANCE_H
#define FLEETPROF_AGENT_CHANCE_H

#include <stddef.h>
#include <stdint.h>

/* Fills `text` with hexadecimal digits, and a NUL in its last byte. */
void chance_digits(char *text, size_t size);
/* From `least` up to `most`. */
int64_t chance_between(int64_t least, int64_t most);

#endif

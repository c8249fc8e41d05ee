/* Checks type descriptors such as "Ljava/lang/String;" and "[I". Any thread. */
#ifndef FLEETPROF_DEX_DESCRIPTOR_H
#define FLEETPROF_DEX_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the `size` bytes are one descriptor that ART takes, in modified or plain UTF-8. */
bool descriptor_is_valid(const char *text, size_t size);

#endif

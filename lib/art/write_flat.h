/* Writes versions 001 to 012. */
#ifndef FLEETPROF_ART_WRITE_FLAT_H
#define FLEETPROF_ART_WRITE_FLAT_H

#include "art/write_convert.h"

bool write_flat(struct writer *writer, struct buffer *out, struct error *error);

/* The most that the loaded group takes, whichever other groups are written. */
uint64_t measure_flat(const struct writer *writer);

#endif

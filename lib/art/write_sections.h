/* Writes versions 015 and 016. */
#ifndef FLEETPROF_ART_WRITE_SECTIONS_H
#define FLEETPROF_ART_WRITE_SECTIONS_H

#include "art/write_convert.h"

bool write_sections(struct writer *writer, struct buffer *out, struct error *error);

/* The most that the loaded group takes, whichever other groups are written. */
uint64_t measure_sections(const struct writer *writer);

#endif

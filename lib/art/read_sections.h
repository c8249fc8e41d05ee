/* Reads the frame of versions 015 and 016. write_sections.c has the layout. */
#ifndef FLEETPROF_ART_READ_SECTIONS_H
#define FLEETPROF_ART_READ_SECTIONS_H

#include "art/reader.h"

/* `rest` is what follows the signature in `file`. */
bool read_sections(struct reader *reader, const struct region *file, struct cursor rest,
                   struct error *error);

#endif

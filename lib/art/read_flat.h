/* Reads the frame of versions 001 to 012. write_flat.c has the layout. */
#ifndef FLEETPROF_ART_READ_FLAT_H
#define FLEETPROF_ART_READ_FLAT_H

#include "art/reader.h"

/* `rest` is what follows the signature in `file`. */
bool read_flat(struct reader *reader, const struct region *file, struct cursor rest,
               struct error *error);

#endif

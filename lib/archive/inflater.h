/*
 * Shows any part of a zlib stream's content, and holds only that part in memory. It is quick only
 * forwards, since going back means starting again. An inflater belongs to one thread at a time.
 */
#ifndef FLEETPROF_ARCHIVE_INFLATER_H
#define FLEETPROF_ARCHIVE_INFLATER_H

#include "base/buffer.h"

struct inflater;

/* It borrows `stored`, which should inflate to `size` bytes. */
bool inflater_open(struct span stored, size_t size, struct inflater **inflater,
                   struct error *error);
/* Accepts NULL. */
void inflater_close(struct inflater *inflater);

/*
 * Gives `size` bytes from `offset`, which must lie within the stated size. They last until the next
 * call. ERROR_BAD_FILE for a damaged stream, and ERROR_TOO_LARGE once it has gone back too often.
 */
bool inflater_view(struct inflater *inflater, size_t offset, size_t size, struct span *bytes,
                   struct error *error);
/* The offset of a byte in the last view. */
size_t inflater_offset_of(const struct inflater *inflater, const uint8_t *at);

/* Goes to the end. ERROR_BAD_FILE unless it is one sound stream of exactly the stated size. */
bool inflater_check(struct inflater *inflater, struct error *error);

#endif

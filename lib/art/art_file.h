/* Finds the ART profile, binary or text, in a file that a user gave. Any thread. */
#ifndef FLEETPROF_ART_ART_FILE_H
#define FLEETPROF_ART_ART_FILE_H

#include "base/buffer.h"

struct art_file {
    bool is_text;          /* zero bytes count as a binary profile */
    struct span bytes;     /* the file itself, or all of `storage` */
    struct buffer storage; /* the caller frees it, even after a failure */
};

/*
 * Takes a binary or text profile, a .dm, or an APK with a baseline profile. An archive's entry may
 * have up to `max_inflated` bytes. Any other file is ERROR_BAD_FILE, with a message that says what
 * it seems to be and what to do instead, so test for other formats first.
 */
bool art_file_open(struct span file, size_t max_inflated, struct art_file *out,
                   struct error *error);

#endif

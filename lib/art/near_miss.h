/*
 * Recognises the files that people send in place of a profile. Each check fails with
 * ERROR_BAD_FILE and a message that says what the file is and what to do instead. Any thread.
 */
#ifndef FLEETPROF_ART_NEAR_MISS_H
#define FLEETPROF_ART_NEAR_MISS_H

#include "archive/zip_read.h"

/* Passes only what seems to be a text profile, though some of its lines may be malformed. */
bool near_miss_check_text(struct span file, struct error *error);

/* For a zip with no profile in it. Passes one that may be a .dm file. */
bool near_miss_check_zip(const struct zip_reader *zip, struct error *error);

#endif

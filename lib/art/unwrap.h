/* Tells what a file is by its content, and takes a profile out of its wrappers. */
#ifndef FLEETPROF_ART_UNWRAP_H
#define FLEETPROF_ART_UNWRAP_H

#include "base/buffer.h"

enum content_type {
    CONTENT_ART_PROFILE, /* also zero bytes */
    CONTENT_TEXT_PROFILE,
    CONTENT_MONO_PROFILE,
    CONTENT_RECORDING, /* simpleperf's, in either format */
};

struct content {
    enum content_type type;
    struct span bytes;     /* within the file, or within `storage` */
    struct buffer storage; /* the caller frees it, even after a failure */
};

/*
 * Opens gzip, zstd, a .dm or an APK with a baseline profile, up to `max_inflated` bytes. Any other
 * file is ERROR_BAD_FILE, with a message that says what it seems to be and what to do instead.
 */
bool unwrap_profile(struct span file, size_t max_inflated, struct content *content,
                    struct error *error);

#endif

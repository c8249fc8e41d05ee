/* Writes the list of hot methods, which all versions lay out alike but for the receivers. */
#ifndef FLEETPROF_ART_WRITE_METHODS_H
#define FLEETPROF_ART_WRITE_METHODS_H

#include "art/write_convert.h"

/* Appends the count and the types of a call site whose state is CALL_TYPES. */
typedef void receivers_writer(void *context, const struct call_site *site, struct buffer *out);

/* Appends those of the loaded group. */
void write_hot_methods(const struct writer *writer, receivers_writer *write_receivers,
                       void *context, struct buffer *out);

/* The most that they take. */
uint64_t measure_hot_methods(const struct writer *writer, size_t receiver_bytes);

/* Overwrites `size` bytes that were appended at `offset`, unless the buffer has failed. */
void patch_integer(struct buffer *out, size_t offset, uint64_t value, size_t size);

/* Appends the magic and the version. */
void write_signature(const struct profile_version *layout, struct buffer *out);

#endif

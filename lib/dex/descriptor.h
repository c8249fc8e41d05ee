/* Checks and respells type descriptors such as "Ljava/lang/String;" and "[I". Any thread. */
#ifndef FLEETPROF_DEX_DESCRIPTOR_H
#define FLEETPROF_DEX_DESCRIPTOR_H

#include "base/buffer.h"

/* Whether the `size` bytes are one descriptor that ART takes, in modified or plain UTF-8. */
bool descriptor_is_valid(const char *text, size_t size);

/* Appends "java.lang.String" for "Ljava/lang/String;", and "[Ljava.lang.String;" for its array. */
void append_dotted_name(struct buffer *out, const char *descriptor);
/* The reverse. Takes dots or slashes, with or without "L" and ";", and checks nothing. */
void append_class_descriptor(struct buffer *out, const char *name);

#endif

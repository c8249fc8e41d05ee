/* Spells the names of a text profile as Java does, and compares spellings. Any thread. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_JAVA_H
#define FLEETPROF_KINDS_ART_QUESTIONS_JAVA_H

#include "base/buffer.h"

/* Each takes a class or a method by its descriptor, and returns `out`'s new content, or "". */

/* "java.lang.String" or "java.lang.String.substring(int, int)". */
const char *java_name(const char *name, struct buffer *out);
/* "java.lang.String" for both. */
const char *java_class(const char *name, struct buffer *out);
/* "java.lang", or "(default)". It takes a dotted class name too. */
const char *java_package(const char *name, struct buffer *out);

/* Evens out how people write one name: without blanks, and with a dot for / $ # and ::. */
const char *java_fold(const char *text, struct buffer *out);
/* The same, for what was typed, which may be a whole line of a text profile. */
const char *java_fold_typed(const char *text, struct buffer *out);

#endif

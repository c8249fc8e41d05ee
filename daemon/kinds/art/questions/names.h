/* Spells the names of a text profile as Java does, and compares spellings. Any thread. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_NAMES_H
#define FLEETPROF_KINDS_ART_QUESTIONS_NAMES_H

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

struct name_pattern {
    const char *text; /* folded */
    char word[32];    /* a part of it that both spellings have; may be empty */
    bool partial;     /* a class may lack its Java package and outer classes */
    struct buffer typed;
    struct buffer spelled;
    struct buffer folded;
};

void name_pattern_init(struct name_pattern *pattern, const char *typed);
/* Returns `ok`, unless memory ran out meanwhile. */
bool name_pattern_close(struct name_pattern *pattern, bool ok, struct error *error);

/* Whether it is part of the descriptor or of its Java spelling, in any case. */
bool name_pattern_within(void *pattern, const char *name);
/* For a name that it is within: whether that is so only of a method's parameters or result. */
bool name_pattern_in_signature(struct name_pattern *pattern, const char *name);
/* Whether it is the whole name, or that of a method without its parameters. */
bool name_pattern_is(struct name_pattern *pattern, const char *name);
/* Whether it could be the class, or one of its methods. */
bool name_pattern_starts_with(struct name_pattern *pattern, const char *descriptor);
/* The name as the pattern's author would spell it, until the next call. */
const char *name_pattern_respell(struct name_pattern *pattern, const char *name);

#endif

/*
 * Spells the names of a text profile as Java does, and finds typed text in either spelling.
 * A pattern belongs to one thread at a time; any thread may call the rest.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_NAMES_H
#define FLEETPROF_KINDS_ART_QUESTIONS_NAMES_H

#include "base/buffer.h"

/* These take a class's or a method's descriptor, and fill `out`. They return "" if that fails. */

/* "java.lang.String" or "java.lang.String.substring(int, int)". */
const char *java_name(const char *name, struct buffer *out);
/* "java.lang.String" for both. */
const char *java_class(const char *name, struct buffer *out);
/* "java.lang", or "(default)". It takes a dotted class name too. */
const char *java_package(const char *name, struct buffer *out);

struct name_pattern {
    const char *text; /* folded: without blanks, and with a dot for each / $ # and :: */
    char word[32];    /* a part that both spellings have, for a quick first test; may be empty */
    bool partial;     /* a class may lack its Java package and outer classes */
    struct buffer typed;
    struct buffer spelled;
    struct buffer folded;
};

/* What was typed may be a whole line of a text profile. */
void name_pattern_init(struct name_pattern *pattern, const char *typed);
/* Returns `ok`, unless memory ran out meanwhile. */
bool name_pattern_close(struct name_pattern *pattern, bool ok, struct error *error);

/* Whether the pattern is part of the descriptor or of its Java spelling, in any case. */
bool name_pattern_within(void *pattern, const char *name);
/* For a name that has the pattern: whether only a method's parameters or result have it. */
bool name_pattern_in_signature(struct name_pattern *pattern, const char *name);
/* Whether it is the whole name, or that of a method without its parameters. */
bool name_pattern_is(struct name_pattern *pattern, const char *name);
/* Whether it could be the class, or one of its methods. */
bool name_pattern_starts_with(struct name_pattern *pattern, const char *descriptor);
/* The name in the spelling that was typed. It lasts until the next call. */
const char *name_pattern_respell(struct name_pattern *pattern, const char *name);

#endif

/* Finds typed text in a method's or class's name, however it is spelled. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_PATTERN_H
#define FLEETPROF_KINDS_ART_QUESTIONS_PATTERN_H

#include "base/buffer.h"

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

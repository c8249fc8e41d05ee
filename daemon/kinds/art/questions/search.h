/* What search.c shares with why.c. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_SEARCH_H
#define FLEETPROF_KINDS_ART_QUESTIONS_SEARCH_H

#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/names.h"

/* The question's text, if any, and a survey of each file to look in. */
struct search {
    struct name_pattern pattern;
    VEC(struct catalog) catalogs;
};

/* The search needs search_close() even after a failure. */
bool search_open(struct search *search, const struct subject *subject, struct error *error);
/* Returns `ok`, unless memory ran out meanwhile. */
bool search_close(struct search *search, bool ok, struct error *error);
/* Among the names with votes. */
bool search_nearest(struct search *search, const char *typed, struct nearest *nearest,
                    struct error *error);

#endif

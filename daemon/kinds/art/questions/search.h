/* What the questions share that look through several text files. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_SEARCH_H
#define FLEETPROF_KINDS_ART_QUESTIONS_SEARCH_H

#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/names.h"

struct searched_dex {
    struct catalog *catalog;
    const struct dex_total *unit;
};

struct search {
    struct subject *subject;
    struct name_pattern pattern;        /* of the question's text */
    VEC(struct catalog) catalogs;       /* one for each text file, with no lines listed yet */
    VEC(struct searched_dex) dex_files; /* of all the catalogs */
    struct nearest nearest;             /* empty until search_nearest() */
    struct arena arena;                 /* for any user, until the answer ends */
};

/* Calls `answer` with a search of the subject, and frees it afterwards. */
bool search_answer(struct subject *subject, bool (*answer)(struct search *, struct error *),
                   struct error *error);
/* Starts `nearest` on the question's text, and offers it the names that have votes. */
bool search_nearest(struct search *search, struct error *error);

/* Offers it one more name. Returns false, so that as a name_filter it lists nothing. */
bool search_offer(void *context, const char *name);

#endif

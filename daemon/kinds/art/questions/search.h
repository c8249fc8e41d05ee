/* What the questions share that look through several text files. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_SEARCH_H
#define FLEETPROF_KINDS_ART_QUESTIONS_SEARCH_H

#include "base/nearest.h"
#include "kinds/art/questions/names.h"
#include "kinds/art/questions/unvoted.h"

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

/* These three are the filters that search and export share, apart from only_keeps(). */

/* Lists the catalog's lines that have the question's text, and that its file could have. */
bool search_list(struct search *search, struct catalog *catalog, struct error *error);
/* The kind by whose verdict a name is in or out: for preloaded-classes, not that of its line. */
enum item_kind search_judges_as(const struct search *search, enum item_kind kind);
/* After search_list(): visits the other names of the code that pass the same filters. */
bool search_visit_unvoted(struct search *search, struct catalog *catalog, unvoted_visitor *visit,
                          void *context, struct error *error);

#endif

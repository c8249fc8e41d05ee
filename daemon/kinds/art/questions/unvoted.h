/*
 * Steps through the methods and classes that a catalog's dex files define, but that have no line in
 * it. They far outnumber the lines, so nothing is kept of them. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_UNVOTED_H
#define FLEETPROF_KINDS_ART_QUESTIONS_UNVOTED_H

#include "kinds/art/questions/catalog.h"

/* `name` lasts until the catalog's next call. */
typedef bool unvoted_visitor(void *context, struct catalog *catalog, struct item item,
                             const char *name, struct error *error);

/*
 * Visits each name that `wanted` accepts once, in the order of the code. The catalog must have
 * listed its lines with the same filter. `visit` may be NULL if `wanted` accepts no name.
 */
bool unvoted_visit(struct catalog *catalog, name_filter *wanted, void *wanted_context,
                   unvoted_visitor *visit, void *context, struct error *error);

#endif

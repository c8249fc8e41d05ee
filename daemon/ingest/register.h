/* Registers and unregisters a build's code. It blocks; any thread but the loop's. */
#ifndef FLEETPROF_INGEST_REGISTER_H
#define FLEETPROF_INGEST_REGISTER_H

#include "base/json.h"
#include "dex/jars.h"
#include "store/store.h"

struct registration {
    const char *build;
    const char *package; /* may be NULL */
    const char *name;    /* of the file */
    const char *role;    /* of each jar in it; NULL to go by their names and places */
    const char *mapping; /* as register_mapping() named it; may be NULL */
    bool update;
    bool spares_used_code; /* it may not replace a file that samples rely on */
    struct jar_limits limits;
    const char *actor; /* for the audit trail */
};

/* Registers all the jars of the seekable `file` or none, and lists them in the object `answer`. */
bool register_jars(struct store *store, const struct registration *registration, FILE *file,
                   cJSON *answer, struct error *error);

/*
 * Stores a mapping.txt for the registrations that follow, and names it in the object `answer`. One
 * that none takes up is swept away like an unused dex file.
 */
bool register_mapping(struct store *store, FILE *file, cJSON *answer, struct error *error);

/* Removes every version of the file `name`. Without a package, the name must be of one file. */
bool unregister_jar(struct store *store, const struct registration *registration,
                    struct error *error);

#endif

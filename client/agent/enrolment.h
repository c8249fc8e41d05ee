/* Gets plans from the daemon, and on the way enrols the phone and keeps its credential fresh. */
#ifndef FLEETPROF_AGENT_ENROLMENT_H
#define FLEETPROF_AGENT_ENROLMENT_H

#include "account.h"
#include "link.h"

/* It borrows all that it points to, and belongs to one thread. */
struct enrolment {
    struct link *link;
    int folder;
    const char *token_file;
    struct arena *arena; /* for the plans */
    struct account account;
    struct error token_failure; /* why the token is of no use, though the credential may be */
};

/*
 * Afterwards the account has a credential, unless the plan is to wait or to stop. It blocks, and
 * fails as link_send() does.
 */
bool enrolment_get_plan(struct enrolment *enrolment, const char *build, struct agent_plan *plan,
                        struct error *error);

#endif

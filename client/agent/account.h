/*
 * Who the phone is to the daemon. A lost account would make it count as a second device, so the
 * state folder has two copies. These functions block.
 */
#ifndef FLEETPROF_AGENT_ACCOUNT_H
#define FLEETPROF_AGENT_ACCOUNT_H

#include "api/agent_plan.h"
#include "base/utf8.h"

struct account {
    /* A random secret that never changes. It makes every enrolment of this phone the same one. */
    char identity[AGENT_IDENTITY_DIGITS + 1];
    char credential[LABEL_MAX_BYTES + 1]; /* empty until the phone has enrolled */
    int64_t token_checksum;               /* of the token that it enrolled with */
    bool stopped;                         /* the daemon has told it never to come back */
};

/*
 * Makes a new account if there is none, and mends a damaged copy, which sets `*was_damaged`. It
 * fails if a new one cannot be saved, since every round would then make another device.
 */
bool account_load(int folder, struct account *account, bool *was_damaged, struct error *error);
bool account_save(int folder, const struct account *account, struct error *error);

#endif

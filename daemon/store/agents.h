/*
 * Phones that have enrolled, their credentials, and whether their builds are wanted. The rules of
 * store.h apply.
 *
 * An agent has a device from its enrolment on. If retention removes that, the agent goes too, and
 * may enrol again. If an admin removes it, the agent stays as a stopped one.
 */
#ifndef FLEETPROF_STORE_AGENTS_H
#define FLEETPROF_STORE_AGENTS_H

#include "store/listings.h"

/* The schema has these numbers too. */
enum agent_state {
    AGENT_ACTIVE = 0,
    AGENT_STOPPED = 1,
    AGENT_LEAVING = 2, /* its token has taken it along, and store_purge() will delete it */
};

struct agent_row {
    int64_t id; /* 0 if there is none */
    const char *device;
    const char *identity; /* a digest */
    int64_t token;
    const char *token_name;
    int64_t state;
    const char *build;
    const char *trouble;
};

bool store_find_agent(struct tx *tx, const char *device, struct arena *arena,
                      struct agent_row *agent, struct error *error);

/* Enrolment */

bool store_add_token_labels(struct tx *tx, const char *token, struct labels labels,
                            struct error *error);
bool store_list_token_labels(struct tx *tx, int64_t token, struct arena *arena,
                             struct label_rows *labels, struct error *error);

/* How many active agents have last enrolled with the token. */
bool store_count_agents(struct tx *tx, int64_t token, int64_t *count, struct error *error);

/* Adds the agent and its device, and sets `agent->id`. store_adopt_agent() must follow. */
bool store_add_agent(struct tx *tx, struct agent_row *agent, int64_t now, struct error *error);
/*
 * Makes the agent one of this token's, with its labels in place of an earlier token's. It counts
 * against the token, whose `settled` is stored as given.
 */
bool store_adopt_agent(struct tx *tx, const struct agent_row *agent, const struct token_row *token,
                       struct error *error);
/* The agent loses its other credentials but `kept`, which may be 0. */
bool store_add_credential(struct tx *tx, int64_t agent, const char *sha256, int64_t expires,
                          int64_t kept, struct error *error);

/* Revokes the enrol token, if need be, and makes its agents leave. Gives their number. */
bool store_dismiss_agents(struct tx *tx, const char *token, int64_t *count, struct error *error);

/* Rounds */

struct build_demand {
    const char *refusal; /* a constant sentence; NULL if the build is wanted from this device */
    const char *mark;
};

/* The device need not exist. */
bool store_find_demand(struct tx *tx, const struct agent_policy *policy, const char *build,
                       const char *device, struct arena *arena, struct build_demand *demand,
                       struct error *error);

struct agent_report {
    int64_t agent;
    int64_t credential; /* which it used; it loses the older ones */
    const char *device;
    const char *build;
    const char *trouble;
    struct labels labels;
    bool is_current; /* the store has all that the phone has, which counts as a repeated upload */
    int64_t time;
};

/* Does nothing for an agent that is not active. It may have SCOPE_OWN_ROWS. */
bool store_commit_report(struct tx *tx, const struct agent_report *report, struct error *error);

struct trouble_row {
    const char *trouble;
    const char *build;
    int64_t agents;
};
ROWS_OF(trouble_rows, struct trouble_row);

/* The most common first. */
bool store_list_troubles(struct tx *tx, int64_t limit, struct arena *arena,
                         struct trouble_rows *troubles, struct error *error);

#endif

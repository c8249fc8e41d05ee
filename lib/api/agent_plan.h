/*
 * A plan is the daemon's answer to an agent: whether to report, when to ask again, and what.
 *
 * It travels as lines of a key, a space and a value, since Android has no JSON library for C. An
 * agent stays in its image for years, so it skips the keys that it does not know. Any thread.
 */
#ifndef FLEETPROF_API_AGENT_PLAN_H
#define FLEETPROF_API_AGENT_PLAN_H

#include "base/arena.h"
#include "base/vec.h"

/* An enrol token goes into public images, so tools must be able to tell it from an admin's. */
#define ENROL_TOKEN_PREFIX "fp_enrol_"

enum {
    AGENT_IDENTITY_DIGITS = 64,
    AGENT_TROUBLE_BYTES = 300
};

enum plan_order {
    PLAN_SEND,
    PLAN_WAIT, /* send nothing of this build, and ask again later */
    PLAN_STOP, /* never come back */
};

/* A text that it lacks is empty. It owns nothing. */
struct agent_plan {
    enum plan_order order;
    const char *reason; /* for waiting or stopping */
    int64_t every;      /* the time until the next round */

    const char *device;     /* the agent's name */
    const char *credential; /* a new one */
    bool renew;             /* the agent should ask for a new one */

    const char *mark;  /* of the last upload that the daemon has of this build */
    int64_t max_bytes; /* these two bound one upload before compression; 0 for no limit */
    int64_t max_groups;
    struct strings allowed_packages;
    struct strings denied_packages;
    struct strings apps;
};

void agent_plan_write(const struct agent_plan *plan, struct buffer *out);
/* The plan's texts and lists live in the arena. ERROR_BAD_FILE for what is no whole plan. */
bool agent_plan_read(struct span text, struct arena *arena, struct agent_plan *plan,
                     struct error *error);

#endif

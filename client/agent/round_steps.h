/* What the files of a round share. round.c owns it all, on the round's one thread. */
#ifndef FLEETPROF_AGENT_ROUND_STEPS_H
#define FLEETPROF_AGENT_ROUND_STEPS_H

#include "enrolment.h"
#include "history.h"
#include "round.h"

struct round {
    const struct agent_settings *settings;
    int folder;
    struct arena arena;
    struct link link;
    struct enrolment enrolment;
    const char *build;
    struct agent_plan plan;
    struct history history;

    char trouble[AGENT_TROUBLE_BYTES + 1];
    enum agent_status status; /* as far as the trouble decides it */
    bool has_read;            /* it has looked at the phone's profiles */
    size_t sent_bytes;
};

enum agent_status round_status_of(const struct error *error);

/*
 * Logs trouble, and keeps its `sentence` for the report. The first is kept, unless a later one
 * fails the round and the first did not. `cause` is only logged, and may be NULL.
 */
void round_note_trouble(struct round *round, enum agent_status status, const char *sentence,
                        const struct error *cause);

/* round_read.c: adds what the plan wants to the history. Whatever goes wrong is trouble. */
void round_read_profiles(struct round *round);

/* round_send.c: saves the history, and sends its backlog. A refusal that will last is trouble. */
bool round_send_backlog(struct round *round, const struct agent_plan *plan, struct error *error);

#endif

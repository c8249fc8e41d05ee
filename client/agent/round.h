/* A round is one visit to the daemon: ask, read the profiles, send what is new, and report. */
#ifndef FLEETPROF_AGENT_ROUND_H
#define FLEETPROF_AGENT_ROUND_H

#include <stdint.h>

#include "base/error.h"
#include "settings.h"

/* As the client's. */
enum agent_status {
    AGENT_OK = 0,
    AGENT_FAILED = 1,
    AGENT_USAGE = 2,
    AGENT_TRY_LATER = 75,
};

struct round_outcome {
    enum agent_status status;
    int64_t every;       /* how often the daemon wants a round; 0 if it has not said */
    int64_t retry_after; /* how long it has asked us to wait at least */
};

/*
 * Runs a round and logs how it went. It blocks. With `trouble`, whose message is a fixed sentence,
 * it reports just that and reads no profile.
 */
struct round_outcome round_run(const struct agent_settings *settings, const struct error *trouble);

#endif

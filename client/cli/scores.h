/* Shows the answer of `evaluate`, for a terminal or as Markdown. */
#ifndef FLEETPROF_CLIENT_SCORES_H
#define FLEETPROF_CLIENT_SCORES_H

#include "command.h"

void scores_show(const cJSON *answer, bool markdown);

#endif

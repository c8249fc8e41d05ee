/* The commands that list builds, devices, jobs and results. */
#ifndef FLEETPROF_CLIENT_LISTS_H
#define FLEETPROF_CLIENT_LISTS_H

#include "command.h"
#include "output.h"

extern const struct option page_options[];
extern const struct option builds_options[];
extern const struct option devices_options[];
extern const struct option jobs_options[];
extern const struct option results_options[];
extern const struct option activity_options[];

/* Says a paged answer's rows, or that there are none. */
void say_page(const cJSON *answer, const char *rows_key, const cJSON *rows,
              const struct column *columns, const char *if_no_rows);

void builds_show(const cJSON *answer);
void jobs_show(const cJSON *answer);
void activity_show(const cJSON *answer);
void attention_show(const cJSON *answer);
void pin_show(const cJSON *answer);
enum status devices_run(const struct call *call);
enum status results_run(const struct call *call);

/* fleetprof status. */
extern const struct column stream_columns[];
extern const struct column schedule_columns[];
extern const struct column job_columns[];

/* A row for each stream, and for each build that has none. */
cJSON *stream_rows(const cJSON *builds);

void status_show(const cJSON *status);

#endif

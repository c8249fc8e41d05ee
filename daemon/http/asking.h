/* What the routes for lists and questions share. For the thread that has the call. */
#ifndef FLEETPROF_HTTP_ASKING_H
#define FLEETPROF_HTTP_ASKING_H

#include "http/route.h"
#include "query/question.h"

enum {
    DEFAULT_PAGE_ROWS = 50,
    MAX_PAGE_ROWS = 1000
};

/* From `limit` and `offset`. */
struct page call_page(const struct call *call);
/* Empty if it was not given. */
const char *call_filter(const struct call *call, const char *name);
/* Fails, with the nearest names, if the parameter `build` names none. */
bool call_check_build(struct call *call, struct error *error);

/* A package with fewer devices has no name for this caller. */
int64_t call_min_package_devices(const struct call *call);
/* Those that the caller may see. */
bool call_list_jobs(struct call *call, struct job_rows *jobs, struct error *error);

/* Entries that /v1/status and the lists have in common. */
bool describe_build(struct call *call, const struct build_row *build, cJSON *entry,
                    struct error *error);
void describe_job_key(const struct job_key *key, cJSON *entry);
void describe_job(const struct job_row *job, cJSON *entry);
bool describe_result_files(struct call *call, int64_t result, struct error *error);

#endif

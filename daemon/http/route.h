/*
 * The API: a table of routes, each a row in routes.c and one function.
 *
 * A function runs once its caller has the role and its parameters are checked, on the thread that
 * its row chooses. It has the call to itself, and either fills `json` or appends to `answer`.
 */
#ifndef FLEETPROF_HTTP_ROUTE_H
#define FLEETPROF_HTTP_ROUTE_H

#include <stdio.h>

#include "http/access.h"
#include "http/outcomes.h"
#include "http/query.h"
#include "query/question.h"

struct services {
    struct store *store;
    struct ingest *ingest;
    struct jobs *jobs;
};

struct http_header {
    const char *name;
    const char *value;
};

struct api_call {
    const struct services *services;
    const struct config *config;
    const struct vitals *vitals; /* as the request arrived */
    struct api_caller caller;
    const char *path_rest; /* what the route's "*" stands for */
    struct query_string query;
    const char *if_none_match; /* may be NULL */
    struct buffer body;
    FILE *file;         /* the body, for BODY_SPOOLED */
    struct tx *tx;      /* for RUN_READ, RUN_QUESTION and RUN_WRITE */
    struct arena arena; /* lasts until the answer is sent */

    cJSON *json;              /* an object; the answer, unless `content_type` is set */
    const char *content_type; /* of `answer` */
    struct buffer answer;
    FILE *spooled; /* if not NULL, the answer is all here */
    int64_t spooled_bytes;
    const char *etag;
    bool not_modified;
    const struct http_header *headers; /* more of them, up to a row without a name; may be NULL */
};

enum route_run {
    RUN_READ,     /* in a snapshot of the store, beside other quick reads */
    RUN_QUESTION, /* in a snapshot too, but apart, since it takes the memory of a merge */
    RUN_WRITE,    /* in a transaction, on the store's writer */
    RUN_MERGE,    /* where it may wait for other merges */
    RUN_SLOW,     /* where it may take minutes, and makes its own transactions */
    RUN_AT_ONCE,  /* on the loop, so it must not block */
    RUN_UPLOAD,   /* by ingest, and not by a function */
};

enum route_body {
    BODY_NONE,
    BODY_UPLOAD,  /* in memory, up to limits.upload_bytes */
    BODY_REQUEST, /* in memory, up to limits.request_bytes */
    BODY_SPOOLED, /* in a file, up to limits.jar_bytes */
};

typedef bool route_handler(struct api_call *call, struct error *error);

struct api_route {
    const char *method;
    const char *path; /* a final "*" stands for any text */
    enum access role;
    enum route_run run;
    route_handler *handler;
    enum route_body body;
    struct parameter parameters[MAX_PARAMETERS];
};

/* Ends in a row without a method. */
extern const struct api_route routes[];

/* HEAD finds a GET. For ERROR_WRONG_METHOD, `*allowed` lists the path's methods, in `arena`. */
bool route_find(const char *method, const char *path, struct arena *arena,
                const struct api_route **route, const char **allowed, struct error *error);

/* Tags the answer, and sets `not_modified` if the caller has that one. */
bool call_set_etag(struct api_call *call, const char *tag, struct error *error);
/* Opens a nameless file in the data folder, unless `*file` is open, and appends. It blocks. */
bool call_spool(struct api_call *call, FILE **file, struct span bytes, struct error *error);
/* Moves `answer` to the end of `spooled`. */
bool call_spool_answer(void *call, struct error *error);
/* Records what the caller did, in the call's transaction. A NULL subject is lack of memory. */
bool call_audit(struct api_call *call, const char *action, const char *subject,
                struct error *error);

/* The store's empty text is null in JSON. */
static inline const char *text_or_null(const char *text)
{
    return text && *text ? text : NULL;
}

/* What the routes for lists and questions share. For the thread that has the call. */

enum {
    DEFAULT_PAGE_ROWS = 50,
    MAX_PAGE_ROWS = 1000
};

/* From `limit` and `offset`. */
struct page call_page(const struct api_call *call);
/* Empty if it was not given. */
const char *call_filter(const struct api_call *call, const char *name);
/* Fails, with the nearest names, if the parameter `build` names none. */
bool call_check_build(struct api_call *call, struct error *error);

/* A package with fewer devices has no name for this caller. */
int64_t call_min_package_devices(const struct api_call *call);
/* Those that the caller may see. */
bool call_list_jobs(struct api_call *call, struct job_rows *jobs, struct error *error);

/* Entries that /v1/status and the lists have in common. */
bool describe_build(struct api_call *call, const struct build_row *build, cJSON *entry,
                    struct error *error);
void describe_job_key(const struct job_key *key, cJSON *entry);
void describe_job(const struct job_row *job, cJSON *entry);
bool describe_result_files(struct api_call *call, int64_t result, struct error *error);

#endif

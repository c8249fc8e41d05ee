/*
 * The API. A route is a row and a static handler, side by side in one of the api_*.c files. Each of
 * those ends in a table of its rows, and route.c lists the tables. docs/openapi.json describes the
 * routes, and a test holds it to the tables.
 *
 * A handler runs once the caller's role and the parameters have been checked, on the thread that
 * its row chooses. It has the call to itself, and either fills `json` or appends to `answer`.
 */
#ifndef FLEETPROF_HTTP_ROUTE_H
#define FLEETPROF_HTTP_ROUTE_H

#include <stdatomic.h>
#include <stdio.h>

#include "http/access.h"
#include "http/outcomes.h"
#include "http/query.h"
#include "query/question.h"

enum {
    DEFAULT_PAGE_ROWS = 50,
    MAX_PAGE_ROWS = 1000
};

struct services {
    struct store *store;
    struct ingest *ingest;
    struct jobs *jobs;
};

struct http_header {
    const char *name;
    const char *value;
};

/* A request as its handler sees it. The request owns everything here. */
struct api_call {
    const struct api_route *route; /* NULL, for a request that matches none and gets no handler */
    const struct services *services;
    const struct config *config;
    const struct vitals *vitals; /* a copy, made as the request arrived */
    struct api_caller caller;
    bool is_certified; /* an upload came with its device's certificate */
    /*
     * The loop sets this, for good, once the caller has hung up or the daemon is stopping. It is
     * never NULL, and any thread may read it as often as it likes. A long handler that changes
     * nothing should then fail with ERROR_BUSY. One that makes a change should finish.
     */
    const atomic_bool *abandoned;
    const char *path_rest; /* what the route's "*" stands for */
    struct query_string query;
    const char *if_none_match; /* may be NULL */
    struct buffer body;
    FILE *file;            /* the body, for BODY_SPOOLED */
    struct tx *tx;         /* for RUN_READ, RUN_QUESTION and both writes */
    struct upload *upload; /* for RUN_UPLOAD */
    struct arena arena;    /* lasts until the answer is sent */

    cJSON *json;              /* an object; the answer, unless `content_type` is set */
    const char *content_type; /* of `answer`; it starts as the route's */
    struct buffer answer;
    FILE *spooled; /* if not NULL, the answer is sent from this file */
    int64_t spooled_bytes;
    const char *etag;
    bool not_modified;
    int64_t wait; /* for ERROR_TOO_OFTEN: until the caller may try again */
    bool revoked; /* for RUN_WRITE: the answer waits until no daemon relies on the token any more */
    const struct http_header *headers; /* extra ones, up to a row without a name; may be NULL */
};

/* Where a handler runs. */
enum route_run {
    RUN_READ,      /* in a snapshot of the store, beside other quick reads */
    RUN_QUESTION,  /* in a snapshot too, but on other threads, since it takes a merge's memory */
    RUN_WRITE,     /* in a transaction, on the store's writer */
    RUN_OWN_WRITE, /* the same, but it changes only the caller's device, and takes no turn */
    RUN_MERGE,     /* where it may wait for other merges */
    RUN_SLOW,      /* where it may take minutes, and makes its own transactions */
    RUN_PROBE,     /* once the store has answered, on a thread that nothing else holds up */
    RUN_AT_ONCE,   /* on the loop, so it must not block */
    RUN_UPLOAD,    /* on the loop, only to fill `upload`; ingest stores that and answers */
};

enum route_body {
    BODY_NONE,
    BODY_UPLOAD,  /* in memory, up to limits.upload_bytes */
    BODY_REQUEST, /* in memory, up to limits.request_bytes */
    BODY_SPOOLED, /* in a file, up to limits.jar_bytes */
    BODY_SECRET,  /* in memory, and short: what a URL would show in a proxy's log */
};

struct api_route {
    const char *method;
    const char *path; /* a final "*" stands for any text */
    enum access role; /* ACCESS_READ_OR_PUBLISH lets both in. Such a route must name no device */
    enum route_run run;
    bool (*handler)(struct api_call *call, struct error *error);
    enum route_body body;
    const char *content_type; /* of `answer`; NULL if the handler fills `json`, or chooses */
    struct parameter parameters[MAX_PARAMETERS];
};

/* A row's parameters. `sort` is an enum parameter_type without its prefix. */
/* clang-format off */
#define NEEDS(sort, name) {name, .type = PARAMETER_##sort, .required = true}
#define TAKES(sort, name) {name, .type = PARAMETER_##sort}
#define TAKES_UP_TO(limit, name) {name, .type = PARAMETER_NUMBER, .most = (limit)}
#define PAGED TAKES_UP_TO(MAX_PAGE_ROWS, "limit"), TAKES(NUMBER, "offset")
/* clang-format on */

/* Ends in NULL. Each table ends in a row without a method. */
extern const struct api_route *const route_tables[];

/*
 * Sets `call->route` and `call->path_rest`. HEAD finds a GET. For ERROR_WRONG_METHOD, `*allowed`
 * lists the path's methods, in the call's arena.
 */
bool route_find(struct api_call *call, const char *method, const char *path, const char **allowed,
                struct error *error);

/* The rest is for the thread that has the call. */

/* The page that a PAGED route was asked for. */
struct page call_page(const struct api_call *call);
/* A parameter's text; empty if it was not given. */
const char *call_filter(const struct api_call *call, const char *name);
/* Fails, and suggests similar names, if the parameter `build` is given and there is no such. */
bool call_check_build(struct api_call *call, struct error *error);
/* Fails if this parameter names result 0, which the code beneath takes for none. */
bool call_check_result(const struct api_call *call, const char *name, struct error *error);

/* The caller must not learn the name of a package that fewer devices have. */
int64_t call_min_package_devices(const struct api_call *call);
/* Lets the jobs of that sort through that the caller may see. */
struct job_filter call_job_filter(const struct api_call *call, enum job_sort sort);

/* Tags the answer, and sets `not_modified` if the caller has that version already. */
bool call_set_etag(struct api_call *call, const char *tag, struct error *error);
/* Appends to `*file`, which is first opened as a nameless file in the data folder. It blocks. */
bool call_spool(struct api_call *call, FILE **file, struct span bytes, struct error *error);
/* Moves `answer` to the end of `spooled`, for an answer that is too large for memory. */
bool call_spool_answer(void *call, struct error *error);
/* Records what the caller did, in the call's transaction. A NULL subject means memory ran out. */
bool call_audit(struct api_call *call, const char *action, const char *subject,
                struct error *error);

/* Entries that the answers of several files have in common. `page` is of the build's streams. */
bool describe_build(struct api_call *call, const struct build_row *build, struct page *page,
                    cJSON *entry, struct error *error);
/* Only those whose packages contain `match`, in any case. */
bool describe_streams(struct api_call *call, int64_t build, const char *match, struct page *page,
                      cJSON *entry, struct error *error);
void describe_labels(struct label_rows labels, cJSON *entry);
void describe_job_key(const struct job_key *key, cJSON *entry);
/* The options by which a command names the job, each after a blank; NULL if memory runs out. */
const char *call_job_options(struct api_call *call, const struct job_key *key);

/* The store's empty text is null in JSON. */
static inline const char *text_or_null(const char *text)
{
    return text && *text ? text : NULL;
}

#endif

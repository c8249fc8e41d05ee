/*
 * One request, from its headers to the end of its answer. The top of request.c describes its life.
 * It belongs to the loop's thread, except while it is suspended.
 */
#ifndef FLEETPROF_HTTP_REQUEST_H
#define FLEETPROF_HTTP_REQUEST_H

#include "http/server.h"

enum request_stage {
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_ANSWER
};

enum {
    LENGTH_UNKNOWN = -1
};

struct http_request;

/* Blocking work on a queue. */
typedef bool request_step(struct http_request *request, struct error *error);

struct http_request {
    struct http_server *server;
    struct peer *peer;
    struct MHD_Connection *connection;
    struct config *config;
    enum request_stage stage;
    struct api_call call;
    struct token_check token;
    uint64_t lease_ends; /* until then, by uv_hrtime(), its token need not be looked up again */

    struct error error;  /* the first failure, which becomes the answer */
    const char *allowed; /* the path's methods, for ERROR_WRONG_METHOD */

    int64_t length; /* of the body, as announced */
    int64_t received;
    struct portion connection_portion;
    struct portion body_portion;
    struct portion question_portion;
    struct portion answer_portion;
    bool is_download; /* a large answer is being sent, which the caller could ask for again */
    bool paced;       /* it has been counted among the strangers */
    bool rate_taken;  /* it used some of its device's allowance, which admit_fini() returns */

    bool suspended; /* it waits for us, and perhaps belongs to another thread */
    bool paused;    /* in the library; this outlasts `suspended` between two waits */
    struct task task;
    request_step *step;
    uint64_t work_started; /* in nanoseconds; 0 if it was refused before its route ran */
    union {
        struct upload upload;
        struct write write;
    };
};

static inline bool request_failed(const struct http_request *request)
{
    return request->error.code != ERROR_NONE;
}

/* request.c: libmicrohttpd's callbacks */
enum MHD_Result request_on_data(void *context, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *data,
                                size_t *size, void **request_context);
void request_on_end(void *context, struct MHD_Connection *connection, void **request_context,
                    enum MHD_RequestTerminationCode code);

/* The request's peer then has no deadline, and the library leaves it alone. */
void request_suspend(struct http_request *request);
/* The library then repeats its last call. */
void request_resume(struct http_request *request);
/* In place of request_resume(), once the body has ended: runs the route unless it has failed. */
void request_proceed(struct http_request *request);

/* callers.c. The first three may suspend the request, and put a failure in its `error`. */
void caller_find(struct http_request *request);
/* At the end of the body: looks for a revocation. After a wait it calls request_proceed(). */
void caller_confirm(struct http_request *request);
/* Before the answer: delays a stranger if there are many, so that they ask less often. */
void caller_pace(struct http_request *request);
/* A step for after a revocation has been committed. */
bool callers_outlast_leases(struct http_request *request, struct error *error);
/* For a timer. */
void callers_tick(struct http_server *server);

/* portions.c. These may drop other requests, and give ERROR_BUSY if there is no room even so. */
void portions_init(struct rooms *rooms);
bool hold_connection(struct http_request *request, struct error *error);
/* Charges nothing, but refuses a body that would find no room if it arrived now. */
bool hold_body_ahead(struct http_request *request, struct error *error);
bool hold_body(struct http_request *request, size_t more, struct error *error);
bool hold_question(struct http_request *request, struct error *error);
bool hold_answer(struct http_request *request, bool may_refuse, struct error *error);
void portions_end(struct http_request *request);
/* Whether it waits for its caller, with a body or a download under way. */
bool request_can_be_dropped(const struct http_request *request);
/* Takes back all that it holds. A body's sender gets `cause` as the answer; a download is cut. */
void request_drop(struct http_request *request, const struct error *cause);

/* admit.c */
/* Finds the route and the body's length, and makes the checks that need no token. */
bool admit_headers(struct http_request *request, const char *method, const char *path,
                   struct error *error);
/* Any thread. ERROR_BUSY if the daemon is stopping. */
bool admit_check_running(const struct http_request *request, struct error *error);
/* For a known caller: checks role, parameters, device, size and load. */
bool admit_call(struct http_request *request, struct error *error);
/* Gives back what admit_call() took. */
void admit_fini(struct http_request *request);

bool body_take(struct http_request *request, struct span piece, struct error *error);
/* Whether body_spool() is due before more is taken. */
bool body_is_full(const struct http_request *request);
/* A step that moves what is in memory to the call's file. */
bool body_spool(struct http_request *request, struct error *error);
void body_release(struct http_request *request);

/* answer.c */
/* Counts, logs and queues the answer or the error. */
enum MHD_Result answer_send(struct http_request *request);
/* Returns NULL if memory runs out. */
struct MHD_Response *answer_for_no_memory(void);

#endif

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
    struct digest token;

    struct error error;  /* the first failure, which becomes the answer */
    const char *allowed; /* the path's methods, for ERROR_WRONG_METHOD */
    int64_t wait;        /* until the device may upload again, for ERROR_TOO_OFTEN */

    int64_t length; /* of the body, as announced */
    int64_t received;
    int64_t body_held;   /* its part of the server's upload_bytes_held */
    int64_t answer_held; /* and of its answer_bytes_held */
    bool is_question;    /* it counts among the server's questions */
    bool rate_taken;     /* it used some of its device's allowance, which admit_fini() returns */

    bool suspended;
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

/*
 * One request, from its headers to the end of its answer; request.c tells the story. Private to
 * this folder, and to the loop's thread where nothing else is said.
 */
#ifndef FLEETPROF_HTTP_REQUEST_H
#define FLEETPROF_HTTP_REQUEST_H

#include "http/server.h"

enum stage {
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
    enum stage stage;
    struct api_call call;
    struct digest token;

    struct error error;  /* the first failure, which becomes the answer */
    const char *allowed; /* methods, for ERROR_WRONG_METHOD */
    int64_t wait;        /* for ERROR_TOO_OFTEN */

    int64_t length; /* of the body, as announced */
    int64_t received;
    int64_t body_held; /* what it adds to the vitals */
    int64_t answer_held;
    bool is_question; /* and counted among the server's */
    bool rate_taken;  /* and to be given back unless the upload is judged */

    struct task task;
    request_step *step;
    uint64_t work_started; /* nanoseconds */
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
/* Finds the route and the body's length, and refuses what needs no token to refuse. */
bool admit_headers(struct http_request *request, const char *method, const char *path,
                   struct error *error);
/* For a known caller: checks role, parameters, device, size and load. */
bool admit_call(struct http_request *request, struct error *error);
/* Gives back a question's place, and an upload's share of its device's rate if it is owed. */
void admit_fini(struct http_request *request);

/* body.c */
/* Checks the announced size against the limits, and makes room. */
bool body_prepare(struct http_request *request, struct error *error);
bool body_take(struct http_request *request, struct span piece, struct error *error);
/* Whether body_spool() is due before more is taken. */
bool body_is_full(const struct http_request *request);
/* A step that moves what is in memory to the call's file. */
bool body_spool(struct http_request *request, struct error *error);
void body_release(struct http_request *request);

/* work.c. Once a connection is suspended, the request is not the loop's until it is resumed. */

/* answer.c */
/* Counts, logs and queues the answer or the error. */
enum MHD_Result answer_send(struct http_request *request);
/* NULL if memory runs out. */
struct MHD_Response *answer_for_no_memory(void);

#endif

/*
 * Where the daemon is, one try at a request through libcurl, and what the end of that try means.
 * http.c decides when to try.
 */
#ifndef FLEETPROF_CLIENT_TRANSFER_H
#define FLEETPROF_CLIENT_TRANSFER_H

#include "http.h"

#include <curl/curl.h>

#define DEFAULT_SERVER "unix:/run/fleetprof/socket"

struct server_settings {
    const char *name;        /* as the user wrote it */
    const char *url;         /* a route follows it */
    const char *socket_path; /* this and the next four may be NULL */
    const char *token;
    const char *ca_file;
    const char *cert;
    const char *key;
    bool is_local;     /* so no proxy is used */
    const char *proxy; /* the variable that names the one in use, or NULL */
    bool insecure;
    size_t retries;
    bool retries_given;
    size_t timeout_seconds; /* 0 for none */
    bool timeout_given;
};

/*
 * Reads the common options, and the environment for those not given. Exits if one is wrong. libcurl
 * must have been started.
 */
struct server_settings server_from_settings(const cJSON *settings);

/* A local whole-number option. Exits if it is out of range. */
size_t setting_in_range(const cJSON *settings, const char *name, size_t lowest, size_t highest,
                        size_t otherwise);

enum transfer_ending {
    ENDING_ANSWERED,    /* well or not; another try would end the same */
    ENDING_DEFERRED,    /* the daemon did nothing, and named a time to come back */
    ENDING_UNCERTAIN,   /* the daemon may or may not have acted */
    ENDING_UNREACHABLE, /* nothing was sent */
};

struct http_transfer {
    struct client_request request;
    CURL *handle;
    struct curl_slist *headers;
    int descriptor; /* of a body that is streamed, or -1 */
    curl_off_t body_size;
    curl_off_t body_sent;
    struct buffer received;
    const char *own_fault; /* why a callback ended the transfer */
    char curl_message[CURL_ERROR_SIZE];
    curl_off_t retry_after_seconds;
};

/*
 * Prepares the transfer of `request`. Returns false, with the request's failure set, if the body
 * cannot be read. Call transfer_fini() in either case.
 */
bool transfer_init(struct http_transfer *transfer, const struct server_settings *server);
/* Call before each try. */
void transfer_rewind(struct http_transfer *transfer);
/* Fills in the request's outcome after a try. */
enum transfer_ending transfer_conclude(struct http_transfer *transfer,
                                       const struct server_settings *server, CURLcode code);
void transfer_fini(struct http_transfer *transfer);

#endif

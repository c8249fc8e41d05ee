/* A request's query parameters, checked against its route's. One thread at a time. */
#ifndef FLEETPROF_HTTP_QUERY_H
#define FLEETPROF_HTTP_QUERY_H

#include "api/limits.h"
#include "base/arena.h"
#include "store/rows.h"

enum {
    MAX_PARAMETERS = 16
};

enum parameter_type {
    PARAMETER_NAME,        /* as label_check() allows */
    PARAMETER_TEXT,        /* any printable text */
    PARAMETER_SWITCH,      /* 1, true or no value; 0 or false */
    PARAMETER_NUMBER,      /* from 0 to `most` */
    PARAMETER_DURATION,    /* such as 90d */
    PARAMETER_LABELS,      /* KEY=VALUE, repeatable; one of these to a route */
    PARAMETER_LABEL_TEXTS, /* KEY=VALUE as devices are chosen by: repeatable, even with one key */
};

struct parameter {
    const char *name; /* NULL ends a list that is shorter than MAX_PARAMETERS */
    enum parameter_type type;
    bool required;
    int64_t most; /* 0 for no limit */
};

/* Starts zeroed but for `declared`. What it keeps lives in the arena given to query_add(). */
struct query_string {
    const struct parameter *declared;
    const char *texts[MAX_PARAMETERS];
    int64_t numbers[MAX_PARAMETERS];
    struct strings lists[MAX_PARAMETERS];
    struct labels labels;
};

/* Takes one decoded parameter. `value.data` is NULL if it had no "=". */
bool query_add(struct query_string *query, struct span key, struct span value, struct arena *arena,
               struct error *error);
/* Fails if a required parameter is missing. */
bool query_check(const struct query_string *query, struct error *error);

/* Whether the route takes this parameter. */
bool query_declares(const struct query_string *query, const char *name);
/* These take the name of a declared parameter. Text that was not given is NULL. */
const char *query_text(const struct query_string *query, const char *name);
struct strings query_list(const struct query_string *query, const char *name);
bool query_switch(const struct query_string *query, const char *name);
int64_t query_number(const struct query_string *query, const char *name, int64_t otherwise);

#endif

/* Who is asking, and what they may do. Any thread. */
#ifndef FLEETPROF_HTTP_ACCESS_H
#define FLEETPROF_HTTP_ACCESS_H

#include "api/agent_plan.h"
#include "base/digest.h"
#include "store/store.h"

enum access {
    ACCESS_ANYONE,
    ACCESS_SUBMIT,
    ACCESS_READ,
    ACCESS_PUBLISH,
    ACCESS_ADMIN,
    /* These two are a phone's own, so not even an admin has them. */
    ACCESS_ENROL,
    ACCESS_AGENT, /* of a credential, and not of a token. It may submit too */
    /* No caller has this one. It is for a route that both of those roles may use. */
    ACCESS_READ_OR_PUBLISH
};

/* All zeros unless the caller is an agent. */
struct caller_agent {
    int64_t id;
    int64_t credential;
    int64_t expires;
    bool is_stopped;
};

struct api_caller {
    enum access role;
    int64_t token;      /* 0 for none; for an agent, the one that enrolled it */
    const char *device; /* NULL for any */
    const char *actor;  /* for the audit trail */
    struct caller_agent agent;
};

struct secret {
    char text[sizeof ENROL_TOKEN_PREFIX + 64];
};

const char *access_name(enum access role);
/* Takes a role that a token may have. */
bool access_parse(const char *name, enum access *role, struct error *error);
/* ERROR_FORBIDDEN unless the caller has the role, or one that includes it. */
bool access_check(const struct api_caller *caller, enum access needed, struct error *error);

/* A new token, and the digest to store in its place. */
bool access_new_token(enum access role, struct secret *token, struct digest *digest,
                      struct error *error);
/* The digest of the token in an Authorization header, which may be NULL. */
bool access_read_header(const char *header, struct digest *digest, struct error *error);
/* ERROR_UNAUTHENTICATED if the row is that of no token, or of a revoked or expired one. */
bool access_check_holds(const struct token_row *token, struct error *error);
bool access_is_enrol_token(const struct token_row *token);
/* The check for a caller. Any enrol token passes, since its one route still serves its phones. */
bool access_check_token(const struct token_row *token, struct error *error);
/* The caller that a valid token stands for. Its text is copied into the arena. */
bool access_identify(const struct token_row *token, struct arena *arena, struct api_caller *caller,
                     struct error *error);

#endif

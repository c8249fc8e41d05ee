/* Who is asking, and what they may do. Any thread. */
#ifndef FLEETPROF_HTTP_ACCESS_H
#define FLEETPROF_HTTP_ACCESS_H

#include "base/digest.h"
#include "store/store.h"

enum access {
    ACCESS_ANYONE,
    ACCESS_SUBMIT,
    ACCESS_READ,
    ACCESS_ADMIN
};

struct api_caller {
    enum access role;
    int64_t token;      /* 0 for none */
    const char *device; /* NULL for any */
    const char *actor;  /* for the audit trail */
};

struct secret {
    char text[sizeof "fp_" + 64];
};

const char *access_name(enum access role);
/* Takes a role that a token may have. */
bool access_parse(const char *name, enum access *role, struct error *error);
/* ERROR_FORBIDDEN unless the caller has the role, or is an admin. */
bool access_check(const struct api_caller *caller, enum access needed, struct error *error);

/* A new token, and the digest to store in its place. */
bool access_new_token(struct secret *token, struct digest *digest, struct error *error);
/* The digest of the token in an Authorization header, which may be NULL. */
bool access_read_header(const char *header, struct digest *digest, struct error *error);
/* Asks the store each time, so that a revocation holds at once. It blocks. */
bool access_identify(struct store *store, const struct digest *digest, struct arena *arena,
                     struct api_caller *caller, struct error *error);

#endif

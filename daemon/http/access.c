/* Roles and tokens. Only the digest of a token is stored, so a copy of the database admits nobody.
 */
#include "http/access.h"

#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "store/agents.h"

/* Lets secret scanners know a leaked token. */
#define TOKEN_PREFIX "fp_"

static const char *const role_names[] = {
    [ACCESS_ANYONE] = "anyone", [ACCESS_SUBMIT] = "submit",
    [ACCESS_READ] = "read",     [ACCESS_PUBLISH] = "publish",
    [ACCESS_ADMIN] = "admin",   [ACCESS_ENROL] = "enrol",
    [ACCESS_AGENT] = "agent",   [ACCESS_READ_OR_PUBLISH] = "read or publish",
};

const char *access_name(enum access role)
{
    return role_names[role];
}

bool access_parse(const char *name, enum access *role, struct error *error)
{
    for (*role = ACCESS_SUBMIT; *role <= ACCESS_ENROL; ++*role) {
        if (strcmp(role_names[*role], name) == 0) {
            return true;
        }
    }
    *role = ACCESS_ANYONE;
    return error_set(error, ERROR_INVALID,
                     "the role must be enrol, submit, read, publish or admin");
}

bool access_check(const struct api_caller *caller, enum access needed, struct error *error)
{
    if (needed == ACCESS_ANYONE || caller->role == needed) {
        return true;
    }
    if (caller->role == ACCESS_ADMIN && needed != ACCESS_ENROL && needed != ACCESS_AGENT) {
        return true;
    }
    if (needed == ACCESS_READ_OR_PUBLISH &&
        (caller->role == ACCESS_READ || caller->role == ACCESS_PUBLISH)) {
        return true;
    }
    if (caller->role == ACCESS_AGENT && needed == ACCESS_SUBMIT) {
        return !caller->agent.is_stopped ||
               error_set(error, ERROR_FORBIDDEN, "this device was removed");
    }
    return error_set(error, ERROR_FORBIDDEN, "this needs the role %s, and the token has %s",
                     role_names[needed], role_names[caller->role]);
}

bool access_new_token(enum access role, struct secret *token, struct digest *digest,
                      struct error *error)
{
    const char *prefix = role == ACCESS_ENROL ? ENROL_TOKEN_PREFIX : TOKEN_PREFIX;
    uint8_t bytes[(sizeof token->text - sizeof ENROL_TOKEN_PREFIX) / 2];

    if (getentropy(bytes, sizeof bytes) != 0) {
        return error_system(error, "random bytes");
    }
    hex_write(bytes, sizeof bytes, mempcpy(token->text, prefix, strlen(prefix)));
    *digest = digest_of(span_of_text(token->text));
    return true;
}

bool access_read_header(const char *header, struct digest *digest, struct error *error)
{
    static const char scheme[] = "Bearer ";

    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0) {
        return error_set(error, ERROR_UNAUTHENTICATED,
                         "this needs the header \"Authorization: Bearer TOKEN\"");
    }
    const char *start = header + strlen(scheme);
    struct span token = span_of_text(start + strspn(start, " "));
    while (token.size > 0 && strchr(" \t", token.data[token.size - 1])) {
        token.size--;
    }
    *digest = digest_of(token);
    return true;
}

bool access_check_holds(const struct token_row *token, struct error *error)
{
    if (token->id == 0 || token->revoked) {
        return error_set(error, ERROR_UNAUTHENTICATED, "the token is unknown or revoked");
    }
    if (token->expires != 0 && token->expires <= clock_now()) {
        return error_set(error, ERROR_UNAUTHENTICATED, "the token \"%s\" has expired", token->name);
    }
    return true;
}

bool access_is_enrol_token(const struct token_row *token)
{
    return token->id != 0 && strcmp(token->role, role_names[ACCESS_ENROL]) == 0;
}

bool access_check_token(const struct token_row *token, struct error *error)
{
    return access_is_enrol_token(token) || access_check_holds(token, error);
}

bool access_identify(const struct token_row *token, struct arena *arena, struct api_caller *caller,
                     struct error *error)
{
    if (token->agent) {
        caller->role = ACCESS_AGENT;
        caller->agent = (struct caller_agent){token->agent, token->credential, token->expires,
                                              token->agent_state != AGENT_ACTIVE};
    } else if (!access_parse(token->role, &caller->role, error)) {
        return error_set(error, ERROR_CORRUPT, "the token \"%s\" has an unknown role", token->name);
    }
    caller->token = token->id;
    caller->device = *token->device ? arena_text(arena, token->device) : NULL;
    caller->actor = arena_printf(arena, "token %s", token->name);
    if (!caller->actor || (*token->device && !caller->device)) {
        return error_no_memory(error);
    }
    return true;
}

/*
 * The normal path is one request with the credential. The phone enrols if it has none, if the
 * daemon does not know it, or if an update has brought another token. Enrolling again is harmless,
 * since the identity leads to the same device. So a credential that could not be saved, or whose
 * answer was lost, costs only that request.
 */
#include "enrolment.h"

#include <ctype.h>
#include <stdio.h>
#include <zlib.h>

#include "base/file.h"
#include "base/lines.h"
#include "base/log.h"

enum {
    MAX_TOKEN_FILE_BYTES = 64 << 10
};

struct fleet_token {
    char text[LABEL_MAX_BYTES + 1];
    int64_t checksum;
};

static bool is_enrol_token(struct span text)
{
    size_t end = strlen(ENROL_TOKEN_PREFIX);

    if (!span_has_prefix(text, ENROL_TOKEN_PREFIX) || text.size > LABEL_MAX_BYTES) {
        return false;
    }
    while (end < text.size && isxdigit(text.data[end])) {
        end++;
    }
    return end == text.size;
}

static bool parse_token(struct span content, struct fleet_token *token, struct error *error)
{
    struct lines lines;
    struct span line;
    struct span another;

    if (!lines_init(&lines, content, error)) {
        return false;
    }
    if (!lines_next(&lines, &line) || !is_enrol_token(line) || lines_next(&lines, &another)) {
        return error_set(error, ERROR_INVALID,
                         "it must hold one token, as 'fleetprof token add --role enrol' prints it");
    }
    snprintf(token->text, sizeof token->text, "%.*s", (int)line.size, (const char *)line.data);
    token->checksum = (int64_t)crc32(0, line.data, (uInt)line.size);
    return true;
}

static bool read_token(const char *path, struct fleet_token *token, struct error *error)
{
    struct buffer content = {0};
    bool ok = file_read(path, MAX_TOKEN_FILE_BYTES, &content, error);

    if (ok && !parse_token(buffer_span(&content), token, error)) {
        ok = error_wrap(error, "%s", path);
    }
    buffer_fini(&content);
    return ok;
}

static bool ask(struct enrolment *enrolment, const char *path, const char *build, const char *token,
                const struct span *body, struct agent_plan *plan, struct error *error)
{
    struct link *link = enrolment->link;

    link_begin(link, path);
    link_add(link, "build", build);
    if (!link_send(link, token, body, error)) {
        return false;
    }
    if (!agent_plan_read(buffer_span(&link->answer), enrolment->arena, plan, error)) {
        return error_wrap(error, "is %s fleetprofd?", link->server);
    }
    return true;
}

static bool enrol(struct enrolment *enrolment, const char *build, const struct fleet_token *token,
                  struct agent_plan *plan, struct error *error)
{
    struct account *account = &enrolment->account;
    struct span identity = span_of_text(account->identity);
    struct error failure;

    if (!ask(enrolment, "/v1/agent/enrolment", build, token->text, &identity, plan, error)) {
        return error_wrap(error, "cannot enrol");
    }
    /* A daemon that needs no more phones keeps no record of this one. */
    if (!*plan->credential && !*account->credential) {
        return true;
    }
    snprintf(account->credential, sizeof account->credential, "%s", plan->credential);
    account->token_checksum = token->checksum;
    if (*plan->credential) {
        log_info("enrolled as %s", plan->device);
    }
    if (!account_save(enrolment->folder, account, &failure)) {
        log_warning("%s", failure.message);
    }
    return true;
}

/* The old credential holds until the new one is used. So after any failure it simply stays. */
static void renew(struct enrolment *enrolment, const char *build)
{
    struct account renewed = enrolment->account;
    struct agent_plan plan;
    struct error error;

    if (!ask(enrolment, "/v1/agent/credential", build, renewed.credential, &(struct span){0}, &plan,
             &error)) {
        log_warning("cannot renew the credential: %s", error.message);
        return;
    }
    if (!*plan.credential) {
        return;
    }
    snprintf(renewed.credential, sizeof renewed.credential, "%s", plan.credential);
    if (!account_save(enrolment->folder, &renewed, &error)) {
        log_warning("cannot renew the credential: %s", error.message);
        return;
    }
    enrolment->account = renewed;
    log_info("renewed the credential");
}

static bool ask_with_credential(struct enrolment *enrolment, const char *build,
                                struct agent_plan *plan, struct error *error)
{
    if (!ask(enrolment, "/v1/agent/plan", build, enrolment->account.credential, NULL, plan,
             error)) {
        return false;
    }
    if (plan->renew) {
        renew(enrolment, build);
    }
    return true;
}

bool enrolment_get_plan(struct enrolment *enrolment, const char *build, struct agent_plan *plan,
                        struct error *error)
{
    const struct account *account = &enrolment->account;
    struct fleet_token token;
    struct error *token_failure = &enrolment->token_failure;
    bool has_token = read_token(enrolment->token_file, &token, token_failure);

    /* The new token may have other labels, and the old one may soon take its devices along. */
    if (*account->credential && has_token && token.checksum != account->token_checksum) {
        if (enrol(enrolment, build, &token, plan, error)) {
            return true;
        }
        *token_failure = *error;
    }
    if (*account->credential) {
        if (ask_with_credential(enrolment, build, plan, error)) {
            return true;
        }
        if (error->code != ERROR_UNAUTHENTICATED) {
            return false;
        }
    }
    if (!has_token) {
        *error = *token_failure;
        return false;
    }
    return enrol(enrolment, build, &token, plan, error);
}

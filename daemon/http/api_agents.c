/*
 * The routes that fleetprof-agent calls. A round asks for a plan, uploads, and reports.
 *
 * A phone proves who it is by its identity, a secret whose digest gives its name. So enrolling
 * again only replaces its credential, and a lost answer makes no second device. A phone that is not
 * needed is not enrolled at all, and costs no row.
 */
#include "api/agent_plan.h"
#include "base/clock.h"
#include "http/rates.h"
#include "http/route.h"
#include "store/agents.h"

#define PLAN_TYPE "text/plain; charset=utf-8"

enum {
    NAME_DIGITS = 16,
    /* A phone that was not enrolled asks this many times less often. */
    STRANGER_PATIENCE = 7
};

static struct agent_plan plan_to_stop(const struct api_call *call)
{
    return (struct agent_plan){.order = PLAN_STOP,
                               .reason = "this device was removed",
                               .every = call->config->agents.every};
}

static bool make_plan(struct api_call *call, const char *device, struct agent_plan *plan,
                      struct error *error)
{
    const struct upload_policy *policy = &call->config->policy;
    const struct limits *limits = &call->config->limits;
    struct build_demand demand;

    if (!store_find_demand(call->tx, &policy->agents, query_text(&call->query, "build"), device,
                           &call->arena, &demand, error)) {
        return false;
    }
    *plan = (struct agent_plan){.order = demand.refusal ? PLAN_WAIT : PLAN_SEND,
                                .reason = demand.refusal,
                                .every = call->config->agents.every,
                                .device = device};
    if (plan->order == PLAN_SEND) {
        plan->mark = demand.mark;
        plan->allowed_packages = policy->allowed_packages;
        plan->denied_packages = policy->denied_packages;
        plan->apps = policy->agents.apps;
        /* An item takes at least a byte of an agent's estimate. */
        plan->max_bytes = MIN(MIN(limits->upload_bytes, limits->inflated_bytes), limits->items);
        plan->max_groups = limits->groups;
    }
    return true;
}

static bool answer_with(struct api_call *call, struct agent_plan plan)
{
    agent_plan_write(&plan, &call->answer);
    return true;
}

/* The agent keeps the credential that it is calling with, in case this answer is lost. */
static bool answer_with_credential(struct api_call *call, int64_t agent, struct agent_plan plan,
                                   struct error *error)
{
    int64_t expires = clock_now() + call->config->agents.credential_lifetime;
    struct secret secret;
    struct digest digest;

    if (!access_new_token(ACCESS_AGENT, &secret, &digest, error)) {
        return false;
    }
    if (!store_add_credential(call->tx, agent, digest.hex, expires, call->caller.agent.credential,
                              error)) {
        return false;
    }
    plan.credential = secret.text;
    return answer_with(call, plan);
}

static bool take_rate(struct api_call *call, struct token_row *token, struct error *error)
{
    struct allowance allowance = {call->config->agents.enrolments_per_hour, HOUR};
    int64_t now = clock_now();

    /* Only a clock that was ahead leaves such a debt, and no refusal would ever cut it. */
    if (token->settled / 1000 > now + HOUR) {
        token->settled = 0;
    }
    if (allowance.count && !allowance_take(allowance, &token->settled, now, &call->wait)) {
        return error_set(error, ERROR_TOO_OFTEN,
                         "this token may enrol %lld devices an hour (agents.enrolments_per_hour)",
                         (long long)allowance.count);
    }
    return true;
}

/* Phones that change over from another token skip the rate, since an update brings all at once. */
static bool adopt(struct api_call *call, struct agent_row *agent, struct token_row *token,
                  struct error *error)
{
    int64_t quota = call->config->agents.devices_per_token;

    if (quota && token->devices_made >= quota) {
        return error_set(error, ERROR_QUOTA,
                         "this token may enrol %lld devices at most (agents.devices_per_token)",
                         (long long)quota);
    }
    if (!agent->id && !take_rate(call, token, error)) {
        return false;
    }
    if (!agent->id && !store_add_agent(call->tx, agent, clock_now(), error)) {
        return false;
    }
    return store_adopt_agent(call->tx, agent, token, error);
}

/* `agent->id` is 0 for a new phone. */
static bool identify(struct api_call *call, struct agent_row *agent, struct error *error)
{
    const char *identity = buffer_string(&call->body);

    if (!identity) {
        return error_no_memory(error);
    }
    if (call->body.size != AGENT_IDENTITY_DIGITS ||
        strspn(identity, "0123456789abcdef") != AGENT_IDENTITY_DIGITS) {
        return error_set(
            error, ERROR_INVALID,
            "the body must be the agent's identity: %d hexadecimal digits in lower case",
            AGENT_IDENTITY_DIGITS);
    }
    struct digest digest = digest_of(buffer_span(&call->body));
    struct agent_row newcomer = {
        .device = arena_printf(&call->arena, "phone-%.*s", NAME_DIGITS, digest.hex),
        .identity = arena_text(&call->arena, digest.hex),
        .build = query_text(&call->query, "build"),
    };
    if (!newcomer.device || !newcomer.identity) {
        return error_no_memory(error);
    }
    if (!store_find_agent(call->tx, newcomer.device, &call->arena, agent, error)) {
        return false;
    }
    if (!agent->id) {
        *agent = newcomer;
    }
    if (strcmp(agent->identity, newcomer.identity) != 0) {
        return error_set(error, ERROR_CONFLICT, "another phone has the name %s", agent->device);
    }
    return true;
}

static bool api_enrol(struct api_call *call, struct error *error)
{
    struct token_row token;
    struct agent_row agent;
    struct agent_plan plan;

    if (!store_get_token(call->tx, call->caller.token, &call->arena, &token, error)) {
        return false;
    }
    if (!identify(call, &agent, error)) {
        return false;
    }
    if (agent.state == AGENT_STOPPED) {
        return answer_with(call, plan_to_stop(call));
    }
    /* A token's own phones outlast it, even if a restore has lost their credentials. */
    bool is_own = agent.id && agent.token == token.id && agent.state == AGENT_ACTIVE;
    if (!is_own && !access_check_holds(&token, error)) {
        return false;
    }
    if (agent.state == AGENT_LEAVING) {
        return error_set(error, ERROR_BUSY, "this device is being removed");
    }
    if (!make_plan(call, agent.device, &plan, error)) {
        return false;
    }
    if (!agent.id && plan.order != PLAN_SEND) {
        plan.device = NULL;
        plan.every *= STRANGER_PATIENCE;
        return answer_with(call, plan);
    }
    if (!is_own && !adopt(call, &agent, &token, error)) {
        return false;
    }
    return answer_with_credential(call, agent.id, plan, error);
}

static bool api_plan(struct api_call *call, struct error *error)
{
    const struct caller_agent *agent = &call->caller.agent;
    struct agent_plan plan;

    if (agent->is_stopped) {
        return answer_with(call, plan_to_stop(call));
    }
    if (!make_plan(call, call->caller.device, &plan, error)) {
        return false;
    }
    /* By our clock, since a phone's may be wrong. */
    plan.renew = agent->expires - clock_now() < call->config->agents.credential_lifetime / 2;
    return answer_with(call, plan);
}

static bool api_renew(struct api_call *call, struct error *error)
{
    struct agent_row agent;
    struct agent_plan plan;

    if (!store_find_agent(call->tx, call->caller.device, &call->arena, &agent, error)) {
        return false;
    }
    if (agent.id != call->caller.agent.id || agent.state != AGENT_ACTIVE) {
        return error_set(error, ERROR_FORBIDDEN, "this device was removed");
    }
    if (!make_plan(call, agent.device, &plan, error)) {
        return false;
    }
    return answer_with_credential(call, agent.id, plan, error);
}

static bool api_report(struct api_call *call, struct error *error)
{
    const struct agent_report report = {
        .agent = call->caller.agent.id,
        .credential = call->caller.agent.credential,
        .device = call->caller.device,
        .build = query_text(&call->query, "build"),
        .trouble = call_filter(call, "trouble"),
        .labels = call->query.labels,
        .is_current = query_switch(&call->query, "current"),
        .time = clock_now(),
    };

    if (strlen(report.trouble) > AGENT_TROUBLE_BYTES) {
        return error_set(error, ERROR_INVALID, "the trouble may have %d bytes at most",
                         AGENT_TROUBLE_BYTES);
    }
    json_text(call->json, "device", report.device);
    return store_commit_report(call->tx, &report, error);
}

/* clang-format off */
const struct api_route agents_routes[] = {
    {"POST", "/v1/agent/enrolment", ACCESS_ENROL, RUN_WRITE, .handler = api_enrol,
     .body = BODY_SECRET, .content_type = PLAN_TYPE, .parameters = {NEEDS(NAME, "build")}},
    {"GET", "/v1/agent/plan", ACCESS_AGENT, RUN_READ, .handler = api_plan,
     .content_type = PLAN_TYPE, .parameters = {NEEDS(NAME, "build")}},
    {"POST", "/v1/agent/credential", ACCESS_AGENT, RUN_WRITE, .handler = api_renew,
     .content_type = PLAN_TYPE, .parameters = {NEEDS(NAME, "build")}},
    {"POST", "/v1/agent/report", ACCESS_AGENT, RUN_OWN_WRITE, .handler = api_report,
     .parameters = {NEEDS(NAME, "build"), TAKES(SWITCH, "current"), TAKES(TEXT, "trouble"),
                    TAKES(LABELS, "label")}},
    {0},
};
/* clang-format on */

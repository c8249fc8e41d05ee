#include "store/agents.h"

#include "base/pattern.h"
#include "store/internal.h"

bool store_find_agent(struct tx *tx, const char *device, struct arena *arena,
                      struct agent_row *agent, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT id, device, identity, token,"
                       " (SELECT name FROM tokens WHERE tokens.id = token), state, build, trouble"
                       " FROM agents WHERE device = $1",
                       TEXT(device)),
                   INTO(agent, id, device, identity, token, token_name, state, build, trouble),
                   arena, error);
}

bool store_add_token_labels(struct tx *tx, const char *token, struct labels labels,
                            struct error *error)
{
    for (size_t i = 0; i < labels.count; i++) {
        if (!sql_run(tx,
                     SQL("INSERT INTO token_labels"
                         " VALUES ((SELECT id FROM tokens WHERE name = $1), $2, $3)",
                         TEXT(token), TEXT(labels.at[i].name), TEXT(labels.at[i].value)),
                     error)) {
            return false;
        }
    }
    return true;
}

bool store_list_token_labels(struct tx *tx, int64_t token, struct arena *arena,
                             struct label_rows *labels, struct error *error)
{
    return sql_rows(
        tx, SQL("SELECT name, value FROM token_labels WHERE token = $1 ORDER BY name", INT(token)),
        INTO_LIST(labels, name, value), arena, error);
}

bool store_count_agents(struct tx *tx, int64_t token, int64_t *count, struct error *error)
{
    return sql_integer(tx,
                       SQL("SELECT count(*) FROM agents WHERE token = $1 AND state = $2",
                           INT(token), INT(AGENT_ACTIVE)),
                       count, error);
}

bool store_add_agent(struct tx *tx, struct agent_row *agent, int64_t now, struct error *error)
{
    if (!sql_run(tx,
                 SQL("INSERT INTO devices (name, first_seen, last_upload) VALUES ($1, $2, $2)"
                     " ON CONFLICT (name) DO NOTHING",
                     TEXT(agent->device), INT(now)),
                 error)) {
        return false;
    }
    return sql_integer(tx,
                       SQL("INSERT INTO agents (device, identity, token, state, build, trouble)"
                           " VALUES ($1, $2, 0, $3, $4, '') RETURNING id",
                           TEXT(agent->device), TEXT(agent->identity), INT(AGENT_ACTIVE),
                           TEXT(agent->build)),
                       &agent->id, error);
}

bool store_adopt_agent(struct tx *tx, const struct agent_row *agent, const struct token_row *token,
                       struct error *error)
{
    int64_t device;

    if (!lock_device_now(tx, agent->device, &device, error)) {
        return false;
    }
    if (!count_in_token(tx, token->id, (struct quota){.devices = 1}, error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("UPDATE tokens SET settled = $2 WHERE id = $1", INT(token->id),
                     INT(token->settled)),
                 error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("UPDATE agents SET token = $2 WHERE id = $1", INT(agent->id), INT(token->id)),
                 error)) {
        return false;
    }
    return fix_labels(tx, device, token->id, error);
}

bool store_add_credential(struct tx *tx, int64_t agent, const char *sha256, int64_t expires,
                          int64_t kept, struct error *error)
{
    if (!sql_run(
            tx, SQL("DELETE FROM credentials WHERE agent = $1 AND id <> $2", INT(agent), INT(kept)),
            error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("INSERT INTO credentials (agent, sha256, expires) VALUES ($1, $2, $3)",
                       INT(agent), TEXT(sha256), INT(expires)),
                   error);
}

bool store_dismiss_agents(struct tx *tx, const char *token, int64_t *count, struct error *error)
{
    bool has_other_role;

    if (!sql_exists(tx,
                    SQL("SELECT 1 FROM tokens WHERE name = $1 AND role <> 'enrol'", TEXT(token)),
                    &has_other_role, error)) {
        return false;
    }
    if (has_other_role) {
        return error_set(error, ERROR_INVALID, "only an enrol token can take its devices along");
    }
    if (!sql_run(tx,
                 SQL("UPDATE agents SET state = $2, trouble = '' WHERE state = $3"
                     " AND token = (SELECT id FROM tokens WHERE name = $1)",
                     TEXT(token), INT(AGENT_LEAVING), INT(AGENT_ACTIVE)),
                 error)) {
        return false;
    }
    *count = sql_changes(tx);
    if (!sql_run(tx,
                 SQL("DELETE FROM credentials"
                     " WHERE agent IN (SELECT id FROM agents WHERE " IS_LEAVING ")"),
                 error)) {
        return false;
    }
    return store_revoke_token(tx, token, error);
}

/* Counting stops at the number that matters, so a build with a million devices costs no more. */
bool standing_ask(struct tx *tx, const char *device, const char *build, int64_t most_devices,
                  struct arena *arena, struct device_standing *standing, struct error *error)
{
    return sql_ask(
        tx,
        SQL("SELECT device, items, coalesce(mark, ''),"
            " CASE WHEN id IS NULL THEN (SELECT 1 FROM removed_builds WHERE name = $2) END,"
            " CASE WHEN device IS NULL AND $3 > 0 THEN (SELECT count(*) FROM (SELECT 1"
            "  FROM device_builds AS other WHERE other.build = wanted.id LIMIT $3) AS others) END"
            " FROM (SELECT (SELECT id FROM builds WHERE name = $2) AS id) AS wanted"
            " LEFT JOIN device_builds ON build = wanted.id"
            " AND device = (SELECT id FROM devices WHERE name = $1)",
            TEXT(device), TEXT(build), INT(most_devices)),
        INTO(standing, has_build, items, mark, was_removed, devices), arena, error);
}

const char *standing_refusal(const struct device_standing *standing,
                             const struct agent_policy *policy, const char *build)
{
    if (policy->builds.count > 0 && !patterns_match(&policy->builds, build)) {
        return "this build is not among agents.builds";
    }
    if (standing->has_build) {
        return NULL;
    }
    if (standing->was_removed) {
        return "this build was removed";
    }
    if (policy->devices_per_build && standing->devices >= policy->devices_per_build) {
        return "this build has enough devices";
    }
    return NULL;
}

bool store_find_demand(struct tx *tx, const struct agent_policy *policy, const char *build,
                       const char *device, struct arena *arena, struct build_demand *demand,
                       struct error *error)
{
    struct device_standing standing;

    if (!standing_ask(tx, device, build, policy->devices_per_build, arena, &standing, error)) {
        return false;
    }
    if (!sql_await(tx, error)) {
        return false;
    }
    *demand = (struct build_demand){standing_refusal(&standing, policy, build), standing.mark};
    return true;
}

/* What a report's device has, once it is locked. */
struct reporter {
    int64_t device;
    int64_t is_active;
    struct stored_labels labels;
    int64_t repeated_members;
};

#define MEMBERS_ON_BUILD                                                                           \
    " WHERE device = (SELECT id FROM devices WHERE name = $1) AND EXISTS (SELECT 1"                \
    " FROM streams JOIN builds ON build = builds.id WHERE streams.id = stream AND name = $2)"

static bool look_up_reporter(struct tx *tx, const struct agent_report *report, struct arena *arena,
                             struct reporter *reporter, struct error *error)
{
    if (!lock_device(tx, report->device, &reporter->device, error)) {
        return false;
    }
    if (!sql_ask(tx,
                 SQL("UPDATE agents SET build = $2, trouble = $3 WHERE id = $1 AND state = $4"
                     " RETURNING 1",
                     INT(report->agent), TEXT(report->build), TEXT(report->trouble),
                     INT(AGENT_ACTIVE)),
                 INTO_VALUE(&reporter->is_active), NULL, error)) {
        return false;
    }
    if (!labels_ask(tx, report->device, arena, &reporter->labels, error)) {
        return false;
    }
    if (report->is_current && !sql_ask(tx,
                                       SQL("SELECT count(*) FROM members" MEMBERS_ON_BUILD,
                                           TEXT(report->device), TEXT(report->build)),
                                       INTO_VALUE(&reporter->repeated_members), NULL, error)) {
        return false;
    }
    return sql_await(tx, error);
}

static bool note_repeat(struct tx *tx, const struct agent_report *report, struct error *error)
{
    if (!sql_run(tx,
                 SQL("UPDATE members SET last_upload = $3" MEMBERS_ON_BUILD, TEXT(report->device),
                     TEXT(report->build), INT(report->time)),
                 error)) {
        return false;
    }
    return note_build_activity(tx, report->build, report->time, error);
}

static bool write_report(struct tx *tx, const struct agent_report *report,
                         const struct reporter *reporter, struct arena *arena, struct error *error)
{
    struct stored_labels labels;

    if (!labels_apply(reporter->labels, report->labels, LABEL_FROM_REPORT, arena, &labels, error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM credentials WHERE agent = $1 AND id < $2", INT(report->agent),
                     INT(report->credential)),
                 error)) {
        return false;
    }
    if (!note_device_activity(tx, reporter->device, report->time, error)) {
        return false;
    }
    if (!labels_write(tx, reporter->device, reporter->labels, labels, error)) {
        return false;
    }
    return reporter->repeated_members == 0 || note_repeat(tx, report, error);
}

bool store_commit_report(struct tx *tx, const struct agent_report *report, struct error *error)
{
    struct arena arena = {0};
    struct reporter reporter = {0};
    bool ok = look_up_reporter(tx, report, &arena, &reporter, error);

    if (ok && reporter.is_active) {
        ok = write_report(tx, report, &reporter, &arena, error);
    }
    arena_fini(&arena);
    return ok;
}

bool store_list_troubles(struct tx *tx, int64_t limit, struct arena *arena,
                         struct trouble_rows *troubles, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT trouble, build, count(*) FROM agents WHERE trouble <> ''"
                        " GROUP BY trouble, build ORDER BY count(*) DESC, trouble, build LIMIT $1",
                        INT(limit)),
                    INTO_LIST(troubles, trouble, build, agents), arena, error);
}

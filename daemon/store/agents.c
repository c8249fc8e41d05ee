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

    if (!sql_integer(tx, SQL("SELECT id FROM devices WHERE name = $1", TEXT(agent->device)),
                     &device, error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("UPDATE tokens SET devices_made = devices_made + 1, settled = $2"
                     " WHERE id = $1",
                     INT(token->id), INT(token->settled)),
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
static bool has_enough_devices(struct tx *tx, int64_t build, int64_t needed, bool *enough,
                               struct error *error)
{
    *enough = false;
    if (needed == 0) {
        return true;
    }
    return sql_exists(tx,
                      SQL("SELECT 1 FROM device_builds WHERE build = $1 LIMIT 1 OFFSET $2",
                          INT(build), INT(needed - 1)),
                      enough, error);
}

bool store_find_demand(struct tx *tx, const struct agent_policy *policy, const char *build,
                       const char *device, struct arena *arena, struct build_demand *demand,
                       struct error *error)
{
    struct {
        int64_t build;
        int64_t device; /* 0 unless it has uploaded for the build */
        const char *mark;
    } known;
    bool is_refused = false;

    *demand = (struct build_demand){.mark = ""};
    if (policy->builds.count > 0 && !patterns_match(&policy->builds, build)) {
        demand->refusal = "this build is not among agents.builds";
        return true;
    }
    if (!sql_row(tx,
                 SQL("SELECT id, device, mark FROM builds LEFT JOIN device_builds ON build = id"
                     " AND device = (SELECT id FROM devices WHERE name = $2) WHERE name = $1",
                     TEXT(build), TEXT(device)),
                 INTO(&known, build, device, mark), arena, error)) {
        return false;
    }
    if (known.device) {
        demand->mark = known.mark;
        return true;
    }
    if (known.build) {
        bool ok =
            has_enough_devices(tx, known.build, policy->devices_per_build, &is_refused, error);
        demand->refusal = is_refused ? "this build has enough devices" : NULL;
        return ok;
    }
    bool ok = sql_exists(tx, SQL("SELECT 1 FROM removed_builds WHERE name = $1", TEXT(build)),
                         &is_refused, error);
    demand->refusal = is_refused ? "this build was removed" : NULL;
    return ok;
}

static bool check_demand(struct tx *tx, const struct upload_record *upload, struct arena *arena,
                         struct error *error)
{
    const struct agent_upload *agent = &upload->agent;
    struct build_demand demand;

    if (!store_find_demand(tx, agent->policy, upload->build, upload->device, arena, &demand,
                           error)) {
        return false;
    }
    if (demand.refusal) {
        return error_set(error, ERROR_FORBIDDEN, "%s", demand.refusal);
    }
    /* It would only take one of the build's places. */
    if (upload->changes.count == 0 && !upload->is_repeat) {
        return error_set(error, ERROR_FORBIDDEN, "the upload has no sample that is wanted");
    }
    if (*upload->package && !strings_contain(&agent->policy->apps, upload->package)) {
        return error_set(error, ERROR_FORBIDDEN, "this app is not among agents.apps");
    }
    bool is_repeat = agent->mark && strcmp(agent->mark, demand.mark) == 0;
    if (agent->base && strcmp(agent->base, demand.mark) != 0 && !is_repeat) {
        return error_set(error, ERROR_NOT_FOUND,
                         "the daemon lacks the upload that this difference builds on");
    }
    return true;
}

bool check_agent_upload(struct tx *tx, const struct upload_record *upload, struct error *error)
{
    struct arena arena = {0};
    bool is_active;

    /* The credential held when the upload began, but the device may have been removed since. */
    if (!sql_exists(tx,
                    SQL("SELECT 1 FROM agents WHERE id = $1 AND state = $2", INT(upload->agent.id),
                        INT(AGENT_ACTIVE)),
                    &is_active, error)) {
        return false;
    }
    if (!is_active) {
        return error_set(error, ERROR_FORBIDDEN, "this device was removed");
    }
    bool ok = check_demand(tx, upload, &arena, error);
    arena_fini(&arena);
    return ok;
}

static bool note_repeat(struct tx *tx, int64_t device, const struct agent_report *report,
                        struct error *error)
{
    if (!sql_run(tx,
                 SQL("UPDATE members SET last_upload = $3 WHERE device = $1 AND EXISTS (SELECT 1"
                     " FROM streams JOIN builds ON build = builds.id"
                     " WHERE streams.id = stream AND name = $2)",
                     INT(device), TEXT(report->build), INT(report->time)),
                 error)) {
        return false;
    }
    if (sql_changes(tx) == 0) {
        return true;
    }
    return sql_run(tx,
                   SQL("UPDATE builds SET last_active = $2 WHERE name = $1", TEXT(report->build),
                       INT(report->time)),
                   error);
}

bool store_commit_report(struct tx *tx, const struct agent_report *report, struct error *error)
{
    int64_t device;

    if (!sql_run(tx,
                 SQL("UPDATE agents SET build = $2, trouble = $3 WHERE id = $1 AND state = $4",
                     INT(report->agent), TEXT(report->build), TEXT(report->trouble),
                     INT(AGENT_ACTIVE)),
                 error)) {
        return false;
    }
    if (sql_changes(tx) == 0) {
        return true;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM credentials WHERE agent = $1 AND id < $2", INT(report->agent),
                     INT(report->credential)),
                 error)) {
        return false;
    }
    if (!sql_integer(tx,
                     SQL("UPDATE devices SET last_upload = $2 WHERE name = $1 RETURNING id",
                         TEXT(report->device), INT(report->time)),
                     &device, error)) {
        return false;
    }
    if (!set_labels(tx, device, report->labels, LABEL_FROM_REPORT, error)) {
        return false;
    }
    return !report->is_current || note_repeat(tx, device, report, error);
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

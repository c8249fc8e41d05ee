/* What admins keep: tokens, stored files, and the trail of their actions. */
#include <assert.h>

#include "base/clock.h"
#include "base/digest.h"
#include "base/nearest.h"
#include "store/agents.h"
#include "store/internal.h"

#define TOKEN_COLUMNS                                                                              \
    "id, name, role, device, created, expires, revoked,"                                           \
    " (SELECT sum(devices_made) FROM token_counts WHERE token = tokens.id), settled"
#define TOKEN_MEMBERS id, name, role, device, created, expires, revoked, devices_made, settled
#define FILE_COLUMNS "name, version, length(content), sha256, stored"
#define FILE_MEMBERS name, version, size, sha256, stored

bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error)
{
    struct sql_query query = sql_open(tx, names, error);
    struct nearest nearest;
    const char *other;

    nearest_init(&nearest, name);
    while (sql_next(&query, INTO_VALUE(&other), NULL)) {
        nearest_offer(&nearest, other);
    }
    if (!sql_close(&query)) {
        return false;
    }
    if (nearest.count == 0) {
        return error_set(error, ERROR_NOT_FOUND, "there is no %s \"%s\"; %s", what, name, advice);
    }
    error_format(error, ERROR_NOT_FOUND, "there is no %s \"%s\"", what, name);
    return nearest_suggest(&nearest, error);
}

static bool refuse_taken_name(struct tx *tx, const char *name, struct error *error)
{
    bool enrols;

    if (!sql_exists(tx, SQL("SELECT 1 FROM tokens WHERE name = $1 AND role = 'enrol'", TEXT(name)),
                    &enrols, error)) {
        return false;
    }
    return error_set(error, ERROR_CONFLICT, "there is a token \"%s\" already; %s", name,
                     enrols ? "choose another name, since its devices go by that one"
                            : "revoke it, or choose another name");
}

bool store_add_token(struct tx *tx, const struct token_row *token, const char *sha256,
                     struct error *error)
{
    if (!sql_run(tx,
                 SQL("INSERT INTO tokens (name, sha256, role, device, created, expires)"
                     " VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name) DO NOTHING",
                     TEXT(token->name), TEXT(sha256), TEXT(token->role), TEXT(token->device),
                     INT(token->created), INT(token->expires)),
                 error)) {
        return false;
    }
    if (sql_changes(tx) != 1) {
        return refuse_taken_name(tx, token->name, error);
    }
    return true;
}

static const char select_token[] =
    "SELECT " TOKEN_COLUMNS ", 0, 0, 0 FROM tokens WHERE sha256 = $1 UNION ALL"
    " SELECT token, device, 'agent', device, 0, expires, 0, 0, 0, credentials.id, agent, state"
    " FROM credentials JOIN agents ON agent = agents.id WHERE sha256 = $1";

bool store_find_tokens(struct tx *tx, const struct digest *digests, size_t count,
                       struct arena *arena, struct token_row *tokens, struct error *error)
{
    assert(count <= SQL_AHEAD);
    for (size_t i = 0; i < count; i++) {
        if (!sql_send_ahead(tx, SQL(select_token, TEXT(digests[i].hex)), error)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!sql_row(tx, SQL(select_token, TEXT(digests[i].hex)),
                     INTO(&tokens[i], TOKEN_MEMBERS, credential, agent, agent_state), arena,
                     error)) {
            return false;
        }
    }
    return true;
}

bool store_get_token(struct tx *tx, int64_t id, struct arena *arena, struct token_row *token,
                     struct error *error)
{
    *token = (struct token_row){0};
    return sql_row(tx, SQL("SELECT " TOKEN_COLUMNS " FROM tokens WHERE id = $1", INT(id)),
                   INTO(token, TOKEN_MEMBERS), arena, error);
}

bool store_list_tokens(struct tx *tx, struct arena *arena, struct token_rows *tokens,
                       struct error *error)
{
    return sql_rows(tx, SQL("SELECT " TOKEN_COLUMNS " FROM tokens ORDER BY name"),
                    INTO_LIST(tokens, TOKEN_MEMBERS), arena, error);
}

bool sweep_tokens(struct tx *tx, struct error *error)
{
    return sql_run(tx,
                   SQL("DELETE FROM tokens WHERE revoked = 1 AND NOT EXISTS"
                       " (SELECT 1 FROM agents WHERE token = tokens.id AND state <> $1)",
                       INT(AGENT_STOPPED)),
                   error);
}

bool store_revoke_token(struct tx *tx, const char *name, struct error *error)
{
    if (!sql_run(tx, SQL("UPDATE tokens SET revoked = 1 WHERE name = $1", TEXT(name)), error)) {
        return false;
    }
    if (sql_changes(tx) != 1) {
        return no_such_name(tx, "token", name, SQL("SELECT name FROM tokens ORDER BY name"),
                            "`fleetprof token list` lists them", error);
    }
    return sweep_tokens(tx, error);
}

static bool no_such_file(struct tx *tx, const char *name, struct error *error)
{
    return no_such_name(tx, "stored file", name, SQL("SELECT name FROM files ORDER BY name"),
                        "store it with `fleetprof file put`", error);
}

bool store_put_file(struct tx *tx, const char *name, struct span content, int64_t now,
                    struct error *error)
{
    struct digest digest = digest_of(content);

    return sql_run(tx,
                   SQL("INSERT INTO files VALUES ($1, 1, $2, $3, $4) ON CONFLICT (name) DO UPDATE"
                       " SET version = files.version + 1, sha256 = $2, stored = $3, content = $4"
                       " WHERE files.sha256 <> $2",
                       TEXT(name), TEXT(digest.hex), INT(now), BLOB(content)),
                   error);
}

bool store_has_file(struct tx *tx, const char *name, bool *found, struct error *error)
{
    return sql_exists(tx, SQL("SELECT 1 FROM files WHERE name = $1", TEXT(name)), found, error);
}

bool store_get_file(struct tx *tx, const char *name, struct arena *arena, struct file_row *file,
                    struct error *error)
{
    if (!sql_row(tx, SQL("SELECT " FILE_COLUMNS ", content FROM files WHERE name = $1", TEXT(name)),
                 INTO(file, FILE_MEMBERS, content), arena, error)) {
        return false;
    }
    return file->name || no_such_file(tx, name, error);
}

bool store_list_files(struct tx *tx, struct arena *arena, struct file_rows *files,
                      struct error *error)
{
    return sql_rows(tx, SQL("SELECT " FILE_COLUMNS " FROM files ORDER BY name"),
                    INTO_LIST(files, FILE_MEMBERS), arena, error);
}

bool store_remove_file(struct tx *tx, const char *name, struct error *error)
{
    if (!note_deletion(tx, error)) {
        return false;
    }
    if (!sql_run(tx, SQL("DELETE FROM files WHERE name = $1", TEXT(name)), error)) {
        return false;
    }
    return sql_changes(tx) == 1 || no_such_file(tx, name, error);
}

bool store_audit(struct tx *tx, const char *actor, const char *action, const char *subject,
                 struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO audit (time, actor, action, subject) VALUES ($1, $2, $3, $4)",
                       INT(clock_now()), TEXT(actor), TEXT(action), TEXT(subject)),
                   error);
}

bool store_list_audit(struct tx *tx, int64_t before, int64_t limit, struct arena *arena,
                      struct audit_rows *actions, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT id, time, actor, action, subject FROM audit WHERE id < $1"
                        " ORDER BY id DESC LIMIT $2",
                        INT(before), INT(limit)),
                    INTO_LIST(actions, id, time, actor, action, subject), arena, error);
}

/* The commands that look after devices, tokens and stored files, and read the audit log. */
#include "command.h"

static const struct cli_option set_aside_options[] = {
    {"reason", "TEXT", OPTION_TEXT, 0, "why, for the reports and lists that name the device"},
    {0},
};

static const struct cli_option token_options[] = {
    {"role", "enrol|submit|read|publish|admin", OPTION_TEXT, OPTION_REQUIRED,
     "what the token may do"},
    {"device", "D", OPTION_TEXT, 0, "let it submit for this device only"},
    {"expires", "DURATION", OPTION_TEXT, 0, "its lifetime, such as 90d (default: for ever)"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS,
     "give this label to each device that it enrols"},
    {0},
};

static const struct cli_option revoke_options[] = {
    {"remove-devices", NULL, OPTION_SWITCH, OPTION_LOCAL,
     "also remove the devices that it has enrolled, with their data"},
    {0},
};

static const struct cli_option audit_options[] = {
    {"limit", "N", OPTION_WHOLE, 0, "list this many (default: 100)"},
    {"before", "ID", OPTION_WHOLE, 0, "list those older than this one"},
    {0},
};

static const struct table_column token_columns[] = {
    {"NAME", "name", COLUMN_TEXT},       {"ROLE", "role", COLUMN_TEXT},
    {"DEVICE", "device", COLUMN_TEXT},   {"CREATED", "created", COLUMN_TEXT},
    {"EXPIRES", "expires", COLUMN_TEXT}, {"REVOKED", "revoked", COLUMN_TEXT},
    {"AGENTS", "agents", COLUMN_NUMBER}, {"DEVICES MADE", "devices_made", COLUMN_NUMBER},
    {"LABELS", "labels", COLUMN_LIST},   {0},
};

static const struct table_column stored_file_columns[] = {
    {"NAME", "name", COLUMN_TEXT},      {"VERSION", "version", COLUMN_NUMBER},
    {"SIZE", "size", COLUMN_BYTES},     {"STORED", "stored", COLUMN_TEXT},
    {"SHA-256", "sha256", COLUMN_TEXT}, {0},
};

static const struct table_column audit_columns[] = {
    {"ID", "id", COLUMN_NUMBER},         {"TIME", "time", COLUMN_TEXT},
    {"ACTOR", "actor", COLUMN_TEXT},     {"ACTION", "action", COLUMN_TEXT},
    {"SUBJECT", "subject", COLUMN_TEXT}, {0},
};

void show_removed(const cJSON *answer)
{
    say("Removed %s.", json_string(answer, "removed", "it"));
}

static void show_set_aside(const cJSON *answer)
{
    say("From now on, %s takes no part in merges.", json_string(answer, "device", "it"));
}

static void show_admitted(const cJSON *answer)
{
    say("From now on, %s takes part even if it is an outlier.",
        json_string(answer, "device", "it"));
}

static void show_reset(const cJSON *answer)
{
    say("From now on, %s takes part unless it is an outlier.", json_string(answer, "device", "it"));
}

static enum exit_status revoke_run(const struct cli_call *call)
{
    bool with_devices = json_flag(call->settings, "remove_devices");
    const cJSON *answer = http_ask((struct client_request){
        .method = "DELETE",
        .route = with_devices ? "/v1/tokens/with-devices" : "/v1/tokens",
        .query = call->parameters,
        .takes_long = true,
    });
    const char *name = json_string(answer, "revoked", "it");

    output_json(answer);
    if (with_devices) {
        say("Revoked %s, and removed %s.", name,
            counted(json_count(answer, "removed_devices", 0), "device"));
    } else {
        say("Revoked %s.", name);
    }
    return STATUS_OK;
}

static void show_confirmed(const cJSON *answer)
{
    say("Retention goes on. Confirmed: devices %zu, builds %zu, results %zu.",
        json_count(answer, "devices", 0), json_count(answer, "builds", 0),
        json_count(answer, "results", 0));
}

static void show_token(const cJSON *answer)
{
    say("%s", json_string(answer, "token", ""));
}

static void show_stored(const cJSON *answer)
{
    say("stored:%s is at version %zu (%s).", json_string(answer, "name", "?"),
        json_count(answer, "version", 0), show_bytes(json_count(answer, "size", 0)));
}

const struct cli_command admin_commands[] = {
    {
        .name = "device remove",
        .operands = "DEVICE",
        .operand_key = "device",
        .summary = "Forget a device, as though it had never reported",
        .examples = {"pixel-7"},
        .method = "DELETE",
        .route = "/v1/devices",
        .show = show_removed,
    },
    {
        .name = "device set-aside",
        .operands = "DEVICE",
        .operand_key = "device",
        .summary = "Keep a device out of all merges, but keep its data",
        .examples = {"pixel-7 --reason 'It runs stress tests.'"},
        .options = set_aside_options,
        .method = "POST",
        .route = "/v1/devices/set-aside",
        .show = show_set_aside,
    },
    {
        .name = "device admit",
        .operands = "DEVICE",
        .operand_key = "device",
        .summary = "Count a device even where it is an outlier",
        .examples = {"pixel-7"},
        .method = "POST",
        .route = "/v1/devices/admit",
        .show = show_admitted,
    },
    {
        .name = "device reset",
        .operands = "DEVICE",
        .operand_key = "device",
        .summary = "Undo set-aside or admit, so that each merge decides",
        .examples = {"pixel-7"},
        .method = "POST",
        .route = "/v1/devices/reset",
        .show = show_reset,
    },
    {
        .name = "retention confirm",
        .summary = "Let retention remove the large share that it has stopped before",
        .details = "'fleetprof attention' says how much that is. Check the daemon's clock first.",
        .examples = {"--json"},
        .method = "POST",
        .route = "/v1/retention/confirm",
        .show = show_confirmed,
    },
    {
        .name = "token add",
        .operands = "NAME",
        .operand_key = "name",
        .summary = "Make a token and print it, this once",
        .examples = {"dogfood --role enrol --label ring=dogfood > enrol.token",
                     "lab --role submit --expires 90d > lab.token"},
        .options = token_options,
        .method = "POST",
        .route = "/v1/tokens",
        .show = show_token,
    },
    {
        .name = "token list",
        .summary = "List the tokens",
        .examples = {"--json"},
        .route = "/v1/tokens",
        .rows_key = "tokens",
        .columns = token_columns,
        .if_no_rows = "There are no tokens; 'fleetprof token add' makes one.",
    },
    {
        .name = "token revoke",
        .operands = "NAME",
        .operand_key = "name",
        .summary = "Revoke a token",
        .details = "Devices that it has enrolled go on reporting, unless you remove them too.",
        .examples = {"fleet", "leaked --remove-devices"},
        .options = revoke_options,
        .run = revoke_run,
    },
    {
        .name = "file put",
        .operands = "NAME FILE",
        .operand_key = "name",
        .summary = "Store a denylist or rule file with the daemon, for use as stored:NAME",
        .examples = {"denylist frameworks/base/config/preloaded-classes-denylist"},
        .method = "PUT",
        .route = "/v1/files",
        .show = show_stored,
    },
    {
        .name = "file list",
        .summary = "List the stored files",
        .examples = {"--json"},
        .route = "/v1/files",
        .rows_key = "files",
        .columns = stored_file_columns,
        .if_no_rows = "There are no stored files; 'fleetprof file put' stores one.",
    },
    {
        .name = "file remove",
        .operands = "NAME",
        .operand_key = "name",
        .summary = "Remove a stored file",
        .examples = {"denylist"},
        .method = "DELETE",
        .route = "/v1/files",
        .show = show_removed,
    },
    {
        .name = "audit",
        .summary = "List admins' actions, the newest first",
        .examples = {"--limit 20 --before 1234"},
        .options = audit_options,
        .route = "/v1/audit",
        .rows_key = "actions",
        .columns = audit_columns,
        .if_no_rows = "There are no actions to list.",
    },
    {0},
};

/* The table of commands. Those that are one plain request are here whole. */
#include "build.h"
#include "command.h"
#include "json.h"
#include "lists.h"
#include "merge.h"
#include "place.h"
#include "pull.h"
#include "questions.h"
#include "submit.h"
#include "transfer.h"

const struct option common_options[] = {
    {"server", "unix:PATH|URL", OPTION_TEXT, OPTION_LOCAL, "the daemon (" DEFAULT_SERVER ")"},
    {"token-file", "FILE", OPTION_TEXT, OPTION_LOCAL, "read the token from this file"},
    {"ca-file", "FILE", OPTION_TEXT, OPTION_LOCAL, "trust only these certificates"},
    {"cert", "FILE", OPTION_TEXT, OPTION_LOCAL, "present this client certificate"},
    {"key", "FILE", OPTION_TEXT, OPTION_LOCAL, "its private key, if in another file"},
    {"insecure", NULL, OPTION_SWITCH, OPTION_LOCAL, "do not verify the daemon's certificate"},
    {"retries", "N", OPTION_WHOLE, OPTION_LOCAL, "repeat what may work later this often (4)"},
    {"timeout", "SECONDS", OPTION_WHOLE, OPTION_LOCAL, "give up on a silent daemon (60; 0 never)"},
    {"json", NULL, OPTION_SWITCH, OPTION_LOCAL, "print one JSON document, for scripts"},
    {"help", NULL, OPTION_SWITCH, OPTION_LOCAL, "explain the command"},
    {"version", NULL, OPTION_SWITCH, OPTION_LOCAL, "print the client's version"},
    {0},
};

static const struct option token_options[] = {
    {"role", "submit|read|admin", OPTION_TEXT, OPTION_REQUIRED, "what the token may do"},
    {"device", "D", OPTION_TEXT, 0, "let it submit for this device only"},
    {"expires", "DURATION", OPTION_TEXT, 0, "its lifetime, such as 90d (for ever)"},
    {0},
};

static const struct option audit_options[] = {
    {"limit", "N", OPTION_WHOLE, 0, "list this many (100)"},
    {"before", "ID", OPTION_WHOLE, 0, "list those older than this one"},
    {0},
};

static const struct column token_columns[] = {
    {"NAME", "name", COLUMN_TEXT},       {"ROLE", "role", COLUMN_TEXT},
    {"DEVICE", "device", COLUMN_TEXT},   {"CREATED", "created", COLUMN_TEXT},
    {"EXPIRES", "expires", COLUMN_TEXT}, {0},
};

static const struct column stored_file_columns[] = {
    {"NAME", "name", COLUMN_TEXT},      {"VERSION", "version", COLUMN_NUMBER},
    {"SIZE", "size", COLUMN_BYTES},     {"STORED", "stored", COLUMN_TEXT},
    {"SHA-256", "sha256", COLUMN_TEXT}, {0},
};

static const struct column audit_columns[] = {
    {"ID", "id", COLUMN_NUMBER},         {"TIME", "time", COLUMN_TEXT},
    {"ACTOR", "actor", COLUMN_TEXT},     {"ACTION", "action", COLUMN_TEXT},
    {"SUBJECT", "subject", COLUMN_TEXT}, {0},
};

static void show_removed(const cJSON *answer)
{
    say("Removed %s.", json_string(answer, "removed", "it"));
}

static void show_revoked(const cJSON *answer)
{
    say("Revoked %s.", json_string(answer, "revoked", "it"));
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

static void show_released(const cJSON *answer)
{
    say("Published result %zu.", json_count(answer, "id", 0));
    say_table(json_get(answer, "files"), result_file_columns);
}

const struct command commands[] = {
    {
        .name = "submit",
        .operands = "[FILE|DIR...]",
        .summary = "Upload devices' profiles",
        .examples = {"--build B --device pixel-7 android.prof",
                     "--build B --device-from-name snapshots/", "--manifest lab.csv"},
        .groups = {{"Options", submit_options}},
        .run = submit_run,
    },
    {
        .name = "pull",
        .summary = "Take the Mono profile of a running app",
        .examples = {"--port 9999 --out custom.aprof",
                     "--build B --device pixel-7 --package com.example.app"},
        .groups = {{"Options", pull_options}},
        .run = pull_run,
    },
    {
        .name = "build add",
        .operands = "BUILD FILE|DIR...",
        .operand_key = "build",
        .summary = "Register a build's jars, APKs, dex files or boot.zip",
        .examples = {"B out/dist/boot.zip", "B apks/", "B --package com.example.app base.apk"},
        .groups = {{"Options", build_add_options}},
        .run = build_add_run,
    },
    {
        .name = "build unregister",
        .operands = "BUILD NAME",
        .operand_key = "build",
        .summary = "Remove one registered file, and keep the build's samples",
        .examples = {"B acme.jar", "B --package com.example.app base.apk"},
        .groups = {{"Options", build_unregister_options}},
        .run = build_unregister_run,
    },
    {
        .name = "build remove",
        .operands = "BUILD",
        .operand_key = "build",
        .summary = "Remove a build and all that is stored for it",
        .examples = {"B"},
        .method = "DELETE",
        .route = "/v1/builds",
        .show = show_removed,
    },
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
        .name = "merge",
        .summary = "Merge a build's profiles, and publish the result",
        .examples = {"--build B --boot-image-merge --special-package android:1 --out result",
                     "--build B --package com.example.app --force-merge --out result",
                     "--build B --package '*' --dm --out apps"},
        .groups = {MERGE_OPTION_GROUPS, {"Afterwards", merge_local_options}},
        .run = merge_run,
    },
    {
        .name = "fetch",
        .summary = "Download a job's last result",
        .examples = {"--build B --boot-image-merge --job nightly --out result",
                     "--build B --package '*' --job nightly --out apps"},
        .groups = {{"Which job", job_options}, {"Options", fetch_options}},
        .run = fetch_run,
    },
    {
        .name = "release",
        .summary = "Publish a result that a gate held",
        .examples = {"--build B --boot-image-merge --job nightly"},
        .groups = {{"Which job", job_options}},
        .method = "POST",
        .route = "/v1/result/release",
        .show = show_released,
    },
    {
        .name = "place",
        .operands = "DIR",
        .summary = "Put fetched results into an Android checkout",
        .examples = {"--tree ~/aosp result",
                     "--tree ~/aosp --profile-dir vendor/acme/profiles apps",
                     "--tree ~/aosp --yes --map acme.art-profile=vendor/acme/art-profile result"},
        .groups = {{"Options", place_options}},
        .run = place_run,
    },
    {
        .name = "top",
        .summary = "Rank Java methods by what simpleperf measured",
        .examples = {"--build B --package com.example.app --by inclusive", "--build B --limit 20"},
        .groups = {{"Options", top_options}},
        .route = "/v1/top",
        .show = top_show,
    },
    {
        .name = "status",
        .summary = "Show what is stored, and how the jobs are doing",
        .examples = {"--server https://profiles.example.com:8443"},
        .route = "/v1/status",
        .show = status_show,
    },
    {
        .name = "attention",
        .summary = "List what someone should look at",
        .examples = {"--json"},
        .route = "/v1/attention",
        .show = attention_show,
    },
    {
        .name = "builds",
        .summary = "List the builds and their streams",
        .examples = {"--match userdebug"},
        .groups = {{"Options", builds_options}, {"Paging", page_options}},
        .route = "/v1/builds",
        .show = builds_show,
    },
    {
        .name = "devices",
        .summary = "List the devices: all, the quiet, the refused or the unmatched",
        .examples = {"--quiet 7d", "--refused", "--unmatched --build B"},
        .groups = {{"Options", devices_options}, {"Paging", page_options}},
        .run = devices_run,
    },
    {
        .name = "activity",
        .summary = "Count the accepted and refused uploads of each hour",
        .examples = {"--hours 168"},
        .groups = {{"Options", activity_options}},
        .route = "/v1/activity",
        .show = activity_show,
    },
    {
        .name = "jobs",
        .summary = "List how each job last went, and what runs next",
        .examples = {"--build B"},
        .groups = {{"Options", jobs_options}, {"Paging", page_options}},
        .route = "/v1/jobs",
        .show = jobs_show,
    },
    {
        .name = "results",
        .operands = "[ID]",
        .operand_key = "id",
        .summary = "List the results, or say what made one",
        .examples = {"--build B", "7"},
        .groups = {{"Options", results_options}, {"Paging", page_options}},
        .run = results_run,
    },
    {
        .name = "pin",
        .operands = "ID",
        .operand_key = "id",
        .summary = "Make a result its job's current one, and keep it",
        .examples = {"7"},
        .method = "POST",
        .route = "/v1/results/pin",
        .show = pin_show,
    },
    {
        .name = "unpin",
        .operands = "ID",
        .operand_key = "id",
        .summary = "Let the newest result be current again",
        .examples = {"7"},
        .method = "DELETE",
        .route = "/v1/results/pin",
        .show = pin_show,
    },
    {
        .name = "diff",
        .operands = "ID|FILE ID|FILE",
        .summary = "Compare two results, or a result and a file",
        .examples = {"6 7 --markdown", "frameworks/base/config/boot-image-profile.txt 7"},
        .groups = {{"Options", diff_options}, {"Paging", page_options}},
        .run = diff_run,
    },
    {
        .name = "what-if",
        .summary = "Count what a merge's options would select",
        .examples = {"--build B --method-threshold 5", "--build B --sweep method-threshold"},
        .groups = {{"Options", what_if_options}, QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = what_if_show,
        .route = "/v1/query/what-if",
    },
    {
        .name = "tree",
        .summary = "Break a selection down by jar, Java package and class",
        .examples = {"--build B --jar framework.jar"},
        .groups = {{"Options", tree_options}, {"Paging", page_options}, QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = tree_show,
        .route = "/v1/query/tree",
    },
    {
        .name = "search",
        .operands = "TEXT",
        .operand_key = "text",
        .summary = "Find methods and classes, and how widely they are used",
        .examples = {"--build B String.index", "--result 7 'Ljava/util/Map;->'"},
        .groups = {{"Options", search_options}, {"Paging", page_options}, QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = search_show,
        .route = "/v1/query/search",
    },
    {
        .name = "why",
        .operands = "NAME",
        .operand_key = "name",
        .summary = "Explain why a method or class is in, or is not",
        .examples = {"--build B String.length", "--result 7 'Ljava/util/HashMap;'"},
        .groups = {QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = why_show,
        .route = "/v1/query/why",
    },
    {
        .name = "coverage",
        .summary = "Say how much measured Java time a selection covers, and what it misses",
        .examples = {"--build B --method-threshold 5", "--result 7"},
        .groups = {{"Paging", page_options}, QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = coverage_show,
        .route = "/v1/query/coverage",
    },
    {
        .name = "packages",
        .summary = "List the packages behind the samples, and what each brings in",
        .examples = {"--build B --cost"},
        .groups = {{"Options", packages_options}, {"Paging", page_options}, QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = packages_show,
        .route = "/v1/query/packages",
    },
    {
        .name = "convergence",
        .summary = "Show whether there are enough devices",
        .examples = {"--build B"},
        .groups = {QUESTION_OPTION_GROUPS},
        .run = question_run,
        .show = convergence_show,
        .route = "/v1/query/convergence",
    },
    {
        .name = "export",
        .operands = "[TEXT]",
        .operand_key = "text",
        .summary = "Write the votes as CSV, or one device's samples as a profile",
        .examples = {"--build B --out votes.csv", "--build B --device pixel-7 --out pixel-7.prof"},
        .groups = {{"Options", export_options}, QUESTION_OPTION_GROUPS},
        .run = export_run,
        .route = "/v1/query/export",
    },
    {
        .name = "token add",
        .operands = "NAME",
        .operand_key = "name",
        .summary = "Make a token and print it, this once",
        .examples = {"fleet --role submit --expires 90d > fleet.token"},
        .groups = {{"Options", token_options}},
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
        .examples = {"fleet"},
        .method = "DELETE",
        .route = "/v1/tokens",
        .show = show_revoked,
    },
    {
        .name = "file put",
        .operands = "NAME FILE",
        .operand_key = "name",
        .summary = "Store a denylist or rule file, for use as stored:NAME",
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
        .groups = {{"Options", audit_options}},
        .route = "/v1/audit",
        .rows_key = "actions",
        .columns = audit_columns,
        .if_no_rows = "There are no actions to list.",
    },
    {0},
};

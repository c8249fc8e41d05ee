/* Every route, who may use it, and what it takes. docs/openapi.json describes them. */
#include "http/handlers.h"
#include "http/route.h"

/* clang-format off */
#define NEEDS(name) {name, PARAMETER_NAME, .required = true}
#define TAKES(name) {name, .type = PARAMETER_NAME}
#define SWITCH(name) {name, .type = PARAMETER_SWITCH}
#define WORDS(name) {name, .type = PARAMETER_TEXT}
#define NUMBER(name) {name, .type = PARAMETER_NUMBER}
#define RESULT_ID {"id", PARAMETER_NUMBER, .required = true}
#define PAGED {"limit", PARAMETER_NUMBER, .most = MAX_PAGE_ROWS}, NUMBER("offset")
#define STREAM NEEDS("build"), TAKES("package"), SWITCH("boot_image_merge")
#define SUBJECT NUMBER("result"), WORDS("file")
#define JOB_KEY STREAM, TAKES("format"), TAKES("job")

const struct api_route routes[] = {
    {"POST", "/v1/uploads", ACCESS_SUBMIT, RUN_UPLOAD, NULL, BODY_UPLOAD,
     {NEEDS("build"), NEEDS("device"), TAKES("package"), {"label", .type = PARAMETER_LABELS},
      SWITCH("boot"), SWITCH("list_unmatched")}},

    {"POST", "/v1/builds/jars", ACCESS_ADMIN, RUN_SLOW, api_add_jars, BODY_SPOOLED,
     {NEEDS("build"), NEEDS("name"), TAKES("package"), SWITCH("boot"), SWITCH("mainline"),
      SWITCH("system_server"), SWITCH("update"), TAKES("mapping")}},
    {"POST", "/v1/mappings", ACCESS_ADMIN, RUN_SLOW, api_add_mapping, BODY_SPOOLED, {{0}}},
    {"DELETE", "/v1/builds/jars", ACCESS_ADMIN, RUN_SLOW, api_remove_jar, BODY_NONE,
     {NEEDS("build"), NEEDS("name"), TAKES("package")}},
    {"DELETE", "/v1/builds", ACCESS_ADMIN, RUN_SLOW, api_remove_build, BODY_NONE,
     {NEEDS("build")}},
    {"DELETE", "/v1/devices", ACCESS_ADMIN, RUN_SLOW, api_remove_device, BODY_NONE,
     {NEEDS("device")}},

    {"POST", "/v1/merges", ACCESS_ADMIN, RUN_MERGE, api_merge, BODY_REQUEST, {{0}}},
    {"GET", "/v1/result", ACCESS_READ, RUN_READ, api_result, BODY_NONE,
     {JOB_KEY, SWITCH("held")}},
    {"GET", "/v1/result/file", ACCESS_READ, RUN_READ, api_result_file, BODY_NONE,
     {RESULT_ID, {"name", PARAMETER_TEXT, .required = true}}},
    {"POST", "/v1/result/release", ACCESS_ADMIN, RUN_WRITE, api_release, BODY_NONE,
     {JOB_KEY, SWITCH("held")}},

    {"GET", "/v1/top", ACCESS_READ, RUN_READ, api_top, BODY_NONE,
     {NEEDS("build"), TAKES("package"), TAKES("by"), TAKES("event"), TAKES("since"),
      {"label", .type = PARAMETER_LABELS}, WORDS("match"), PAGED}},

    {"GET", "/v1/results", ACCESS_READ, RUN_READ, api_list_results, BODY_NONE,
     {TAKES("build"), TAKES("package"), TAKES("job"), PAGED}},
    {"GET", "/v1/results/detail", ACCESS_READ, RUN_READ, api_result_detail, BODY_NONE,
     {RESULT_ID, PAGED}},
    {"POST", "/v1/results/pin", ACCESS_ADMIN, RUN_WRITE, api_pin, BODY_NONE, {RESULT_ID}},
    {"DELETE", "/v1/results/pin", ACCESS_ADMIN, RUN_WRITE, api_unpin, BODY_NONE, {RESULT_ID}},
    {"POST", "/v1/diff", ACCESS_READ, RUN_QUESTION, api_diff, BODY_REQUEST,
     {NUMBER("from"), NUMBER("to"), WORDS("file"), WORDS("jar"), WORDS("java_package"),
      TAKES("format"), PAGED}},

    {"GET", "/v1/builds", ACCESS_READ, RUN_READ, api_list_builds, BODY_NONE,
     {WORDS("match"), PAGED}},
    {"GET", "/v1/devices", ACCESS_READ, RUN_READ, api_list_devices, BODY_NONE,
     {WORDS("match"), TAKES("build"), {"label", .type = PARAMETER_LABELS},
      {"quiet", .type = PARAMETER_DURATION}, PAGED}},
    {"GET", "/v1/devices/profile", ACCESS_ADMIN, RUN_QUESTION, api_device_profile, BODY_NONE,
     {STREAM, NEEDS("device")}},
    {"GET", "/v1/refusals", ACCESS_READ, RUN_READ, api_list_refusals, BODY_NONE,
     {WORDS("match"), TAKES("build"), PAGED}},
    {"GET", "/v1/unmatched", ACCESS_READ, RUN_QUESTION, api_unmatched, BODY_NONE,
     {STREAM, WORDS("match"), PAGED}},
    {"GET", "/v1/activity", ACCESS_READ, RUN_READ, api_activity, BODY_NONE,
     {{"hours", PARAMETER_NUMBER, .most = MAX_ACTIVITY_HOURS}}},
    {"GET", "/v1/attention", ACCESS_READ, RUN_READ, api_attention, BODY_NONE, {{0}}},
    {"GET", "/v1/jobs", ACCESS_READ, RUN_READ, api_list_jobs, BODY_NONE,
     {WORDS("match"), TAKES("build"), PAGED}},

    {"POST", "/v1/query/what-if", ACCESS_READ, RUN_QUESTION, api_what_if, BODY_REQUEST,
     {SUBJECT, TAKES("sweep")}},
    {"POST", "/v1/query/tree", ACCESS_READ, RUN_QUESTION, api_tree, BODY_REQUEST,
     {SUBJECT, WORDS("jar"), WORDS("java_package"), WORDS("class"), SWITCH("nested"), PAGED}},
    {"POST", "/v1/query/search", ACCESS_READ, RUN_QUESTION, api_search, BODY_REQUEST,
     {SUBJECT, WORDS("text"), TAKES("only"), PAGED}},
    {"POST", "/v1/query/why", ACCESS_READ, RUN_QUESTION, api_why, BODY_REQUEST,
     {SUBJECT, {"name", PARAMETER_TEXT, .required = true}}},
    {"POST", "/v1/query/packages", ACCESS_READ, RUN_QUESTION, api_packages, BODY_REQUEST,
     {SUBJECT, WORDS("match"), SWITCH("cost"), PAGED}},
    {"POST", "/v1/query/convergence", ACCESS_READ, RUN_QUESTION, api_convergence, BODY_REQUEST,
     {SUBJECT}},
    {"POST", "/v1/query/coverage", ACCESS_READ, RUN_QUESTION, api_coverage, BODY_REQUEST,
     {SUBJECT, PAGED}},
    {"POST", "/v1/query/export", ACCESS_READ, RUN_QUESTION, api_export, BODY_REQUEST,
     {SUBJECT, WORDS("text")}},

    {"POST", "/v1/tokens", ACCESS_ADMIN, RUN_WRITE, api_add_token, BODY_NONE,
     {NEEDS("name"), NEEDS("role"), TAKES("device"), {"expires", .type = PARAMETER_DURATION}}},
    {"GET", "/v1/tokens", ACCESS_ADMIN, RUN_READ, api_list_tokens, BODY_NONE, {{0}}},
    {"DELETE", "/v1/tokens", ACCESS_ADMIN, RUN_WRITE, api_revoke_token, BODY_NONE,
     {NEEDS("name")}},
    {"PUT", "/v1/files", ACCESS_ADMIN, RUN_WRITE, api_put_file, BODY_REQUEST, {NEEDS("name")}},
    {"GET", "/v1/files", ACCESS_READ, RUN_READ, api_list_files, BODY_NONE, {{0}}},
    {"DELETE", "/v1/files", ACCESS_ADMIN, RUN_WRITE, api_remove_file, BODY_NONE, {NEEDS("name")}},
    {"GET", "/v1/audit", ACCESS_ADMIN, RUN_READ, api_audit, BODY_NONE,
     {{"limit", PARAMETER_NUMBER, .most = 10000}, {"before", .type = PARAMETER_NUMBER}}},

    {"GET", "/v1/status", ACCESS_READ, RUN_READ, api_status, BODY_NONE, {{0}}},
    {"GET", "/metrics", ACCESS_READ, RUN_READ, api_metrics, BODY_NONE, {{0}}},
    {"GET", "/healthz", ACCESS_ANYONE, RUN_AT_ONCE, api_health, BODY_NONE, {{0}}},
    {"GET", "/readyz", ACCESS_ANYONE, RUN_READ, api_readiness, BODY_NONE, {{0}}},

    {"GET", "/v1/whoami", ACCESS_READ, RUN_AT_ONCE, api_whoami, BODY_NONE, {{0}}},
    {"GET", "/", ACCESS_ANYONE, RUN_AT_ONCE, api_web_page, BODY_NONE, {{0}}},
    {"GET", "/web/*", ACCESS_ANYONE, RUN_AT_ONCE, api_web_file, BODY_NONE, {{0}}},
    {0},
};
/* clang-format on */

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "config/config.h"
#include "support/suite.h"

static bool load_over(struct config_source *source, const char *text, struct config **config,
                      struct error *error)
{
    char path[32];
    FILE *file = tmpfile();

    ck_assert(file && fputs(text, file) >= 0 && fflush(file) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    source->file = path;
    bool ok = config_load(source, config, error);
    source->file = NULL;
    fclose(file);
    return ok;
}

static bool load(const char *text, struct config **config, struct error *error)
{
    static struct config_source source;
    return load_over(&source, text, config, error);
}

TEST(defaults_change_no_result_and_admit_what_art_loads)
{
    const struct config_source source = {0};
    struct config *config;
    struct error error;

    ASSERT_OK(config_load(&source, &config, &error));
    ck_assert_str_eq(config->data_dir, "/var/lib/fleetprof");
    ck_assert_str_eq(address_show(&config->addresses[0]).text, "unix:/run/fleetprof/socket");
    ck_assert_int_ge(config->workers, 1);
    ck_assert_int_ge(config->limits.upload_bytes, 100000000);
    ck_assert_uint_ge(config->policy.limits.inflated_bytes, 100000000);
    ck_assert_int_eq(config->limits.device_uploads, 0);
    ck_assert_mem_eq(&config->policy.quota, &(struct quota){0}, sizeof(struct quota));
    ck_assert_mem_eq(&config->jobs, &(struct jobs_settings){0}, sizeof(struct jobs_settings));
    ck_assert_uint_eq(config->policy.allowed_packages.count, 0);
    ck_assert_uint_eq(config->policy.denied_packages.count, 0);
    config_release(config);
}

TEST(settings_reach_ingest_and_jobs)
{
    struct config *config;
    struct error error;

    ASSERT_OK(load("\xef\xbb\xbf{\r\n"
                   "\"limits\": {\"inflated_bytes\": \"2M\", \"groups\": 7, \"items\": 8},\r\n"
                   "\"token_quota\": {\"builds\": 1, \"devices\": 2, \"keys\": 3},\r\n"
                   "\"packages\": {\"allow\": [\"a\", \"b\"], \"deny\": \"c\", \"min_devices\": 4},"
                   "\"retention\": {\"silent_devices\": \"1d\", \"idle_builds\": \"2d\","
                   "                \"old_results\": \"3d\", \"results_per_job\": 5},"
                   "\"jobs\": [{}]} \r\n",
                   &config, &error));
    const struct profile_limits limits = {.inflated_bytes = 2 << 20, .groups = 7, .items = 8};
    const struct quota quota = {1, 2, 3};
    const struct retention retention = {DAY, 2 * DAY, 3 * DAY, 5};
    ck_assert_mem_eq(&config->policy.limits, &limits, sizeof limits);
    ck_assert_mem_eq(&config->policy.quota, &quota, sizeof quota);
    ck_assert_mem_eq(&config->jobs.retention, &retention, sizeof retention);
    ck_assert_str_eq(config->policy.allowed_packages.at[1], "b");
    ck_assert_str_eq(config->policy.denied_packages.at[0], "c");
    ck_assert_int_eq(config->jobs.min_package_devices, 4);
    ck_assert_int_eq(cJSON_GetArraySize(config->jobs.scheduled), 1);
    config_release(config);
}

TEST(the_command_line_wins)
{
    const char *listen[] = {"127.0.0.1:1"};
    struct config_source source = {.data_dir = "given", .listen = {.at = listen, .count = 1}};
    struct config *config;
    struct error error;

    ASSERT_OK(load_over(&source, "{\"data_dir\": \"file\", \"listen\": [\"unix:a\", \"unix:b\"]}",
                        &config, &error));
    ck_assert_str_eq(config->data_dir, "given");
    ck_assert_uint_eq(config->listen.count, 1);
    ck_assert_str_eq(address_show(&config->addresses[0]).text, "127.0.0.1:1");
    config_release(config);
}

static const char *const faults[][2] = {
    {"", "empty"},
    {"{\n\"workers\": 1,\n}", "line 3"},
    {"[]", "must be an object"},
    {"{\"limit\": {}}", "unknown key \"limit\""},
    {"{\"limits\": {\"upload-bytes\": 1}}", "limits: unknown key \"upload-bytes\"; did you mean"},
    {"{\"limits\": {\"connections\": 0}}", "limits: connections: must be a whole number from 1"},
    {"{\"limits\": {\"idle_timeout\": 60}}", "limits: idle_timeout: must be text like"},
    {"{\"retention\": {\"old_results\": \"1y\"}}", "retention: old_results: \"1y\" is no duration"},
    {"{\"workers\": 1, \"workers\": 2}", "\"workers\" appears twice"},
    {"{\"log_level\": \"loud\"}", "log_level: must be one of"},
    {"{\"data_dir\": \"postgresql://u:p@h/d\"}", "a URL belongs in"},
    {"{\"listen\": []}", "listen: must name an address"},
    {"{\"listen\": \"0.0.0.0:80\"}", "allow_plain_tcp"},
    {"{\"listen\": \"[::]:80\"}", "allow_plain_tcp"},
    {"{\"listen\": \"tls:127.0.0.1:443\"}", "needs \"tls\""},
    {"{\"tls\": {\"client_ca\": \"ca.pem\"}}", "tls: \"certificate\" is missing"},
    {"{\"tls\": {\"client_crl\": \"crl.pem\"}}", "needs \"client_ca\""},
    {"{\"tls\": {\"certificate\": \"/dev/null\"}}", "tls: certificate and key"},
};

TEST_EACH(a_fault_is_named, COUNT_OF(faults))
{
    struct config *config;
    struct error error;

    ASSERT_FAILS(load(faults[_i][0], &config, &error), ERROR_INVALID, faults[_i][1]);
}

TEST(plain_tcp_beyond_loopback_can_be_allowed)
{
    struct config *config;
    struct error error;

    ASSERT_OK(load("{\"listen\": \"0.0.0.0:80\", \"allow_plain_tcp\": true}", &config, &error));
    ck_assert(!address_is_local(&config->addresses[0]));
    config_release(config);
}

static const char *const restarts[][2] = {
    {"{\"listen\": \"unix:other\"}", "\"listen\" takes a restart"},
    {"{\"data_dir\": \"other\"}", "\"data_dir\" takes a restart"},
    {"{\"workers\": 255}", "\"workers\" takes a restart"},
};

TEST_EACH(a_reload_names_what_takes_a_restart, COUNT_OF(restarts))
{
    struct config *current;
    struct config *next;
    struct error error;

    ASSERT_OK(load("{}", &current, &error));
    ASSERT_OK(load(restarts[_i][0], &next, &error));
    ASSERT_OK(config_check_reload(next, next, &error));
    ASSERT_FAILS(config_check_reload(current, next, &error), ERROR_INVALID, restarts[_i][1]);
    config_release(current);
    config_release(next);
}

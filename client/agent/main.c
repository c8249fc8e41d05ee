/* fleetprof-agent runs on a phone, and sends the daemon what is new in its profiles. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "api/limits.h"
#include "base/utf8.h"
#include "service.h"

static const char usage[] =
    "Usage: fleetprof-agent --server URL --token-file FILE --state DIR [OPTION]...\n"
    "Runs on an Android device. It enrols, and about once a day, while the device is\n"
    "charging and on an unmetered network, sends what is new in its profiles.\n"
    "\n"
    "  --server URL        the daemon, as https://HOST:PORT; http:// only on loopback\n"
    "  --token-file FILE   holds the fleet's token, of the role enrol\n"
    "  --state DIR         the folder in which the agent keeps its state\n"
    "  --ca-file FILE      trust these authorities, and not the system's\n"
    "  --label KEY=VALUE   describe the device; may be repeated\n"
    "  --enable-profiling  switch boot profiling on, from the next boot\n"
    "  --now               run one round at once and exit, whatever the schedule,\n"
    "                      the battery and the network\n"
    "  --help, --version\n";

static const struct option options[] = {
    {"server", required_argument, NULL, 's'}, {"token-file", required_argument, NULL, 't'},
    {"state", required_argument, NULL, 'd'},  {"ca-file", required_argument, NULL, 'c'},
    {"label", required_argument, NULL, 'l'},  {"enable-profiling", no_argument, NULL, 'p'},
    {"now", no_argument, NULL, 'n'},          {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},      {0},
};

/* `problem` is NULL if getopt_long() has named it. */
static _Noreturn void exit_with_usage(const char *problem)
{
    if (problem) {
        fprintf(stderr, "fleetprof-agent: %s\n", problem);
    }
    fputs("Try 'fleetprof-agent --help'.\n", stderr);
    exit(AGENT_USAGE);
}

/* The daemon would refuse every report, and with it the agent's trouble. */
static void add_label(struct agent_settings *settings, const char *label)
{
    size_t key_size = strcspn(label, "=");
    struct error error;

    if (key_size == 0 || !label[key_size] || !printable_check(label, &error)) {
        exit_with_usage("a --label is KEY=VALUE, in printable UTF-8");
    }
    if (key_size > LABEL_MAX_BYTES || strlen(label + key_size + 1) > LABEL_MAX_BYTES) {
        exit_with_usage("a --label's key and value may each have 255 bytes at most");
    }
    for (size_t i = 0; i < settings->labels.count; i++) {
        if (strncmp(settings->labels.at[i], label, key_size + 1) == 0) {
            exit_with_usage("two --label options have the same key");
        }
    }
    if (settings->labels.count == MAX_LABELS) {
        exit_with_usage("it takes 32 --label options at most");
    }
    if (!vec_push(&settings->labels, label)) {
        exit_with_usage("out of memory");
    }
}

static bool is_server_url(const char *url)
{
    struct span text = span_of_text(url);

    if (!span_has_prefix(text, "https://") && !span_has_prefix(text, "http://")) {
        return false;
    }
    const char *host = strstr(url, "://") + strlen("://");
    return strcspn(host, ":/") > 0 && !strpbrk(host, "?#@ ");
}

static void take_option(struct agent_settings *settings, int option)
{
    switch (option) {
    case 's':
        settings->server = optarg;
        break;
    case 't':
        settings->token_file = optarg;
        break;
    case 'd':
        settings->state = optarg;
        break;
    case 'c':
        settings->ca_file = optarg;
        break;
    case 'l':
        add_label(settings, optarg);
        break;
    case 'p':
        settings->enable_profiling = true;
        break;
    case 'n':
        settings->now = true;
        break;
    case 'h':
        fputs(usage, stdout);
        exit(AGENT_OK);
    case 'v':
        puts("fleetprof-agent " PACKAGE_VERSION);
        exit(AGENT_OK);
    default:
        exit_with_usage(NULL);
    }
}

static void read_command_line(int argc, char **argv, struct agent_settings *settings)
{
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        take_option(settings, option);
    }
    if (optind < argc) {
        exit_with_usage("it takes only options");
    }
    if (!settings->server || !settings->token_file || !settings->state) {
        exit_with_usage("it needs --server, --token-file and --state");
    }
    if (!is_server_url(settings->server)) {
        exit_with_usage("--server is a URL such as https://HOST:PORT");
    }
}

int main(int argc, char **argv)
{
    static struct agent_settings settings;

    read_command_line(argc, argv, &settings);
    /* A closed connection or a full quota of disk then shows as an error, and is handled. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return (int)(settings.now ? round_run(&settings, NULL).status : service_run(&settings));
}

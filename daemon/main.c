/* fleetprofd: reads its command line, and checks the configuration or serves. */
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>

#include "base/json.h"
#include "base/log.h"
#include "run.h"

enum {
    EXIT_USAGE = 2
};

enum action {
    ACTION_SERVE,
    ACTION_CHECK,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_WRONG_USAGE
};

static const char usage[] =
    "Usage: fleetprofd [OPTION]...\n"
    "Takes ART profiles from a fleet of devices, and merges them. It stays in the foreground.\n\n"
    "  --config FILE     settings, in JSON; SIGHUP reads them again\n"
    "  --data-dir DIR    where the database is (" DEFAULT_DATA_DIR ")\n"
    "  --database URL    postgresql://…, in place of the folder's SQLite database\n"
    "  --listen ADDRESS  unix:PATH, HOST:PORT or tls:HOST:PORT; repeatable\n"
    "                    (" DEFAULT_LISTEN ")\n"
    "  --check-config    check the settings, and exit\n"
    "  --help            print this\n"
    "  --version         print the version\n";

static const struct option options[] = {
    {"config", required_argument, NULL, 'c'},   {"data-dir", required_argument, NULL, 'd'},
    {"database", required_argument, NULL, 'D'}, {"listen", required_argument, NULL, 'l'},
    {"check-config", no_argument, NULL, 'n'},   {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},        {0},
};

/* `source->listen` has room for every argument. */
static enum action read_arguments(int argc, char **argv, struct config_source *source)
{
    enum action action = ACTION_SERVE;

    for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (letter) {
        case 'c':
            source->file = optarg;
            break;
        case 'd':
            source->data_dir = optarg;
            break;
        case 'D':
            source->database = optarg;
            break;
        case 'l':
            source->listen.at[source->listen.count++] = optarg;
            break;
        case 'n':
            action = ACTION_CHECK;
            break;
        case 'h':
            return ACTION_HELP;
        case 'V':
            return ACTION_VERSION;
        default:
            return ACTION_WRONG_USAGE;
        }
    }
    if (optind < argc) {
        /* It may be a URL with a password, so it is shown only up to its first colon. */
        fprintf(stderr, "fleetprofd: unexpected argument '%.*s'\n", (int)strcspn(argv[optind], ":"),
                argv[optind]);
        return ACTION_WRONG_USAGE;
    }
    return action;
}

static int act(enum action action, const struct config_source *source)
{
    struct config *config = NULL;
    struct error error;

    if (action == ACTION_WRONG_USAGE) {
        fputs("Try 'fleetprofd --help'.\n", stderr);
        return EXIT_USAGE;
    }
    if (action == ACTION_HELP || action == ACTION_VERSION) {
        fputs(action == ACTION_HELP ? usage : "fleetprofd " PACKAGE_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    bool ok = run_load_config(source, &config, &error);
    if (ok && action == ACTION_SERVE) {
        ok = run_daemon(source, config, &error);
    }
    config_release(config);
    if (!ok) {
        log_error("%s", error.message);
    } else if (action == ACTION_CHECK) {
        puts("The configuration is valid.");
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

/*
 * By itself, glibc raises both limits to fit the largest block that was ever freed. Each thread
 * then keeps up to 64 MB that it no longer uses, and which malloc_trim() does not reach.
 */
static void bound_idle_memory(void)
{
    enum {
        LARGEST_HEAP_BLOCK = 8 << 20, /* an ordinary snapshot, inflated, is reused from the heap */
        MOST_IDLE_BYTES = 16 << 20
    };

    mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
    mallopt(M_TRIM_THRESHOLD, MOST_IDLE_BYTES);
}

int main(int argc, char **argv)
{
    struct config_source source = {0};

    if (!vec_reserve(&source.listen, (size_t)argc + 1)) {
        log_error("out of memory");
        return EXIT_FAILURE;
    }
    bound_idle_memory();
    json_use_budgets();
    int status = act(read_arguments(argc, argv, &source), &source);
    vec_free(&source.listen);
    return status;
}

/* The commands that work on a daemon's database: verify, backup, restore and move. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "maintenance/verify.h"
#include "tool/commands.h"

#define DATA_DIR_HELP                                                                              \
    "DATA_DIR may also be a postgresql:// URL.\n\n"                                                \
    "  --data-dir DIR   the data folder, in place of the operand\n"

struct data_arguments {
    const char *folder;
    const char *file;
    bool rebuild;
};

struct data_command {
    const char *help;
    const char *letters;
    const struct option *options;
    const char *operands; /* in words; NULL for one data folder */
    bool file_is_operand;
    int (*run)(const struct data_arguments *arguments);
};

/* Messages quote a path, so a URL with its password must never pass for one. */
static bool has_misplaced_url(const struct data_arguments *arguments)
{
    if (arguments->file && strstr(arguments->file, "://")) {
        return true;
    }
    return strstr(arguments->folder, "://") && !store_is_url(arguments->folder);
}

static int run_command(const struct data_command *command, int argc, char **argv)
{
    struct data_arguments arguments = {0};

    for (int option;
         (option = getopt_long(argc, argv, command->letters, command->options, NULL)) != -1;) {
        switch (option) {
        case 'd':
            arguments.folder = optarg;
            break;
        case 'h':
            fputs(command->help, stdout);
            return TOOL_OK;
        case 'o':
            arguments.file = optarg;
            break;
        case 'r':
            arguments.rebuild = true;
            break;
        default:
            return tool_wrong_option(option, argv);
        }
    }
    if (command->file_is_operand && optind < argc) {
        arguments.file = argv[optind++];
    }
    if (!arguments.folder && optind < argc) {
        arguments.folder = argv[optind++];
    }
    bool lacks_folder = !arguments.folder || !*arguments.folder;
    bool lacks_file = command->file_is_operand && !arguments.file;
    if (lacks_folder || lacks_file || optind < argc) {
        return tool_wrong_usage("%s takes %s", argv[0],
                                command->operands ? command->operands : "one data folder");
    }
    if (has_misplaced_url(&arguments)) {
        return tool_wrong_usage("a URL is misplaced, or does not start with postgresql://");
    }
    signal(SIGXFSZ, SIG_IGN); /* a write then fails, and its file is cleared away */
    return command->run(&arguments);
}

static void print_damage(const char *damage)
{
    tool_note("%s", damage);
}

/* Opening as the owner would create a database in a misspelt folder, so this looks first. */
static bool open_existing(const char *folder, bool as_owner, struct store **store,
                          struct error *error)
{
    if (!store_open(folder, STORE_ONLOOKER, store, error)) {
        return false;
    }
    if (!as_owner) {
        return true;
    }
    store_close(*store);
    if (store_open(folder, STORE_OWNER, store, error)) {
        return true;
    }
    if (error->code == ERROR_CONFLICT) {
        return error_wrap(error, "--rebuild needs the daemon stopped");
    }
    return false;
}

static int verify(const struct data_arguments *arguments)
{
    struct verification found = {.rebuild = arguments->rebuild, .report = print_damage};
    struct store *store;
    struct error error;
    bool ok = open_existing(arguments->folder, arguments->rebuild, &store, &error);

    if (ok) {
        ok = verify_store(store, &found, &error);
    }
    store_close(store);
    if (!ok) {
        return tool_failed(&error);
    }
    printf("Checked: streams %lld, samples %lld, files %lld.\n", (long long)found.streams,
           (long long)found.samples, (long long)found.files);
    if (found.mendable > 0) {
        printf(found.rebuild ? "Mended from the samples: %lld.\n"
                             : "Damage that --rebuild mends, with the daemon stopped: %lld.\n",
               (long long)found.mendable);
    }
    if (found.lasting > 0) {
        printf("Damage that no rebuild mends: %lld. See \"Damage\" in operations.md.\n",
               (long long)found.lasting);
    }
    if (found.lasting > 0 || (found.mendable > 0 && !found.rebuild)) {
        return TOOL_FAILED;
    }
    puts("The database is sound.");
    return TOOL_OK;
}

int verify_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"data-dir", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {"rebuild", no_argument, NULL, 'r'},
        {0},
    };
    static const struct data_command command = {
        .help =
            "Usage: fleetprof-tool verify [--rebuild] DATA_DIR\n"
            "Checks the database, recounts its tallies from the samples, and holds its files to\n"
            "their digests. The daemon may be running. Exits 1 if there is damage.\n"
            "\n" DATA_DIR_HELP
            "  --rebuild        replace what differs from the recount; stop the daemon first\n",
        .letters = ":h",
        .options = options,
        .run = verify,
    };
    return run_command(&command, argc, argv);
}

static int backup(const struct data_arguments *arguments)
{
    struct error error;

    if (!arguments->file || !*arguments->file) {
        return tool_wrong_usage("backup needs -o FILE");
    }
    return store_backup(arguments->folder, arguments->file, &error) ? TOOL_OK : tool_failed(&error);
}

int backup_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"data-dir", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {"out", required_argument, NULL, 'o'},
        {0},
    };
    static const struct data_command command = {
        .help = "Usage: fleetprof-tool backup DATA_DIR -o FILE\n"
                "Copies the database as it is at one moment. The daemon may be running.\n"
                "\n" DATA_DIR_HELP "  -o, --out FILE   the file to write, which must not exist\n",
        .letters = ":ho:",
        .options = options,
        .run = backup,
    };
    return run_command(&command, argc, argv);
}

static int restore(const struct data_arguments *arguments)
{
    struct error error;
    return store_restore(arguments->file, arguments->folder, &error) ? TOOL_OK
                                                                     : tool_failed(&error);
}

int restore_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"data-dir", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const struct data_command command = {
        .help = "Usage: fleetprof-tool restore FILE DATA_DIR\n"
                "Checks a backup's pages, and makes it the database of a folder that has none.\n"
                "\n" DATA_DIR_HELP,
        .letters = ":h",
        .options = options,
        .operands = "a backup and one data folder",
        .file_is_operand = true,
        .run = restore,
    };
    return run_command(&command, argc, argv);
}

/* Its operands are read like restore's, so `file` is the data folder and `folder` is the URL. */
static int move(const struct data_arguments *arguments)
{
    const char *folder = arguments->file;
    struct error error;

    if (!store_is_url(arguments->folder)) {
        return tool_wrong_usage("move takes a data folder and a postgresql:// URL, in that order");
    }
    if (!store_move(folder, arguments->folder, &error)) {
        return tool_failed(&error);
    }
    printf("Copied every row, and read it back. %s is as it was.\n", folder);
    return verify(arguments);
}

int move_main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    static const struct data_command command = {
        .help = "Usage: fleetprof-tool move DATA_DIR URL\n"
                "Copies a data folder's SQLite database into an empty PostgreSQL database, and\n"
                "verifies it there. Stop the daemon first.\n",
        .letters = ":h",
        .options = options,
        .operands = "a data folder and a postgresql:// URL",
        .file_is_operand = true,
        .run = move,
    };
    return run_command(&command, argc, argv);
}

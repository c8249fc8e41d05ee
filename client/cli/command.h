/*
 * Commands and their options. A command is one row, in the file of its subject. The rows drive
 * parsing, --help and what is sent to the daemon; the man page and completion come from --help.
 */
#ifndef FLEETPROF_CLIENT_COMMAND_H
#define FLEETPROF_CLIENT_COMMAND_H

#include "http.h"
#include "json.h"
#include "output.h"

enum cli_option_type {
    OPTION_TEXT,
    OPTION_SWITCH,  /* --name, or --name=false */
    OPTION_BOOLEAN, /* also --name false */
    OPTION_WHOLE,
    OPTION_DECIMAL,
    OPTION_LABEL,   /* KEY=VALUE */
    OPTION_NAME,    /* another option's name, which is sent as its key */
    OPTION_FILE,    /* a path whose content is sent, or stored:NAME */
    OPTION_OUTPUTS, /* a path whose content gives a merge's outputs */
};

/* Without OPTION_LOCAL or OPTION_IN_BODY, an option is a parameter in the query string. */
enum cli_option_flag {
    OPTION_REQUIRED = 1,
    OPTION_REPEATS = 2, /* the value is an array */
    OPTION_LOCAL = 4,   /* for the client itself, and not sent */
    OPTION_IN_BODY = 8,
    OPTION_HIDDEN = 16, /* accepted, but left out of --help since it does not apply */
};

/* A table of options ends with a zeroed one. */
struct cli_option {
    const char *name;
    const char *value_name; /* for --help; NULL for a switch */
    enum cli_option_type type;
    unsigned flags;
    const char *help; /* ends with "(default: VALUE)" if there is one */
};

/* All the options of a command, each with its heading in --help. */
struct grouped_option {
    struct cli_option option;
    const char *group;
};

struct grouped_options {
    VEC_FIELDS(struct grouped_option);
};

/* Which of a merge's options a command takes. */
enum merge_option_use {
    TAKES_NO_MERGE_OPTIONS,
    TAKES_JOB,      /* those that name a job, as parameters */
    TAKES_MERGE,    /* all of them, in the body */
    TAKES_QUESTION, /* the same with --result and --file, to ask about a merge and not run it */
};

/* A parsed command line. Each option that was given is a member of one of the three objects. */
struct cli_call {
    const struct cli_command *command;
    cJSON *parameters;
    cJSON *body;
    cJSON *settings; /* the local options */
    struct strings operands;
};

enum {
    COMMAND_MAX_EXAMPLES = 3,
};

/* A table of commands ends with a zeroed one. */
struct cli_command {
    const char *name; /* one word or two */
    /* As --help shows them, which also gives their number: "NAME FILE", "B FILE...", "[FILE...]" */
    const char *operands;
    const char *operand_key; /* the parameter that the first operand gives, if any */
    const char *summary;
    const char *details; /* sentences that follow the summary in the command's help; may be NULL */
    const char *examples[COMMAND_MAX_EXAMPLES];

    const struct cli_option *options; /* its own; may be NULL */
    bool paged;                       /* it takes --limit and --offset */
    enum merge_option_use takes;

    /* Either the command is a function... */
    enum exit_status (*run)(const struct cli_call *call);

    /* ...or the one request that command_request() makes. */
    const char *method; /* GET if NULL; a question is always a POST */
    const char *route;
    /* People see the answer through a function, or else as a table. */
    void (*show)(const cJSON *answer);
    const char *rows_key;
    const struct table_column *columns;
    const char *if_no_rows;
};

/* One table for each file of commands. command.c lists them. */
extern const struct cli_command submit_commands[];
extern const struct cli_command pull_commands[];
extern const struct cli_command build_commands[];
extern const struct cli_command merge_commands[];
extern const struct cli_command place_commands[];
extern const struct cli_command list_commands[];
extern const struct cli_command question_commands[];
extern const struct cli_command diff_commands[];
extern const struct cli_command evaluate_commands[];
extern const struct cli_command measured_commands[];
extern const struct cli_command admin_commands[];

/* Exits on wrong usage, and after --help or --version. */
struct cli_call command_parse(int argc, char **argv);

/* The request to the command's route. Its body is a question's options, or a second operand. */
struct client_request command_request(const struct cli_call *call);

/* For a command with several routes: gets the answer of one, and prints it if --json was given. */
cJSON *command_list(const struct cli_call *call, const char *route);

/* Exits if a parameter other than `keys`, which end with NULL, was given together with `mode`. */
void command_allow_only(const struct cli_call *call, const char *mode, const char *const *keys);

/* Shows the answer of any route that removes something. */
void show_removed(const cJSON *answer);

/* Options as they are written for a shell, each after a blank. Only texts and switches. */
const char *command_words(const cJSON *options);

#endif

/*
 * A command is a row of the table in commands.c. Its option tables drive parsing, --help and
 * what is sent to the daemon.
 */
#ifndef FLEETPROF_CLIENT_COMMAND_H
#define FLEETPROF_CLIENT_COMMAND_H

#include "output.h"

enum option_type {
    OPTION_TEXT,
    OPTION_SWITCH,  /* --name, or --name=false */
    OPTION_BOOLEAN, /* also --name false */
    OPTION_WHOLE,
    OPTION_DECIMAL,
    OPTION_LABEL,   /* KEY=VALUE */
    OPTION_FILE,    /* a path whose content is sent, or stored:NAME */
    OPTION_OUTPUTS, /* a path whose content gives a merge's outputs */
};

enum option_flag {
    OPTION_REQUIRED = 1,
    OPTION_REPEATS = 2,  /* the value is an array */
    OPTION_LOCAL = 4,    /* for the client itself, and not sent */
    OPTION_IN_QUERY = 8, /* sent in the query string, though the rest go in the body */
};

/* A table of options ends with a zeroed one. */
struct option {
    const char *name;
    const char *placeholder; /* for its value in --help; NULL for a switch */
    enum option_type type;
    unsigned flags;
    const char *help;
};

struct option_group {
    const char *title;
    const struct option *options;
};

/* A command line, parsed. Options that were given are members, with underscores for dashes. */
struct call {
    const struct command *command;
    cJSON *parameters; /* for the daemon */
    cJSON *settings;   /* the local options */
    struct strings operands;
};

enum {
    COMMAND_MAX_GROUPS = 8,
    COMMAND_MAX_EXAMPLES = 3,
};

struct command {
    const char *name; /* one word or two */
    /* As --help shows them, which also gives their number: "NAME FILE", "B FILE...", "[FILE...]" */
    const char *operands;
    const char *operand_key; /* the parameter that the first operand gives, if any */
    const char *summary;
    const char *examples[COMMAND_MAX_EXAMPLES];
    struct option_group groups[COMMAND_MAX_GROUPS];

    /* Either the command is a function... */
    enum status (*run)(const struct call *call);

    /* ...or one request, with the parameters as its query and a second operand as its body. */
    const char *method; /* GET if NULL */
    const char *route;
    /* People see the answer through a function, or else as a table. */
    void (*show)(const cJSON *answer);
    const char *rows_key;
    const struct column *columns;
    const char *if_no_rows;
};

/* Ends with a zeroed command. */
extern const struct command commands[];
extern const struct option common_options[];

/* Its name with underscores for dashes. */
char *option_key(const struct option *option);

/* Exits on wrong usage, and after --help or --version. */
struct call command_parse(int argc, char **argv);

#endif

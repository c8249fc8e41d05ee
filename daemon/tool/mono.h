/* The options of convert and dump that are for a Mono profile. */
#ifndef FLEETPROF_TOOL_MONO_H
#define FLEETPROF_TOOL_MONO_H

#include "mono/filter.h"

#define MONO_FORMAT "aprof"

struct tool_inputs;

/* What dump shows. The three lists come first. */
enum mono_section {
    MONO_MODULES,
    MONO_TYPES,
    MONO_METHODS,
    MONO_SUMMARY,
};

/* For getopt_long(). The values follow enum mono_option and enum mono_section. */
enum {
    MONO_PATTERN_OPTION = 256,
    MONO_SKIP_COUNT_OPTION = MONO_PATTERN_OPTION + MONO_OPTION_COUNT,
    MONO_TAKE_COUNT_OPTION,
    MONO_SECTION_OPTION,
};

/* clang-format off */
#define MONO_OPTIONS                                                                               \
    {"filter-module", required_argument, NULL, MONO_PATTERN_OPTION + MONO_FILTER_MODULE},          \
    {"skip-module", required_argument, NULL, MONO_PATTERN_OPTION + MONO_SKIP_MODULE},              \
    {"filter-type", required_argument, NULL, MONO_PATTERN_OPTION + MONO_FILTER_TYPE},              \
    {"skip-type", required_argument, NULL, MONO_PATTERN_OPTION + MONO_SKIP_TYPE},                  \
    {"filter-method", required_argument, NULL, MONO_PATTERN_OPTION + MONO_FILTER_METHOD},          \
    {"skip-method", required_argument, NULL, MONO_PATTERN_OPTION + MONO_SKIP_METHOD},              \
    {"skip-count", required_argument, NULL, MONO_SKIP_COUNT_OPTION},                               \
    {"take-count", required_argument, NULL, MONO_TAKE_COUNT_OPTION}
#define MONO_DUMP_OPTIONS                                                                          \
    {"modules", no_argument, NULL, MONO_SECTION_OPTION + MONO_MODULES},                            \
    {"types", no_argument, NULL, MONO_SECTION_OPTION + MONO_TYPES},                                \
    {"methods", no_argument, NULL, MONO_SECTION_OPTION + MONO_METHODS},                            \
    {"summary", no_argument, NULL, MONO_SECTION_OPTION + MONO_SUMMARY}
/* clang-format on */

#define MONO_HELP                                                                                  \
    "For a Mono profile; each pattern is repeatable:\n"                                            \
    "  --filter-module RE, --filter-type RE, --filter-method RE\n"                                 \
    "                     keep only the methods whose assembly, type or text matches\n"            \
    "  --skip-module RE, --skip-type RE, --skip-method RE\n"                                       \
    "                     leave those out\n"                                                       \
    "  --skip-count N     then leave out the first N methods\n"                                    \
    "  --take-count N     and keep only the next N\n"
#define MONO_DUMP_HELP                                                                             \
    "  --modules, --types, --methods, --summary\n"                                                 \
    "                     show only these sections\n"

/* What those options chose. Starts zeroed. */
struct mono_choice {
    bool filters; /* whether any of MONO_OPTIONS was given */
    struct mono_patterns patterns;
    size_t skip_count;
    bool has_take_count;
    size_t take_count;
    unsigned sections; /* a bit for each enum mono_section; 0 for all */
};

void mono_choice_fini(struct mono_choice *choice);
/* Takes one of these options, or reports any other as wrong. Returns the tool's status. */
int mono_choice_take(struct mono_choice *choice, int option, char **argv);
/* Fails if one was given for a profile of another kind. */
bool mono_choice_check(const struct tool_inputs *inputs, struct error *error);
/* Fails, to say that MONO_FORMAT and Mono's profiles only go with each other. */
bool mono_refuse_format(struct error *error);

#endif

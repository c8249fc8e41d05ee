/* What convert and dump do with a Mono profile. */
#ifndef FLEETPROF_TOOL_MONO_H
#define FLEETPROF_TOOL_MONO_H

#include "mono/filter.h"

/* For getopt_long(). The patterns' values follow enum mono_option. */
enum {
    MONO_PATTERN_OPTION = 256,
    MONO_SKIP_COUNT_OPTION = MONO_PATTERN_OPTION + MONO_OPTION_COUNT,
    MONO_TAKE_COUNT_OPTION,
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
/* clang-format on */

#define MONO_HELP                                                                                  \
    "For a Mono profile; each pattern is repeatable:\n"                                            \
    "  --filter-module RE, --filter-type RE, --filter-method RE\n"                                 \
    "                     keep only the methods whose assembly, type or text matches\n"            \
    "  --skip-module RE, --skip-type RE, --skip-method RE\n"                                       \
    "                     leave those out\n"                                                       \
    "  --skip-count N     then leave out the first N methods\n"                                    \
    "  --take-count N     and keep only the next N\n"

/* Starts zeroed. */
struct mono_choice {
    bool given;
    struct mono_patterns patterns;
    size_t skip_count;
    bool has_take_count;
    size_t take_count;
};

enum mono_section {
    MONO_MODULES = 1,
    MONO_TYPES = 2,
    MONO_METHODS = 4,
    MONO_SUMMARY = 8
};

void mono_choice_fini(struct mono_choice *choice);
/* Takes one of MONO_OPTIONS, or reports any other as wrong. Returns the tool's status. */
int mono_choice_take(struct mono_choice *choice, int option, char **argv);

/* Both change the profile. `sections` is a set of enum mono_section, or 0 for all. */
bool mono_convert(struct mono_profile *profile, const struct mono_choice *choice,
                  struct buffer *out, struct error *error);
bool mono_dump(struct mono_profile *profile, const struct mono_choice *choice, unsigned sections,
               bool json, struct buffer *out, struct error *error);

#endif

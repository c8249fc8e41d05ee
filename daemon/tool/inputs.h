/*
 * Loads what convert and dump work on: a profile of any kind, and the dex files that name it. Those
 * two handle ART's profiles themselves, and leave any other kind to its struct tool_kind.
 */
#ifndef FLEETPROF_TOOL_INPUTS_H
#define FLEETPROF_TOOL_INPUTS_H

#include "archive/unwrap.h"
#include "art/art_file.h"
#include "art/profile_read.h"
#include "dex/mapping.h"
#include "text/rules.h"
#include "tool/mono.h"

#define INPUTS_HELP                                                                                \
    "IN is a binary or text profile, a .dm, an APK with a baseline profile, a Mono\n"              \
    "profile, a simpleperf recording, or one of these compressed; - is standard input.\n\n"        \
    "  --apk PATH         a jar, APK, dex file, boot.zip or folder of jars; repeatable\n"          \
    "  --mapping FILE     the mapping.txt of a minified APK, for the source's names\n"

/* For getopt_long(), and then inputs_take_option(). */
/* clang-format off */
#define INPUTS_OPTIONS                                                                             \
    {"apk", required_argument, NULL, 'a'},                                                         \
    {"list-unmatched", no_argument, NULL, 'l'},                                                    \
    {"mapping", required_argument, NULL, 'm'},                                                     \
    MONO_OPTIONS
/* clang-format on */

/* Starts zeroed, and ends with tool_inputs_fini(). */
struct tool_inputs {
    /* From the command line. */
    struct strings apks;
    const char *mapping_path; /* may be NULL */
    bool list_unmatched;
    struct mono_choice mono_choice;
    int text_version; /* that a text profile is to become, or none */

    /* From inputs_load(). */
    const char *name; /* of the profile's file, for messages */
    struct buffer file;
    struct unwrapped content; /* the file, decompressed */
    struct buffer reduced_mapping;
    struct mapping *mapping; /* may be NULL */
    struct dex_set code;
    const struct tool_kind *kind; /* NULL for ART, which the rest is for */
    struct art_file art;
    struct profile profile;
    struct rules *rules; /* NULL unless the profile comes from text */
};

/* A kind of profile other than ART's. Its functions read `content`, and append to `out`. */
struct tool_kind {
    bool (*recognizes)(struct span content);
    bool (*dump)(const struct tool_inputs *inputs, bool json, struct buffer *out,
                 struct error *error);
    bool (*convert)(const struct tool_inputs *inputs, const char *format, struct buffer *out,
                    struct error *error);
};

extern const struct tool_kind tool_mono, tool_simpleperf;
extern const struct profile_limits tool_limits;

void tool_inputs_fini(struct tool_inputs *inputs);

/* Takes one of INPUTS_OPTIONS, or reports any other as wrong. Returns the tool's status. */
int inputs_take_option(struct tool_inputs *inputs, int option, char **argv);

/* Reads the files, and checks all of an ART profile. Text is resolved only if there are `apks`. */
bool inputs_load(struct tool_inputs *inputs, const char *path, struct error *error);

/* Says on standard error how many lines of a text matched nothing and, if asked, which. */
void inputs_note_unmatched(const struct tool_inputs *inputs);

#endif

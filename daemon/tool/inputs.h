/* Loads what convert and dump work on: a profile of any kind, and the dex files that name it. */
#ifndef FLEETPROF_TOOL_INPUTS_H
#define FLEETPROF_TOOL_INPUTS_H

#include "archive/unwrap.h"
#include "art/art_file.h"
#include "dex/mapping.h"
#include "simpleperf/recording.h"
#include "text/rules.h"
#include "tool/mono.h"

#define INPUTS_HELP                                                                                \
    "IN is a binary or text profile, a .dm, an APK with a baseline profile, a Mono\n"              \
    "profile, a simpleperf recording, or one of these compressed; - is standard input.\n\n"        \
    "  --apk PATH         a jar, APK, dex file, boot.zip or folder of jars; repeatable\n"          \
    "  --mapping FILE     the mapping.txt of a minified APK, for the source's names\n"

/* Starts zeroed. The caller fills the fields before `code`, and ends with inputs_fini(). */
struct inputs {
    struct strings apks;
    const char *mapping_path; /* may be NULL */
    struct mono_choice mono_choice;
    int text_version; /* that a text is to become, or none */
    struct buffer reduced_mapping;
    struct mapping *mapping;
    struct dex_set code;
    struct profile profile;
    struct rules *rules; /* NULL unless the profile comes from text */
    struct mono_profile mono;
    struct recording recording;
    struct buffer file;
    struct unwrapped content;
    bool is_mono;
    bool is_recording;
    struct art_file art; /* if it is neither of those */
};

void inputs_fini(struct inputs *inputs);

/* Reads and checks everything. Text is resolved only if there are `apks`. */
bool inputs_load(struct inputs *inputs, const char *path, struct error *error);

/* Says on standard error how many lines of a text matched nothing and, if asked, which. */
void inputs_note_unmatched(const struct inputs *inputs, bool list);

#endif

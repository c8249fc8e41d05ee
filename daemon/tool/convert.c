#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "art/dm.h"
#include "art/profile_read.h"
#include "base/file.h"
#include "base/utf8.h"
#include "dex/minified.h"
#include "text/text_write.h"
#include "tool/commands.h"
#include "tool/inputs.h"

static bool write_all(FILE *file, struct span content)
{
    return (content.size == 0 || fwrite(content.data, content.size, 1, file) == 1) &&
           fflush(file) == 0;
}

static bool replace(const char *path, mode_t mode, struct span content, struct error *error)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0) {
        return error_system(error, path);
    }
    FILE *file = fdopen(descriptor, "wb");
    bool ok = file && write_all(file, content) && fchmod(descriptor, mode) == 0 &&
              fsync(descriptor) == 0 && rename(draft, path) == 0;
    if (!ok) {
        error_system(error, path);
        unlink(draft);
    }
    (void)(file ? fclose(file) : close(descriptor));
    return ok;
}

/* A file is replaced whole or not at all. "-" is standard output. */
static bool output_write(const char *path, struct span content, struct error *error)
{
    struct stat old;
    char target[PATH_MAX];

    if (strcmp(path, "-") == 0) {
        /* main() reports a failure of standard output, once for all commands. */
        write_all(stdout, content);
        return true;
    }
    if (stat(path, &old) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return replace(path, DEFFILEMODE & ~mask, content, error);
    }
    /* A device or pipe is written to, and a symbolic link stays one. */
    if (!S_ISREG(old.st_mode)) {
        return file_write(path, content, error);
    }
    return realpath(path, target) ? replace(target, old.st_mode & ACCESSPERMS, content, error)
                                  : error_system(error, path);
}

static const char help[] =
    "Usage: fleetprof-tool convert --format FORMAT [OPTION]... IN -o OUT\n"
    "Writes a profile in another version, as text or as a .dm.\n" INPUTS_HELP
    "  --format FORMAT    %s for a regular profile, %s\n"
    "                     for a boot profile, text, dm, or aprof for a Mono profile\n"
    "  --dm-version V     the version inside a .dm; %03d, unless IN is a device's\n"
    "  --boot             write text as boot-image-profile.txt: all packages united,\n"
    "                     classes first\n"
    "  --inline-caches    write inline caches in text\n"
    "  --list-unmatched   list the lines of a text profile that matched nothing\n"
    "  -o, --out OUT      the file to write, or - for standard output\n\n" MONO_HELP;

enum target {
    TARGET_BINARY,
    TARGET_DM,
    TARGET_TEXT,
    TARGET_MONO
};

struct conversion {
    enum target target;
    int version;
    bool boot;
    bool inline_caches;
    bool list_unmatched;
    bool help;
    const char *in;
    const char *out;
    struct inputs inputs;
    struct buffer result;
};

static void note_losses(const size_t *lost)
{
    static const char *const what[LOSS_COUNT] = {
        [LOSS_METHOD_FLAGS] = "methods lost a flag",
        [LOSS_METHODS] = "methods were left out",
        [LOSS_CLASSES] = "classes were left out",
        [LOSS_NO_PRELOAD_CLASSES] = "classes not to preload were left out",
        [LOSS_CALL_SITES] = "inline caches were left out",
        [LOSS_RECEIVERS] = "inline caches became \"missing types\"",
        [LOSS_ANNOTATIONS] = "groups lost their package annotation",
    };
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        if (lost[loss] > 0) {
            tool_note("lost in conversion: %zu %s", lost[loss], what[loss]);
        }
    }
}

static void count_text_losses(const struct items *items, bool inline_caches, size_t *lost)
{
    for (size_t i = 0; i < items->methods.count; i++) {
        uint32_t flags = items->methods.at[i].flags;
        lost[flags & METHOD_LETTERS ? LOSS_METHOD_FLAGS : LOSS_METHODS] += flags > METHOD_LETTERS;
    }
    lost[LOSS_NO_PRELOAD_CLASSES] += items->facts[FACTS_NO_PRELOAD].count;
    for (size_t at = 0; !inline_caches && at < items->facts[FACTS_CALLS].count;) {
        struct call_site site;
        at = items_call_site(items, at, &site);
        lost[LOSS_CALL_SITES]++;
    }
}

/* Fills `lost`, and picks the form that keeps the most of what was asked for. */
static bool plan_text(const struct conversion *conversion, enum text_form *form, size_t *lost,
                      struct error *error)
{
    const struct inputs *inputs = &conversion->inputs;
    struct items items = {0};
    size_t annotated = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < inputs->profile.groups.count; i++) {
        const struct group *group = &inputs->profile.groups.at[i];
        if (dex_set_find(&inputs->code, group->dex)) {
            annotated += key_package(group->key) != NULL;
            ok = profile_load(&inputs->profile, i, &items, error);
            count_text_losses(&items, conversion->inline_caches, lost);
        }
    }
    items_fini(&items);
    lost[LOSS_ANNOTATIONS] = conversion->boot ? annotated : 0;
    *form = conversion->boot ? TEXT_BOOT_ORDER : annotated ? TEXT_ANNOTATED : TEXT_BASELINE;
    return ok;
}

static bool make_text(struct conversion *conversion, struct error *error)
{
    const struct inputs *inputs = &conversion->inputs;
    size_t lost[LOSS_COUNT] = {0};
    struct text_summary summary;
    enum text_form form;

    if (!plan_text(conversion, &form, lost, error) ||
        !text_write(&inputs->profile, &inputs->code, form, conversion->inline_caches,
                    &conversion->result, &summary, error)) {
        return false;
    }
    if (summary.unnamed_groups > 0 && conversion->result.size == 0) {
        return error_set(error, ERROR_INVALID,
                         "the profile matches no dex file; give --apk the jars or APK of the very "
                         "build that it comes from ('fleetprof-tool dump' shows their names)");
    }
    if (summary.unnamed_groups > 0) {
        tool_note("lost in conversion: %zu groups match no dex file given with --apk",
                  summary.unnamed_groups);
    }
    if (minified_find_unmapped(&inputs->code, NULL)) {
        tool_note("the code is minified; for Gradle, give --mapping to get the source's names");
    }
    note_losses(lost);
    return true;
}

static bool make_binary(const struct inputs *inputs, int version, struct buffer *out,
                        struct error *error)
{
    static const struct profile_limits limits = PROFILE_LIMITS_DEFAULT;
    struct art_limits art = profile_art_limits(version);
    struct write_summary summary;

    if (!profile_write(&inputs->profile, version, &inputs->code, limits.inflated_bytes, out,
                       &summary, error)) {
        return false;
    }
    note_losses(summary.lost);
    if (summary.plain_bytes > art.plain_bytes) {
        tool_note("warning: ART may refuse this profile: it has %zu bytes uncompressed, and the "
                  "limit of version %03d is %zu",
                  summary.plain_bytes, version, art.plain_bytes);
    }
    return true;
}

static bool find_only_apk(const struct dm_parts *parts, const struct dm_part **only,
                          struct error *error)
{
    *only = NULL;
    for (const struct dm_part *part = parts->at; part < parts->at + parts->count; part++) {
        if (part->profile.groups.count == 0) {
            continue;
        }
        if (*only) {
            return error_set(error, ERROR_INVALID,
                             "a .dm is for one APK, and the profile has groups of %s and %s; give "
                             "just one of them with --apk",
                             (*only)->apk, part->apk);
        }
        *only = part;
    }
    return *only || error_set(error, ERROR_INVALID,
                              "no group of the profile is of an APK; give --apk the very one that "
                              "the profile comes from");
}

static bool make_dm(struct conversion *conversion, struct error *error)
{
    const struct inputs *inputs = &conversion->inputs;
    int version = dm_choose_version(conversion->version, inputs->profile.version,
                                    profile_has_device_keys(&inputs->profile));

    if (profile_version_is_boot(version)) {
        return error_set(error, ERROR_INVALID,
                         "a .dm holds a regular profile, and %03d is for boot profiles; choose "
                         "one with --dm-version, such as 015",
                         version);
    }
    struct dm_parts parts = {0};
    const struct dm_part *part;
    struct write_summary summary;
    bool ok = dm_split(&inputs->profile, &inputs->code, &parts, error);

    ok = ok && find_only_apk(&parts, &part, error);
    ok = ok && dm_write(part, version, &inputs->code, &conversion->result, &summary, error);
    if (ok) {
        note_losses(summary.lost);
    }
    if (ok && part->groups_taken < inputs->profile.groups.count) {
        tool_note("lost in conversion: %zu groups are not of %s",
                  inputs->profile.groups.count - part->groups_taken, part->apk);
    }
    dm_parts_fini(&parts);
    return ok;
}

/* A damaged dex file can have anything in its names. */
static bool make_printable(struct buffer *text, struct error *error)
{
    struct buffer printable = {0};
    char *rest = buffer_string(text) ? (char *)text->data : NULL;

    printable.failed = !rest;
    for (char *line; (line = strsep(&rest, "\n")) && rest;) {
        utf8_append_printable(&printable, line);
        buffer_u8(&printable, '\n');
    }
    buffer_fini(text);
    *text = printable;
    return buffer_check(text, error);
}

static bool is_for_terminal(const struct conversion *conversion)
{
    return strcmp(conversion->out, "-") == 0 && isatty(STDOUT_FILENO);
}

static bool make_result(struct conversion *conversion, struct error *error)
{
    struct inputs *inputs = &conversion->inputs;

    if (inputs->is_recording) {
        return error_set(error, ERROR_INVALID,
                         "a simpleperf recording cannot be converted; dump lists its methods");
    }
    if (inputs->is_mono != (conversion->target == TARGET_MONO)) {
        return error_set(error, ERROR_INVALID,
                         "--format aprof is for a Mono profile, which has no other format; dump "
                         "lists one as text");
    }
    if (conversion->target == TARGET_MONO) {
        return mono_convert(&inputs->mono, &inputs->mono_choice, &conversion->result, error);
    }
    if (conversion->inputs.rules && conversion->inputs.code.count == 0) {
        return error_set(error, ERROR_INVALID,
                         "a text profile needs the code that it names; give the jars or the APK "
                         "with --apk");
    }
    inputs_note_unmatched(&conversion->inputs, conversion->list_unmatched);
    if (conversion->target == TARGET_TEXT) {
        return make_text(conversion, error) &&
               (!is_for_terminal(conversion) || make_printable(&conversion->result, error));
    }
    return conversion->target == TARGET_DM
               ? make_dm(conversion, error)
               : make_binary(&conversion->inputs, conversion->version, &conversion->result, error);
}

static int choose_target(struct conversion *conversion, const char *format, const char *dm_version)
{
    struct error error;

    if (!format) {
        return tool_wrong_usage("convert needs --format, such as 015 or text");
    }
    conversion->target = strcmp(format, "text") == 0    ? TARGET_TEXT
                         : strcmp(format, "dm") == 0    ? TARGET_DM
                         : strcmp(format, "aprof") == 0 ? TARGET_MONO
                                                        : TARGET_BINARY;
    if (dm_version && conversion->target != TARGET_DM) {
        return tool_wrong_usage("--dm-version goes with --format dm");
    }
    const char *version = conversion->target == TARGET_BINARY ? format : dm_version;
    if (version && !profile_version_parse(version, &conversion->version, &error)) {
        return tool_wrong_usage("%s%s", error.message,
                                dm_version ? "" : "; the other formats are text, dm and aprof");
    }
    if (conversion->boot && conversion->target != TARGET_TEXT &&
        !profile_version_is_boot(conversion->version)) {
        return tool_wrong_usage("--boot goes with --format text, %s",
                                profile_version_list(VERSIONS_BOOT).text);
    }
    return TOOL_OK;
}

static int check_files(const struct conversion *conversion, int operands)
{
    if (operands != 1) {
        return tool_wrong_usage("convert takes one profile, and was given %d", operands);
    }
    if (!conversion->out) {
        return tool_wrong_usage("convert needs -o FILE, or -o - for standard output");
    }
    if (conversion->target != TARGET_TEXT && is_for_terminal(conversion)) {
        return tool_wrong_usage("a binary profile is not for a terminal; give -o FILE");
    }
    if (conversion->target == TARGET_TEXT && conversion->inputs.apks.count == 0) {
        return tool_wrong_usage("text needs names: give the jars or the APK with --apk");
    }
    return TOOL_OK;
}

static int read_options(struct conversion *conversion, int argc, char **argv)
{
    static const struct option options[] = {
        {"apk", required_argument, NULL, 'a'},
        {"boot", no_argument, NULL, 'b'},
        {"dm-version", required_argument, NULL, 'd'},
        {"format", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {"inline-caches", no_argument, NULL, 'i'},
        {"list-unmatched", no_argument, NULL, 'l'},
        {"mapping", required_argument, NULL, 'm'},
        {"out", required_argument, NULL, 'o'},
        MONO_OPTIONS,
        {0},
    };
    const char *format = NULL;
    const char *dm_version = NULL;
    int status;

    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        switch (option) {
        case 'a':
            if (!vec_push(&conversion->inputs.apks, optarg)) {
                return tool_out_of_memory();
            }
            break;
        case 'b':
            conversion->boot = true;
            break;
        case 'd':
            dm_version = optarg;
            break;
        case 'f':
            format = optarg;
            break;
        case 'h':
            conversion->help = true;
            return TOOL_OK;
        case 'i':
            conversion->inline_caches = true;
            break;
        case 'l':
            conversion->list_unmatched = true;
            break;
        case 'm':
            conversion->inputs.mapping_path = optarg;
            break;
        case 'o':
            conversion->out = optarg;
            break;
        default:
            status = mono_choice_take(&conversion->inputs.mono_choice, option, argv);
            if (status != TOOL_OK) {
                return status;
            }
        }
    }
    conversion->in = argv[optind];
    status = choose_target(conversion, format, dm_version);
    conversion->inputs.text_version = conversion->version;
    return status == TOOL_OK ? check_files(conversion, argc - optind) : status;
}

int convert_main(int argc, char **argv)
{
    struct conversion conversion = {0};
    struct error error;
    int status = read_options(&conversion, argc, argv);

    if (conversion.help) {
        printf(help, profile_version_list(VERSIONS_REGULAR).text,
               profile_version_list(VERSIONS_BOOT).text, profile_default_version(false));
    } else if (status == TOOL_OK &&
               !(inputs_load(&conversion.inputs, conversion.in, &error) &&
                 make_result(&conversion, &error) &&
                 output_write(conversion.out, buffer_span(&conversion.result), &error))) {
        status = tool_failed(&error);
    }
    inputs_fini(&conversion.inputs);
    buffer_fini(&conversion.result);
    return status;
}

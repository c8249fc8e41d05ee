/*
 * fleetprof-tool convert. The whole result is made in memory and then replaces the output file in
 * one step, so a failure leaves that file as it was. What the new format cannot hold is reported.
 */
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

enum convert_target {
    TARGET_BINARY,
    TARGET_DM,
    TARGET_TEXT,
    TARGET_MONO
};

struct conversion {
    enum convert_target target;
    const char *format;
    int version; /* of a binary profile, also inside a .dm */
    bool boot;
    bool inline_caches;
    bool help;
    const char *in;
    const char *out;
    struct tool_inputs inputs;
    struct buffer result;
};

static bool write_all(FILE *file, struct span content)
{
    if (content.size > 0 && fwrite(content.data, content.size, 1, file) != 1) {
        return false;
    }
    return fflush(file) == 0;
}

/* On failure, errno says why. */
static bool write_durably(FILE *file, mode_t mode, struct span content)
{
    if (!write_all(file, content)) {
        return false;
    }
    if (fchmod(fileno(file), mode) != 0) {
        return false;
    }
    return fsync(fileno(file)) == 0;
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
    bool ok = file && write_durably(file, mode, content);
    if (ok) {
        ok = rename(draft, path) == 0;
    }
    if (!ok) {
        error_system(error, path);
        unlink(draft);
    }
    if (file) {
        fclose(file);
    } else {
        close(descriptor);
    }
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
    if (!realpath(path, target)) {
        return error_system(error, path);
    }
    return replace(target, old.st_mode & ACCESSPERMS, content, error);
}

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
        /* Text has letters for the lowest flags only. A method with none of those is left out. */
        if (flags > METHOD_LETTERS) {
            lost[flags & METHOD_LETTERS ? LOSS_METHOD_FLAGS : LOSS_METHODS]++;
        }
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
    const struct tool_inputs *inputs = &conversion->inputs;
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
    if (conversion->boot) {
        lost[LOSS_ANNOTATIONS] = annotated;
        *form = TEXT_BOOT_ORDER;
    } else {
        *form = annotated ? TEXT_ANNOTATED : TEXT_BASELINE;
    }
    return ok;
}

static bool make_text(struct conversion *conversion, struct error *error)
{
    const struct tool_inputs *inputs = &conversion->inputs;
    size_t lost[LOSS_COUNT] = {0};
    struct text_summary summary;
    enum text_form form;

    if (!plan_text(conversion, &form, lost, error)) {
        return false;
    }
    if (!text_write(&inputs->profile, &inputs->code, form, conversion->inline_caches,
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

static bool make_binary(const struct tool_inputs *inputs, int version, struct buffer *out,
                        struct error *error)
{
    struct art_limits art = profile_art_limits(version);
    struct write_summary summary;

    if (!profile_write(&inputs->profile, version, &inputs->code, tool_limits.inflated_bytes, out,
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
    if (!*only) {
        return error_set(error, ERROR_INVALID,
                         "no group of the profile is of an APK; give --apk the very one that "
                         "the profile comes from");
    }
    return true;
}

static bool write_dm(struct conversion *conversion, const struct dm_parts *parts, int version,
                     struct error *error)
{
    const struct tool_inputs *inputs = &conversion->inputs;
    const struct dm_part *part;
    struct write_summary summary;

    if (!find_only_apk(parts, &part, error)) {
        return false;
    }
    if (!dm_write(part, version, &inputs->code, &conversion->result, &summary, error)) {
        return false;
    }
    note_losses(summary.lost);
    if (part->groups_taken < inputs->profile.groups.count) {
        tool_note("lost in conversion: %zu groups are not of %s",
                  inputs->profile.groups.count - part->groups_taken, part->apk);
    }
    return true;
}

static bool make_dm(struct conversion *conversion, struct error *error)
{
    const struct tool_inputs *inputs = &conversion->inputs;
    int version = dm_choose_version(conversion->version, inputs->profile.version,
                                    profile_has_device_keys(&inputs->profile));

    if (profile_version_is_boot(version)) {
        return error_set(error, ERROR_INVALID,
                         "a .dm holds a regular profile, and %03d is for boot profiles; choose "
                         "one with --dm-version, such as 015",
                         version);
    }
    struct dm_parts parts = {0};
    bool ok = dm_split(&inputs->profile, &inputs->code, &parts, error);
    if (ok) {
        ok = write_dm(conversion, &parts, version, error);
    }
    dm_parts_fini(&parts);
    return ok;
}

/* A damaged dex file can have anything in its names, and a terminal would obey it. */
static bool make_printable(struct buffer *text, struct error *error)
{
    struct buffer printable = {0};

    if (!buffer_string(text)) {
        return error_no_memory(error);
    }
    for (char *rest = (char *)text->data; strchr(rest, '\n');) {
        utf8_append_printable(&printable, strsep(&rest, "\n"));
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
    const struct tool_inputs *inputs = &conversion->inputs;

    if (inputs->kind) {
        return inputs->kind->convert(inputs, conversion->format, &conversion->result, error);
    }
    if (conversion->target == TARGET_MONO) {
        return mono_refuse_format(error);
    }
    if (inputs->rules && inputs->code.count == 0) {
        return error_set(error, ERROR_INVALID,
                         "a text profile needs the code that it names; give the jars or the APK "
                         "with --apk");
    }
    inputs_note_unmatched(inputs);
    if (conversion->target == TARGET_BINARY) {
        return make_binary(inputs, conversion->version, &conversion->result, error);
    }
    if (conversion->target == TARGET_DM) {
        return make_dm(conversion, error);
    }
    if (!make_text(conversion, error)) {
        return false;
    }
    if (is_for_terminal(conversion)) {
        return make_printable(&conversion->result, error);
    }
    return true;
}

static bool convert(struct conversion *conversion, struct error *error)
{
    if (!inputs_load(&conversion->inputs, conversion->in, error)) {
        return false;
    }
    if (!make_result(conversion, error)) {
        return false;
    }
    return output_write(conversion->out, buffer_span(&conversion->result), error);
}

static int choose_target(struct conversion *conversion, const char *dm_version)
{
    const char *format = conversion->format;
    struct error error;

    if (!format) {
        return tool_wrong_usage("convert needs --format, such as 015 or text");
    }
    if (strcmp(format, "text") == 0) {
        conversion->target = TARGET_TEXT;
    } else if (strcmp(format, "dm") == 0) {
        conversion->target = TARGET_DM;
    } else if (strcmp(format, MONO_FORMAT) == 0) {
        conversion->target = TARGET_MONO;
    } else {
        conversion->target = TARGET_BINARY;
    }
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
        {"boot", no_argument, NULL, 'b'},
        {"dm-version", required_argument, NULL, 'd'},
        {"format", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {"inline-caches", no_argument, NULL, 'i'},
        {"out", required_argument, NULL, 'o'},
        INPUTS_OPTIONS,
        {0},
    };
    const char *dm_version = NULL;
    int status;

    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        switch (option) {
        case 'b':
            conversion->boot = true;
            break;
        case 'd':
            dm_version = optarg;
            break;
        case 'f':
            conversion->format = optarg;
            break;
        case 'h':
            conversion->help = true;
            return TOOL_OK;
        case 'i':
            conversion->inline_caches = true;
            break;
        case 'o':
            conversion->out = optarg;
            break;
        default:
            status = inputs_take_option(&conversion->inputs, option, argv);
            if (status != TOOL_OK) {
                return status;
            }
        }
    }
    conversion->in = argv[optind];
    status = choose_target(conversion, dm_version);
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
    } else if (status == TOOL_OK && !convert(&conversion, &error)) {
        status = tool_failed(&error);
    }
    tool_inputs_fini(&conversion.inputs);
    buffer_fini(&conversion.result);
    return status;
}

/* Reads the profile, then the mapping and the code, and then decides what kind the profile is. */
#include "tool/inputs.h"

#include <dirent.h>
#include <getopt.h>
#include <sys/stat.h>

#include "base/file.h"
#include "dex/jars.h"
#include "dex/mapping.h"
#include "dex/mapping_read.h"
#include "dex/minified.h"
#include "tool/commands.h"

enum {
    MAX_FILE_BYTES = 1 << 30 /* an APK is far larger than the profile in it */
};

static const struct tool_kind *const kinds[] = {&tool_mono, &tool_simpleperf};

const struct profile_limits tool_limits = PROFILE_LIMITS_DEFAULT;

void tool_inputs_fini(struct tool_inputs *inputs)
{
    profile_fini(&inputs->profile);
    rules_free(inputs->rules);
    mono_choice_fini(&inputs->mono_choice);
    dex_set_fini(&inputs->code);
    mapping_free(inputs->mapping);
    buffer_fini(&inputs->reduced_mapping);
    buffer_fini(&inputs->art.storage);
    buffer_fini(&inputs->content.storage);
    buffer_fini(&inputs->file);
    vec_free(&inputs->apks);
}

int inputs_take_option(struct tool_inputs *inputs, int option, char **argv)
{
    switch (option) {
    case 'a':
        return vec_push(&inputs->apks, optarg) ? TOOL_OK : tool_out_of_memory();
    case 'l':
        inputs->list_unmatched = true;
        return TOOL_OK;
    case 'm':
        inputs->mapping_path = optarg;
        return TOOL_OK;
    default:
        return mono_choice_take(&inputs->mono_choice, option, argv);
    }
}

static bool load_mapping(struct tool_inputs *inputs, struct error *error)
{
    const char *path = inputs->mapping_path;

    if (!path) {
        return true;
    }
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_system(error, path);
    }
    bool ok = mapping_read(file, &inputs->reduced_mapping, error);
    fclose(file);
    if (ok) {
        ok = mapping_open(buffer_span(&inputs->reduced_mapping), &inputs->mapping, error);
    }
    if (!ok) {
        return error_wrap(error, "--mapping %s", path);
    }
    return true;
}

static bool keep_jar(void *context, const struct jar *jar, struct error *error)
{
    struct tool_inputs *inputs = context;

    if (jar->dex_files.count == 0) {
        tool_note("%s holds no dex file; take the jar from the build, not from a device",
                  jar->name);
    }
    if (inputs->mapping && !minified_check_mapping(jar, inputs->mapping, error)) {
        return false;
    }
    return jar_add_with_mapping(&inputs->code, jar, inputs->mapping, error);
}

static bool load_jar(struct tool_inputs *inputs, const char *path, struct error *error)
{
    static const struct jar_limits limits = JAR_LIMITS_DEFAULT;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_system(error, path);
    }
    bool ok = jars_scan(file, basename(path), &limits, keep_jar, inputs, error);
    fclose(file);
    if (!ok) {
        return error_wrap(error, "--apk %s", path);
    }
    return true;
}

/* A folder such as system/framework also holds images and profiles. */
static int is_named_like_code(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    if (!dot || entry->d_name[0] == '.') {
        return false;
    }
    return !strcasecmp(dot, ".jar") || !strcasecmp(dot, ".apk") || !strcasecmp(dot, ".dex");
}

static bool load_folder(struct tool_inputs *inputs, const char *folder, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_named_like_code, versionsort);
    if (count < 0) {
        return error_system(error, folder);
    }
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const char *path = arena_printf(&inputs->code.arena, "%s/%s", folder, entries[i]->d_name);
        ok = path ? load_jar(inputs, path, error) : error_no_memory(error);
    }
    for (int i = 0; i < count; i++) {
        free(entries[i]);
    }
    free(entries);
    if (count == 0) {
        return error_set(error, ERROR_NOT_FOUND,
                         "--apk %s: the folder has no .jar, .apk or .dex file", folder);
    }
    return ok;
}

static bool load_code(struct tool_inputs *inputs, struct error *error)
{
    for (size_t i = 0; i < inputs->apks.count; i++) {
        const char *path = inputs->apks.at[i];
        struct stat status;
        bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        bool ok = is_folder ? load_folder(inputs, path, error) : load_jar(inputs, path, error);
        if (!ok) {
            return false;
        }
    }
    if (inputs->apks.count > 0 && inputs->code.count == 0) {
        return error_set(error, ERROR_BAD_FILE, "nothing given with --apk holds a dex file");
    }
    return true;
}

/* Finds a fault in any group before the first is written out. */
static bool check_groups(const struct profile *profile, struct error *error)
{
    struct items items = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < profile->groups.count; i++) {
        ok = profile_load(profile, i, &items, error);
    }
    items_fini(&items);
    return ok;
}

static bool read_art(struct tool_inputs *inputs, struct error *error)
{
    if (!art_file_open(inputs->content.bytes, tool_limits.inflated_bytes, &inputs->art, error)) {
        return false;
    }
    if (inputs->mapping && inputs->code.count == 0) {
        return error_set(error, ERROR_INVALID,
                         "--mapping names the code of an APK; give it with --apk");
    }
    if (!inputs->art.is_text) {
        if (!profile_read(&inputs->profile, inputs->art.bytes, NULL, &tool_limits, error)) {
            return false;
        }
        return check_groups(&inputs->profile, error);
    }
    if (!rules_parse(inputs->art.bytes, &inputs->rules, error)) {
        return false;
    }
    if (inputs->code.count == 0) {
        return true;
    }
    return rules_resolve(inputs->rules, &inputs->code, inputs->text_version, NULL,
                         tool_limits.items, &inputs->profile, error);
}

static bool decode(struct tool_inputs *inputs, struct error *error)
{
    if (!unwrap_compressed(buffer_span(&inputs->file), tool_limits.inflated_bytes, &inputs->content,
                           error)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i]->recognizes(inputs->content.bytes)) {
            inputs->kind = kinds[i];
            return true;
        }
    }
    return read_art(inputs, error);
}

bool inputs_load(struct tool_inputs *inputs, const char *path, struct error *error)
{
    bool piped = strcmp(path, "-") == 0;

    inputs->name = piped ? "standard input" : path;
    if (!file_read(piped ? "/dev/stdin" : path, MAX_FILE_BYTES, &inputs->file, error)) {
        return false;
    }
    if (!load_mapping(inputs, error)) {
        return false;
    }
    if (!load_code(inputs, error)) {
        return false;
    }
    if (!decode(inputs, error)) {
        return error_wrap(error, "%s", inputs->name);
    }
    return mono_choice_check(inputs, error);
}

void inputs_note_unmatched(const struct tool_inputs *inputs)
{
    bool list = inputs->list_unmatched;
    size_t total = inputs->rules ? rules_count(inputs->rules) : 0;
    size_t unmatched = 0;

    for (size_t i = 0; i < total; i++) {
        struct rule_line line = rules_line(inputs->rules, i);
        unmatched += !line.matched;
        if (list && !line.matched) {
            tool_note("line %zu matched nothing: %s", line.number, line.text);
        }
    }
    if (unmatched > 0) {
        tool_note("%zu of %zu lines matched nothing%s", unmatched, total,
                  list ? "" : "; --list-unmatched shows them");
    }
}

#include "tool/inputs.h"

#include <dirent.h>
#include <sys/stat.h>

#include "art/profile_read.h"
#include "base/file.h"
#include "dex/jars.h"
#include "dex/mapping.h"
#include "dex/mapping_read.h"
#include "dex/minified.h"
#include "tool/commands.h"

void inputs_fini(struct inputs *inputs)
{
    profile_fini(&inputs->profile);
    rules_free(inputs->rules);
    mono_profile_fini(&inputs->mono);
    mono_choice_fini(&inputs->mono_choice);
    recording_fini(&inputs->recording);
    dex_set_fini(&inputs->code);
    mapping_free(inputs->mapping);
    buffer_fini(&inputs->reduced_mapping);
    buffer_fini(&inputs->art.storage);
    buffer_fini(&inputs->content.storage);
    buffer_fini(&inputs->file);
    vec_free(&inputs->apks);
}

static bool load_mapping(struct inputs *inputs, struct error *error)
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
    ok = ok && mapping_open(buffer_span(&inputs->reduced_mapping), &inputs->mapping, error);
    return ok || error_wrap(error, "--mapping %s", path);
}

static bool keep_jar(void *context, const struct jar *jar, struct error *error)
{
    struct inputs *inputs = context;

    if (jar->dex_files.count == 0) {
        tool_note("%s holds no dex file; take the jar from the build, not from a device",
                  jar->name);
    }
    if (inputs->mapping && !minified_check_mapping(jar, inputs->mapping, error)) {
        return false;
    }
    return jar_add_with_mapping(&inputs->code, jar, inputs->mapping, error);
}

static bool load_jar(struct inputs *inputs, const char *path, struct error *error)
{
    static const struct jar_limits limits = JAR_LIMITS_DEFAULT;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_system(error, path);
    }
    bool ok = jars_scan(file, basename(path), &limits, keep_jar, inputs, error);
    fclose(file);
    return ok || error_wrap(error, "--apk %s", path);
}

/* A folder such as system/framework also holds images and profiles. */
static int is_named_like_code(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return dot && entry->d_name[0] != '.' &&
           (!strcasecmp(dot, ".jar") || !strcasecmp(dot, ".apk") || !strcasecmp(dot, ".dex"));
}

static bool load_folder(struct inputs *inputs, const char *folder, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_named_like_code, versionsort);
    if (count < 0) {
        return error_system(error, folder);
    }
    bool ok = count > 0 || error_set(error, ERROR_NOT_FOUND,
                                     "--apk %s: the folder has no .jar, .apk or .dex file", folder);
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(&inputs->code.arena, "%s/%s", folder, entries[i]->d_name);
        ok = ok && (path ? load_jar(inputs, path, error) : error_no_memory(error));
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool load_code(struct inputs *inputs, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < inputs->apks.count; i++) {
        const char *path = inputs->apks.at[i];
        struct stat status;
        bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        ok = (is_folder ? load_folder : load_jar)(inputs, path, error);
    }
    return ok && (inputs->code.count > 0 || inputs->apks.count == 0 ||
                  error_set(error, ERROR_BAD_FILE, "nothing given with --apk holds a dex file"));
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

static bool rename_frames(struct recording *recording, const struct mapping *mapping,
                          struct error *error)
{
    struct buffer name = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < recording->costs.count; i++) {
        struct cost *cost = &recording->costs.at[i];
        name.size = 0;
        mapping_append_frame(mapping, cost->method, &name);
        cost->method =
            buffer_string(&name) ? arena_text(&recording->arena, buffer_string(&name)) : NULL;
        ok = cost->method != NULL;
    }
    buffer_fini(&name);
    return ok || error_no_memory(error);
}

static bool decode(struct inputs *inputs, const struct profile_limits *limits, struct error *error)
{
    struct unwrapped *content = &inputs->content;

    if (!unwrap_compressed(buffer_span(&inputs->file), limits->inflated_bytes, content, error)) {
        return false;
    }
    inputs->is_mono = span_has_prefix(content->bytes, MONO_MAGIC);
    inputs->is_recording = is_recording(content->bytes);
    if (inputs->is_mono) {
        return mono_read(&inputs->mono, content->bytes, limits->inflated_bytes, error);
    }
    if (!inputs->is_recording &&
        !art_file_open(content->bytes, limits->inflated_bytes, &inputs->art, error)) {
        return false;
    }
    if (inputs->mono_choice.given) {
        return error_set(error, ERROR_INVALID,
                         "the --filter, --skip and --take options are for a Mono profile");
    }
    if (inputs->is_recording) {
        if (!recording_read(&inputs->recording, content->bytes, NULL, limits->inflated_bytes,
                            error)) {
            return false;
        }
        return !inputs->mapping || rename_frames(&inputs->recording, inputs->mapping, error);
    }
    if (inputs->mapping && inputs->code.count == 0) {
        return error_set(error, ERROR_INVALID,
                         "--mapping names the code of an APK; give it with --apk");
    }
    if (!inputs->art.is_text) {
        return profile_read(&inputs->profile, inputs->art.bytes, NULL, limits, error) &&
               check_groups(&inputs->profile, error);
    }
    return rules_parse(inputs->art.bytes, &inputs->rules, error) &&
           (inputs->code.count == 0 ||
            rules_resolve(inputs->rules, &inputs->code, inputs->text_version, NULL, limits->items,
                          &inputs->profile, error));
}

bool inputs_load(struct inputs *inputs, const char *path, struct error *error)
{
    /* An APK is far larger than the profile in it. */
    enum {
        MAX_FILE_BYTES = 1 << 30
    };
    static const struct profile_limits limits = PROFILE_LIMITS_DEFAULT;
    bool piped = strcmp(path, "-") == 0;

    if (!file_read(piped ? "/dev/stdin" : path, MAX_FILE_BYTES, &inputs->file, error)) {
        return false;
    }
    if (!load_mapping(inputs, error) || !load_code(inputs, error)) {
        return false;
    }
    return decode(inputs, &limits, error) ||
           error_wrap(error, "%s", piped ? "standard input" : path);
}

void inputs_note_unmatched(const struct inputs *inputs, bool list)
{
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

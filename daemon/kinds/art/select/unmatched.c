#include "kinds/art/select/register_hint.h"

#include "base/shell.h"
#include "dex/jar_role.h"

static const struct dex_file_row *find_namesake(struct dex_file_rows files, struct span jar)
{
    for (size_t i = 0; i < files.count; i++) {
        if (span_equal(span_of_text(files.at[i].jar), jar)) {
            return &files.at[i];
        }
    }
    return NULL;
}

/* Without --update, a second version of a jar would replace the first. */
static bool follows_a_rival(const struct unmatched_dex *unmatched, size_t at)
{
    for (size_t i = 0; i < at; i++) {
        if (unmatched[i].source == unmatched[at].source &&
            strcmp(unmatched[i].key, unmatched[at].key) == 0 &&
            unmatched[i].checksum != unmatched[at].checksum) {
            return true;
        }
    }
    return false;
}

/* What keeps a jar's role, where its name alone would give it another. */
static const char *role_switch(const struct dex_file_row *namesake)
{
    if (strcmp(namesake->role, ROLE_SYSTEM_SERVER) == 0) {
        return "--system-server ";
    }
    if (strcmp(namesake->role, ROLE_MAINLINE) == 0) {
        return "--mainline ";
    }
    enum jar_role by_name = jar_role_by_name(namesake->jar);
    return by_name == JAR_ROLE_BOOT || by_name == JAR_ROLE_UNKNOWN ? "" : "--boot ";
}

bool register_hint_write(const struct inputs *inputs, const struct merge_counts *counts, size_t at,
                         struct buffer *command)
{
    const struct source *source = &inputs->sources.at[counts->unmatched.at[at].source];
    const char *package = inputs_code_package(inputs);
    struct span jar = key_container(counts->unmatched.at[at].key);
    const struct dex_file_row *namesake = find_namesake(source->files, jar);
    bool boot = inputs->options->boot_image_merge;

    /* Apps record their own code in boot profiles too. That is for the app's merge. */
    if (boot && !namesake && span_has_suffix(jar, ".apk")) {
        return false;
    }
    buffer_text(command, "fleetprof build add ");
    if (*package) {
        buffer_text(command, "--package ");
        shell_append(command, span_of_text(package));
        buffer_u8(command, ' ');
    }
    if (boot && namesake) {
        buffer_text(command, role_switch(namesake));
    }
    /* Devices rename an app's main APK, so any file of the app may be the one that they mean. */
    bool renamed = *package && source->files.count > 0 && !span_has_prefix(jar, "split_");
    if (namesake || renamed || follows_a_rival(counts->unmatched.at, at)) {
        buffer_text(command, "--update ");
    }
    buffer_text(command, source->build[0] == '-' || span_has_prefix(jar, "-") ? "-- " : "");
    shell_append(command, span_of_text(source->build));
    buffer_u8(command, ' ');
    shell_append(command, jar);
    return true;
}

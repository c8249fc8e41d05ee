/*
 * Every command here works for the uid "shell", and the snapshot for no other but root. That uid
 * has DEVICE_POWER for `cmd deviceidle`, DUMP for `dumpsys`, and the group that owns misc/profman.
 */
#include "phone.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "phone_command.h"
#include "phone_files.h"
#include "phone_network.h"

#define QUESTION_TIME (30 * SECOND)
/* profman reads the profiles of every app, and may have to wait for a compilation first. */
#define SNAPSHOT_TIME (10 * MINUTE)

/* The runtime reads these once, as it starts. */
#define BOOT_SWITCH "profilebootclasspath"
#define SERVER_SWITCH "profilesystemserver"

/* Android cannot tell this: its snapshot command reads the switch, and not the runtime's state. */
static bool awaits_reboot;

/* An unset property is "". */
static bool get_property(const char *name, struct arena *arena, const char **value,
                         struct error *error)
{
    struct phone_command command = {
        .words = {"getprop", name}, .time_limit = QUESTION_TIME, .logs_stderr = true};

    bool ok = phone_command_run(&command, error);
    if (ok && !command.succeeded) {
        ok = error_set(error, ERROR_STORAGE, "getprop %s failed", name);
    }
    if (ok) {
        *value = arena_text(arena, phone_command_answer(&command));
        ok = *value ? true : error_no_memory(error);
    }
    buffer_fini(&command.output);
    return ok;
}

/* Takes the words that Android takes, and like it leaves `*flag` alone for any other. */
static bool get_flag(const char *name, bool *flag, struct error *error)
{
    static const char *const words[][2] = {
        {"0", "1"}, {"false", "true"}, {"n", "y"}, {"no", "yes"}, {"off", "on"}};
    struct arena arena = {0};
    const char *value;

    bool ok = get_property(name, &arena, &value, error);
    for (size_t i = 0; ok && i < COUNT_OF(words); i++) {
        if (strcmp(value, words[i][0]) == 0) {
            *flag = false;
        } else if (strcmp(value, words[i][1]) == 0) {
            *flag = true;
        }
    }
    arena_fini(&arena);
    return ok;
}

bool phone_build(struct arena *arena, const char **build, struct error *error)
{
    if (!get_property("ro.build.fingerprint", arena, build, error)) {
        return false;
    }
    if (**build == '\0') {
        return error_set(error, ERROR_INVALID, "the build has no ro.build.fingerprint");
    }
    return true;
}

static bool await_boot(const char **obstacle, struct error *error)
{
    bool booted = false;

    if (!get_flag("sys.boot_completed", &booted, error)) {
        return false;
    }
    *obstacle = booted ? NULL : "the end of the boot";
    return true;
}

/* A TV or a car is always on mains power, yet Android never counts it as charging. */
static bool lacks_battery(void)
{
    struct phone_command command = {.words = {"dumpsys", "battery"}, .time_limit = QUESTION_TIME};
    struct error ignored;
    bool has_run = phone_command_run(&command, &ignored);
    bool lacks = has_run && span_contains(buffer_span(&command.output), "\n  present: false");

    buffer_fini(&command.output);
    return lacks;
}

/* This is true whenever a charger is plugged in, also if the battery is full or held at a limit. */
static bool await_charger(const char **obstacle, struct error *error)
{
    struct phone_command command = {.words = {"cmd", "deviceidle", "get", "charging"},
                                    .time_limit = QUESTION_TIME};

    bool ok = phone_command_run(&command, error);
    if (ok && strcmp(phone_command_answer(&command), "false") == 0) {
        *obstacle = lacks_battery() ? NULL : "a charger";
    } else if (ok && strcmp(phone_command_answer(&command), "true") != 0) {
        phone_command_log(&command);
        ok = error_set(error, ERROR_BUSY,
                       "Android does not tell whether the phone is charging; see the agent's log");
    }
    buffer_fini(&command.output);
    return ok;
}

static bool await_network(const char **obstacle, struct error *error)
{
    struct phone_command command = {.words = {"dumpsys", "connectivity", "--short"},
                                    .time_limit = QUESTION_TIME};

    bool ok = phone_command_run(&command, error);
    if (ok) {
        switch (phone_network_judge(buffer_span(&command.output), getuid())) {
        case PHONE_NETWORK_UNKNOWN:
            phone_command_log(&command);
            ok = error_set(error, ERROR_BUSY,
                           "Android does not tell whether the network is metered; see the agent's "
                           "log");
            break;
        case PHONE_NETWORK_NONE:
            *obstacle = "a network";
            break;
        case PHONE_NETWORK_METERED:
            *obstacle = "an unmetered network";
            break;
        case PHONE_NETWORK_UNMETERED:
            break;
        }
    }
    buffer_fini(&command.output);
    return ok;
}

bool phone_find_obstacle(const char **obstacle, struct error *error)
{
    *obstacle = NULL;
    bool ok = await_boot(obstacle, error);
    if (ok && !*obstacle) {
        ok = await_charger(obstacle, error);
    }
    if (ok && !*obstacle) {
        ok = await_network(obstacle, error);
    }
    return ok;
}

static bool require_debuggable(struct error *error)
{
    bool debuggable = false;

    if (!get_flag("ro.debuggable", &debuggable, error)) {
        return false;
    }
    if (!debuggable) {
        return error_set(
            error, ERROR_FORBIDDEN,
            "this build cannot profile its boot image, because ro.debuggable is not 1; "
            "use a userdebug build that has it");
    }
    return true;
}

/* The build's property counts only if device_config has no say. */
static bool get_switch(const char *name, bool *on, struct error *error)
{
    char property[128];

    *on = false;
    snprintf(property, sizeof property, "dalvik.vm.%s", name);
    if (!get_flag(property, on, error)) {
        return false;
    }
    snprintf(property, sizeof property, "persist.device_config.runtime_native_boot.%s", name);
    return get_flag(property, on, error);
}

static bool explain_failed_switch(const struct phone_command *command, const char *name,
                                  struct error *error)
{
    const char *obstacle;

    if (!await_boot(&obstacle, error)) {
        return false;
    }
    if (obstacle) {
        return error_set(error, ERROR_BUSY, "profiling cannot be switched on during the boot");
    }
    phone_command_log(command);
    return error_set(error, ERROR_FORBIDDEN,
                     "Android does not let the agent switch profiling on; set dalvik.vm.%s=true in "
                     "the build",
                     name);
}

static bool switch_on(const char *name, bool *changed, struct error *error)
{
    struct phone_command command = {
        .words = {"cmd", "device_config", "put", "runtime_native_boot", name, "true"},
        .time_limit = QUESTION_TIME};
    bool on;

    if (!get_switch(name, &on, error)) {
        return false;
    }
    if (on) {
        return true;
    }
    bool ok = phone_command_run(&command, error);
    if (ok && !command.succeeded) {
        ok = explain_failed_switch(&command, name, error);
    }
    if (ok) {
        log_info("%s is on from the next boot", name);
        *changed = true;
    }
    buffer_fini(&command.output);
    return ok;
}

bool phone_enable_profiling(struct error *error)
{
    /* The apps' samples are worth sending while only system server's are missing. */
    bool server_changed;

    if (!require_debuggable(error)) {
        return false;
    }
    if (!switch_on(BOOT_SWITCH, &awaits_reboot, error)) {
        return false;
    }
    return switch_on(SERVER_SWITCH, &server_changed, error);
}

static bool explain_failed_snapshot(const struct phone_command *command, struct error *error)
{
    struct span said = buffer_span(&command->output);

    phone_command_log(command);
    /* The first is Android 11 to 13's wording, and the second that of later releases. */
    if (span_contains(said, "profiling is not enabled") ||
        span_contains(said, "profiling not enabled")) {
        return error_set(error, ERROR_FORBIDDEN,
                         "boot profiling is off; switch it on in the build, or give the agent "
                         "--enable-profiling");
    }
    if (span_contains(said, "SecurityException")) {
        return error_set(
            error, ERROR_FORBIDDEN,
            "Android does not let the agent take a snapshot; run it as the user shell");
    }
    return error_set(error, ERROR_BUSY,
                     "Android could not take a snapshot; the agent's log says why");
}

static bool ask_for_snapshot(const char *package, struct error *error)
{
    struct phone_command command = {.words = {"cmd", "package", "snapshot-profile", package},
                                    .time_limit = SNAPSHOT_TIME};

    bool ok = phone_command_run(&command, error);
    if (ok && !command.succeeded) {
        ok = explain_failed_snapshot(&command, error);
    }
    buffer_fini(&command.output);
    return ok;
}

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return before->st_ino == now->st_ino && before->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

static bool wrote_nothing(struct error *error)
{
    return error_set(error, ERROR_BUSY, "Android reported a snapshot, but wrote none");
}

/* `before` describes a file that could not be removed, or is zeroed. */
static bool read_snapshot(const char *path, const struct stat *before, size_t limit,
                          struct buffer *snapshot, struct error *error)
{
    static const char title[] = "the snapshot in misc/profman";
    struct stat now;
    bool ok;

    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
        return errno == ENOENT ? wrote_nothing(error) : error_system(error, title);
    }
    if (fstat(file, &now) != 0) {
        ok = error_system(error, title);
    } else if (is_unchanged(before, &now)) {
        ok = wrote_nothing(error);
    } else {
        ok = phone_read_file(file, title, limit, snapshot, error);
    }
    close(file);
    return ok;
}

static bool take_snapshot(const char *package, size_t limit, struct buffer *snapshot,
                          struct error *error)
{
    char path[PATH_MAX];
    struct stat before = {0};

    snprintf(path, sizeof path, "%s/misc/profman/%s.prof", phone_data_folder(), package);
    /* An earlier snapshot may be another build's. If it stays, the command must rewrite it. */
    if (unlink(path) != 0) {
        (void)lstat(path, &before);
    }
    bool ok = ask_for_snapshot(package, error);
    if (ok) {
        ok = read_snapshot(path, &before, limit, snapshot, error);
    }
    /* It names every app that the phone runs, so it is not left lying there. */
    unlink(path);
    return ok;
}

bool phone_take_snapshot(size_t limit, struct buffer *snapshot, struct error *error)
{
    if (!require_debuggable(error)) {
        return false;
    }
    if (awaits_reboot) {
        return error_set(error, ERROR_BUSY,
                         "boot profiling is on from the next boot; restart the phone");
    }
    return take_snapshot("android", limit, snapshot, error);
}

static bool find_app(const char *package, bool *is_installed, struct error *error)
{
    struct phone_command command = {.words = {"cmd", "package", "path", package},
                                    .time_limit = QUESTION_TIME};
    bool ok = phone_command_run(&command, error);

    *is_installed = ok && command.succeeded;
    buffer_fini(&command.output);
    return ok;
}

bool phone_take_app_snapshot(const char *package, size_t limit, struct buffer *snapshot,
                             struct error *error)
{
    bool profiles_boot;
    bool is_installed;

    if (!phone_check_package(package, error)) {
        return false;
    }
    if (!get_switch(BOOT_SWITCH, &profiles_boot, error)) {
        return false;
    }
    /* Android would skip the app's own files for their boot format, and give what was shipped. */
    if (profiles_boot) {
        return error_set(error, ERROR_FORBIDDEN,
                         "Android gives no app's profile while boot profiling is on");
    }
    bool ok = find_app(package, &is_installed, error);
    if (ok && is_installed) {
        ok = take_snapshot(package, limit, snapshot, error);
    }
    if (!ok) {
        /* A command's failure quotes the app's name. */
        log_warning("%s", error->message);
        return error_set(error, ERROR_BUSY,
                         "Android gave no snapshot of an app; the agent's log says why");
    }
    return true;
}

/* Each test works in a folder of its own, which is $ANDROID_DATA and has the stand-in programs. */
#include "client/agent/phone.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "client/agent/phone_command.h"
#include "support/suite.h"

#define SNAPSHOT "misc/profman/android.prof"
#define APP "misc/profiles/cur/0/com.app"
#define UNMETERED                                                                                  \
    "echo 'Active default network: 1'; "                                                           \
    "echo ' NetworkAgentInfo{network{1} nc{[ Capabilities: NOT_METERED]}}'"

static char folder[] = "/tmp/fleetprof-phone-XXXXXX";
static struct error error;
static struct arena arena;
static struct buffer bytes;

static void put(const char *path, const char *text)
{
    char *parent = arena_text(&arena, path);

    for (char *slash = parent; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(parent, 0755);
    }
    ASSERT_OK(file_write(path, span_of_text(text), &error));
}

static void put_program(const char *name, const char *script)
{
    put(name, arena_printf(&arena, "#!/bin/sh\n%s\n", script));
    ck_assert_int_eq(chmod(name, 0755), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_phone(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* A booted, debuggable phone, whose properties are files. */
static void make_phone(void)
{
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(chdir(folder), 0);
    atexit(remove_phone);
    setenv("ANDROID_DATA", ".", 1);
    setenv("PATH", ".:/usr/bin:/bin", 1);
    put_program("getprop", "echo a warning >&2; [ ! -f $1 ] || read -r value <$1; echo \"$value\"");
    put("sys.boot_completed", "1");
    put("ro.debuggable", "1");
}

/* Root would pass every check of a file's mode. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    ck_assert_int_eq(syscall(SYS_capset, &header, none), 0);
}

static const char *content_of(const char *path)
{
    bytes.size = 0;
    ASSERT_OK(file_read(path, 1000, &bytes, &error));
    return buffer_string(&bytes);
}

static const struct {
    const char *script;
    int64_t time_limit;
    enum error_code code;
    const char *words;
} runaways[] = {
    {"exec sleep 60", 50, ERROR_BUSY, "cmd x: it did not finish in time"},
    {"exec sleep 60 >&- 2>&-", 50, ERROR_BUSY, "in time"},
    {"exec yes", MINUTE, ERROR_TOO_LARGE, "printed more"},
};

TEST_EACH(a_runaway_command_is_ended, COUNT_OF(runaways))
{
    struct phone_command command = {.words = {"cmd", "x"}, .time_limit = runaways[_i].time_limit};

    make_phone();
    put_program("cmd", runaways[_i].script);
    ASSERT_FAILS(phone_command_run(&command, &error), runaways[_i].code, runaways[_i].words);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
    buffer_fini(&command.output);
}

TEST(the_build_is_its_fingerprint)
{
    const char *build;

    make_phone();
    ASSERT_FAILS(phone_build(&arena, &build, &error), ERROR_INVALID, "no ro.build.fingerprint");
    put("ro.build.fingerprint", "acme/a b:13/$(x)");
    ASSERT_OK(phone_build(&arena, &build, &error));
    ck_assert_str_eq(build, "acme/a b:13/$(x)");
    setenv("PATH", "nowhere", 1);
    ASSERT_FAILS(phone_build(&arena, &build, &error), ERROR_NOT_FOUND, "cannot start");
}

static const struct {
    const char *booted, *cmd, *dumpsys;
    const char *obstacle, *failure;
} states[] = {
    {"1", "[ \"$*\" = 'deviceidle get charging' ] && echo true", UNMETERED, NULL, NULL},
    {"", "echo true", UNMETERED, "the end of the boot", NULL},
    {"1", "echo false", UNMETERED, "a charger", NULL},
    {"1", "echo false", "echo; echo '  present: true'; " UNMETERED, "a charger", NULL},
    {"1", "echo false", "echo; echo '  present: false'; " UNMETERED, NULL, NULL},
    {"1", "echo true", "echo Active default network: none", "a network", NULL},
    {"1", "echo true", UNMETERED " | sed s/NOT_METERED/INTERNET/", "an unmetered network", NULL},
    {"1", "exit 20", UNMETERED, NULL, "whether the phone is charging"},
    {"1", "echo true", "echo Permission Denial", NULL, "whether the network is metered"},
};

TEST_EACH(a_round_needs_the_boot_a_charger_and_a_free_network, COUNT_OF(states))
{
    const char *obstacle;

    make_phone();
    put("sys.boot_completed", states[_i].booted);
    put_program("cmd", states[_i].cmd);
    put_program("dumpsys", states[_i].dumpsys);
    if (states[_i].failure) {
        ASSERT_FAILS(phone_find_obstacle(&obstacle, &error), ERROR_BUSY, states[_i].failure);
    } else {
        ASSERT_OK(phone_find_obstacle(&obstacle, &error));
        ck_assert_pstr_eq(obstacle, states[_i].obstacle);
    }
}

TEST(profiling_is_switched_on_only_where_it_is_off)
{
    make_phone();
    put_program("cmd", "echo \"$*\" >>calls");
    put("dalvik.vm.profilebootclasspath", "true");
    put("persist.device_config.runtime_native_boot.profilesystemserver", "1");
    ASSERT_OK(phone_enable_profiling(&error));
    ck_assert_int_ne(access("calls", F_OK), 0);

    put("persist.device_config.runtime_native_boot.profilebootclasspath", "false");
    ASSERT_OK(phone_enable_profiling(&error));
    ASSERT_FAILS(phone_take_snapshot(100, &bytes, &error), ERROR_BUSY, "on from the next boot");
    ck_assert_str_eq(content_of("calls"),
                     "device_config put runtime_native_boot profilebootclasspath true\n");
}

TEST(a_phone_that_cannot_profile_says_why)
{
    make_phone();
    put_program("cmd", "exit 255");
    ASSERT_FAILS(phone_enable_profiling(&error), ERROR_FORBIDDEN, "set dalvik.vm.profileboot");
    put("sys.boot_completed", "");
    ASSERT_FAILS(phone_enable_profiling(&error), ERROR_BUSY, "during the boot");
    put("ro.debuggable", "0");
    ASSERT_FAILS(phone_enable_profiling(&error), ERROR_FORBIDDEN, "ro.debuggable is not 1");
    ASSERT_FAILS(phone_take_snapshot(100, &bytes, &error), ERROR_FORBIDDEN, "ro.debuggable");
}

TEST(a_snapshot_is_appended_and_removed)
{
    make_phone();
    put(SNAPSHOT, "stale");
    put_program("cmd", "printf new >>" SNAPSHOT);
    buffer_text(&bytes, "a ");
    ASSERT_OK(phone_take_snapshot(3, &bytes, &error));
    ck_assert_str_eq(buffer_string(&bytes), "a new");
    ck_assert_int_ne(access(SNAPSHOT, F_OK), 0);
}

static const struct {
    const char *cmd;
    enum error_code code;
    const char *words;
} failures[] = {
    {"echo Error: Runtime profiling is not enabled; exit 255", ERROR_FORBIDDEN, "is off"},
    {"echo Exception: Boot image profiling not enabled >&2; exit 255", ERROR_FORBIDDEN, "is off"},
    {"echo java.lang.SecurityException: com.app >&2; exit 255", ERROR_FORBIDDEN, "user shell"},
    {"echo com.app | tee " SNAPSHOT "; exit 1", ERROR_BUSY, "could not take a snapshot"},
    {"true", ERROR_BUSY, "wrote none"},
    {"echo too many bytes >" SNAPSHOT, ERROR_TOO_LARGE, "limit of 10 bytes"},
};

TEST_EACH(a_failed_snapshot_gives_a_fixed_sentence_and_no_bytes, COUNT_OF(failures))
{
    make_phone();
    put(SNAPSHOT, "stale");
    put_program("cmd", failures[_i].cmd);
    ASSERT_FAILS(phone_take_snapshot(10, &bytes, &error), failures[_i].code, failures[_i].words);
    ck_assert_ptr_null(strstr(error.message, "com.app"));
    ck_assert_uint_eq(bytes.size, 0);
    ck_assert_int_ne(access(SNAPSHOT, F_OK), 0);
}

TEST(a_snapshot_that_cannot_be_removed_counts_only_if_it_is_rewritten)
{
    make_phone();
    drop_capabilities();
    put(SNAPSHOT, "stale");
    ck_assert_int_eq(utimensat(AT_FDCWD, SNAPSHOT, (struct timespec[2]){0}, 0), 0);
    ck_assert_int_eq(chmod("misc/profman", 0555), 0);
    put_program("cmd", "true");
    ASSERT_FAILS(phone_take_snapshot(10, &bytes, &error), ERROR_BUSY, "wrote none");
    put_program("cmd", "printf fresh >" SNAPSHOT);
    ASSERT_OK(phone_take_snapshot(10, &bytes, &error));
    ck_assert_str_eq(buffer_string(&bytes), "fresh");
    chmod("misc/profman", 0755);
}

static void put_app(void)
{
    put(APP "/primary.prof", "profile");
    put(APP "/notes.txt", "");
    put(APP "/folder.prof/inner.prof", "");
    ck_assert_int_eq(symlink("primary.prof", APP "/link.prof"), 0);
    ck_assert_int_eq(mkfifo(APP "/pipe.prof", 0644), 0);
}

TEST(only_an_apps_own_current_profiles_are_listed)
{
    struct strings paths;

    make_phone();
    ASSERT_OK(phone_list_app_profiles("com.app", &arena, &paths, &error));
    ck_assert_uint_eq(paths.count, 0);

    put_app();
    put("misc/profiles/cur/10/com.app/a.split.prof", "");
    put("misc/profiles/cur/11/com.other/primary.prof", "");
    put("misc/profiles/ref/com.app/primary.prof", "");
    ck_assert_int_eq(symlink("com.other", "misc/profiles/cur/11/com.app"), 0);
    ASSERT_OK(phone_list_app_profiles("com.app", &arena, &paths, &error));
    ck_assert_uint_eq(paths.count, 2);
    ck_assert_str_eq(paths.at[0], "./" APP "/primary.prof");
    ck_assert_str_eq(paths.at[1], "./misc/profiles/cur/10/com.app/a.split.prof");

    const char *const names[] = {"", ".", "..", "../../ref/com.app", "com.app/folder.prof"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ASSERT_FAILS(phone_list_app_profiles(names[i], &arena, &paths, &error), ERROR_INVALID,
                     "impossible name");
    }
}

TEST(only_a_regular_file_at_rest_is_read)
{
    const char *const paths[] = {APP "/link.prof", APP "/pipe.prof", APP "/folder.prof",
                                 APP "/gone.prof", APP "/primary.prof"};

    make_phone();
    put_app();
    int writer = open(APP "/primary.prof", O_WRONLY);
    ck_assert_int_eq(flock(writer, LOCK_EX), 0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        ASSERT_OK(phone_read_app_profile(paths[i], 7, &bytes, &error));
    }
    close(writer);
    ASSERT_OK(phone_read_app_profile(APP "/link.prof", 7, &bytes, &error));
    ASSERT_FAILS(phone_read_app_profile(APP "/primary.prof", 6, &bytes, &error), ERROR_TOO_LARGE,
                 "an app's profile is larger");
    ck_assert_uint_eq(bytes.size, 0);
    ASSERT_OK(phone_read_app_profile(APP "/primary.prof", 7, &bytes, &error));
    ck_assert_str_eq(buffer_string(&bytes), "profile");
}

TEST(a_refusal_names_no_app)
{
    struct strings paths;

    make_phone();
    drop_capabilities();
    put_app();
    ck_assert_int_eq(chmod(APP, 0), 0);
    ASSERT_FAILS(phone_list_app_profiles("com.app", &arena, &paths, &error), ERROR_FORBIDDEN,
                 "does not let the agent read apps' profiles");
    ck_assert_ptr_null(strstr(error.message, "com.app"));
    chmod(APP, 0755);
}

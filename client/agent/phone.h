/*
 * All that the agent asks of Android. It runs `getprop`, `cmd` and `dumpsys` from the PATH, and
 * finds files under $ANDROID_DATA, so a host can stand in for a phone. These block, and are for one
 * thread.
 *
 * A failure's message is reported to the daemon. It is therefore a fixed sentence that says what to
 * do, and never quotes a command's output, which could name an app. That output goes to the log.
 * ERROR_BUSY means that trying again later may help.
 */
#ifndef FLEETPROF_AGENT_PHONE_H
#define FLEETPROF_AGENT_PHONE_H

#include "base/arena.h"
#include "base/vec.h"

/* The build's fingerprint, in the arena. */
bool phone_build(struct arena *arena, const char **build, struct error *error);

/*
 * Whether a round may start: the phone has booted, is charging, and its default network is
 * unmetered. If not, `*obstacle` says what it waits for, such as "a charger"; otherwise it is NULL.
 * Fails if Android does not tell.
 */
bool phone_find_obstacle(const char **obstacle, struct error *error);

/*
 * Switches boot profiling on from the next boot, unless it is on already. If it had to, this
 * process and its children take no snapshot, and say why.
 */
bool phone_enable_profiling(struct error *error);

/* Takes a new snapshot of the boot profiles, and appends it. It may have no bytes.
 * ERROR_FORBIDDEN if the phone does not profile its boot image. */
bool phone_take_snapshot(size_t limit, struct buffer *snapshot, struct error *error);

/*
 * The same for an app, whose snapshot also has the profile that it was shipped with. It appends
 * nothing if the app is not installed. ERROR_FORBIDDEN while boot profiling is on.
 */
bool phone_take_app_snapshot(const char *package, size_t limit, struct buffer *snapshot,
                             struct error *error);

/*
 * Lists the files in which the app saves its profiles, for all users. An app that is not installed
 * has none. The list and its paths live in the arena. ERROR_FORBIDDEN for anyone but root.
 */
bool phone_list_app_profiles(const char *package, struct arena *arena, struct strings *paths,
                             struct error *error);
/* Appends one of those files. It appends nothing if the file has gone, or is being written. */
bool phone_read_app_profile(const char *path, size_t limit, struct buffer *profile,
                            struct error *error);

#endif

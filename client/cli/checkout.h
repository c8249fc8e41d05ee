/* Where an Android checkout keeps its profiles, and which files of a folder are a result's. */
#ifndef FLEETPROF_CLIENT_CHECKOUT_H
#define FLEETPROF_CLIENT_CHECKOUT_H

#include <stdbool.h>

/* Some trees keep a file in both boot/ and config/, and build from both. */
#define FRAMEWORK_PROFILE                                                                          \
    "frameworks/base/boot/boot-image-profile.txt", "frameworks/base/config/boot-image-profile.txt"
#define ZYGOTE_PRELOADED "frameworks/base/config/preloaded-classes"
#define FRAMEWORK_PRELOADED ZYGOTE_PRELOADED, "frameworks/base/boot/preloaded-classes"

#define ART_PROFILE "art/build/boot/boot-image-profile.txt"
#define ART_PRELOADED "art/build/boot/preloaded-classes"

#define SERVICES_PROFILE "frameworks/base/services/art-profile"

/* `fetch` deletes nothing, so a folder can hold files that its report does not list. In place.c. */
bool is_left_over(const char *result, const char *file);

#endif

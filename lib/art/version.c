#include "art/version.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "art/items.h"

enum {
    ALL_FLAGS = (1 << METHOD_FLAG_COUNT) - 1,
    REGULAR_BYTES = 1500000,
    BOOT_BYTES = 100000000,
};

/* Oldest first. */
/* clang-format off */
static const struct profile_version versions[] = {
    {.number = 1,
     .flags = METHOD_HOT, .group_bytes = 2, .max_groups = 65535, .max_key = 4096,
     .art_plain_bytes = SIZE_MAX},
    {.number = 5,
     .has_call_sites = true,
     .flags = METHOD_HOT, .group_bytes = 1, .max_groups = 255, .max_key = 4096,
     .art_plain_bytes = SIZE_MAX},
    {.number = 9,
     .has_call_sites = true, .is_packed = true,
     .flags = METHOD_LETTERS, .group_bytes = 1, .max_groups = 255, .max_key = 4096,
     .art_plain_bytes = SIZE_MAX},
    {.number = 10,
     .has_call_sites = true, .is_packed = true, .headers_first = true,
     .flags = METHOD_LETTERS, .group_bytes = 1, .max_groups = 255, .max_key = 4096,
     .art_plain_bytes = REGULAR_BYTES},
    {.number = 12, .is_boot = true, .regular = 10,
     .has_call_sites = true, .is_packed = true, .headers_first = true,
     .flags = ALL_FLAGS, .group_bytes = 2, .max_groups = 65535, .max_key = 4096,
     .art_plain_bytes = BOOT_BYTES},
    /* Android 12 and later load only these two. */
    {.number = 15, .is_default = true,
     .has_sections = true, .has_call_sites = true, .is_packed = true,
     .flags = METHOD_LETTERS, .group_bytes = 2, .max_groups = 65534, .max_key = 1024,
     .art_plain_bytes = REGULAR_BYTES, .art_limit_note = " (ten times that from Android 15 QPR1)"},
    {.number = 16, .is_default = true, .is_boot = true, .regular = 15,
     .has_sections = true, .has_call_sites = true, .is_packed = true,
     .flags = ALL_FLAGS, .group_bytes = 2, .max_groups = 65534, .max_key = 1024,
     .art_plain_bytes = BOOT_BYTES},
};
/* clang-format on */

const struct profile_version *profile_version_find(int number)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (versions[i].number == number) {
            return &versions[i];
        }
    }
    return NULL;
}

const struct profile_version *profile_version_at(size_t index)
{
    return index < COUNT_OF(versions) ? &versions[index] : NULL;
}

bool profile_version_parse(const char *text, int *version, struct error *error)
{
    size_t digits = strspn(text, "0123456789");

    *version = digits <= 3 && text[digits] == '\0' ? (int)strtol(text, NULL, 10) : 0;
    if (!profile_version_find(*version)) {
        return error_set(
            error, ERROR_INVALID,
            "\"%s\" is no profile version: regular profiles are %s, and boot profiles %s", text,
            profile_version_list(VERSIONS_REGULAR).text, profile_version_list(VERSIONS_BOOT).text);
    }
    return true;
}

bool profile_version_is_boot(int version)
{
    const struct profile_version *found = profile_version_find(version);
    return found && found->is_boot;
}

int profile_default_version(bool is_boot)
{
    int number = PROFILE_VERSION_NONE;

    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (versions[i].is_default && versions[i].is_boot == is_boot) {
            number = versions[i].number;
        }
    }
    assert(number != PROFILE_VERSION_NONE);
    return number;
}

int profile_regular_version(int boot_version)
{
    const struct profile_version *found = profile_version_find(boot_version);
    return found && found->is_boot ? found->regular : profile_default_version(false);
}

struct art_limits profile_art_limits(int version)
{
    const struct profile_version *found = profile_version_find(version);

    assert(found);
    return (struct art_limits){found->art_plain_bytes, found->max_groups,
                               found->art_limit_note ? found->art_limit_note : ""};
}

struct version_list profile_version_list(unsigned which)
{
    const char *last_joint = (which & VERSIONS_ALL) == VERSIONS_ALL ? " and " : " or ";
    struct version_list list = {""};
    int numbers[COUNT_OF(versions)];
    size_t count = 0;

    _Static_assert(sizeof list.text > COUNT_OF(versions) * sizeof "000, ", "the list must fit");
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        size_t at = which & VERSIONS_NEWEST_FIRST ? COUNT_OF(versions) - 1 - i : i;
        if (which & (versions[at].is_boot ? VERSIONS_BOOT : VERSIONS_REGULAR)) {
            numbers[count++] = versions[at].number;
        }
    }
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(list.text);
        const char *joint = i + 1 < count ? ", " : last_joint;
        snprintf(list.text + size, sizeof list.text - size, "%s%03d", i > 0 ? joint : "",
                 numbers[i]);
    }
    return list;
}

#include "art/profile_read.h"

#include <ctype.h>

#include "art/read_flat.h"
#include "art/read_group.h"
#include "art/read_sections.h"

static bool read_signature(struct cursor *file, const struct profile_version **layout,
                           struct error *error)
{
    struct span magic = cursor_take(file, sizeof PROFILE_MAGIC);
    const uint8_t *digits = cursor_take(file, SIGNATURE_BYTES - sizeof PROFILE_MAGIC).data;

    if (file->overrun) {
        return error_set(error, ERROR_BAD_FILE, "the file is cut short within its first %d bytes",
                         SIGNATURE_BYTES);
    }
    if (!span_starts_with(magic, PROFILE_MAGIC, sizeof PROFILE_MAGIC)) {
        return error_set(error, ERROR_BAD_FILE,
                         "not an ART profile: it does not start with \"" PROFILE_MAGIC "\"");
    }
    if (!isdigit(digits[0]) || !isdigit(digits[1]) || !isdigit(digits[2]) || digits[3] != '\0') {
        return error_set(error, ERROR_BAD_FILE,
                         "byte 4 of the file: the profile's version is not three digits");
    }
    *layout = profile_version_find((int)strtol((const char *)digits, NULL, 10));
    return *layout || error_set(error, ERROR_BAD_FILE,
                                "profile version %s is unknown: fleetprof reads %s; dump the file "
                                "as text with its own release's profman, and send that",
                                (const char *)digits, profile_version_list(VERSIONS_ALL).text);
}

bool profile_looks_regular(struct span file)
{
    struct cursor in = cursor_over(file);
    const struct profile_version *layout;
    struct error ignored;

    return read_signature(&in, &layout, &ignored) && !profile_version_is_boot(layout->number);
}

static bool publish_groups(struct profile *profile, struct reader *reader, const char *package,
                           struct error *error)
{
    bool annotate = package && profile_version_is_boot(profile->version);

    for (size_t i = 0; i < reader->groups.count; i++) {
        struct group *group = &reader->groups.at[i].group;
        if (annotate && !key_package(group->key)) {
            group->key = arena_printf(&reader->arena, "%s:%s", group->key, package);
        }
        if (!group->key || !vec_push(&profile->groups, *group)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool load(void *source, size_t group, struct items *items, struct error *error)
{
    return read_group(source, group, items, error);
}

static void release(void *source)
{
    reader_fini(source);
}

bool profile_read(struct profile *profile, struct span file, const char *package,
                  const struct profile_limits *limits, struct error *error)
{
    struct cursor rest = cursor_over(file);

    *profile = (struct profile){.load = load};
    if (file.size == 0) {
        return true;
    }
    struct reader *reader = arena_array(&profile->arena, 1, sizeof *reader);
    struct region *whole = arena_array(&profile->arena, 1, sizeof *whole);
    if (!reader || !whole) {
        return error_no_memory(error);
    }
    *reader = (struct reader){.limits = *limits, .items_left = limits->items};
    *whole = (struct region){.name = "the file", .bytes = file};
    profile->source = reader;
    profile->release = release;

    if (!read_signature(&rest, &reader->layout, error)) {
        return false;
    }
    profile->version = reader->layout->number;
    return (reader->layout->has_sections ? read_sections(reader, whole, rest, error)
                                         : read_flat(reader, whole, rest, error)) &&
           publish_groups(profile, reader, package, error);
}

/* Any text can be typed as a name, spelled as Java does, and compared as a list of names. */
#include "base/arena.h"
#include "fuzz/require.h"
#include "kinds/art/questions/names.h"
#include "kinds/art/select/difference.h"

static void try_as_names(const char *typed, const char *name)
{
    struct name_pattern pattern;
    struct buffer out = {0};
    struct error error;

    name_pattern_init(&pattern, typed);
    REQUIRE(!strpbrk(pattern.text, " /$#"));
    (void)name_pattern_within(&pattern, name);
    (void)name_pattern_is(&pattern, name);
    (void)name_pattern_starts_with(&pattern, name);
    REQUIRE(name_pattern_respell(&pattern, name) && name_pattern_close(&pattern, true, &error));
    REQUIRE(!strchr(java_class(name, &out), '/') && !strchr(java_package(name, &out), '/'));
    buffer_fini(&out);
}

static void try_as_lists(struct span one, struct span other)
{
    struct difference forth;
    struct difference back;
    struct error error;

    if (text_difference(one, other, NULL, NULL, &forth, &error)) {
        REQUIRE(text_difference(other, one, NULL, NULL, &back, &error));
        REQUIRE(forth.methods.added == back.methods.removed);
        REQUIRE(forth.classes.added == back.classes.removed);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct span first = {data, size / 2};
    struct span second = {data + first.size, size - first.size};

    try_as_names(arena_copy(&arena, first.data, first.size),
                 arena_copy(&arena, second.data, second.size));
    try_as_lists(first, second);
    arena_fini(&arena);
    return 0;
}

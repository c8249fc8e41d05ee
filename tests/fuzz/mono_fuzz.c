/* What reads can be listed and written, and then reads as the same methods. */
#include "fuzz/require.h"
#include "kinds/mono/questions.h"
#include "kinds/mono/votes.h"
#include "mono/key.h"

static void check(const struct mono_profile *profile)
{
    struct mono_profile again;
    struct buffer file = {0};
    struct buffer text = {0};
    struct error error;

    REQUIRE(mono_write(profile, &file, &error));
    REQUIRE(mono_read(&again, buffer_span(&file), MONO_TRUSTED, &error));
    REQUIRE(again.methods.count == profile->methods.count);
    for (size_t i = 0; i < again.methods.count; i++) {
        REQUIRE(span_equal(again.methods.at[i], profile->methods.at[i]));
        text.size = 0;
        mono_append_method(again.methods.at[i], &text);
        text.size = 0;
        mono_append_line(again.methods.at[i], &text);
        REQUIRE(!memchr(text.data, '\n', text.size));
    }
    REQUIRE(mono_sample_encode(profile, &text, &error));
    mono_profile_fini(&again);
    buffer_fini(&file);
    buffer_fini(&text);
}

/* As one side of a diff, a profile or a listing adds all its lines to nothing. */
static void compare(struct span input)
{
    struct arena arena = {0};
    struct question question = {.arena = &arena};
    struct diff_request request = {.max_bytes = 1 << 20};
    struct diff diff = {.question = &question,
                        .request = &request,
                        .files = {{"from", span_of_text("")}, {"to", input}}};
    struct error error;

    if (mono_compare(&diff, &error)) {
        REQUIRE(diff.difference.methods.added == (int64_t)diff.lines.count);
    } else {
        REQUIRE(error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE);
    }
    vec_free(&diff.lines);
    arena_fini(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {data, size};
    struct mono_profile profile;
    struct buffer text = {0};
    struct error error;

    if (mono_read(&profile, input, 1 << 20, &error)) {
        check(&profile);
    } else {
        REQUIRE(error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE);
    }
    mono_profile_fini(&profile);
    compare(input);
    /* A stored key may be damaged in any way. */
    mono_append_line(input, &text);
    buffer_fini(&text);
    return 0;
}

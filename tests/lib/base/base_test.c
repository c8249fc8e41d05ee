#include <unistd.h>

#include "archive/compress.h"
#include "base/arena.h"
#include "base/cursor.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/pattern.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "support/suite.h"

static struct error error;

TEST(context_goes_before_the_cause)
{
    error_format(&error, ERROR_BAD_FILE, "byte %d", 7);
    error_prefix(&error, "file %s", "a");
    ck_assert_str_eq(error.message, "file a: byte 7");
    ck_assert_int_eq(error.code, ERROR_BAD_FILE);
}

TEST_EACH(varints_round_trip, 64)
{
    struct buffer buffer = {0};
    uint64_t value = UINT64_C(1) << _i;
    buffer_varint(&buffer, value - 1);
    buffer_varint(&buffer, value);
    struct cursor cursor = cursor_over(buffer_span(&buffer));
    ck_assert_uint_eq(cursor_varint(&cursor), value - 1);
    ck_assert_uint_eq(cursor_varint(&cursor), value);
    ck_assert(!cursor.overrun);
    ck_assert_uint_eq(cursor_varint(&cursor), 0);
    ck_assert(cursor.overrun);
    buffer_fini(&buffer);
}

TEST(arena_keeps_small_and_large_allocations_apart)
{
    struct arena arena = {0};
    const char *first = arena_text(&arena, "first");
    memset(arena_array(&arena, 1 << 20, 1), 'x', 1 << 20);
    const char *second = arena_printf(&arena, "%s-%d", "second", 2);
    ck_assert_str_eq(first, "first");
    ck_assert_str_eq(second, "second-2");
    ck_assert_ptr_null(arena_array(&arena, SIZE_MAX / 2, 4));
    arena_fini(&arena);
}

TEST(a_stream_must_have_its_stated_size)
{
    struct buffer stored = {0};
    uint8_t out[16];
    ASSERT_OK(compress_append(span_of_text("0123456789"), &stored, &error));
    ASSERT_OK(inflate_exactly(buffer_span(&stored), out, 10, &error));
    ck_assert_mem_eq(out, "0123456789", 10);
    ASSERT_FAILS(inflate_exactly(buffer_span(&stored), out, 9, &error), ERROR_BAD_FILE, "past");
    ASSERT_FAILS(inflate_exactly(buffer_span(&stored), out, 11, &error), ERROR_BAD_FILE, "to 10");
    stored.size--;
    ASSERT_FAILS(inflate_exactly(buffer_span(&stored), out, 10, &error), ERROR_BAD_FILE, "short");
    buffer_fini(&stored);
}

static const char *const bad_labels[] = {"a\n",          "\x7f",    "\xc2\x9b",         "\xc0\xaf",
                                         "\xed\xa0\x80", "caf\xe9", "\xf4\x90\x80\x80", "\xe2\x82"};

TEST_EACH(labels_refuse_controls_and_broken_utf8, COUNT_OF(bad_labels))
{
    ASSERT_FAILS(label_check("build", bad_labels[_i], &error), ERROR_INVALID, "the build has a");
}

TEST(labels_take_up_to_255_bytes_of_any_script)
{
    char label[257] = "";
    ASSERT_OK(label_check("build", "acme/x:14 é 日本 \xf0\x9f\x98\x80", &error));
    ASSERT_FAILS(label_check("build", label, &error), ERROR_INVALID, "empty");
    memset(label, 'x', 255);
    ASSERT_OK(label_check("build", label, &error));
    label[255] = 'x';
    ASSERT_FAILS(label_check("build", label, &error), ERROR_INVALID, "256 bytes");
}

TEST(digests_are_sha256)
{
    struct digest digest = digest_of(span_of_text("abc"));
    ck_assert_str_eq(digest.hex,
                     "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static struct digest quick_digest(const uint8_t *bytes, size_t size, const char *earlier)
{
    struct digest digest;

    ck_assert(digest_quickly((struct span){bytes, size}, earlier, &digest));
    return digest;
}

TEST(a_quick_digest_notices_each_bit_and_the_length)
{
    uint8_t bytes[100] = {0};
    struct digest zeros = quick_digest(bytes, sizeof bytes, NULL);
    struct digest other = quick_digest(bytes, sizeof bytes, zeros.hex);

    ck_assert_str_eq(other.hex, zeros.hex);
    other = quick_digest(bytes, sizeof bytes - 1, zeros.hex);
    ck_assert_str_ne(other.hex, zeros.hex);
    for (size_t bit = 0; bit < 8 * sizeof bytes; bit++) {
        bytes[bit / 8] = (uint8_t)(1U << bit % 8);
        other = quick_digest(bytes, sizeof bytes, zeros.hex);
        ck_assert_str_ne(other.hex, zeros.hex);
        bytes[bit / 8] = 0;
    }
}

/* A sender may know the SHA-256 that an earlier release has stored. */
TEST(a_quick_digest_takes_no_key_from_another_sort)
{
    const uint8_t byte = 0;
    struct digest known = digest_of((struct span){&byte, 1});
    struct digest one = quick_digest(&byte, 1, known.hex);
    struct digest other = quick_digest(&byte, 1, known.hex);

    ck_assert_str_ne(one.hex + DIGEST_BYTES, other.hex + DIGEST_BYTES);
}

TEST(globs_cross_slashes_and_match_themselves)
{
    ck_assert(pattern_matches("acme/*:user", "acme/phone/x:14/1:user"));
    ck_assert(!pattern_matches("acme/*:user", "acme/phone/x:14/1:userdebug"));
    ck_assert(pattern_matches("build[1]", "build[1]"));
}

TEST(a_file_is_read_up_to_its_limit)
{
    char path[] = "/tmp/fleetprof-test-XXXXXX";
    struct buffer content = {0};
    ck_assert_int_eq(close(mkstemp(path)), 0);
    ASSERT_OK(file_write(path, span_of_text("12345"), &error));
    ASSERT_OK(file_read(path, 5, &content, &error));
    ck_assert_str_eq(buffer_string(&content), "12345");
    ASSERT_FAILS(file_read(path, 4, &content, &error), ERROR_TOO_LARGE, "limit of 4 bytes");
    ck_assert_int_eq(unlink(path), 0);
    ASSERT_FAILS(file_read(path, 5, &content, &error), ERROR_NOT_FOUND, path);
    buffer_fini(&content);
}

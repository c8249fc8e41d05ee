#include "archive/compress.h"

#include <assert.h>
#include <libdeflate.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1 /* NOLINT: GCC's name for it, which older versions of clang lack */
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum {
    FASTEST_LEVEL = 1
};

/*
 * AddressSanitizer does not see the reads and writes of libdeflate, which is built without it. So
 * in a build that has it, this checks all the memory that libdeflate is allowed to touch.
 */
static void assert_addressable(const void *data, size_t size)
{
#ifdef __SANITIZE_ADDRESS__
    assert(!__asan_region_is_poisoned((void *)data, size));
#else
    assert(data || size == 0);
#endif
}

bool compress_append(struct span plain, struct buffer *out, struct error *error)
{
    size_t bound = libdeflate_zlib_compress_bound(NULL, plain.size);
    uint8_t *room = buffer_reserve(out, bound);
    if (!room) {
        return error_no_memory(error);
    }
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    if (!compressor) {
        return error_no_memory(error);
    }
    assert_addressable(plain.data, plain.size);
    size_t size = libdeflate_zlib_compress(compressor, plain.data, plain.size, room, bound);
    libdeflate_free_compressor(compressor);
    assert(size > 0); /* the bound is always enough */
    out->size += size;
    return true;
}

bool inflate_exactly(struct span stored, uint8_t *out, size_t size, struct error *error)
{
    size_t produced = 0;
    size_t used = 0;

    assert_addressable(stored.data, stored.size);
    assert_addressable(out, size);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor) {
        return error_no_memory(error);
    }
    enum libdeflate_result result = libdeflate_zlib_decompress_ex(
        decompressor, stored.data, stored.size, out, size, &used, &produced);
    libdeflate_free_decompressor(decompressor);

    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
        return error_set(error, ERROR_BAD_FILE,
                         "the compressed data inflates past its stated %zu bytes", size);
    }
    if (result != LIBDEFLATE_SUCCESS) {
        return error_set(error, ERROR_BAD_FILE, "the compressed data is corrupt or cut short");
    }
    if (produced != size) {
        return error_set(error, ERROR_BAD_FILE,
                         "the compressed data inflates to %zu bytes, not its stated %zu", produced,
                         size);
    }
    if (used != stored.size) {
        return error_set(error, ERROR_BAD_FILE, "%zu stray bytes follow the compressed data",
                         stored.size - used);
    }
    return true;
}

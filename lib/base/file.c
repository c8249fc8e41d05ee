#include "base/file.h"

#include <stdio.h>

enum {
    CHUNK = 1 << 16
};

static bool read_to_end(FILE *file, const char *path, size_t limit, struct buffer *out,
                        struct error *error)
{
    size_t start = out->size;

    /* A pipe has no size to ask for beforehand. */
    while (!feof(file)) {
        uint8_t *room = buffer_reserve(out, CHUNK);
        if (!room) {
            return error_no_memory(error);
        }
        out->size += fread(room, 1, CHUNK, file);
        if (ferror(file)) {
            return error_system(error, path);
        }
        if (out->size - start > limit) {
            return error_set(error, ERROR_TOO_LARGE, "%s: larger than the limit of %zu bytes", path,
                             limit);
        }
    }
    return buffer_check(out, error);
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_system(error, path);
    }
    bool ok = read_to_end(file, path, limit, out, error);
    fclose(file);
    return ok;
}

bool file_write(const char *path, struct span content, struct error *error)
{
    FILE *file = fopen(path, "wbe");
    if (!file) {
        return error_system(error, path);
    }
    bool written = content.size == 0 || fwrite(content.data, content.size, 1, file) == 1;
    /* A full disk may show only when the file is closed. */
    bool closed = fclose(file) == 0;
    if (!written || !closed) {
        return error_system(error, path);
    }
    return true;
}

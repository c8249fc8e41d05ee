#include "base/file.h"

#include <stdio.h>

enum {
    CHUNK = 1 << 16
};

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_system(error, path);
    }
    size_t total = 0;
    uint8_t *room;
    while (total <= limit && !feof(file) && !ferror(file) && (room = buffer_reserve(out, CHUNK))) {
        size_t size = fread(room, 1, CHUNK, file);
        out->size += size;
        total += size;
    }
    bool ok = (!ferror(file) || error_system(error, path)) && buffer_check(out, error);
    fclose(file);
    return ok &&
           (total <= limit || error_set(error, ERROR_TOO_LARGE,
                                        "%s: larger than the limit of %zu bytes", path, limit));
}

bool file_write(const char *path, struct span content, struct error *error)
{
    FILE *file = fopen(path, "wbe");
    if (!file) {
        return error_system(error, path);
    }
    bool written = content.size == 0 || fwrite(content.data, content.size, 1, file) == 1;
    return (fclose(file) == 0 && written) || error_system(error, path);
}

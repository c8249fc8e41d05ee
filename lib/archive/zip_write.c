#include "archive/zip_write.h"

#include <zip.h>

/* 1 January 2008, as in Android's own jars, in the bit fields of MS-DOS. */
enum {
    FIXED_DATE = (2008 - 1980) << 9 | 1 << 5 | 1
};

static bool add_item(zip_t *zip, const struct zip_item *item)
{
    zip_source_t *source = zip_source_buffer(zip, item->bytes.data, item->bytes.size, 0);
    zip_int64_t entry = source ? zip_file_add(zip, item->name, source, 0) : -1;
    if (entry < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_file_set_dostime(zip, entry, 0, FIXED_DATE, 0) == 0 &&
           zip_set_file_compression(zip, entry, item->stored ? ZIP_CM_STORE : ZIP_CM_DEFLATE, 1) ==
               0;
}

static bool write_items(zip_source_t *archive, const struct zip_item *items, size_t count)
{
    zip_t *zip = zip_open_from_source(archive, ZIP_TRUNCATE, NULL);
    if (!zip) {
        return false;
    }
    zip_source_keep(archive);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_item(zip, &items[i]);
    }
    if (ok && zip_close(zip) == 0) {
        return true;
    }
    zip_discard(zip);
    return false;
}

static bool copy_out(zip_source_t *archive, struct buffer *out)
{
    zip_stat_t stat;
    if (zip_source_stat(archive, &stat) != 0 || zip_source_open(archive) != 0) {
        return false;
    }
    uint8_t *room = buffer_reserve(out, stat.size);
    bool ok = room && zip_source_read(archive, room, stat.size) == (zip_int64_t)stat.size;
    out->size += ok ? stat.size : 0;
    zip_source_close(archive);
    return ok;
}

/* With distinct names, and no file involved, only memory can fail. */
bool zip_write(const struct zip_item *items, size_t count, struct buffer *out, struct error *error)
{
    zip_source_t *archive = zip_source_buffer_create(NULL, 0, 0, NULL);
    bool ok = archive && write_items(archive, items, count) && copy_out(archive, out);
    zip_source_free(archive);
    return ok || error_no_memory(error);
}

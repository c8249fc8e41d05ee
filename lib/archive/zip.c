/*
 * libzip's own FILE source closes the file and reads a directory of any size into memory, so this
 * has one that does neither.
 */
#include "archive/zip.h"

#include <assert.h>
#include <errno.h>

#include "base/vec.h"

enum {
    CHUNK = 1 << 18,
    END_RECORD_SEARCH = 1 << 17, /* covers the longest comment */
};

static zip_int64_t source_fails(struct zip_reader *reader, int code)
{
    zip_error_set(&reader->fault, code, errno);
    return -1;
}

static zip_int64_t source_read(struct zip_reader *reader, void *data, size_t size)
{
    if (size > reader->allowance) {
        reader->allowance = 0;
        return source_fails(reader, ZIP_ER_INCONS);
    }
    reader->allowance -= size;
    size = fread(data, 1, size, reader->file);
    if (ferror(reader->file)) {
        return source_fails(reader, ZIP_ER_READ);
    }
    return (zip_int64_t)size;
}

static zip_int64_t source_seek(struct zip_reader *reader, zip_int64_t offset)
{
    if (offset < 0) {
        return -1;
    }
    if (fseeko(reader->file, offset, SEEK_SET) != 0) {
        return source_fails(reader, ZIP_ER_SEEK);
    }
    return 0;
}

static zip_int64_t source(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
    struct zip_reader *reader = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_OPEN:
        return source_seek(reader, 0);
    case ZIP_SOURCE_READ:
        return source_read(reader, data, size);
    case ZIP_SOURCE_SEEK:
        return source_seek(reader,
                           zip_source_seek_compute_offset(ftello(reader->file), reader->size, data,
                                                          size, &reader->fault));
    case ZIP_SOURCE_TELL:
        return ftello(reader->file);
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = reader->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&reader->fault, data, size);
    default:
        return 0;
    }
}

/* libzip blames the file for some of its failed allocations. So callers clear errno beforehand. */
static bool describe(const struct zip_reader *reader, zip_error_t *fault, struct error *error)
{
    if (errno == ENOMEM || zip_error_code_zip(fault) == ZIP_ER_MEMORY) {
        return error_no_memory(error);
    }
    if (ferror(reader->file)) {
        return error_set(error, ERROR_STORAGE, "%s", zip_error_strerror(fault));
    }
    if (zip_error_code_zip(fault) == ZIP_ER_NOZIP) {
        return error_set(
            error, ERROR_BAD_FILE,
            "the zip archive has no directory at its end, so it is probably cut short");
    }
    return error_set(error, ERROR_BAD_FILE, "unreadable zip data (%s)", zip_error_strerror(fault));
}

static bool read_directory(struct zip_reader *reader, struct error *error)
{
    zip_error_t fault;
    zip_error_init(&fault);
    errno = 0;
    zip_source_t *bytes = zip_source_function_create(source, reader, &fault);
    reader->zip = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, &fault) : NULL;
    if (!reader->zip) {
        zip_source_free(bytes);
        describe(reader, &fault, error);
    }
    zip_error_fini(&fault);
    return reader->zip != NULL;
}

bool zip_reader_open(struct zip_reader *reader, FILE *file, size_t max_entries, struct error *error)
{
    *reader = (struct zip_reader){.file = file};
    off_t size = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (size < 0) {
        return error_system(error, "seeking in the archive");
    }
    reader->size = (uint64_t)size;
    reader->allowance =
        MIN(max_entries, UINT32_MAX) * (uint64_t)ZIP_DIRECTORY_BYTES_PER_ENTRY + END_RECORD_SEARCH;
    if (read_directory(reader, error)) {
        reader->count = (size_t)zip_get_num_entries(reader->zip, 0);
    }
    /* If the allowance ran out, that is why libzip failed, and this replaces its error. */
    if (reader->allowance == 0 || reader->count > max_entries) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the archive's directory is larger than the limit of %zu entries",
                         max_entries);
    }
    reader->allowance = UINT64_MAX;
    return reader->zip != NULL;
}

void zip_reader_close(struct zip_reader *reader)
{
    zip_discard(reader->zip);
    zip_error_fini(&reader->fault);
}

const char *zip_reader_name(const struct zip_reader *reader, size_t entry)
{
    const char *name = zip_get_name(reader->zip, entry, ZIP_FL_ENC_RAW);
    return name ? name : "";
}

bool zip_reader_find(const struct zip_reader *reader, const char *name, size_t *entry)
{
    zip_int64_t found = zip_name_locate(reader->zip, name, 0);
    *entry = (size_t)found;
    return found >= 0;
}

struct zip_claim zip_reader_claim(const struct zip_reader *reader, size_t entry)
{
    zip_stat_t stat = {0};
    zip_stat_index(reader->zip, entry, ZIP_FL_ENC_RAW, &stat);
    return (struct zip_claim){stat.size, stat.crc};
}

/* libzip checks the CRC on reaching the end, so this asks for a byte more than is stated. */
static bool read_entry(struct zip_reader *reader, zip_file_t *file, uint64_t size,
                       struct buffer *out, struct error *error)
{
    for (zip_int64_t got = 1; got > 0 && out->size <= size; out->size += (size_t)got) {
        size_t wanted = MIN(size - out->size, CHUNK) + 1;
        uint8_t *room = buffer_reserve(out, wanted);
        if (!room) {
            return error_no_memory(error);
        }
        got = zip_fread(file, room, wanted);
        if (got < 0) {
            return describe(reader, zip_file_get_error(file), error);
        }
    }
    if (out->size != size) {
        return error_set(error, ERROR_BAD_FILE, "the entry does not have its stated size");
    }
    return true;
}

bool zip_reader_inflate(struct zip_reader *reader, size_t entry, struct buffer *out,
                        struct error *error)
{
    assert(entry < reader->count && out->size == 0);
    errno = 0;
    zip_file_t *file = zip_fopen_index(reader->zip, entry, 0);
    if (!file) {
        return describe(reader, zip_get_error(reader->zip), error);
    }
    bool ok = read_entry(reader, file, zip_reader_claim(reader, entry).size, out, error);
    zip_fclose(file);
    return ok;
}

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
    if (zip_file_set_dostime(zip, entry, 0, FIXED_DATE, 0) != 0) {
        return false;
    }
    zip_int32_t method = item->stored ? ZIP_CM_STORE : ZIP_CM_DEFLATE;
    return zip_set_file_compression(zip, entry, method, 1) == 0;
}

static bool write_items(zip_source_t *archive, const struct zip_item *items, size_t count)
{
    zip_t *zip = zip_open_from_source(archive, ZIP_TRUNCATE, NULL);
    if (!zip) {
        return false;
    }
    zip_source_keep(archive); /* or closing the zip would free the bytes that it wrote */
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
    if (!archive) {
        return error_no_memory(error);
    }
    bool ok = write_items(archive, items, count);
    if (ok) {
        ok = copy_out(archive, out);
    }
    zip_source_free(archive);
    if (!ok) {
        return error_no_memory(error);
    }
    return true;
}

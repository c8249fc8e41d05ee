#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A damaged size is seen only at the file's end, and must not cost much until then. */
    MAX_STRING_BYTES = 16 << 20
};

struct draft_name {
    char text[NAME_MAX + 1];
};

bool state_open_folder(const char *path, int *folder, struct error *error)
{
    if (mkdir(path, 0700) != 0 && errno != EEXIST) {
        return error_system(error, path);
    }
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder < 0) {
        return error_system(error, path);
    }
    return true;
}

bool state_lock(int folder, struct error *error)
{
    if (flock(folder, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    if (errno == EWOULDBLOCK) {
        return error_set(error, ERROR_BUSY, "another round is under way");
    }
    return error_system(error, "the state folder");
}

void state_remove(int folder, const char *name)
{
    unlinkat(folder, name, 0);
}

static struct draft_name draft_name_of(const struct state_file *file)
{
    struct draft_name name;

    snprintf(name.text, sizeof name.text, "%s.new", file->name);
    return name;
}

/* Notes errno as the file's failure, unless `succeeded` or there is an earlier one. */
static void check_call(struct state_file *file, bool succeeded)
{
    if (!succeeded && state_is_sound(file)) {
        error_system(&file->failure, file->name);
    }
}

static void note_damage(struct state_file *file)
{
    if (state_is_sound(file)) {
        error_format(&file->failure, ERROR_CORRUPT, "%s is damaged", file->name);
    }
}

/* The stream gets a descriptor of its own, since it closes that before we could sync it. */
static void open_stream(struct state_file *file, const char *mode)
{
    check_call(file, file->descriptor >= 0);
    if (!state_is_sound(file)) {
        return;
    }
    int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    check_call(file, copy >= 0);
    if (!state_is_sound(file)) {
        return;
    }
    file->stream = gzdopen(copy, mode);
    if (!file->stream) {
        (void)error_no_memory(&file->failure);
        close(copy);
    }
}

static bool end_file(struct state_file *file, struct error *error)
{
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    if (!state_is_sound(file)) {
        *error = file->failure;
    }
    return state_is_sound(file);
}

struct state_file state_begin_writing(int folder, const char *name, int64_t format)
{
    struct state_file file = {.folder = folder, .name = name};
    struct draft_name draft = draft_name_of(&file);

    state_remove(folder, draft.text);
    file.descriptor = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* Level 0, since nearly all of the content is compressed already. */
    open_stream(&file, "wb0");
    state_put_number(&file, format);
    return file;
}

static void put(struct state_file *file, const void *data, size_t size)
{
    if (state_is_sound(file) && size > 0) {
        check_call(file, gzwrite(file->stream, data, (unsigned)size) > 0);
    }
}

void state_put_number(struct state_file *file, int64_t number)
{
    put(file, &number, sizeof number);
}

void state_put_bytes(struct state_file *file, struct span bytes)
{
    state_put_number(file, (int64_t)bytes.size);
    put(file, bytes.data, bytes.size);
}

void state_put_text(struct state_file *file, const char *text)
{
    state_put_bytes(file, span_of_text(text));
}

bool state_end_writing(struct state_file *file, struct error *error)
{
    struct draft_name draft = draft_name_of(file);

    if (file->stream) {
        check_call(file, gzclose(file->stream) == Z_OK);
    }
    if (state_is_sound(file)) {
        check_call(file, fsync(file->descriptor) == 0);
    }
    if (state_is_sound(file)) {
        check_call(file, renameat(file->folder, draft.text, file->folder, file->name) == 0);
    }
    if (state_is_sound(file)) {
        check_call(file, fsync(file->folder) == 0);
    } else {
        /* On a full disk, the phone needs that room. */
        state_remove(file->folder, draft.text);
    }
    return end_file(file, error);
}

struct state_file state_begin_reading(int folder, const char *name, int64_t format)
{
    struct state_file file = {.folder = folder, .name = name};

    file.descriptor = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (file.descriptor < 0 && errno == ENOENT) {
        error_format(&file.failure, ERROR_NOT_FOUND, "there is no %s", name);
    }
    open_stream(&file, "rb");
    /* zlib passes on what is not gzip, without any check. */
    if (state_get_number(&file) != format || gzdirect(file.stream)) {
        note_damage(&file);
    }
    return file;
}

static void get(struct state_file *file, void *data, size_t size)
{
    if (state_is_sound(file) && gzread(file->stream, data, (unsigned)size) != (int)size) {
        note_damage(file);
    }
}

int64_t state_get_number(struct state_file *file)
{
    int64_t number = 0;

    get(file, &number, sizeof number);
    return state_is_sound(file) ? number : 0;
}

static size_t get_size(struct state_file *file, size_t most)
{
    uint64_t size = (uint64_t)state_get_number(file);

    if (size > most) {
        note_damage(file);
        return 0;
    }
    return (size_t)size;
}

void state_get_bytes(struct state_file *file, struct buffer *bytes)
{
    size_t size = get_size(file, MAX_STRING_BYTES);

    bytes->size = 0;
    if (size == 0) {
        return;
    }
    uint8_t *room = buffer_reserve(bytes, size);
    if (!room) {
        (void)error_no_memory(&file->failure);
    }
    get(file, room, size);
    bytes->size = state_is_sound(file) ? size : 0;
}

void state_get_text(struct state_file *file, char *text, size_t size)
{
    size_t length = get_size(file, size - 1);

    get(file, text, length);
    text[state_is_sound(file) ? length : 0] = '\0';
}

bool state_end_reading(struct state_file *file, struct error *error)
{
    char stray;

    /* zlib compares the checksum only when it is asked for more than there is. */
    if (state_is_sound(file) && gzread(file->stream, &stray, 1) != 0) {
        note_damage(file);
    }
    if (file->stream && gzclose(file->stream) != Z_OK) {
        note_damage(file);
    }
    return end_file(file, error);
}

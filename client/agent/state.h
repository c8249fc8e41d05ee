/*
 * The files in the agent's state folder. Each is a series of numbers and byte strings, inside gzip
 * for the sake of its checksum. A file is replaced whole or not at all, whenever the power fails.
 *
 * A file remembers its first failure, so a run of puts or gets needs one check, at its close.
 * These functions block, and a file belongs to one thread.
 */
#ifndef FLEETPROF_AGENT_STATE_H
#define FLEETPROF_AGENT_STATE_H

#include <zlib.h>

#include "base/arena.h"

/* Creates the folder if it is missing. The caller closes the descriptor. */
bool state_open_folder(const char *path, int *folder, struct error *error);
/* Holds the folder until its descriptor is closed. ERROR_BUSY if another process has it. */
bool state_lock(int folder, struct error *error);
void state_remove(int folder, const char *name);

struct state_file {
    int folder;
    const char *name;
    int descriptor;
    gzFile stream;
    struct error failure;
};

/* `format` is a number that must change whenever the meaning of the content does. */
struct state_file state_begin_writing(int folder, const char *name, int64_t format);
void state_put_number(struct state_file *file, int64_t number);
void state_put_bytes(struct state_file *file, struct span bytes);
void state_put_text(struct state_file *file, const char *text);
/* True once the new content is durable. Otherwise the old content stays. */
bool state_end_writing(struct state_file *file, struct error *error);

struct state_file state_begin_reading(int folder, const char *name, int64_t format);
/* After a failure these give zero and empty values. Trust none before state_end_reading(). */
int64_t state_get_number(struct state_file *file);
/* Replaces the buffer's content. */
void state_get_bytes(struct state_file *file, struct buffer *bytes);
/* `size` is the room for the text and its NUL. */
void state_get_text(struct state_file *file, char *text, size_t size);
/* ERROR_NOT_FOUND if there is no such file, and ERROR_CORRUPT if it is damaged. */
bool state_end_reading(struct state_file *file, struct error *error);

static inline bool state_is_sound(const struct state_file *file)
{
    return file->failure.code == ERROR_NONE;
}

#endif

/* Files, folders and paths. A failure ends the program with a message that names the file. */
#ifndef FLEETPROF_CLIENT_FILES_H
#define FLEETPROF_CLIENT_FILES_H

#include "text.h"

enum {
    FILE_MAX_BYTES = 256 << 20, /* of one that is held in memory */
};

struct new_file {
    const char *path;
    struct span content;
};

struct new_files {
    VEC_FIELDS(struct new_file);
};

/* A NUL follows the content, here and in read_to_end(). */
struct span read_file(const char *path);
/* On failure it does not exit, but sets errno, gives what it has read, and returns false. */
bool read_to_end(int descriptor, struct span *content);

/*
 * Writes each file under a temporary name beside its place, making folders as needed, and renames
 * them once all are on disk. A file that is replaced keeps its permissions, and links to it stay.
 */
void files_replace(const struct new_files *files);

bool is_folder(const char *path);
bool is_file(const char *path);
const char *base_name(const char *path);
/* "." for a bare name. */
const char *folder_of(const char *path);
/* A path may have any bytes, but the daemon takes only printable names. */
const char *printable_path(const char *path);
char *path_join(const char *folder, const char *name);
/* A path that may be absolute, or else starts at `folder`. */
const char *path_from(const char *folder, const char *path);

/* What walk() left out. */
struct passed_over {
    size_t hidden;
    size_t locks; /* and ART's temporary files */
    size_t empty;
    size_t special; /* pipes, sockets, devices, and links that lead nowhere or in a circle */
};

/*
 * The files at any depth, each folder's entries in the order of their bytes. Follows links. Adds
 * what it leaves out to `passed`. Exits if a folder cannot be read.
 */
struct strings walk(const char *folder, struct passed_over *passed);

#endif

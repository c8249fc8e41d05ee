/* What phone.c shares with phone_files.c, which finds and reads the apps' profiles. */
#ifndef FLEETPROF_AGENT_PHONE_FILES_H
#define FLEETPROF_AGENT_PHONE_FILES_H

#include "base/buffer.h"

/* $ANDROID_DATA, or /data. */
const char *phone_data_folder(void);

/* Fails unless the name is safe in a path, and as a command's operand. */
bool phone_check_package(const char *package, struct error *error);

/* Appends the rest of an open file, or nothing if it fails. Errors call the file `title`. */
bool phone_read_file(int file, const char *title, size_t limit, struct buffer *content,
                     struct error *error);

#endif

/* The data folder. These block. */
#ifndef FLEETPROF_STORE_FOLDER_H
#define FLEETPROF_STORE_FOLDER_H

#include "base/error.h"

/* Creates the folder if need be, and locks it until the caller closes `*lock`. */
bool folder_claim(const char *folder, int *lock, struct error *error);

/* Makes durable the entry of `path` in its folder. */
bool folder_sync_entry(const char *path, struct error *error);

#endif

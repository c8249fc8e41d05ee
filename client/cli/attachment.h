/* The files that a merge's options name. The daemon opens no path, so the client sends them. */
#ifndef FLEETPROF_CLIENT_ATTACHMENT_H
#define FLEETPROF_CLIENT_ATTACHMENT_H

#include <cJSON.h>

/* A file as docs/api.md has it. A relative path starts at `folder`. Exits on failure. */
cJSON *attachment_load(const char *path, const char *folder);

/*
 * The array in a file, or that of a configuration's only job, with the files it names loaded. For a
 * job without named outputs, an object of its own options for what to select.
 */
cJSON *attachment_load_outputs(const char *path);

#endif

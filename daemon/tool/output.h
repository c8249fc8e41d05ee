/* Writes a command's result. */
#ifndef FLEETPROF_TOOL_OUTPUT_H
#define FLEETPROF_TOOL_OUTPUT_H

#include "base/buffer.h"

/* A file is replaced whole or not at all. "-" is standard output. */
bool output_write(const char *path, struct span content, struct error *error);

#endif

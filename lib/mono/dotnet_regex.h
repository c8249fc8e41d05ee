/* Compiles the .NET regular expressions that POSIX can match alike. Any thread. */
#ifndef FLEETPROF_MONO_DOTNET_REGEX_H
#define FLEETPROF_MONO_DOTNET_REGEX_H

#include <regex.h>

#include "base/error.h"

/* ERROR_INVALID for a pattern that would mean something else. After success, call regfree(). */
bool dotnet_regex_compile(const char *pattern, regex_t *compiled, struct error *error);

#endif

/* Finds which classpath each jar on this machine's disk is on, since the daemon sees no folders. */
#ifndef FLEETPROF_CLIENT_ROLES_H
#define FLEETPROF_CLIENT_ROLES_H

#include "dex/jar_role.h"
#include "text.h"

/* Of the jars among the files, which were found together. */
struct jar_layout roles_layout_of(const struct strings *files);

/* False for a jar that its firmware's own lists leave out, such as a shell command's. */
bool roles_find(const struct jar_layout *layout, const char *jar, enum jar_role *role);

#endif

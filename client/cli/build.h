/* fleetprof build add, and build unregister. */
#ifndef FLEETPROF_CLIENT_BUILD_H
#define FLEETPROF_CLIENT_BUILD_H

#include "command.h"

extern const struct option build_add_options[];
extern const struct option build_unregister_options[];

enum status build_add_run(const struct call *call);
enum status build_unregister_run(const struct call *call);

#endif

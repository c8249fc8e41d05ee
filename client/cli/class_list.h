/* Lists of classes, one to a line: preloaded-classes and its denylist. */
#ifndef FLEETPROF_CLIENT_CLASS_LIST_H
#define FLEETPROF_CLIENT_CLASS_LIST_H

#include "text.h"

/*
 * The classes, sorted, each once, and spelled as preloaded-classes spells them. Comments and blanks
 * are passed over. A descriptor, or a name with slashes, means the same class.
 */
struct strings class_list_parse(const char *text);

/* Those of `these` that `those` lack. Both are sorted. */
struct strings lines_only_in(const struct strings *these, const struct strings *those);

/*
 * Whether some line is of the Java core library, which ART's jars hold, or of the framework.
 * These two also take a text profile.
 */
bool text_has_core(const char *text);
bool text_has_framework(const char *text);

#endif

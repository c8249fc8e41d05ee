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

/* Whether any is of the Java core library, which ART's jars hold. */
bool class_list_has_core(const struct strings *classes);
/* Whether any is of the platform's other jars. */
bool class_list_has_framework(const struct strings *classes);

#endif

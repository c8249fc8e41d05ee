/* Tells a text profile from a list of classes by its content. Any thread. */
#ifndef FLEETPROF_TEXT_SYNTAX_H
#define FLEETPROF_TEXT_SYNTAX_H

#include "base/buffer.h"

enum text_syntax {
    SYNTAX_EITHER, /* no line tells, as in an empty file */
    SYNTAX_PROFILE,
    SYNTAX_CLASS_LIST /* of dotted names, as preloaded-classes is */
};

/*
 * Most lines decide, so a stray one changes nothing, and is left to the reader.
 * ERROR_BAD_FILE if the file is not text, or is some other text, such as JSON or prose.
 */
bool text_find_syntax(struct span text, enum text_syntax *syntax, struct error *error);

#endif

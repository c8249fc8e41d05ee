/* Tells the two forms of ART's text files apart by their content. Any thread. */
#ifndef FLEETPROF_TEXT_FORM_H
#define FLEETPROF_TEXT_FORM_H

#include "base/buffer.h"

enum text_form {
    TEXT_EITHER, /* no line tells, as in an empty file */
    TEXT_PROFILE,
    TEXT_CLASS_LIST /* of dotted names, as preloaded-classes is */
};

/*
 * Most lines decide, so a stray one does not change the form, and is left to that form's reader.
 * ERROR_BAD_FILE if the file is not text, or is some other text, such as JSON or prose.
 */
bool text_find_form(struct span text, enum text_form *form, struct error *error);

#endif

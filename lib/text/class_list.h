/* Tells the two forms of ART's text files apart by their content. Any thread. */
#ifndef FLEETPROF_TEXT_CLASS_LIST_H
#define FLEETPROF_TEXT_CLASS_LIST_H

#include "base/buffer.h"

/*
 * Whether the text is a list of dotted class names, as preloaded-classes is, and not a text
 * profile. False if it has no names, or is not text: the reader of a text profile then says what is
 * wrong.
 */
bool text_is_class_list(struct span text);

#endif

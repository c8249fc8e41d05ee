/* Collects lines and writes them sorted. A zeroed list is empty. One thread at a time. */
#ifndef FLEETPROF_TEXT_LINE_LIST_H
#define FLEETPROF_TEXT_LINE_LIST_H

#include "base/buffer.h"
#include "base/vec.h"

/* Offsets into the list's text. The line sorts by the bytes from `key` up to `key_end`. */
struct listed_line {
    size_t start;
    size_t key;
    size_t key_end;
    size_t end;
};

struct line_list {
    VEC_FIELDS(struct listed_line);
    struct buffer text; /* the caller appends a line here, then pushes its offsets */
};

void line_list_fini(struct line_list *list);

/* Sorts by key, and keeps the first line of each. Close to linear on lines almost in order. */
bool line_list_sort(struct line_list *list, struct error *error);

/* Appends the lines of two sorted lists, merged if `mixed`, else one list after the other. */
void line_lists_write(const struct line_list *a, const struct line_list *b, bool mixed,
                      struct buffer *out);

#endif

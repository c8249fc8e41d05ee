/*
 * Takes one line of a mapping.txt apart, and spells its Java names as a dex file would.
 * All spans borrow from the line. Any thread.
 */
#ifndef FLEETPROF_DEX_MAPPING_LINE_H
#define FLEETPROF_DEX_MAPPING_LINE_H

#include "base/buffer.h"

enum mapping_line_kind {
    MAPPING_BLANK,
    MAPPING_COMMENT,
    MAPPING_CLASS,  /* com.example.Cart -> a.b: */
    MAPPING_FIELD,  /* int count -> a */
    MAPPING_METHOD, /* 5:9:void other.Class.add(int,long):31:35 -> b */
};

struct mapping_line {
    enum mapping_line_kind kind;
    struct span name; /* "add", a class's source name, or what follows a comment's "#" */
    struct span raw_name;
    /* A method's. Each is empty if the line lacks it. */
    struct span range;        /* "5:9:" */
    struct span result;       /* "void" */
    struct span owner;        /* "other.Class" */
    struct span parameters;   /* "int,long" */
    struct span source_range; /* ":31:35" */
};

/* Each of these fails with ERROR_BAD_FILE or ERROR_TOO_LARGE, and leaves the line's number out. */
bool mapping_line_parse(struct span text, struct mapping_line *line, struct error *error);

/* These append a text and its NUL. The caller checks `out` for memory. */
bool mapping_spell_class(struct span java_name, struct buffer *out, struct error *error);
bool mapping_spell_name(struct span method_name, struct buffer *out, struct error *error);
bool mapping_spell_signature(const struct mapping_line *method, struct buffer *out,
                             struct error *error);

#endif

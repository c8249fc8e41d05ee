/* Takes apart the keys that mono.h describes. Any bytes are safe. Any thread. */
#ifndef FLEETPROF_MONO_KEY_H
#define FLEETPROF_MONO_KEY_H

#include "base/cursor.h"
#include "base/intern_table.h"

/* These point into the key. */
struct mono_type {
    const char *module;
    const char *name;
    struct span arguments;
};

struct mono_method {
    struct span type;
    const char *name;
    const char *signature;
    uint32_t parameters;
    struct span arguments;
};

/* Steps through generic arguments. */
struct mono_arguments {
    struct cursor rest;
    bool present; /* a list may be present and empty */
};

/* Both are false for what is not such a key, and still fill every field. */
bool mono_type_parse(struct span key, struct mono_type *type);
bool mono_method_parse(struct span key, struct mono_method *method);

struct mono_arguments mono_arguments_open(struct span arguments);
bool mono_arguments_next(struct mono_arguments *arguments, struct span *type);

/* The module of a type, or of a method's type. */
const char *mono_module_of(struct span key);

/* As aprofutil prints them: "N.G`1<System.Int32>" and "int N.P:Add (int,int)". */
void mono_append_type(struct span key, struct buffer *out);
void mono_append_method(struct span key, struct buffer *out);

/* For people, with what aprofutil omits: "[App] int N.P:Add<System.Int32> (int,int)". Printable. */
void mono_append_line(struct span key, struct buffer *out);
/* The end of that line: "N.P:Add<System.Int32> (int,int)". */
void mono_append_member(struct span key, struct buffer *out);
/* A line for each method. */
void mono_append_listing(const struct spans *methods, struct buffer *out);

#endif

/*
 * Text profiles, and rule files in the same syntax: classes and methods by name or wildcard.
 * Rules keep their own copy of the text. They belong to one thread at a time.
 */
#ifndef FLEETPROF_TEXT_RULES_H
#define FLEETPROF_TEXT_RULES_H

#include "art/profile.h"
#include "dex/dex_set.h"

struct rules;

enum {
    RULES_MAX_LINES = 4000000,
    RULES_MAX_WILDCARD_LINES = 50000
};

/* The most steps in one rules_resolve(). A step compares one byte, or tries one pattern or call. */
#define RULES_MAX_STEPS UINT64_C(2000000000)
/*
 * Matching may at no time have taken more than the spare steps plus this many for each name looked
 * up. So patterns that are too slow are refused early.
 */
#define RULES_STEPS_PER_NAME UINT64_C(20000)
#define RULES_SPARE_STEPS UINT64_C(100000000)

/* A malformed line is ERROR_BAD_FILE, with its number. */
bool rules_parse(struct span text, struct rules **rules, struct error *error);
/* Accepts NULL. */
void rules_free(struct rules *rules);

/* Whether a class line names the class, or its "->*" line does. */
bool rules_match_class(struct rules *rules, const char *descriptor);
/* Whether a method line, whatever its letters, names "Lclass;->name(arguments)result". */
bool rules_match_method(struct rules *rules, const char *method);
/* The flags of all the lines that name the method; 0 if none does. */
uint32_t rules_method_flags(struct rules *rules, const char *method);
/* ERROR_TOO_LARGE if matching was too slow. The three above have then given wrong answers. */
bool rules_check_pace(const struct rules *rules, struct error *error);

/*
 * Makes the profile that profman makes of the text: a group for each dex file and annotation that
 * a line reaches, in the order of `code`; a boot `version` also gets one for every other dex file.
 * `package`, if not NULL, annotates lines that have no annotation. The profile borrows from `rules`
 * and `code`; profile_fini() it even after a failure. ERROR_TOO_LARGE past `max_items` methods,
 * classes and receivers, or a limit on steps.
 */
bool rules_resolve(struct rules *rules, const struct dex_set *code, int version,
                   const char *package, size_t max_items, struct profile *profile,
                   struct error *error);

struct rule_line {
    size_t number;
    const char *text;
    bool matched; /* by any of the functions above, so far */
    /* What it names. Both are NULL if it has a wildcard, and the member is "" for a class. */
    const char *type;
    const char *member;
};

size_t rules_count(const struct rules *rules);
/* In the file's order. */
struct rule_line rules_line(const struct rules *rules, size_t index);

/*
 * Reads the text as rules_parse() does, but keeps nothing, which is several times quicker. A line's
 * strings last until its visit returns.
 */
typedef bool rule_line_visitor(void *context, struct rule_line line, struct error *error);
bool rules_each_line(struct span text, rule_line_visitor *visit, void *context,
                     struct error *error);

#endif

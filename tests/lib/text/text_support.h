/* Two small jars, and text profiles resolved against them. */
#ifndef FLEETPROF_TESTS_LIB_TEXT_TEXT_SUPPORT_H
#define FLEETPROF_TESTS_LIB_TEXT_TEXT_SUPPORT_H

#include "text/rules.h"
#include "text/text_write.h"

#define DRAW "La/Main;->draw(La/Shape;)V"

struct resolved {
    struct dex_set code;
    struct rules *rules;
    struct profile profile;
};

/* Makes the code and parses the text, but leaves the profile zeroed. */
void resolved_prepare(struct resolved *resolved, const char *text);
void resolved_init(struct resolved *resolved, const char *text);
void resolved_fini(struct resolved *resolved);

/* Expects these lines, with inline caches, and a summary that counts them. */
void expect_written(const struct resolved *resolved, enum text_form form, const char *wanted);

#endif

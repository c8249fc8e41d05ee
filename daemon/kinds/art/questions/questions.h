/* The questions about ART profiles, whose answers docs/api.md has. Each runs on one thread. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_QUESTIONS_H
#define FLEETPROF_KINDS_ART_QUESTIONS_QUESTIONS_H

#include "query/subject.h"

typedef bool art_answerer(struct subject *subject, struct error *error);
art_answerer art_what_if, art_tree, art_search, art_why, art_packages, art_convergence, art_export,
    art_coverage, art_evaluate;

/* For struct stream_kind. */
bool art_knows_app(const struct question *question, int64_t build, const char *package,
                   bool has_boot, bool *known, struct error *error);

/* These two are about one stream of a build, and take no merge options. */
struct stream_choice {
    const char *build;
    const char *package; /* may be NULL */
    bool boot;
};

/* The devices, of those that match the question's text, with samples that fit no dex file. */
bool art_unmatched(struct question *question, struct stream_choice choice, struct error *error);
/* The samples of the device that the question's text names, as a binary profile. */
bool art_device_profile(struct question *question, struct stream_choice choice,
                        struct error *error);

#endif

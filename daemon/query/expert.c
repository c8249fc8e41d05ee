#include "query/expert.h"

#include "kinds/art/questions/questions.h"
#include "kinds/mono/files.h"
#include "kinds/mono/questions.h"

static const char *const topic_names[TOPIC_COUNT] = {
    [TOPIC_WHAT_IF] = "what-if", [TOPIC_TREE] = "tree",         [TOPIC_SEARCH] = "search",
    [TOPIC_WHY] = "why",         [TOPIC_PACKAGES] = "packages", [TOPIC_CONVERGENCE] = "convergence",
    [TOPIC_EXPORT] = "export",   [TOPIC_COVERAGE] = "coverage",
};

/* clang-format off */
#define ART_FUNCTIONS \
    .answerers = { \
        [TOPIC_WHAT_IF] = art_what_if, [TOPIC_TREE] = art_tree, [TOPIC_SEARCH] = art_search, \
        [TOPIC_WHY] = art_why, [TOPIC_PACKAGES] = art_packages, \
        [TOPIC_CONVERGENCE] = art_convergence, [TOPIC_EXPORT] = art_export, \
        [TOPIC_COVERAGE] = art_coverage}, \
    .compare = art_compare, .headings = {"jar", "Java package"}

static const struct expert experts[] = {
    {&kind_boot, ART_FUNCTIONS},
    {&kind_regular, ART_FUNCTIONS},
    {&kind_mono, MONO_LISTING,
     {[TOPIC_WHAT_IF] = mono_what_if, [TOPIC_SEARCH] = mono_search, [TOPIC_WHY] = mono_why},
     mono_compare, {"assembly", "namespace"}, "what-if, search, why and diff do"},
    {&kind_simpleperf,
     .instead = "top ranks their methods, and why and coverage set them beside ART's profiles"},
};
/* clang-format on */

static bool find_expert(const char *name, const struct expert **expert, struct error *error)
{
    for (*expert = experts; *expert < experts + COUNT_OF(experts); ++*expert) {
        if (strcmp((*expert)->kind->name, name) == 0) {
            return true;
        }
    }
    return error_set(error, ERROR_INVALID, "no question works on %s streams", name);
}

static bool decline(const struct expert *expert, const char *question, struct error *error)
{
    return error_set(error, ERROR_INVALID, "%s does not work on %s streams; %s", question,
                     expert->kind->name, expert->instead);
}

bool expert_for_topic(const char *kind, enum topic topic, const struct expert **expert,
                      struct error *error)
{
    return find_expert(kind, expert, error) &&
           ((*expert)->answerers[topic] || decline(*expert, topic_names[topic], error));
}

bool expert_for_diff(const char *kind, const struct expert **expert, struct error *error)
{
    return find_expert(kind, expert, error) &&
           ((*expert)->compare || decline(*expert, "diff", error));
}

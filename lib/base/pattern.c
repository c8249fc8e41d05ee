#include "base/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "base/budget.h"

bool pattern_matches(const char *pattern, const char *name)
{
    if (budget_spent()) {
        return false;
    }
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool patterns_match(const struct strings *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (pattern_matches(patterns->at[i], name)) {
            return true;
        }
    }
    return false;
}

bool patterns_admit(const struct strings *allowed, const struct strings *denied, const char *name)
{
    if (patterns_match(denied, name)) {
        return false;
    }
    return allowed->count == 0 || patterns_match(allowed, name);
}

bool pattern_is_glob(const char *pattern)
{
    return pattern && strpbrk(pattern, "*?[");
}

#include "mono/filter.h"

#include "mono/key.h"
#include "mono/regex.h"

enum {
    MAX_PATTERNS = 64 /* of one option */
};

const char *mono_option_name(enum mono_option option)
{
    static const char *const names[MONO_OPTION_COUNT] = {
        "filter-module", "skip-module", "filter-type", "skip-type", "filter-method", "skip-method"};
    return names[option];
}

static bool compile_option(struct mono_filter *filter, enum mono_option option,
                           const struct strings *patterns, struct error *error)
{
    if (patterns->count > MAX_PATTERNS) {
        return error_set(error, ERROR_INVALID, "at most %d patterns are allowed", MAX_PATTERNS);
    }
    if (!vec_reserve(&filter->compiled[option], patterns->count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < patterns->count; i++) {
        if (!regex_compile(patterns->at[i], &filter->compiled[option].at[i], error)) {
            return false;
        }
        filter->compiled[option].count++;
    }
    return true;
}

bool mono_filter_init(struct mono_filter *filter, const struct mono_patterns *patterns,
                      struct error *error)
{
    *filter = (struct mono_filter){0};
    for (int option = 0; option < MONO_OPTION_COUNT; option++) {
        if (!compile_option(filter, option, &patterns->of[option], error)) {
            return error_wrap(error, "--%s", mono_option_name(option));
        }
    }
    return true;
}

void mono_filter_fini(struct mono_filter *filter)
{
    for (int option = 0; option < MONO_OPTION_COUNT; option++) {
        for (size_t i = 0; i < filter->compiled[option].count; i++) {
            regex_free(filter->compiled[option].at[i]);
        }
        vec_free(&filter->compiled[option]);
    }
    buffer_fini(&filter->text);
}

/* The text that the option's patterns look at. Returns NULL if memory runs out. */
static const char *subject_of(struct mono_filter *filter, enum mono_option option, struct span key)
{
    struct mono_method method;

    filter->text.size = 0;
    if (option >= MONO_FILTER_METHOD) {
        mono_append_method(key, &filter->text);
    } else if (option >= MONO_FILTER_TYPE) {
        mono_method_parse(key, &method);
        mono_append_type(method.type, &filter->text);
    } else {
        return mono_module_of(key);
    }
    return buffer_string(&filter->text);
}

static bool matches_any(struct mono_filter *filter, enum mono_option option, struct span method,
                        bool *matches, struct error *error)
{
    const char *subject = subject_of(filter, option, method);

    if (!subject) {
        return error_no_memory(error);
    }
    *matches = false;
    for (size_t i = 0; !*matches && i < filter->compiled[option].count; i++) {
        if (!regex_search(filter->compiled[option].at[i], span_of_text(subject), matches, error)) {
            return error_wrap(error, "--%s", mono_option_name(option));
        }
    }
    return true;
}

bool mono_filter_judge(struct mono_filter *filter, struct span method, enum mono_option *dropped_by,
                       struct error *error)
{
    enum mono_option option = 0;

    for (; option < MONO_OPTION_COUNT; option++) {
        bool skips = option % 2 == MONO_SKIP_MODULE; /* filter and skip options alternate */
        bool matches;
        if (filter->compiled[option].count == 0) {
            continue;
        }
        if (!matches_any(filter, option, method, &matches, error)) {
            return false;
        }
        if (matches == skips) {
            break;
        }
    }
    *dropped_by = option;
    return true;
}

bool mono_filter_apply(struct mono_filter *filter, struct mono_profile *profile,
                       struct error *error)
{
    size_t kept = 0;

    for (size_t i = 0; i < profile->methods.count; i++) {
        enum mono_option dropped_by;
        if (!mono_filter_judge(filter, profile->methods.at[i], &dropped_by, error)) {
            return false;
        }
        if (dropped_by == MONO_OPTION_COUNT) {
            profile->methods.at[kept++] = profile->methods.at[i];
        }
    }
    profile->methods.count = kept;
    profile->methods_only = true;
    return true;
}

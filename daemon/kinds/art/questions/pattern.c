#include "kinds/art/questions/pattern.h"

#include <ctype.h>

#include "base/vec.h"
#include "kinds/art/questions/java.h"

static void choose_word(struct name_pattern *pattern)
{
    static const char only_in_java[] = "void boolean byte short char int long float double";

    for (const char *at = pattern->text; *at; at += *at != '\0') {
        char word[sizeof pattern->word] = "";
        for (size_t size = 0; isalnum((uint8_t)*at) && size + 1 < sizeof word; size++) {
            word[size] = *at++;
        }
        if (strlen(word) > strlen(pattern->word) && !strcasestr(only_in_java, word)) {
            memcpy(pattern->word, word, sizeof word);
        }
    }
}

void name_pattern_init(struct name_pattern *pattern, const char *typed)
{
    *pattern = (struct name_pattern){0};
    pattern->text = java_fold_typed(typed, &pattern->typed);
    choose_word(pattern);
}

bool name_pattern_close(struct name_pattern *pattern, bool ok, struct error *error)
{
    struct buffer *buffers[] = {&pattern->typed, &pattern->spelled, &pattern->folded};

    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        ok = ok && buffer_check(buffers[i], error);
        buffer_fini(buffers[i]);
    }
    return ok;
}

static const char *fold_descriptor(struct name_pattern *pattern, const char *name)
{
    return java_fold(name, &pattern->folded);
}

static const char *fold_java(struct name_pattern *pattern, const char *name)
{
    return java_fold(java_name(name, &pattern->spelled), &pattern->folded);
}

bool name_pattern_within(void *context, const char *name)
{
    struct name_pattern *pattern = context;

    return strcasestr(name, pattern->word) &&
           (strcasestr(fold_descriptor(pattern, name), pattern->text) ||
            strcasestr(fold_java(pattern, name), pattern->text));
}

static bool starts_before_signature(const struct name_pattern *pattern, const char *spelling)
{
    const char *found = strcasestr(spelling, pattern->text);
    return found && found < strchrnul(spelling, '(');
}

bool name_pattern_in_signature(struct name_pattern *pattern, const char *name)
{
    return !starts_before_signature(pattern, fold_descriptor(pattern, name)) &&
           !starts_before_signature(pattern, fold_java(pattern, name));
}

typedef bool spelling_test(const struct name_pattern *pattern, const char *spelling);

static bool any_spelling(struct name_pattern *pattern, const char *name, spelling_test *fits)
{
    if (!pattern->partial) {
        return fits(pattern, fold_descriptor(pattern, name)) ||
               fits(pattern, fold_java(pattern, name));
    }
    for (const char *at = fold_java(pattern, name); *(at += strcspn(at, ".(")) == '.';) {
        if (fits(pattern, ++at)) {
            return true;
        }
    }
    return false;
}

static bool is_whole(const struct name_pattern *pattern, const char *spelling)
{
    size_t size = pattern->typed.size;
    return strncmp(spelling, pattern->text, size) == 0 &&
           (!spelling[size] || spelling[size] == '(');
}

bool name_pattern_is(struct name_pattern *pattern, const char *name)
{
    return any_spelling(pattern, name, is_whole);
}

static bool is_start(const struct name_pattern *pattern, const char *spelling)
{
    size_t size = strlen(spelling);
    return strncmp(pattern->text, spelling, size) == 0 && !isalnum((uint8_t)pattern->text[size]);
}

bool name_pattern_starts_with(struct name_pattern *pattern, const char *descriptor)
{
    return any_spelling(pattern, descriptor, is_start);
}

const char *name_pattern_respell(struct name_pattern *pattern, const char *name)
{
    return strchr(pattern->text, ';') ? name : java_name(name, &pattern->spelled);
}

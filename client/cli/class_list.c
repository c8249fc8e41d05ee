#include "class_list.h"

/* Returns "" for a line without a class. */
static const char *class_on(const char *line)
{
    const char *slashes = strstr(line, "//");
    const char *text = slashes ? copy(line, (size_t)(slashes - line)) : line;
    char *name = trimmed(copy(text, strcspn(text, "#")));

    /* No class has a blank in its name, so the rest is a remark. */
    name[strcspn(name, " \t")] = '\0';
    if (starts_with(name, "L") && ends_with(name, ";")) {
        name[strlen(name) - 1] = '\0';
        name++;
    }
    return replaced(name, '/', '.');
}

struct strings class_list_parse(const char *text)
{
    struct strings lines = split(text, "\r\n");
    struct strings classes = {0};

    for (size_t i = 0; i < lines.count; i++) {
        const char *name = class_on(lines.at[i]);
        if (*name) {
            list_push(&classes, name);
        }
    }
    strings_sort_unique(&classes);
    return classes;
}

struct strings lines_only_in(const struct strings *these, const struct strings *those)
{
    struct strings only = {0};
    size_t other = 0;
    for (size_t i = 0; i < these->count; i++) {
        while (other < those->count && strcmp(those->at[other], these->at[i]) < 0) {
            other++;
        }
        if (other == those->count || !same(those->at[other], these->at[i])) {
            list_push(&only, these->at[i]);
        }
    }
    return only;
}

static bool has_package(const char *text, const char *dotted, const char *descriptor)
{
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        if (starts_with(line, dotted) || starts_with(line + strspn(line, "HSP"), descriptor)) {
            return true;
        }
        line += strcspn(line, "\r\n");
    }
    return false;
}

bool text_has_core(const char *text)
{
    return has_package(text, "java.", "Ljava/");
}

/* Not every android.* package will do, since ART's jars have a few of their own. */
bool text_has_framework(const char *text)
{
    return has_package(text, "android.app.", "Landroid/app/") ||
           has_package(text, "android.os.", "Landroid/os/");
}

#include "kinds/art/select/baseline.h"

#include "dex/descriptor.h"

/*
 * A name that no jar defines still counts, since its loss is what the gates are for. A dex file's
 * profile has only its own methods, but any class that it mentions.
 */
static bool is_of_other_jars(const struct dex_set *code, const struct choice *choice,
                             const char *descriptor, bool is_method)
{
    bool elsewhere = false;

    for (size_t i = 0; descriptor && i < code->count; i++) {
        uint32_t type = dex_find_type(&code->at[i].dex, descriptor);
        if (type == DEX_NO_INDEX) {
            continue;
        }
        bool defines = dex_defines_type(&code->at[i].dex, type);
        if (choice->in_scope[i] && (defines || !is_method)) {
            return false;
        }
        elsewhere |= defines;
    }
    return elsewhere;
}

/* A line is "{PACKAGE}", letters, a class, "->" and a method, of which only the class is needed. */
static void append_class_of(struct buffer *out, const char *line)
{
    const char *brace = *line == '{' ? strchr(line, '}') : NULL;
    const char *start = brace ? brace + 1 : line;

    start += strspn(start, "HSP");
    const char *end = strchr(start, ';');
    buffer_append(out, start, end ? (size_t)(end + 1 - start) : 0);
}

bool baseline_measure(const struct dex_set *code, const struct choice *choice, bool preloaded,
                      struct result_file *file, struct error *error)
{
    const struct criteria *criteria = &choice->criteria;
    const struct option_file *given =
        preloaded ? &criteria->options.preloaded_baseline : &criteria->options.baseline;
    struct buffer descriptor = {0};

    if (given->source == FILE_ABSENT) {
        return true;
    }
    file->baseline = given->name;
    size_t lines =
        preloaded ? criteria->preloaded_baseline->count : rules_count(criteria->baseline);
    for (size_t i = 0; i < lines; i++) {
        bool is_method = false;
        descriptor.size = 0;
        if (preloaded) {
            append_class_descriptor(&descriptor, criteria->preloaded_baseline->at[i]);
        } else {
            const char *line = rules_line(criteria->baseline, i).text;
            append_class_of(&descriptor, line);
            is_method = strstr(line, "->") != NULL;
        }
        file->baseline_lines +=
            !is_of_other_jars(code, choice, buffer_string(&descriptor), is_method);
    }
    bool ok = buffer_check(&descriptor, error);
    buffer_fini(&descriptor);
    return ok;
}

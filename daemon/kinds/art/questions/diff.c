/* Compares two text files line by line, and finds the jar that each changed line belongs to. */
#include "kinds/art/questions/questions.h"

#include "kinds/art/questions/names.h"
#include "kinds/art/select/difference.h"

struct line_collector {
    struct diff *diff;
    struct buffer spare;
};

static bool keep(struct arena *arena, const char **text)
{
    return !*text || (*text = arena_text(arena, *text));
}

static bool collect(void *context, const char *name, const char *before, const char *after,
                    struct error *error)
{
    struct line_collector *collector = context;
    struct diff *diff = collector->diff;
    struct arena *arena = diff->question->arena;
    struct changed_line line = {NULL, java_package(name, &collector->spare), name, before, after};

    diff->changed_methods += before && after;
    return (keep(arena, &line.java_package) && keep(arena, &line.name) &&
            keep(arena, &line.before) && keep(arena, &line.after) &&
            vec_push(&diff->lines, line)) ||
           error_no_memory(error);
}

/* Takes a method, a descriptor or a dotted class name. */
static const char *class_of(const char *name, struct buffer *out)
{
    name += strspn(name, "[");
    size_t size = strcspn(name, ";");

    out->size = 0;
    buffer_text(out, name[size] ? "" : "L");
    for (size_t i = 0; i < size; i++) {
        buffer_u8(out, (uint8_t)(name[i] == '.' ? '/' : name[i]));
    }
    buffer_u8(out, ';');
    return buffer_string(out);
}

static bool find_jars(struct diff *diff, int64_t result, struct buffer *spare, struct error *error)
{
    const struct question *question = diff->question;
    struct code code = {0};
    bool opened = false;
    bool ok = true;

    for (size_t i = 0; ok && result && i < diff->lines.count; i++) {
        struct changed_line *line = &diff->lines.at[i];
        uint32_t type;
        if (line->jar) {
            continue;
        }
        ok = opened ||
             (store_list_result_code(question->tx, result, question->arena, &code.files, error) &&
              code_open(question->tx, &code, error));
        opened = true;
        const char *descriptor = ok ? class_of(line->name, spare) : NULL;
        const struct named_dex *dex =
            descriptor ? dex_set_find_class(&code.own, descriptor, &type) : NULL;
        line->jar = dex ? code.files.at[dex - code.own.at].jar : NULL;
    }
    code_fini(&code);
    return ok;
}

bool art_compare(struct diff *diff, const struct span texts[SIDE_COUNT], struct error *error)
{
    const int64_t *results = diff->request->results;
    struct line_collector collector = {.diff = diff};
    bool ok = text_difference(texts[SIDE_FROM], texts[SIDE_TO], collect, &collector,
                              &diff->difference, error) &&
              find_jars(diff, results[SIDE_TO], &collector.spare, error) &&
              find_jars(diff, results[SIDE_FROM], &collector.spare, error) &&
              buffer_check(&collector.spare, error);

    buffer_fini(&collector.spare);
    return ok;
}

/* Compares two text files line by line, and finds the jar that each changed line belongs to. */
#include "kinds/art/questions/questions.h"

#include "base/budget.h"
#include "dex/descriptor.h"
#include "kinds/art/questions/names.h"
#include "kinds/art/select/difference.h"

struct line_collector {
    struct diff *diff;
    struct buffer spare;
};

static bool collect(void *context, const char *name, const char *before, const char *after,
                    struct error *error)
{
    struct line_collector *collector = context;
    struct diff *diff = collector->diff;
    struct changed_line line = {NULL, java_package(name, &collector->spare), name, before, after};
    const char **texts[] = {&line.java_package, &line.name, &line.before, &line.after};

    /* The texts last only for this call, so keep copies. */
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];
        *texts[i] = text ? arena_text(diff->question->arena, text) : NULL;
        if (text && !*texts[i]) {
            return error_no_memory(error);
        }
    }
    if (!vec_push(&diff->lines, line)) {
        return error_no_memory(error);
    }
    diff->changed_methods += before && after;
    return true;
}

/* The line names a method, a descriptor or a dotted class. An array goes by its elements. */
static bool find_jar(struct changed_line *line, struct code *code, struct arena *arena,
                     struct buffer *spare, struct error *error)
{
    const char *name = line->name + strspn(line->name, "[");
    const char *end = strchr(name, ';');
    const char *class = end ? arena_copy(arena, name, (size_t)(end + 1 - name)) : name;
    uint32_t type;

    spare->size = 0;
    append_class_descriptor(spare, class ? class : "");
    if (!class || !buffer_string(spare)) {
        return error_no_memory(error);
    }
    const struct named_dex *dex = dex_set_find_class(&code->own, buffer_string(spare), &type);
    line->jar = dex ? code->files.at[dex - code->own.at].jar : NULL;
    return true;
}

/* Looks in a result's code for the lines that have no jar yet. */
static bool find_jars(struct diff *diff, int64_t result, struct buffer *spare, struct error *error)
{
    const struct question *question = diff->question;
    struct code code = {0};
    size_t next = 0;

    while (next < diff->lines.count && diff->lines.at[next].jar) {
        next++;
    }
    if (!result || next == diff->lines.count) {
        return true;
    }
    bool ok = store_list_result_code(question->tx, result, question->arena, &code.files, error);
    if (ok) {
        budget_begin_exempt();
        ok = code_open(question->tx, &code, error);
        budget_end_exempt();
    }
    for (; ok && next < diff->lines.count; next++) {
        if (!diff->lines.at[next].jar) {
            ok = find_jar(&diff->lines.at[next], &code, question->arena, spare, error);
        }
    }
    code_fini(&code);
    return ok;
}

bool art_compare(struct diff *diff, const struct span texts[SIDE_COUNT], struct error *error)
{
    const int64_t *results = diff->request->results;
    struct line_collector collector = {.diff = diff};
    bool ok = text_difference(texts[SIDE_FROM], texts[SIDE_TO], collect, &collector,
                              &diff->difference, error);

    /* A class that was removed may be only in the older code. */
    if (ok) {
        ok = find_jars(diff, results[SIDE_TO], &collector.spare, error);
    }
    if (ok) {
        ok = find_jars(diff, results[SIDE_FROM], &collector.spare, error);
    }
    if (ok) {
        ok = buffer_check(&collector.spare, error);
    }
    buffer_fini(&collector.spare);
    return ok;
}

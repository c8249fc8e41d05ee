/* Compares two text files line by line, and finds the jar that each changed line belongs to. */
#include "kinds/art/questions/diff.h"

#include "base/budget.h"
#include "kinds/art/count/app_code.h"
#include "kinds/art/questions/names.h"
#include "kinds/art/select/difference.h"
#include "text/syntax.h"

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

const struct named_dex *find_dex_of_name(const struct code *code, struct span name,
                                         struct buffer *spare)
{
    uint32_t type;

    while (span_has_prefix(name, "[")) {
        name = (struct span){name.data + 1, name.size - 1};
    }
    const uint8_t *end = memchr(name.data, ';', name.size);
    spare->size = 0;
    buffer_text(spare, end ? "" : "L");
    buffer_append(spare, name.data, end ? (size_t)(end - name.data) : name.size);
    buffer_u8(spare, ';');
    if (!buffer_string(spare)) {
        return NULL;
    }
    for (size_t i = 0; i < spare->size; i++) {
        spare->data[i] = spare->data[i] == '.' ? '/' : spare->data[i];
    }
    return dex_set_find_class(&code->own, (const char *)spare->data, &type);
}

/* Looks in these files for the lines that have no jar yet. */
static bool find_jars(struct diff *diff, struct dex_file_rows files, struct buffer *spare,
                      struct error *error)
{
    struct code code = {.files = files};
    size_t next = 0;

    while (next < diff->lines.count && diff->lines.at[next].jar) {
        next++;
    }
    if (next == diff->lines.count || files.count == 0) {
        return true;
    }
    budget_begin_exempt();
    bool ok = code_open(diff->question->tx, &code, error);
    budget_end_exempt();
    for (; ok && next < diff->lines.count; next++) {
        struct changed_line *line = &diff->lines.at[next];
        const struct named_dex *dex =
            line->jar ? NULL : find_dex_of_name(&code, span_of_text(line->name), spare);
        if (dex) {
            line->jar = files.at[dex - code.own.at].jar;
        }
    }
    code_fini(&code);
    return ok;
}

static bool list_build_code(const struct diff *diff, struct dex_file_rows *files,
                            struct error *error)
{
    const struct question *question = diff->question;
    const char *package = diff->request->package;
    struct app_code app = {0};
    bool ok;

    if (!package) {
        ok = code_list_platform(question->tx, diff->build, question->arena, files, error);
    } else if (question->min_package_devices > 1) {
        /* Where rare packages are hidden, the answer must not turn on whether one has samples. */
        ok =
            store_list_dex_files(question->tx, diff->build, package, question->arena, files, error);
    } else {
        ok = app_code_find(question->tx, diff->build, package, question->arena, &app, error);
        *files = app.files;
    }
    if (ok && files->count == 0) {
        return error_set(
            error, ERROR_INVALID,
            "build \"%s\" has no registered code of %s; `fleetprof build add` registers it",
            diff->request->build,
            package ? package : "the platform (for an app's, give --package)");
    }
    return ok;
}

/* The later side's code goes first. A class that was removed may be only in the older code. */
static bool find_all_jars(struct diff *diff, struct buffer *spare, struct error *error)
{
    const struct question *question = diff->question;

    for (int side = SIDE_TO; side >= SIDE_FROM; side--) {
        int64_t result = diff->request->results[side];
        /* Two files share the build, whose code need not be opened twice. */
        bool is_second_file = side == SIDE_FROM && !diff->request->results[SIDE_TO];
        struct dex_file_rows files = {0};
        bool ok = true;

        if (result) {
            ok = store_list_result_code(question->tx, result, question->arena, &files, error);
        } else if (diff->build && !is_second_file) {
            ok = list_build_code(diff, &files, error);
        }
        if (!ok || !find_jars(diff, files, spare, error)) {
            return false;
        }
    }
    return buffer_check(spare, error);
}

/* A class list has no line in common with a text profile, so comparing them would say nothing. */
static bool check_syntaxes(const struct diff *diff, struct error *error)
{
    enum text_syntax syntaxes[SIDE_COUNT];

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!text_find_syntax(diff->files[side].content, &syntaxes[side], error)) {
            return diff_blame(diff, side, error);
        }
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (syntaxes[side] == SYNTAX_CLASS_LIST && syntaxes[!side] == SYNTAX_PROFILE) {
            return error_set(error, ERROR_INVALID,
                             "%.255s is a list of classes, and cannot be compared with %.255s, "
                             "which is a text profile",
                             diff_file_title(diff, side), diff_file_title(diff, !side));
        }
    }
    return true;
}

bool art_compare(struct diff *diff, struct error *error)
{
    struct line_collector collector = {.diff = diff};

    if (!check_syntaxes(diff, error)) {
        return false;
    }
    bool ok = text_difference(diff->files[SIDE_FROM].content, diff->files[SIDE_TO].content, collect,
                              &collector, &diff->difference, error);
    if (ok) {
        ok = find_all_jars(diff, &collector.spare, error);
    }
    buffer_fini(&collector.spare);
    return ok;
}

#include "query/diff.h"

#include "base/nearest.h"
#include "kinds/art/questions/java.h"
#include "query/expert.h"
#include "store/code.h"

static bool check_file(const struct diff *diff, int64_t result, struct error *error)
{
    struct result_file_rows files;
    struct nearest nearest;

    if (span_has_suffix(span_of_text(diff->file), ".prof") ||
        span_has_suffix(span_of_text(diff->file), ".dm") ||
        span_has_suffix(span_of_text(diff->file), ".json")) {
        return error_set(error, ERROR_INVALID,
                         "%.255s is no list of names; a result has those if its build had "
                         "registered code",
                         diff->file);
    }
    if (!store_list_result_files(diff->question->tx, result, diff->question->arena, &files,
                                 error)) {
        return false;
    }
    nearest_init(&nearest, diff->file);
    for (size_t i = 0; i < files.count; i++) {
        if (strcmp(files.at[i].name, diff->file) == 0) {
            return true;
        }
        nearest_offer(&nearest, files.at[i].name);
    }
    error_format(error, ERROR_NOT_FOUND, "result %lld has no file \"%.255s\"", (long long)result,
                 diff->file);
    return nearest_suggest(&nearest, error);
}

static bool choose_expert(struct diff *diff, const char *kind, struct error *error)
{
    const struct expert *other = diff->expert;

    return expert_for_diff(kind, &diff->expert, error) &&
           (!other || other->compare == diff->expert->compare ||
            error_set(error, ERROR_INVALID, "a %s result cannot be compared with a %s one", kind,
                      other->kind->name));
}

static bool read_side(struct diff *diff, int64_t id, struct buffer *content, struct span *text,
                      struct error *error)
{
    const struct question *question = diff->question;
    struct listed_result result;

    if (!id) {
        *text = diff->request->text;
        return true;
    }
    if (!store_get_result(question->tx, id, question->arena, &result, error)) {
        return false;
    }
    diff->file = diff->file ? diff->file : result.main_file;
    bool ok = choose_expert(diff, result.key.kind, error) && check_file(diff, id, error) &&
              store_read_result_file(question->tx, id, diff->file, content, error);
    *text = buffer_span(content);
    return ok;
}

struct collector {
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
    struct collector *collector = context;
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
    struct collector collector = {.diff = diff};
    bool ok = text_difference(texts[SIDE_FROM], texts[SIDE_TO], collect, &collector,
                              &diff->difference, error) &&
              find_jars(diff, results[SIDE_TO], &collector.spare, error) &&
              find_jars(diff, results[SIDE_FROM], &collector.spare, error) &&
              buffer_check(&collector.spare, error);

    buffer_fini(&collector.spare);
    return ok;
}

int changed_lines_compare_groups(const struct changed_line *a, const struct changed_line *b)
{
    int order = a->jar && b->jar ? strcmp(a->jar, b->jar) : COMPARE(!a->jar, !b->jar);
    return order ? order : strcmp(a->java_package, b->java_package);
}

static int compare_lines(const void *left, const void *right)
{
    const struct changed_line *a = left;
    const struct changed_line *b = right;
    int order = changed_lines_compare_groups(a, b);
    return order ? order : strcmp(a->name, b->name);
}

bool diff_answer(struct question *question, const struct diff_request *request, struct error *error)
{
    const int64_t *results = request->results;
    struct diff diff = {.question = question, .request = request, .file = question->file};
    struct buffer contents[SIDE_COUNT] = {0};
    struct span texts[SIDE_COUNT];

    if (!results[SIDE_FROM] && !results[SIDE_TO]) {
        return error_set(error, ERROR_INVALID, "at least one side must be a result");
    }
    bool ok =
        read_side(&diff, results[SIDE_TO], &contents[SIDE_TO], &texts[SIDE_TO], error) &&
        read_side(&diff, results[SIDE_FROM], &contents[SIDE_FROM], &texts[SIDE_FROM], error) &&
        diff.expert->compare(&diff, texts, error);
    if (ok) {
        vec_sort(&diff.lines, compare_lines);
        (request->markdown ? diff_write_markdown : diff_write_json)(&diff);
    }
    vec_free(&diff.lines);
    buffer_fini(&contents[SIDE_FROM]);
    buffer_fini(&contents[SIDE_TO]);
    return ok;
}

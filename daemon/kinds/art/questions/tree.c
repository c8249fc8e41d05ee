/* One level of a selection: by jar, Java package, class or method. */
#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/names.h"
#include "kinds/art/questions/questions.h"

enum {
    NESTED_CHILDREN = 12, /* each costs a pass over the selection */
    INSIDE_CHILDREN = 200
};

enum level {
    LEVEL_JAR,
    LEVEL_PACKAGE,
    LEVEL_CLASS,
    LEVEL_METHOD
};

static const char *const level_names[] = {"jar", "java_package", "class", "method"};

struct child {
    const char *name; /* first, for strings_compare() */
    struct amount amount;
};

struct tree {
    struct catalog *catalog;
    const char *path[LEVEL_METHOD]; /* each may be NULL */
    enum level level;
    VEC(struct child) children;
    struct amount sum;
    struct buffer name;
};

static const char *name_at(struct tree *tree, const struct line *line, enum level level)
{
    switch (level) {
    case LEVEL_JAR:
        return catalog_judge(tree->catalog, line, line->kind).item.unit->dex->jar;
    case LEVEL_PACKAGE:
        return java_package(line->name, &tree->name);
    case LEVEL_CLASS:
        return java_class(line->name, &tree->name);
    default:
        return line->name;
    }
}

static bool add_line(struct tree *tree, const struct line *line)
{
    struct amount amount = catalog_measure(tree->catalog, line);
    bool wanted = amount.items[line->kind] + amount.items[ITEM_PRELOADED] > 0;

    for (enum level level = 0; wanted && level < tree->level; level++) {
        wanted = !tree->path[level] || strcmp(tree->path[level], name_at(tree, line, level)) == 0;
    }
    if (!wanted) {
        return true;
    }
    amount_add(&tree->sum, amount);
    if (tree->level == LEVEL_METHOD && line->kind != ITEM_METHOD) {
        return true;
    }
    const char *name = name_at(tree, line, tree->level);
    if (tree->children.count > 0 && strcmp(vec_last(&tree->children)->name, name) == 0) {
        amount_add(&vec_last(&tree->children)->amount, amount);
        return true;
    }
    name = arena_text(&tree->catalog->names, name);
    return name && vec_push(&tree->children, (struct child){name, amount});
}

static int compare_sizes(const void *left, const void *right)
{
    const struct child *a = left;
    const struct child *b = right;
    int order = COMPARE(b->amount.code_bytes, a->amount.code_bytes);
    return order ? order : strcmp(a->name, b->name);
}

static void unite_children(struct tree *tree)
{
    size_t kept = 0;

    vec_sort(&tree->children, strings_compare);
    for (size_t i = 0; i < tree->children.count; i++) {
        struct child child = tree->children.at[i];
        if (kept > 0 && strcmp(tree->children.at[kept - 1].name, child.name) == 0) {
            amount_add(&tree->children.at[kept - 1].amount, child.amount);
        } else {
            tree->children.at[kept++] = child;
        }
    }
    tree->children.count = kept;
    vec_sort(&tree->children, compare_sizes);
}

/* A name that has votes, but nothing selected, is merely empty. */
static bool check_path(struct tree *tree, enum level level, struct error *error)
{
    struct nearest nearest;

    nearest_init(&nearest, tree->path[level]);
    for (size_t i = 0; i < tree->catalog->lines.count; i++) {
        const char *name = name_at(tree, &tree->catalog->lines.at[i], level);
        if (strcmp(name, tree->path[level]) == 0) {
            return true;
        }
        nearest_offer(&nearest, name);
    }
    error_format(error, ERROR_NOT_FOUND, "%s has no votes in the %s \"%.255s\"",
                 tree->catalog->choice->text_file, level_names[level], tree->path[level]);
    return nearest_suggest(&nearest, error);
}

/* Fills a tree that has only its catalog and its path. It needs tree_close() even after failing. */
static bool tree_open(struct tree *tree, struct error *error)
{
    bool ok = true;

    for (enum level level = 0; level < LEVEL_METHOD; level++) {
        tree->level = tree->path[level] ? level + 1 : tree->level;
    }
    for (size_t i = 0; ok && i < tree->catalog->lines.count; i++) {
        ok = add_line(tree, &tree->catalog->lines.at[i]) || error_no_memory(error);
    }
    for (enum level level = 0; ok && tree->children.count == 0 && level < tree->level; level++) {
        ok = !tree->path[level] || check_path(tree, level, error);
    }
    unite_children(tree);
    return ok;
}

/* Returns `ok`, unless memory ran out meanwhile. */
static bool tree_close(struct tree *tree, bool ok, struct error *error)
{
    ok = ok && buffer_check(&tree->name, error);
    buffer_fini(&tree->name);
    vec_free(&tree->children);
    return ok;
}

/* Returns the list of children. */
static cJSON *describe(const struct tree *tree, struct page *page, cJSON *object)
{
    json_text(object, "level", level_names[tree->level]);
    amount_describe(tree->sum, object);
    cJSON *list = json_array(object, "children");
    for (size_t i = 0; i < tree->children.count; i++) {
        if (page_takes(page)) {
            cJSON *entry = json_object(list, NULL);
            json_text(entry, "name", tree->children.at[i].name);
            amount_describe(tree->children.at[i].amount, entry);
        }
    }
    page_describe(page, object);
    return list;
}

static bool describe_inside(const struct tree *tree, cJSON *child, struct error *error)
{
    struct tree inner = {.catalog = tree->catalog};

    memcpy(inner.path, tree->path, sizeof inner.path);
    inner.path[tree->level] = cJSON_GetStringValue(cJSON_GetObjectItem(child, "name"));
    bool ok = tree_open(&inner, error);
    describe(&inner, &(struct page){.limit = INSIDE_CHILDREN}, json_object(child, "inside"));
    return tree_close(&inner, ok, error);
}

bool art_tree(struct subject *subject, struct error *error)
{
    struct question *question = subject->question;
    struct catalog catalog;
    struct tree tree = {&catalog,
                        .path = {question->jar, question->java_package, question->class_name}};
    bool ok = catalog_open(&catalog, subject, error) && tree_open(&tree, error);
    cJSON *list = describe(&tree, &question->page, question->answer);
    int nested = question->nested && tree.level < LEVEL_METHOD ? NESTED_CHILDREN : 0;

    for (int i = 0; ok && i < MIN(nested, cJSON_GetArraySize(list)); i++) {
        ok = describe_inside(&tree, cJSON_GetArrayItem(list, i), error);
    }
    return catalog_close(&catalog, tree_close(&tree, ok, error), error);
}

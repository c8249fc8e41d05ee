/* Lists one level of a selection, with sizes: its jars, Java packages, classes or methods. */
#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/names.h"
#include "kinds/art/questions/questions.h"

enum {
    NESTED_CHILDREN = 12, /* each costs a pass over the selection */
    INSIDE_CHILDREN = 200
};

enum tree_level {
    LEVEL_JAR,
    LEVEL_PACKAGE,
    LEVEL_CLASS,
    LEVEL_METHOD
};

static const char *const level_names[] = {"jar", "java_package", "class", "method"};

struct tree_child {
    const char *name; /* first, for strings_compare() */
    struct amount amount;
};

struct tree {
    struct catalog *catalog;
    const char *path[LEVEL_METHOD]; /* each may be NULL */
    enum tree_level level;
    VEC(struct tree_child) children;
    struct amount sum;
};

static const char *name_at(struct tree *tree, const struct named_line *line, enum tree_level level)
{
    switch (level) {
    case LEVEL_JAR:
        return finding_of_line(&tree->catalog->judge, line, line->kind).item.unit->dex->jar;
    case LEVEL_PACKAGE:
        return java_package(line->name, &tree->catalog->spare);
    case LEVEL_CLASS:
        return java_class(line->name, &tree->catalog->spare);
    default:
        return line->name;
    }
}

/* Returns false if memory runs out. */
static bool add_line(struct tree *tree, const struct named_line *line)
{
    struct amount amount = catalog_measure(tree->catalog, line);
    bool wanted = amount.items[line->kind] + amount.items[ITEM_PRELOADED] > 0;

    for (enum tree_level level = 0; wanted && level < tree->level; level++) {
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
    /* Lines come by name, so most belong to the last child. unite_children() does the rest. */
    if (tree->children.count > 0 && strcmp(vec_last(&tree->children)->name, name) == 0) {
        amount_add(&vec_last(&tree->children)->amount, amount);
        return true;
    }
    name = arena_text(&tree->catalog->arena, name);
    return name && vec_push(&tree->children, (struct tree_child){name, amount});
}

static int compare_sizes(const void *left, const void *right)
{
    const struct tree_child *a = left;
    const struct tree_child *b = right;
    int order = COMPARE(b->amount.code_bytes, a->amount.code_bytes);
    return order ? order : strcmp(a->name, b->name);
}

static void unite_children(struct tree *tree)
{
    size_t kept = 0;

    vec_sort(&tree->children, strings_compare);
    for (size_t i = 0; i < tree->children.count; i++) {
        struct tree_child child = tree->children.at[i];
        if (kept > 0 && strcmp(tree->children.at[kept - 1].name, child.name) == 0) {
            amount_add(&tree->children.at[kept - 1].amount, child.amount);
        } else {
            tree->children.at[kept++] = child;
        }
    }
    tree->children.count = kept;
    vec_sort(&tree->children, compare_sizes);
}

/* Fails unless the name has votes. One that has votes but nothing selected is just empty. */
static bool check_path(struct tree *tree, enum tree_level level, struct error *error)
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

static bool find_children(struct tree *tree, struct error *error)
{
    for (enum tree_level level = 0; level < LEVEL_METHOD; level++) {
        tree->level = tree->path[level] ? level + 1 : tree->level;
    }
    for (size_t i = 0; i < tree->catalog->lines.count; i++) {
        if (!add_line(tree, &tree->catalog->lines.at[i])) {
            return error_no_memory(error);
        }
    }
    for (enum tree_level level = 0; tree->children.count == 0 && level < tree->level; level++) {
        if (tree->path[level] && !check_path(tree, level, error)) {
            return false;
        }
    }
    unite_children(tree);
    return true;
}

/* The tree needs only its catalog and its path. */
static bool describe_level(struct tree *tree, struct page page, cJSON *object, struct error *error)
{
    bool ok = find_children(tree, error);

    json_text(object, "level", level_names[tree->level]);
    amount_describe(tree->sum, object);
    cJSON *list = json_array(object, "children");
    for (size_t i = 0; i < tree->children.count; i++) {
        if (page_takes(&page)) {
            cJSON *child = json_object(list, NULL);
            json_text(child, "name", tree->children.at[i].name);
            amount_describe(tree->children.at[i].amount, child);
        }
    }
    page_describe(&page, object);
    vec_free(&tree->children);
    return ok;
}

static bool answer_tree(struct catalog *catalog, struct error *error)
{
    const struct question *question = catalog->subject->question;
    struct tree tree = {catalog,
                        .path = {question->jar, question->java_package, question->class_name}};

    if (!describe_level(&tree, question->page, question->answer, error)) {
        return false;
    }
    cJSON *list = cJSON_GetObjectItem(question->answer, "children");
    int nested = question->nested && tree.level < LEVEL_METHOD ? NESTED_CHILDREN : 0;
    for (int i = 0; i < MIN(nested, cJSON_GetArraySize(list)); i++) {
        cJSON *child = cJSON_GetArrayItem(list, i);
        struct page page = {.limit = INSIDE_CHILDREN};
        struct tree inner = {.catalog = catalog};
        memcpy(inner.path, tree.path, sizeof inner.path);
        inner.path[tree.level] = json_member_text(child, "name");
        if (!describe_level(&inner, page, json_object(child, "inside"), error)) {
            return false;
        }
    }
    return true;
}

bool art_tree(struct subject *subject, struct error *error)
{
    return catalog_answer(subject, answer_tree, error);
}

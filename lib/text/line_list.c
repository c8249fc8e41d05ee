#include "text/line_list.h"

void line_list_fini(struct line_list *list)
{
    vec_free(list);
    buffer_fini(&list->text);
}

static int compare_keys(const struct line_list *list_a, const struct listed_line *a,
                        const struct line_list *list_b, const struct listed_line *b)
{
    size_t size_a = a->key_end - a->key;
    size_t size_b = b->key_end - b->key;
    int order = memcmp(list_a->text.data + a->key, list_b->text.data + b->key, MIN(size_a, size_b));
    return order ? order : COMPARE(size_a, size_b);
}

static bool precedes(const struct line_list *list, const struct listed_line *a,
                     const struct listed_line *b)
{
    return compare_keys(list, a, list, b) < 0;
}

/* The first of the sorted lines from `low` up to `high` that sorts after `line`. */
static size_t first_after(const struct line_list *list, size_t low, size_t high,
                          const struct listed_line *line)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (precedes(list, line, &list->at[middle])) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Merges two neighbouring sorted runs, touching only the stretch in which they overlap. */
static void merge(struct line_list *list, size_t start, size_t right, size_t end,
                  struct listed_line *spare)
{
    struct listed_line *lines = list->at;

    if (!precedes(list, &lines[right], &lines[right - 1])) {
        return;
    }
    size_t out = first_after(list, start, right - 1, &lines[right]);
    size_t count = right - out;
    memcpy(spare, lines + out, count * sizeof *spare);
    for (size_t left = 0; left < count;) {
        bool take_right = right < end && precedes(list, &lines[right], &spare[left]);
        lines[out++] = take_right ? lines[right++] : spare[left++];
    }
}

bool line_list_sort(struct line_list *list, struct error *error)
{
    if (list->text.failed || list->count == 0) {
        return buffer_check(&list->text, error);
    }
    struct listed_line *spare = malloc(list->count * sizeof *spare);
    if (!spare) {
        return error_no_memory(error);
    }
    for (size_t width = 1; width < list->count; width *= 2) {
        for (size_t start = 0; start + width < list->count; start += 2 * width) {
            merge(list, start, start + width, MIN(start + 2 * width, list->count), spare);
        }
    }
    free(spare);

    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if (precedes(list, &list->at[kept - 1], &list->at[i])) {
            list->at[kept++] = list->at[i];
        }
    }
    list->count = kept;
    return true;
}

void line_lists_write(const struct line_list *a, const struct line_list *b, bool mixed,
                      struct buffer *out)
{
    buffer_reserve(out, a->text.size + a->count + b->text.size + b->count);
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool take_b = i == a->count ||
                      (mixed && j < b->count && compare_keys(b, &b->at[j], a, &a->at[i]) < 0);
        const struct listed_line *line = take_b ? &b->at[j++] : &a->at[i++];
        buffer_append(out, (take_b ? b : a)->text.data + line->start, line->end - line->start);
        buffer_u8(out, '\n');
    }
}

#include "api/agent_plan.h"

#include "base/clock.h"
#include "base/utf8.h"

/* The last line. Without it, a plan that was cut short could lack a denied package. */
#define END "end"

static const char *const order_names[] = {
    [PLAN_SEND] = "send", [PLAN_WAIT] = "wait", [PLAN_STOP] = "stop"};

static void write_line(const char *key, const char *value, struct buffer *out)
{
    buffer_printf(out, "%s ", key);
    utf8_append_printable(out, value);
    buffer_text(out, "\n");
}

static void write_text(const char *key, const char *value, struct buffer *out)
{
    if (value && *value) {
        write_line(key, value, out);
    }
}

static void write_number(const char *key, int64_t number, struct buffer *out)
{
    if (number > 0) {
        buffer_printf(out, "%s %lld\n", key, (long long)number);
    }
}

static void write_list(const char *key, const struct strings *values, struct buffer *out)
{
    for (size_t i = 0; i < values->count; i++) {
        write_line(key, values->at[i], out);
    }
}

void agent_plan_write(const struct agent_plan *plan, struct buffer *out)
{
    write_line("order", order_names[plan->order], out);
    write_text("reason", plan->reason, out);
    write_number("every", plan->every / SECOND, out);
    write_text("device", plan->device, out);
    write_text("credential", plan->credential, out);
    write_text("renew", plan->renew ? "yes" : "", out);
    write_text("mark", plan->mark, out);
    write_number("bytes", plan->max_bytes, out);
    write_number("groups", plan->max_groups, out);
    write_list("allow", &plan->allowed_packages, out);
    write_list("deny", &plan->denied_packages, out);
    write_list("app", &plan->apps, out);
    buffer_text(out, END "\n");
}

/* The values that are still text once all lines are read. */
struct plan_words {
    const char *order;
    const char *every;
    const char *renew;
    const char *bytes;
    const char *groups;
};

/* Returns false if memory runs out. */
static bool take_value(struct agent_plan *plan, struct plan_words *words, const char *key,
                       const char *value, struct arena *arena)
{
    const struct {
        const char *key;
        const char **text;
        struct strings *list;
    } places[] = {
        {"order", &words->order, NULL},
        {"reason", &plan->reason, NULL},
        {"every", &words->every, NULL},
        {"device", &plan->device, NULL},
        {"credential", &plan->credential, NULL},
        {"renew", &words->renew, NULL},
        {"mark", &plan->mark, NULL},
        {"bytes", &words->bytes, NULL},
        {"groups", &words->groups, NULL},
        {"allow", NULL, &plan->allowed_packages},
        {"deny", NULL, &plan->denied_packages},
        {"app", NULL, &plan->apps},
    };

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (strcmp(places[i].key, key) != 0) {
            continue;
        }
        if (places[i].list) {
            return arena_push(arena, places[i].list, value);
        }
        *places[i].text = value;
    }
    return true;
}

static bool read_words(const struct plan_words *words, struct agent_plan *plan, struct error *error)
{
    int64_t seconds = strtoll(words->every, NULL, 10);

    plan->renew = strcmp(words->renew, "yes") == 0;
    plan->max_bytes = strtoll(words->bytes, NULL, 10);
    plan->max_groups = strtoll(words->groups, NULL, 10);
    if (seconds <= 0 || seconds > INT64_MAX / SECOND) {
        return error_set(error, ERROR_BAD_FILE, "the plan does not say when to ask again");
    }
    plan->every = seconds * SECOND;
    for (size_t order = 0; order < COUNT_OF(order_names); order++) {
        if (strcmp(order_names[order], words->order) == 0) {
            plan->order = (enum plan_order)order;
            return true;
        }
    }
    return error_set(error, ERROR_BAD_FILE, "the plan has no order that this agent knows");
}

bool agent_plan_read(struct span text, struct arena *arena, struct agent_plan *plan,
                     struct error *error)
{
    struct plan_words words = {"", "", "", "", ""};

    *plan = (struct agent_plan){.reason = "", .device = "", .credential = "", .mark = ""};
    if (!span_has_suffix(text, "\n" END "\n") || memchr(text.data, '\0', text.size)) {
        return error_set(error, ERROR_BAD_FILE, "the answer is no plan, or is cut short");
    }
    char *rest = arena_copy(arena, text.data, text.size);
    if (!rest) {
        return error_no_memory(error);
    }
    while (rest) {
        char *value = strsep(&rest, "\n");
        if (!printable_check(value, error)) {
            return error_set(error, ERROR_BAD_FILE, "the plan has a control character");
        }
        const char *key = strsep(&value, " ");
        if (value && !take_value(plan, &words, key, value, arena)) {
            return error_no_memory(error);
        }
    }
    return read_words(&words, plan, error);
}

#include "tool/dex_roster.h"

#include <stdio.h>

static const char object[] = "Ljava/lang/Object;";

const char *class_spec_superclass(const struct class_spec *class)
{
    if (class->superclass) {
        return class->superclass;
    }
    return strcmp(class->descriptor, object) == 0 ? NULL : object;
}

static bool add_member(struct roster *roster, struct member member, const char *name)
{
    roster->text.size = 0;
    buffer_printf(&roster->text, "%s->%s", roster->classes[member.class].descriptor, name);
    const char *text = buffer_string(&roster->text);
    if (!text) {
        return false;
    }
    member.id = (member.method ? pools_method : pools_field)(&roster->pools, text);
    return vec_push(&roster->members, member);
}

static bool add_method(struct roster *roster, size_t class, const struct method_spec *method)
{
    uint32_t access = method->access | (method->name[0] == '<' ? ACCESS_CONSTRUCTOR : 0);
    for (const char *const *call = method->calls; call && *call; call++) {
        pools_method(&roster->pools, *call);
    }
    return add_member(roster, (struct member){.access = access, .method = method, .class = class},
                      method->name);
}

static bool add_class(struct roster *roster, size_t class)
{
    const struct class_spec *spec = &roster->classes[class];
    pools_type(&roster->pools, spec->descriptor);
    if (class_spec_superclass(spec)) {
        pools_type(&roster->pools, class_spec_superclass(spec));
    }
    bool ok = true;
    for (int i = 0; ok && i < spec->final_statics + spec->mutable_statics; i++) {
        char name[32];
        snprintf(name, sizeof name, "field%d", i);
        uint32_t access = ACCESS_STATIC | (i < spec->final_statics ? ACCESS_FINAL : 0);
        ok = add_member(roster, (struct member){.access = access, .class = class}, name);
    }
    for (const struct method_spec *method = spec->methods; ok && method && method->name; method++) {
        ok = add_method(roster, class, method);
    }
    return ok;
}

enum member_list member_list_of(const struct member *member)
{
    if (!member->method) {
        return STATIC_FIELDS;
    }
    return member->access & (ACCESS_STATIC | ACCESS_PRIVATE | ACCESS_CONSTRUCTOR) ? DIRECT_METHODS
                                                                                  : VIRTUAL_METHODS;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = COMPARE(a->class, b->class);
    order = order ? order : COMPARE(member_list_of(a), member_list_of(b));
    return order ? order : COMPARE(a->id->index, b->id->index);
}

bool roster_init(struct roster *roster, const struct class_spec *classes, struct error *error)
{
    *roster = (struct roster){.classes = classes};
    for (; roster->classes && roster->classes[roster->class_count].descriptor;
         roster->class_count++) {
        if (!add_class(roster, roster->class_count)) {
            return error_no_memory(error);
        }
    }
    if (!pools_number(&roster->pools, error)) {
        return false;
    }
    vec_sort(&roster->members, compare_members);
    return true;
}

void roster_fini(struct roster *roster)
{
    pools_fini(&roster->pools);
    vec_free(&roster->members);
    buffer_fini(&roster->text);
}

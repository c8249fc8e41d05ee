#include "lib/art/profile_kit.h"

#include "archive/compress.h"

const struct profile_limits default_limits = PROFILE_LIMITS_DEFAULT;
const struct dex_set no_code;

static const char *const markers[] = {"none", "mega", "missing"};
static struct arena lasting;

/* libcheck writes to a file at each assertion, which is too slow for every item. */
static void require(bool condition)
{
    if (!condition) {
        ck_abort_msg("the test could not make its data");
    }
}

struct span kept(struct buffer *buffer)
{
    struct error error;
    struct span bytes = buffer_span(buffer);
    ASSERT_OK(buffer_check(buffer, &error) && arena_keep(&lasting, &bytes, &error));
    buffer_fini(buffer);
    return bytes;
}

struct span joined(struct span first, struct span second)
{
    struct buffer out = {0};
    buffer_append(&out, first.data, first.size);
    buffer_append(&out, second.data, second.size);
    return kept(&out);
}

struct span patched(struct span file, size_t offset, struct span bytes)
{
    size_t end = offset + bytes.size;
    ck_assert_uint_le(end, file.size);
    return joined(joined((struct span){file.data, offset}, bytes),
                  (struct span){file.data + end, file.size - end});
}

struct span zeros(size_t size)
{
    struct span bytes = {arena_array(&lasting, size, 1), size};
    require(bytes.data);
    return bytes;
}

struct span sections_file(int version, const struct section_spec *sections)
{
    struct buffer out = {0};
    struct buffer data = {0};
    struct error error;
    size_t count = 0;

    while (sections[count].content.data) {
        count++;
    }
    buffer_printf(&out, "pro%c%03d%c", 0, version, 0);
    buffer_u32(&out, (uint32_t)count);
    size_t start = out.size + count * SECTION_ENTRY_BYTES;
    for (size_t i = 0; i < count; i++) {
        size_t offset = data.size;
        if (i == 0) {
            buffer_append(&data, sections[i].content.data, sections[i].content.size);
        } else {
            ASSERT_OK(compress_append(sections[i].content, &data, &error));
        }
        buffer_u32(&out, sections[i].type);
        buffer_u32(&out, (uint32_t)(start + offset));
        buffer_u32(&out, (uint32_t)(data.size - offset));
        buffer_u32(&out, i == 0 ? 0 : (uint32_t)sections[i].content.size);
    }
    return joined(kept(&out), kept(&data));
}

struct span flat_file(int version, size_t groups, struct span content)
{
    struct buffer out = {0};
    struct buffer stored = {0};
    struct error error;

    buffer_printf(&out, "pro%c%03d%c", 0, version, 0);
    buffer_integer(&out, groups, version == 1 || version == 12 ? 2 : 1);
    if (version < 9) {
        return joined(kept(&out), content);
    }
    ASSERT_OK(compress_append(content, &stored, &error));
    buffer_u32(&out, (uint32_t)content.size);
    buffer_u32(&out, (uint32_t)stored.size);
    return joined(kept(&out), kept(&stored));
}

struct span zip_file(const struct zip_item *items)
{
    struct buffer out = {0};
    struct error error;
    size_t count = 0;

    while (items[count].name) {
        count++;
    }
    ASSERT_OK(zip_write(items, count, &out, &error));
    return kept(&out);
}

static uint32_t parse_type(struct items *items, const char *text)
{
    struct error error;
    uint32_t type;

    for (uint32_t i = 0; i < COUNT_OF(markers); i++) {
        if (strcmp(text, markers[i]) == 0) {
            return RECEIVER_NONE + i;
        }
    }
    if (*text >= '0' && *text <= '9') {
        return (uint32_t)strtoul(text, NULL, 10);
    }
    require(items_add_name(items, text, &type, &error));
    return type;
}

static void parse_word(struct items *items, const char *word)
{
    char *rest;
    uint32_t method = (uint32_t)strtoul(word + 1, &rest, 10);

    if (*word == 'm') {
        require(vec_push(&items->methods, (struct method){method, strtoul(rest + 1, NULL, 16)}));
    } else if (*word == 'i') {
        uint32_t pc = (uint32_t)strtoul(rest + 1, &rest, 10);
        uint64_t fact = call_fact(method, pc, parse_type(items, rest + 1));
        require(vec_push(&items->facts[FACTS_CALLS], fact));
    } else {
        struct facts *classes = &items->facts[*word == 'c' ? FACTS_CLASSES : FACTS_NO_PRELOAD];
        uint32_t type = parse_type(items, word + 1);
        require(vec_push(classes, type));
    }
}

void make_profile(struct profile *profile, const struct group_spec *groups)
{
    struct error error;

    ASSERT_OK(profile_init(profile, PROFILE_VERSION_NONE, &error));
    for (; groups->key; groups++) {
        struct items items = {0};
        char *rest = arena_text(&lasting, groups->items);
        for (char *word; (word = strtok_r(rest, " ", &rest));) {
            parse_word(&items, word);
        }
        ASSERT_OK(items_normalize(&items, &error) &&
                  profile_add(profile, groups->key, groups->dex, &items, &error));
    }
}

struct span write_groups(int version, const struct group_spec *groups, const struct dex_set *code,
                         struct write_summary *summary)
{
    struct profile profile;
    struct buffer out = {0};
    struct write_summary unwanted;
    struct error error;

    make_profile(&profile, groups);
    ASSERT_OK(profile_write(&profile, version, code, SIZE_MAX, &out, summary ? summary : &unwanted,
                            &error));
    profile_fini(&profile);
    return kept(&out);
}

bool read_all(struct span file, const struct profile_limits *limits, struct error *error)
{
    struct profile profile;
    struct items items = {0};
    bool ok = profile_read(&profile, file, NULL, limits, error);

    for (size_t i = 0; ok && i < profile.groups.count; i++) {
        ok = profile_load(&profile, i, &items, error);
    }
    items_fini(&items);
    profile_fini(&profile);
    return ok;
}

static void list_type(const struct items *items, uint32_t type, struct buffer *out)
{
    if (type >= RECEIVER_NONE) {
        buffer_text(out, markers[type - RECEIVER_NONE]);
    } else if (type_is_named(type)) {
        buffer_text(out, items->names.at[type - TYPE_NAMED]);
    } else {
        buffer_printf(out, "%u", type);
    }
}

static void list_items(const struct items *items, struct buffer *out)
{
    for (size_t i = 0; i < items->methods.count; i++) {
        buffer_printf(out, " m%u:%x", items->methods.at[i].index, items->methods.at[i].flags);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        for (size_t i = 0; i < items->facts[list].count; i++) {
            uint64_t fact = items->facts[list].at[i];
            if (list == FACTS_CALLS) {
                buffer_printf(out, " i%u@%u=", fact_method(fact), fact_pc(fact));
            } else {
                buffer_text(out, list == FACTS_CLASSES ? " c" : " n");
            }
            list_type(items, fact_type(fact), out);
        }
    }
}

const char *list_profile(const struct profile *profile)
{
    struct buffer out = {0};
    struct items items = {0};
    struct error error;

    for (size_t i = 0; i < profile->groups.count; i++) {
        ASSERT_OK(profile_load(profile, i, &items, &error));
        buffer_printf(&out, "%s%s:", i > 0 ? " | " : "", profile->groups.at[i].key);
        list_items(&items, &out);
    }
    items_fini(&items);
    return (const char *)kept(&out).data;
}

const char *list_file(struct span file)
{
    struct profile profile;
    struct error error;

    ASSERT_OK(profile_read(&profile, file, NULL, &default_limits, &error));
    const char *listing = list_profile(&profile);
    profile_fini(&profile);
    return listing;
}

/*
 * The header is the magic, its own size, an attr's size, the sections of the attrs and the records,
 * an unused section and 256 feature bits. A section is a u64 offset and a u64 size. After the
 * records comes a section for each feature.
 */
#include "simpleperf/perf_file.h"

#include <stdio.h>

#include "simpleperf/protobuf.h"

enum {
    HEADER_BYTES = 104,
    SECTION_BYTES = 16,
    ATTR_LEAST_BYTES = 40 + SECTION_BYTES,
    FEATURE_COUNT = 256,
    FEATURE_FILE = 128,
    FEATURE_META = 129,
    FEATURE_FILE2 = 132,
};

void perf_header_fini(struct perf_header *header)
{
    vec_free(&header->attrs);
    intern_table_fini(&header->ids);
    vec_free(&header->id_attrs);
}

bool perf_header_add_id(struct perf_header *header, uint64_t id, uint64_t attr, struct error *error)
{
    size_t number;

    if (attr >= header->attrs.count) {
        return error_set(error, ERROR_BAD_FILE, "an id refers to event %llu, which the file lacks",
                         (unsigned long long)attr);
    }
    if (!intern_table_add(&header->ids, SPAN_OF(id), &number, error)) {
        return false;
    }
    if (number == header->id_attrs.count && !vec_push(&header->id_attrs, (size_t)attr)) {
        return error_no_memory(error);
    }
    return true;
}

const struct perf_attr *perf_header_attr(const struct perf_header *header, uint64_t id)
{
    size_t number;
    bool known = intern_table_find(&header->ids, SPAN_OF(id), &number);

    return &header->attrs.at[known ? header->id_attrs.at[number] : 0];
}

/* A section that leaves the file counts as an overrun of `in`. */
static struct span take_section(struct cursor *in, struct span file)
{
    struct cursor whole = cursor_from(file, cursor_u64(in));
    struct span section = cursor_take(&whole, cursor_u64(in));

    in->overrun |= whole.overrun;
    return section;
}

static bool cut_short(struct error *error)
{
    return error_set(error, ERROR_BAD_FILE, "the file is cut short");
}

static const char *find_meta(struct span meta, const char *wanted)
{
    for (struct cursor in = cursor_over(meta); cursor_left(&in) > 0;) {
        const char *key = cursor_string(&in);
        const char *value = cursor_string(&in);
        if (strcmp(key, wanted) == 0) {
            return value;
        }
    }
    return "";
}

/* Takes a line "name,type,config". The name is empty unless the line ends in `numbers`. */
static struct span take_event_name(const char **lines, const char *numbers)
{
    const char *line = *lines;
    size_t size = strcspn(line, "\n");
    size_t tail = strlen(numbers);

    *lines += size + (line[size] == '\n');
    bool matches = size > tail && memcmp(line + size - tail, numbers, tail) == 0;
    return (struct span){(const uint8_t *)line, matches ? size - tail : 0};
}

/* Two attrs may differ only in their names, as "cpu-clock:u" and ":k" do; those come in order. */
static bool name_event(const char *lines, size_t index, uint32_t type, uint64_t config,
                       struct tracer *tracer, size_t *event, struct error *error)
{
    static const char *const usual[][2] = {{"cpu-cycles", "instructions"},
                                           {"cpu-clock", "task-clock"}};
    struct span name = {0};
    char numbers[48];

    snprintf(numbers, sizeof numbers, ",%u,%llu", type, (unsigned long long)config);
    for (size_t line = 0; *lines && line < RECORDING_MAX_EVENTS; line++) {
        struct span found = take_event_name(&lines, numbers);
        if (found.size > 0 && (name.size == 0 || line == index)) {
            name = found;
        }
    }
    if (name.size == 0) {
        snprintf(numbers, sizeof numbers, "event-%u-%llu", type, (unsigned long long)config);
        name = span_of_text(type < COUNT_OF(usual) && config < 2 ? usual[type][config] : numbers);
    }
    return tracer_event(tracer, name, event, error);
}

static bool read_attr(struct perf_header *header, struct span entry, struct span file,
                      const char *event_lines, struct tracer *tracer, struct error *error)
{
    struct cursor in = cursor_over(entry);
    struct perf_attr attr;
    uint32_t type = cursor_u32(&in);

    cursor_u32(&in); /* its size */
    uint64_t config = cursor_u64(&in);
    cursor_u64(&in); /* the period or frequency */
    attr.sample_type = cursor_u64(&in);
    attr.read_format = cursor_u64(&in);
    cursor_take(&in, cursor_left(&in) - SECTION_BYTES);
    struct cursor ids = cursor_over(take_section(&in, file));
    if (in.overrun) {
        return cut_short(error);
    }
    if (!name_event(event_lines, header->attrs.count, type, config, tracer, &attr.event, error)) {
        return false;
    }
    if (!vec_push(&header->attrs, attr)) {
        return error_no_memory(error);
    }
    while (cursor_left(&ids) >= sizeof(uint64_t)) {
        size_t known = header->id_attrs.count;
        if (!perf_header_add_id(header, cursor_u64(&ids), header->attrs.count - 1, error)) {
            return false;
        }
        /* Stop at a repeated id, or every attr could make us read the whole file. */
        if (header->id_attrs.count == known) {
            break;
        }
    }
    return true;
}

static bool read_features(struct perf_header *header, struct span bits, struct span file,
                          struct span *meta, struct error *error)
{
    struct cursor table = {header->records.data + header->records.size, file.data + file.size,
                           false};
    bool has_symbols = false;

    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!(bits.data[feature / 8] >> feature % 8 & 1)) {
            continue;
        }
        struct span section = take_section(&table, file);
        *meta = feature == FEATURE_META ? section : *meta;
        if (feature == FEATURE_FILE || (feature == FEATURE_FILE2 && !has_symbols)) {
            has_symbols = true;
            header->symbols = section;
            header->symbols_are_protobuf = feature == FEATURE_FILE2;
        }
    }
    if (table.overrun) {
        return cut_short(error);
    }
    return true;
}

bool perf_header_read(struct perf_header *header, struct span file, struct tracer *tracer,
                      struct error *error)
{
    struct cursor in = cursor_over(file);
    struct span meta = {0};

    cursor_u64(&in); /* the magic */
    uint64_t header_size = cursor_u64(&in);
    if (!in.overrun && header_size != HEADER_BYTES) {
        return error_set(error, ERROR_BAD_FILE,
                         "the header has %llu bytes, not %d; record into a file, not a pipe",
                         (unsigned long long)header_size, HEADER_BYTES);
    }
    uint64_t attr_size = cursor_u64(&in);
    struct cursor attrs = cursor_over(take_section(&in, file));
    header->records = take_section(&in, file);
    cursor_take(&in, SECTION_BYTES);
    struct span bits = cursor_take(&in, FEATURE_COUNT / 8);
    if (in.overrun) {
        return cut_short(error);
    }
    if (attr_size < ATTR_LEAST_BYTES || !cursor_left(&attrs) || cursor_left(&attrs) % attr_size) {
        return error_set(error, ERROR_BAD_FILE, "the table of events is malformed");
    }
    if (cursor_left(&attrs) / attr_size > RECORDING_MAX_EVENTS) {
        return error_set(error, ERROR_TOO_LARGE, "a recording has %d events at most",
                         RECORDING_MAX_EVENTS);
    }
    if (!read_features(header, bits, file, &meta, error)) {
        return false;
    }
    const char *event_lines = find_meta(meta, "event_type_info");
    tracer->package = span_of_text(find_meta(meta, "app_package_name"));
    if (strlen(event_lines) > RECORDING_MAX_EVENTS * RECORDING_MAX_NAME_BYTES) {
        return error_set(error, ERROR_BAD_FILE, "the list of the events' names is malformed");
    }
    while (cursor_left(&attrs) > 0) {
        if (!read_attr(header, cursor_take(&attrs, attr_size), file, event_lines, tracer, error)) {
            return false;
        }
    }
    return true;
}

/*
 * The section of symbols is a run of entries, each after its u32 size. An entry is a protobuf
 * message, or in the older form: path, u32 type, u64 lowest address, u32 n, n × (u64 address, u32
 * size, name), and for an ELF file perhaps the u64 offset of that lowest address.
 */

#define NO_OFFSET UINT64_MAX

/* clang-format off */
enum { TYPE_ELF = 2, TYPE_DEX = 3 };
enum { FILE_PATH = 1, FILE_TYPE, FILE_LOWEST, FILE_SYMBOL, FILE_ELF = 6 };
enum { SYMBOL_ADDRESS = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { ELF_OFFSET = 1 };
/* clang-format on */

struct placed_symbol {
    uint64_t address;
    uint32_t size;
    struct traced_symbol symbol;
};

struct symbol_range {
    uint64_t address;
    uint32_t size;
};

struct symbol_file {
    struct span path;
    uint32_t type;
    uint64_t lowest_address;
    uint64_t lowest_offset;
    size_t first;
    size_t count;
};

void perf_symbols_fini(struct perf_symbols *symbols)
{
    intern_table_fini(&symbols->paths);
    vec_free(&symbols->files);
    vec_free(&symbols->symbols);
    vec_free(&symbols->ranges);
}

/* This and read_protobuf() return false if memory runs out. A malformed entry overruns `in`. */
static bool read_plain(struct perf_symbols *symbols, struct cursor *in, struct symbol_file *file)
{
    file->path = span_of_text(cursor_string(in));
    file->type = cursor_u32(in);
    file->lowest_address = cursor_u64(in);
    for (uint32_t left = cursor_u32(in); left > 0 && !in->overrun; left--) {
        struct placed_symbol placed = {.address = cursor_u64(in)};
        placed.size = cursor_u32(in);
        placed.symbol.name = span_of_text(cursor_string(in));
        if (!vec_push(&symbols->symbols, placed)) {
            return false;
        }
    }
    if (file->type == TYPE_ELF && cursor_left(in) > 0) {
        file->lowest_offset = cursor_u64(in);
    }
    return true;
}

static struct placed_symbol read_symbol(struct cursor *in)
{
    struct placed_symbol placed = {.symbol.name = span_of_text("")};

    for (struct proto_field field; proto_next(in, &field);) {
        placed.address = field.number == SYMBOL_ADDRESS ? field.value : placed.address;
        placed.size = field.number == SYMBOL_SIZE ? (uint32_t)field.value : placed.size;
        placed.symbol.name = field.number == SYMBOL_NAME ? field.bytes : placed.symbol.name;
    }
    return placed;
}

static uint64_t read_elf_offset(struct cursor *in)
{
    uint64_t offset = 0;

    for (struct proto_field field; proto_next(in, &field);) {
        offset = field.number == ELF_OFFSET ? field.value : offset;
    }
    return offset;
}

static bool read_protobuf(struct perf_symbols *symbols, struct cursor *in, struct symbol_file *file)
{
    for (struct proto_field field; proto_next(in, &field);) {
        struct cursor inner = cursor_over(field.bytes);
        file->path = field.number == FILE_PATH ? field.bytes : file->path;
        file->type = field.number == FILE_TYPE ? (uint32_t)field.value : file->type;
        file->lowest_address = field.number == FILE_LOWEST ? field.value : file->lowest_address;
        if (field.number == FILE_ELF) {
            file->lowest_offset = read_elf_offset(&inner);
        }
        if (field.number == FILE_SYMBOL && !vec_push(&symbols->symbols, read_symbol(&inner))) {
            return false;
        }
        in->overrun |= inner.overrun;
    }
    return true;
}

/* Symbols at one address stay in the file's order, which is that of their names. */
static int compare_symbols(const void *left, const void *right)
{
    const struct placed_symbol *a = left;
    const struct placed_symbol *b = right;

    return a->address != b->address
               ? COMPARE(a->address, b->address)
               : COMPARE((uintptr_t)a->symbol.name.data, (uintptr_t)b->symbol.name.data);
}

static bool keep_if_java(struct perf_symbols *symbols, struct symbol_file file, struct error *error)
{
    size_t number;

    file.count = symbols->symbols.count - file.first;
    bool is_java = file.type == TYPE_DEX || path_is_java(file.path);
    if (file.count == 0 || !is_java || intern_table_find(&symbols->paths, file.path, &number)) {
        symbols->symbols.count = file.first;
        return true;
    }
    qsort(&symbols->symbols.at[file.first], file.count, sizeof *symbols->symbols.at,
          compare_symbols);
    for (size_t i = file.first; i < symbols->symbols.count; i++) {
        const struct placed_symbol *placed = &symbols->symbols.at[i];
        if (!vec_push(&symbols->ranges, (struct symbol_range){placed->address, placed->size})) {
            return error_no_memory(error);
        }
    }
    if (!intern_table_add(&symbols->paths, file.path, &number, error)) {
        return false;
    }
    if (!vec_push(&symbols->files, file)) {
        return error_no_memory(error);
    }
    return true;
}

bool perf_symbols_read(struct perf_symbols *symbols, struct span section, bool is_protobuf,
                       struct error *error)
{
    for (struct cursor in = cursor_over(section); cursor_left(&in) > 0;) {
        struct cursor entry = cursor_over(cursor_take(&in, cursor_u32(&in)));
        struct symbol_file file = {span_of_text(""), .lowest_offset = NO_OFFSET,
                                   .first = symbols->symbols.count};
        bool ok = is_protobuf ? read_protobuf(symbols, &entry, &file)
                              : read_plain(symbols, &entry, &file);
        if (!ok) {
            return error_no_memory(error);
        }
        if (in.overrun || entry.overrun) {
            return error_set(error, ERROR_BAD_FILE, "a table of symbols is malformed");
        }
        if (!keep_if_java(symbols, file, error)) {
            return false;
        }
    }
    return true;
}

uint32_t perf_symbols_file(const struct perf_symbols *symbols, const char *path)
{
    size_t number;
    bool known = intern_table_find(&symbols->paths, span_of_text(path), &number);

    return known ? (uint32_t)number : FILE_NOT_JAVA;
}

static uint64_t address_in_file(const struct symbol_file *file, const struct memory_map *map,
                                uint64_t address)
{
    uint64_t distance = address - map->start;

    if (map->is_jit || (file->type != TYPE_DEX && file->type != TYPE_ELF)) {
        return address;
    }
    if (file->type == TYPE_DEX) {
        return distance + map->offset;
    }
    return distance + file->lowest_address +
           (file->lowest_offset == NO_OFFSET ? 0 : map->offset - file->lowest_offset);
}

struct traced_symbol *perf_symbols_find(struct perf_symbols *symbols, const struct memory_map *map,
                                        uint64_t address)
{
    if (map->file == FILE_NOT_JAVA) {
        return NULL;
    }
    const struct symbol_file *file = &symbols->files.at[map->file];
    const struct symbol_range *found = &symbols->ranges.at[file->first];

    address = address_in_file(file, map, address);
    /* A binary search for the last symbol that starts at or before the address. */
    for (size_t count = file->count; count > 1; count -= count / 2) {
        /* One of these is compared next. */
        __builtin_prefetch(&found[count / 4]);
        __builtin_prefetch(&found[count / 2 + count / 4]);
        found += found[count / 2].address <= address ? count / 2 : 0;
    }
    bool covers = found->address <= address && address - found->address < found->size;
    return covers ? &symbols->symbols.at[found - symbols->ranges.at].symbol : NULL;
}

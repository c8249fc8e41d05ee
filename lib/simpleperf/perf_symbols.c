/*
 * The section is a run of entries, each after its u32 size. An entry is a protobuf message, or in
 * the older form: path, u32 type, u64 lowest address, u32 n, n × (u64 address, u32 size, name),
 * and for an ELF file perhaps the u64 offset of that lowest address.
 */
#include "simpleperf/perf_symbols.h"

#include "simpleperf/perf_header.h"
#include "simpleperf/protobuf.h"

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
    struct symbol symbol;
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
}

/* Both readers are false when memory runs out, and leave other faults in the cursor. */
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
    if (file.count == 0 || (file.type != TYPE_DEX && !path_is_java(file.path)) ||
        intern_table_find(&symbols->paths, file.path, &number)) {
        symbols->symbols.count = file.first;
        return true;
    }
    qsort(&symbols->symbols.at[file.first], file.count, sizeof *symbols->symbols.at,
          compare_symbols);
    return intern_table_add(&symbols->paths, file.path, &number, error) &&
           (vec_push(&symbols->files, file) || error_no_memory(error));
}

bool perf_symbols_read(struct perf_symbols *symbols, struct span section, bool is_protobuf,
                       struct error *error)
{
    for (struct cursor in = cursor_over(section); cursor_left(&in) > 0;) {
        struct cursor entry = cursor_over(cursor_take(&in, cursor_u32(&in)));
        struct symbol_file file = {span_of_text(""), .lowest_offset = NO_OFFSET,
                                   .first = symbols->symbols.count};
        if (!(is_protobuf ? read_protobuf : read_plain)(symbols, &entry, &file)) {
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
    return intern_table_find(&symbols->paths, span_of_text(path), &number) ? (uint32_t)number
                                                                           : FILE_NOT_JAVA;
}

static uint64_t address_in_file(const struct symbol_file *file, const struct mapping *mapping,
                                uint64_t address)
{
    uint64_t distance = address - mapping->start;

    if (mapping->is_jit || (file->type != TYPE_DEX && file->type != TYPE_ELF)) {
        return address;
    }
    if (file->type == TYPE_DEX) {
        return distance + mapping->offset;
    }
    return distance + file->lowest_address +
           (file->lowest_offset == NO_OFFSET ? 0 : mapping->offset - file->lowest_offset);
}

struct symbol *perf_symbols_find(struct perf_symbols *symbols, const struct mapping *mapping,
                                 uint64_t address)
{
    if (mapping->file == FILE_NOT_JAVA) {
        return NULL;
    }
    const struct symbol_file *file = &symbols->files.at[mapping->file];
    struct placed_symbol *found = &symbols->symbols.at[file->first];

    address = address_in_file(file, mapping, address);
    for (size_t count = file->count; count > 1; count -= count / 2) {
        found += found[count / 2].address <= address ? count / 2 : 0;
    }
    return found->address <= address && address - found->address < found->size ? &found->symbol
                                                                               : NULL;
}

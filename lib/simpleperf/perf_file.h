/*
 * The tables of a perf.data file that its records refer to: the header with the events, and the
 * symbols of Java code. Both borrow from the file, start zeroed, and need their _fini() even after
 * a failure. One thread at a time.
 */
#ifndef FLEETPROF_SIMPLEPERF_PERF_FILE_H
#define FLEETPROF_SIMPLEPERF_PERF_FILE_H

#include "base/cursor.h"
#include "simpleperf/tracer.h"

/* How one event's samples are laid out. */
struct perf_attr {
    uint64_t sample_type;
    uint64_t read_format;
    size_t event; /* the tracer's number */
};

struct perf_header {
    struct span records;
    struct span symbols;
    bool symbols_are_protobuf;
    VEC(struct perf_attr) attrs; /* at least one */
    struct intern_table ids;
    VEC(size_t) id_attrs; /* by the same numbers */
};

/* Gives the tracer its events and package. */
bool perf_header_read(struct perf_header *header, struct span file, struct tracer *tracer,
                      struct error *error);
void perf_header_fini(struct perf_header *header);

bool perf_header_add_id(struct perf_header *header, uint64_t id, uint64_t attr,
                        struct error *error);
/* An unknown id gives the first attr. */
const struct perf_attr *perf_header_attr(const struct perf_header *header, uint64_t id);

#define FILE_NOT_JAVA UINT32_MAX

struct perf_symbols {
    struct intern_table paths;
    VEC(struct symbol_file) files; /* by the same numbers */
    VEC(struct placed_symbol) symbols;
    VEC(struct symbol_range) ranges; /* theirs again, packed so that a search stays in the cache */
};

bool perf_symbols_read(struct perf_symbols *symbols, struct span section, bool is_protobuf,
                       struct error *error);
void perf_symbols_fini(struct perf_symbols *symbols);

/* A number in `paths`, for a map's `file`; or FILE_NOT_JAVA. */
uint32_t perf_symbols_file(const struct perf_symbols *symbols, const char *path);
/* NULL if no Java symbol covers the address. */
struct traced_symbol *perf_symbols_find(struct perf_symbols *symbols, const struct memory_map *map,
                                        uint64_t address);

#endif

/* The symbols of a perf.data file's Java code. They borrow from the file. One thread at a time. */
#ifndef FLEETPROF_SIMPLEPERF_PERF_SYMBOLS_H
#define FLEETPROF_SIMPLEPERF_PERF_SYMBOLS_H

#include "simpleperf/tracer.h"

#define FILE_NOT_JAVA UINT32_MAX

struct perf_symbols {
    struct intern_table paths;
    VEC(struct symbol_file) files; /* beside them */
    VEC(struct placed_symbol) symbols;
};

/* The symbols start zeroed, and need perf_symbols_fini() even after a failure. */
bool perf_symbols_read(struct perf_symbols *symbols, struct span section, bool is_protobuf,
                       struct error *error);
void perf_symbols_fini(struct perf_symbols *symbols);

/* A number in `paths`, for a mapping's `file`; or FILE_NOT_JAVA. */
uint32_t perf_symbols_file(const struct perf_symbols *symbols, const char *path);
/* NULL if no Java symbol covers the address. */
struct symbol *perf_symbols_find(struct perf_symbols *symbols, const struct mapping *mapping,
                                 uint64_t address);

#endif

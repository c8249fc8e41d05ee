#include "faults/hooks.h"

#include <cJSON.h>
#include <libdeflate.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/fault.h"

/* These take the place of the C library's functions, also for shared libraries. */
#pragma GCC visibility push(default)
ssize_t failing_pwrite(int fd, const void *data, size_t size, off64_t offset) __asm__("pwrite64");
int failing_fsync(int fd) __asm__("fsync");
int failing_fdatasync(int fd) __asm__("fdatasync");
#pragma GCC visibility pop

/* A disk that fails has often taken a part of the bytes. */
ssize_t failing_pwrite(int fd, const void *data, size_t size, off64_t offset)
{
    bool fails = fault_strikes(FAULT_WRITE);
    ssize_t written = syscall(SYS_pwrite64, fd, data, fails ? size / 2 : size, offset);
    return fails ? -1 : written;
}

/* No test cuts the power, so a real sync would only take time. */
int failing_fsync(int fd)
{
    (void)fd;
    return fault_strikes(FAULT_SYNC) ? -1 : 0;
}

int failing_fdatasync(int fd)
{
    return failing_fsync(fd);
}

static sqlite3_mem_methods sqlite_memory;

static void *sqlite_malloc(int size)
{
    return fault_strikes(FAULT_ALLOCATION) ? NULL : sqlite_memory.xMalloc(size);
}

static void *sqlite_realloc(void *old, int size)
{
    return fault_strikes(FAULT_ALLOCATION) ? NULL : sqlite_memory.xRealloc(old, size);
}

static void hook_sqlite(void)
{
    sqlite3_shutdown();
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods failing = sqlite_memory;
    failing.xMalloc = sqlite_malloc;
    failing.xRealloc = sqlite_realloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
    sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0); /* it would serve small allocations itself */
    sqlite3_initialize();
}

/* Named here, malloc is the wrapped one. */
void hooks_install(void)
{
    static bool installed;

    if (!installed) {
        installed = true;
        cJSON_InitHooks(&(cJSON_Hooks){malloc, free});
        libdeflate_set_memory_allocator(malloc, free);
        hook_sqlite();
    }
}

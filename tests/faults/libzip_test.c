/* Fails the allocations of libzip and zlib, which the linker's --wrap does not reach. */
#include <errno.h>

#include "dex/jars.h"
#include "support/suite.h"
#include "tool/dex_build.h"

static long countdown;

void *libc_malloc(size_t size) __asm__("__libc_malloc");
__attribute__((visibility("default"))) void *failing_malloc(size_t size) __asm__("malloc");

void *failing_malloc(size_t size)
{
    if (--countdown == 0) {
        errno = ENOMEM;
        return NULL;
    }
    return libc_malloc(size);
}

static bool count_dex_files(void *count, const struct jar *jar, struct error *error)
{
    (void)error;
    *(size_t *)count += jar->dex_files.count;
    return true;
}

TEST(a_sound_jar_is_not_blamed_for_a_lack_of_memory)
{
    const struct class_spec *files[] = {CLASSES({.descriptor = "La;"}),
                                        CLASSES({.descriptor = "Lb;"})};
    const struct jar_limits limits = JAR_LIMITS_DEFAULT;
    struct buffer jar = {0};
    struct error error;
    bool struck = true;
    int errors = 0;

    ASSERT_OK(dex_build_jar(files, COUNT_OF(files), &jar, &error));
    for (long n = 1; struck; n++) {
        FILE *file = fmemopen(jar.data, jar.size, "rb");
        size_t found = 0;
        countdown = n;
        bool ok = jars_scan(file, "a.jar", &limits, count_dex_files, &found, &error);
        struck = countdown <= 0;
        countdown = 0;
        fclose(file);
        ck_assert_msg(ok ? found == COUNT_OF(files) : error.code == ERROR_NO_MEMORY, "at %ld: %s",
                      n, ok ? "a dex file is missing" : error.message);
        errors += !ok;
    }
    ck_assert_int_gt(errors, 0);
    buffer_fini(&jar);
}

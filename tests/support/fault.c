#include "support/fault.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdatomic.h>

static const struct fault *_Atomic armed;
static atomic_long countdown;

void fault_arm(const struct fault *fault, size_t n)
{
    countdown = (long)n;
    armed = fault;
}

bool fault_disarm(void)
{
    armed = NULL;
    return countdown <= 0;
}

bool fault_strikes(enum fault_point point)
{
    const struct fault *fault = armed;

    if (!fault || fault->point != point) {
        return false;
    }
    long left = --countdown;
    if (left > 0 || (left < 0 && !fault->lasting)) {
        return false;
    }
    errno = fault->error_number;
    return true;
}

/* The linker's --wrap sends `name` to the second function, and the first to the real one. */
#define WRAP(type, name, parameters, arguments, failure)                                           \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type failing_##name parameters __asm__("__wrap_" #name);                                       \
    type failing_##name parameters                                                                 \
    {                                                                                              \
        return fault_strikes(FAULT_ALLOCATION) ? (failure) : real_##name arguments;                \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(void *, tsearch, (const void *key, void **root, __compar_fn_t order), (key, root, order), NULL)
WRAP(int, vasprintf, (char **out, const char *format, va_list values), (out, format, values), -1)

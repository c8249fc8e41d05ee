/*
 * Compiles an inner loop a second time for x86 processors since about 2013, which have faster
 * bit instructions, and chooses between the two at run time. Any thread.
 */
#ifndef FLEETPROF_BASE_CPU_H
#define FLEETPROF_BASE_CPU_H

#include <stdbool.h>
#include <stdint.h>

/* For tests, to compare the two. Set it while no other thread runs. */
extern bool cpu_stay_portable;

#ifdef __x86_64__
#define CPU_WIDE __attribute__((flatten, target("avx2,bmi,bmi2,popcnt")))
#define cpu_is_wide()                                                                              \
    (!cpu_stay_portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&      \
     __builtin_cpu_supports("bmi2"))

/* Whether to use the next two. Before Zen 3, AMD's instructions are slower than a loop. */
#define cpu_gathers_bits()                                                                         \
    (cpu_is_wide() && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"))

static inline __attribute__((target("bmi2"))) uint64_t cpu_gather_bits(uint64_t word, uint64_t mask)
{
    return __builtin_ia32_pext_di(word, mask);
}

static inline __attribute__((target("bmi2"))) uint64_t cpu_scatter_bits(uint64_t word,
                                                                        uint64_t mask)
{
    return __builtin_ia32_pdep_di(word, mask);
}
#else
#define CPU_WIDE
#define cpu_is_wide() false
#define cpu_gathers_bits() false
#define cpu_gather_bits(word, mask) (__builtin_trap(), 0)
#define cpu_scatter_bits(word, mask) (__builtin_trap(), 0)
#endif

/* Defines `name` to run either build of `portable`, with all that it calls in its file. */
#define CPU_DISPATCH_AS(type, name, portable, parameters, arguments)                               \
    static CPU_WIDE type name##_wide parameters                                                    \
    {                                                                                              \
        return portable arguments;                                                                 \
    }                                                                                              \
    type name parameters                                                                           \
    {                                                                                              \
        return cpu_is_wide() ? name##_wide arguments : portable arguments;                         \
    }

#define CPU_DISPATCH(...) CPU_DISPATCH_AS(bool, __VA_ARGS__)

/*
 * The same, for a function whose first parameter is what cpu_gathers_bits() says. Each build gets
 * that as a constant, so its loops need not test it.
 */
#define CPU_DISPATCH_GATHERING(name, portable, parameters, ...)                                    \
    static CPU_WIDE bool name##_wide parameters                                                    \
    {                                                                                              \
        return cpu_gathers_bits() ? portable(true, __VA_ARGS__) : portable(false, __VA_ARGS__);    \
    }                                                                                              \
    bool name parameters                                                                           \
    {                                                                                              \
        return cpu_is_wide() ? name##_wide(__VA_ARGS__) : portable(false, __VA_ARGS__);            \
    }

#endif

/*
 * Compiles an inner loop a second time for x86 processors since about 2013, which have faster
 * bit instructions, and chooses between the two at run time. Any thread.
 */
#ifndef FLEETPROF_BASE_CPU_H
#define FLEETPROF_BASE_CPU_H

#include <stdbool.h>

/* For tests, to compare the two. Set it while no other thread runs. */
extern bool cpu_stay_portable;

#ifdef __x86_64__
#define CPU_WIDE __attribute__((flatten, target("avx2,bmi,bmi2,popcnt")))
#define cpu_is_wide()                                                                              \
    (!cpu_stay_portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&      \
     __builtin_cpu_supports("bmi2"))
#else
#define CPU_WIDE
#define cpu_is_wide() false
#endif

/* Defines `name` to run either build of `portable`, with all that it calls in its file. */
#define CPU_DISPATCH(name, portable, parameters, arguments)                                        \
    static CPU_WIDE bool name##_wide parameters                                                    \
    {                                                                                              \
        return portable arguments;                                                                 \
    }                                                                                              \
    bool name parameters                                                                           \
    {                                                                                              \
        return cpu_is_wide() ? name##_wide arguments : portable arguments;                         \
    }

#endif

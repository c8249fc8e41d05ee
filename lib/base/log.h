/* One line on standard error for each event, whatever bytes strangers put in it. Any thread. */
#ifndef FLEETPROF_BASE_LOG_H
#define FLEETPROF_BASE_LOG_H

#include "base/error.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR
};

/* By level, ending in NULL. */
extern const char *const log_level_names[];

void log_set_level(enum log_level least);
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)

#endif

#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <syslog.h>
#include <time.h>

#include "base/utf8.h"

const char *const log_level_names[] = {"debug", "info", "warning", "error", NULL};

static atomic_int least_level = LOG_LEVEL_INFO;

void log_set_level(enum log_level least)
{
    least_level = (int)least;
}

void log_write(enum log_level level, const char *format, ...)
{
    if ((int)level < least_level) {
        return;
    }
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* In place, so that running out of memory can be logged too. */
    for (char *at = message; *at;) {
        size_t size = utf8_printable_size(at);
        if (size == 0) {
            *at = '?';
        }
        at += size;
    }
#ifdef __ANDROID__
    /* init discards a service's standard error. Android's syslog() writes to logcat. */
    static const int priorities[] = {LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR};
    syslog(priorities[level], "%s", message);
#endif
    char stamp[32];
    time_t now = time(NULL);
    struct tm fields;
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &fields));
    fprintf(stderr, "%s %s %s\n", stamp, log_level_names[level], message);
}

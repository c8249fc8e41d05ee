#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
}

void error_prefix(struct error *error, const char *format, ...)
{
    /* Kept short, so that a long name cannot push the cause out. */
    char context[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    struct error cause = *error;
    error_format(error, cause.code, "%s: %s", context, cause.message);
}

static enum error_code code_of_errno(int number)
{
    switch (number) {
    case ENOMEM:
        return ERROR_NO_MEMORY;
    case ENOSPC:
    case EDQUOT:
        return ERROR_NO_SPACE;
    case ENOENT:
        return ERROR_NOT_FOUND;
    default:
        return ERROR_STORAGE;
    }
}

bool error_system(struct error *error, const char *subject)
{
    int number = errno;
    char scratch[128];
    return error_set(error, code_of_errno(number), "%s: %s", subject,
                     strerror_r(number, scratch, sizeof scratch));
}

#include "chance.h"

#include <stdlib.h>
#include <sys/random.h>

static uint64_t draw(void)
{
    uint64_t value;

    /* It fails only on a kernel that is older than any that runs Android 11. */
    if (getentropy(&value, sizeof value) != 0) {
        abort();
    }
    return value;
}

void chance_digits(char *text, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++) {
        text[i] = "0123456789abcdef"[draw() % 16];
    }
    text[size - 1] = '\0';
}

int64_t chance_between(int64_t least, int64_t most)
{
    return least + (int64_t)(draw() % (uint64_t)(most - least + 1));
}

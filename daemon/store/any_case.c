#include "store/any_case.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <wctype.h>

#include "base/utf8.h"
#include "base/vec.h"

enum {
    FIRST_BEYOND_ASCII = 0x80,
    LAST_WITH_CASE = 0x1ffff,
    MAX_FOLDINGS = 2048,  /* Unicode 15 has fewer than 1,500 */
    ILL_FORMED = 0x110000 /* plus the byte */
};

struct letter {
    uint32_t code;
    char text[sizeof "1234"];
};

/* One case of a letter stands for all. Each of the others has a folding. */
struct case_folding {
    struct letter from;
    struct letter to;
};

static struct case_folding foldings[MAX_FOLDINGS]; /* by `from` */
static size_t folding_count;
static pthread_once_t foldings_once = PTHREAD_ONCE_INIT;

/* In the thread's locale. */
static struct letter letter_of(uint32_t code)
{
    struct letter letter = {.code = code};

    (void)snprintf(letter.text, sizeof letter.text, "%lc", (wint_t)code);
    return letter;
}

static void list_foldings(void)
{
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(unicode);

    for (uint32_t code = 0; code <= LAST_WITH_CASE && folding_count < MAX_FOLDINGS; code++) {
        uint32_t folded = towlower(towupper(code));
        /* As for strcasestr(), the Kelvin sign is no K. */
        bool crosses_into_ascii = code >= FIRST_BEYOND_ASCII && folded < FIRST_BEYOND_ASCII;
        if (folded != code && !crosses_into_ascii) {
            foldings[folding_count++] = (struct case_folding){letter_of(code), letter_of(folded)};
        }
    }
    uselocale(before);
    if (unicode) {
        freelocale(unicode);
    }
}

static int compare_with_folding(const void *code, const void *folding)
{
    return COMPARE(*(const uint32_t *)code, ((const struct case_folding *)folding)->from.code);
}

/* Steps over one character. */
static struct letter take_folded(const char **text)
{
    struct letter letter = {0};
    size_t size = utf8_decode(*text, &letter.code);

    if (size == 0) {
        letter.code = ILL_FORMED + (uint8_t)(*text)[0];
        size = 1;
    }
    memcpy(letter.text, *text, size);
    *text += size;
    const struct case_folding *found =
        bsearch(&letter.code, foldings, folding_count, sizeof *foldings, compare_with_folding);
    return found ? found->to : letter;
}

static bool starts_with(const char *text, const char *part)
{
    while (*part) {
        if (!*text || take_folded(&text).code != take_folded(&part).code) {
            return false;
        }
    }
    return true;
}

static bool is_ascii(const char *text)
{
    while (*text && (uint8_t)*text < FIRST_BEYOND_ASCII) {
        text++;
    }
    return !*text;
}

const char *any_case_find(const char *text, const char *part)
{
    /* A search runs through all of a platform's names, and this is far quicker. */
    if (is_ascii(part)) {
        return strcasestr(text, part);
    }
    pthread_once(&foldings_once, list_foldings);
    for (; *text; take_folded(&text)) {
        if (starts_with(text, part)) {
            return text;
        }
    }
    return NULL;
}

/* Alternatives, since a class of characters is one of bytes where the encoding is SQL_ASCII. */
static void append_cases(struct buffer *regex, struct letter folded)
{
    buffer_printf(regex, "(?:%s%s", ispunct((uint8_t)*folded.text) ? "\\" : "", folded.text);
    for (size_t i = 0; i < folding_count; i++) {
        if (foldings[i].to.code == folded.code) {
            buffer_printf(regex, "|%s", foldings[i].from.text);
        }
    }
    buffer_u8(regex, ')');
}

const char *any_case_regex(struct arena *arena, const char *part)
{
    struct buffer regex = {0};

    pthread_once(&foldings_once, list_foldings);
    /* What is longer than any name finds none, however it goes on. */
    for (size_t size = 0; *part && size <= LABEL_MAX_BYTES; size++) {
        append_cases(&regex, take_folded(&part));
    }
    const char *text = buffer_string(&regex);
    text = text ? arena_text(arena, text) : NULL;
    buffer_fini(&regex);
    return text;
}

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
    MAX_LETTERS = 4096,   /* Unicode 15 has fewer than 3,000 with a case */
    ILL_FORMED = 0x110000 /* plus the byte */
};

struct cased_letter {
    uint32_t letter;
    uint32_t folded; /* the same for all of its cases */
    char text[sizeof "1234"];
};

static struct cased_letter letters[MAX_LETTERS]; /* rising */
static size_t letter_count;
static pthread_once_t letters_once = PTHREAD_ONCE_INIT;

static void list_letters(void)
{
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(unicode);

    for (uint32_t letter = 0; letter <= LAST_WITH_CASE && letter_count < MAX_LETTERS; letter++) {
        uint32_t folded = towlower(towupper(letter));
        bool has_case = folded != letter || towupper(letter) != letter;
        /* As for strcasestr(), the Kelvin sign is no K. */
        bool crosses_into_ascii = letter >= FIRST_BEYOND_ASCII && folded < FIRST_BEYOND_ASCII;
        if (has_case && !crosses_into_ascii) {
            struct cased_letter *entry = &letters[letter_count++];
            *entry = (struct cased_letter){letter, folded, ""};
            (void)snprintf(entry->text, sizeof entry->text, "%lc", (wint_t)letter);
        }
    }
    uselocale(before);
    if (unicode) {
        freelocale(unicode);
    }
}

static int compare_letters(const void *letter, const void *entry)
{
    return COMPARE(*(const uint32_t *)letter, ((const struct cased_letter *)entry)->letter);
}

/* Steps over one character. */
static uint32_t take_folded(const char **text)
{
    uint32_t letter;
    size_t size = utf8_decode(*text, &letter);

    if (size == 0) {
        letter = ILL_FORMED + (uint8_t) * *text;
    }
    *text += MAX(size, 1);
    if (letter < FIRST_BEYOND_ASCII) {
        return (uint32_t)tolower((int)letter);
    }
    const struct cased_letter *found =
        bsearch(&letter, letters, letter_count, sizeof *letters, compare_letters);
    return found ? found->folded : letter;
}

static bool starts_with(const char *text, const char *part)
{
    while (*part) {
        if (!*text || take_folded(&text) != take_folded(&part)) {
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
    pthread_once(&letters_once, list_letters);
    for (; *text; take_folded(&text)) {
        if (starts_with(text, part)) {
            return text;
        }
    }
    return NULL;
}

/* Alternatives, since a class of characters is one of bytes where the encoding is SQL_ASCII. */
static void append_cases(struct buffer *regex, const char **part)
{
    const char *start = *part;
    uint32_t folded = take_folded(part);
    size_t cases = 0;

    buffer_text(regex, "(?:");
    for (size_t i = 0; i < letter_count; i++) {
        if (letters[i].folded == folded) {
            buffer_printf(regex, "%s%s", cases > 0 ? "|" : "", letters[i].text);
            cases++;
        }
    }
    if (cases == 0) {
        buffer_text(regex, ispunct((uint8_t)*start) ? "\\" : "");
        buffer_append(regex, start, (size_t)(*part - start));
    }
    buffer_u8(regex, ')');
}

const char *any_case_regex(struct arena *arena, const char *part)
{
    struct buffer regex = {0};

    pthread_once(&letters_once, list_letters);
    /* What is longer than any name finds none, however it goes on. */
    for (size_t size = 0; *part && size <= LABEL_MAX_BYTES; size++) {
        append_cases(&regex, &part);
    }
    const char *text = buffer_string(&regex);
    text = text ? arena_text(arena, text) : NULL;
    buffer_fini(&regex);
    return text;
}

#include "base/intern_table.h"

#include "support/random.h"
#include "support/suite.h"

/* Words of zeros and of 0xff differ in little but their sizes, which a hash can overlook. */
TEST_EACH(words_keep_their_first_numbers, 4)
{
    uint64_t random = (uint64_t)_i;
    struct intern_table table = {0};
    struct error error;

    for (int round = 0; round < 2000; round++) {
        uint8_t bytes[10];
        struct span word = {bytes, random_below(&random, sizeof bytes + 1)};
        size_t wanted = 0;
        size_t number;
        for (size_t i = 0; i < word.size; i++) {
            bytes[i] = random_below(&random, 2) ? 0xff : 0;
        }
        while (wanted < table.words.count && !span_equal(table.words.at[wanted], word)) {
            wanted++;
        }
        ck_assert_int_eq(intern_table_find(&table, word, &number), wanted < table.words.count);
        ASSERT_OK(intern_table_add(&table, word, &number, &error));
        ck_assert_uint_eq(number, wanted);
    }
    intern_table_fini(&table);
}

/* The main function of every libcheck program: one test case for each source file. */
#include <stdlib.h>

#include "support/suite.h"

enum {
    TIMEOUT_SECONDS = 120
};

static Suite *suite;

void suite_register(const char *file, const TTest *test, int rounds)
{
    static const char *current_file;
    static TCase *current;

    if (!suite) {
        suite = suite_create("fleetprof");
    }
    if (!current || strcmp(file, current_file) != 0) {
        current_file = file;
        current = tcase_create(strrchr(file, '/') + 1);
        tcase_set_timeout(current, TIMEOUT_SECONDS);
        suite_add_tcase(suite, current);
    }
    tcase_add_loop_test(current, test, 0, rounds);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

# End-to-end tests of what leads up to a code review: budgets, scores, shared options and CI's token.
REVIEW_TESTS = \
	tests/review/again_test.py \
	tests/review/budgets_test.py \
	tests/review/choosing_test.py \
	tests/review/options_test.py \
	tests/review/diff_test.py \
	tests/review/publisher_test.py \
	tests/review/scores_test.py \
	tests/review/search_test.py
TESTS += $(REVIEW_TESTS)
EXTRA_DIST += $(REVIEW_TESTS)

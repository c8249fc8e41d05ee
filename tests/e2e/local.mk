E2E_TESTS = tests/e2e/access_test.py tests/e2e/http_test.py tests/e2e/lifecycle_test.py \
	tests/e2e/limits_test.py tests/e2e/reports_test.py tests/e2e/tls_test.py
TESTS += $(E2E_TESTS)
EXTRA_DIST += $(E2E_TESTS) tests/e2e/harness.py

DATA_TESTS = tests/e2e/data_test.py tests/e2e/kill_test.py tests/e2e/memory_test.py \
	tests/e2e/soak_test.py tests/e2e/verify_test.py
TESTS += $(DATA_TESTS)
EXTRA_DIST += $(DATA_TESTS) tests/e2e/crafted.py tests/e2e/database.py

MERGE_TESTS = tests/e2e/files_test.py tests/e2e/publishing_test.py tests/e2e/rounds_test.py \
	tests/e2e/schedule_test.py tests/e2e/selection_test.py tests/e2e/walkthrough_test.py
TESTS += $(MERGE_TESTS)
EXTRA_DIST += $(MERGE_TESTS) tests/e2e/merging.py tests/e2e/model.py

ANDROID_TESTS = tests/e2e/apps_test.py tests/e2e/platform_test.py tests/e2e/profman_test.py
TESTS += $(ANDROID_TESTS)
EXTRA_DIST += $(ANDROID_TESTS) tests/e2e/apks.py tests/e2e/profman_answers.json

QUERY_TESTS = tests/e2e/evidence_test.py tests/e2e/history_test.py tests/e2e/openapi_test.py \
	tests/e2e/overview_test.py tests/e2e/questions_test.py
TESTS += $(QUERY_TESTS)
EXTRA_DIST += $(QUERY_TESTS)

KIND_TESTS = tests/e2e/kinds_test.py tests/e2e/measured_test.py tests/e2e/mono_questions_test.py \
	tests/e2e/mono_test.py tests/e2e/real_mono_test.py tests/e2e/simpleperf_test.py
TESTS += $(KIND_TESTS)
EXTRA_DIST += $(KIND_TESTS) tests/e2e/aot.py tests/e2e/recordings.py tests/e2e/scale.py \
	tests/e2e/large_files.py tests/e2e/tiny_dex.py

.PHONY: measure-scale
measure-scale: all
	$(AM_TESTS_ENVIRONMENT) $(PYTHON) $(srcdir)/tests/e2e/scale.py

EXTRA_DIST += $(KIND_TESTS) tests/e2e/aot.py tests/e2e/recordings.py tests/e2e/tiny_dex.py

# Those with most going on at once, for a quick run under ThreadSanitizer.
CONCURRENT_TESTS = tests/e2e/kill_test.py tests/e2e/lifecycle_test.py tests/e2e/limits_test.py \
	tests/e2e/openapi_test.py tests/e2e/schedule_test.py tests/e2e/soak_test.py \
	tests/e2e/tls_test.py

TESTS += tests/e2e/minified_test.py
EXTRA_DIST += tests/e2e/minified_test.py tests/e2e/mapping_scale.py

.PHONY: measure-mapping
measure-mapping: all
	$(AM_TESTS_ENVIRONMENT) $(PYTHON) $(srcdir)/tests/e2e/mapping_scale.py

# `make check BROWSER_TESTS=` leaves Chromium out.
BROWSER_TESTS = tests/daemon/web/web_test.py tests/daemon/web/links_test.py \
	tests/daemon/web/claims_test.py tests/daemon/web/taking_test.py \
	tests/daemon/web/serving_test.py
TESTS += tests/daemon/web/web_files_test.py $(BROWSER_TESTS)
EXTRA_DIST += tests/daemon/web/browser.py tests/daemon/web/page.py \
	tests/daemon/web/web_files_test.py tests/daemon/web/web_test.py \
	tests/daemon/web/links_test.py tests/daemon/web/claims_test.py \
	tests/daemon/web/taking_test.py tests/daemon/web/serving_test.py

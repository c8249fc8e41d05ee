# These run only under contrib/with-postgresql. The first mostly waits, so it starts early.
CLUSTER_TESTS = tests/cluster/frozen_test.py \
	tests/cluster/daemons_test.py tests/cluster/histories_test.py tests/cluster/move_test.py \
	tests/cluster/outage_test.py
TESTS += $(CLUSTER_TESTS)
EXTRA_DIST += $(CLUSTER_TESTS) tests/cluster/daemons.py

# What CI runs on PostgreSQL. Between them these use each statement of the store.
DATABASE_TESTS = tests/safety/retention_test.py $(CLUSTER_TESTS) tests/wire-tests \
	tests/daemon/web/serving_test.py \
	tests/agent/enrolment_test.py tests/agent/faults_test.py \
	tests/e2e/access_test.py tests/e2e/apps_test.py tests/e2e/data_test.py \
	tests/e2e/history_test.py tests/e2e/kill_test.py tests/e2e/kinds_test.py \
	tests/e2e/openapi_test.py tests/e2e/overview_test.py tests/e2e/platform_test.py \
	tests/e2e/publishing_test.py tests/e2e/rounds_test.py tests/e2e/schedule_test.py \
	tests/e2e/verify_test.py tests/review/choosing_test.py tests/review/publisher_test.py \
	tests/safety/contents_test.py tests/safety/gates_test.py tests/safety/jobs_test.py \
	tests/review/again_test.py tests/safety/refusals_test.py \
	tests/ingest-tests tests/merge-run-tests tests/query-tests tests/store-tests tests/tally-tests

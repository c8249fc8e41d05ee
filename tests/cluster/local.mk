# These run only under contrib/with-postgresql. The first mostly waits, so it starts early.
CLUSTER_TESTS = tests/cluster/frozen_test.py \
	tests/cluster/daemons_test.py tests/cluster/histories_test.py tests/cluster/move_test.py \
	tests/cluster/outage_test.py
TESTS += $(CLUSTER_TESTS)
EXTRA_DIST += $(CLUSTER_TESTS) tests/cluster/daemons.py

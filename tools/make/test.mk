# The tests. CONTRIBUTING.md says which to run when.
# Each folder of tests/unit is one Criterion program.
UNIT_TESTS := $(patsubst tests/unit/%/,$(BUILD)/tests/%,$(wildcard tests/unit/*/))
QUICK_TESTS := $(filter-out %/api,$(UNIT_TESTS))
SIMULATORS := $(BUILD)/tests/shoal-sim $(BUILD)/tests/shoal-projection
UNIT_VARIABLES := SHOAL_BUILD=$(abspath $(BUILD)) SHOAL_CHECK_INVARIANTS=1
THREADED_TESTS := net api
RUNNER := $(if $(SANITIZE),tests/sanitize/runner.c)

$(BUILD)/obj/support.a: $(call library_objects,tests/support)
$(BUILD)/tests/shoal-sim: $(call objects,$(wildcard tests/sim/*.c)) $(ARCHIVES)
	$(call link)
$(BUILD)/tests/shoal-projection: $(call objects,$(call sources,tests/sim/projection) tests/sim/agenda.c) $(ARCHIVES)
	$(call link)
$(BUILD)/tests/%: $$(call objects,$$(call sources,tests/unit/$$*) $(RUNNER)) $(BUILD)/obj/support.a $(ARCHIVES)
	$(call link,-lcriterion)
$(BUILD)/tools/reprint: $(BUILD)/obj/tests/programs/reprint.o $(BUILD)/obj/common.a
	$(call link)

.PHONY: check setup test test-full test-unit test-python test-sanitizers
check: ## A first answer within a minute of the build: the unit tests that start no cluster, and the simulator. No Python
	@tools/setup.sh build unit
	@$(MAKE) $(QUICK_TESTS) $(BUILD)/tests/shoal-sim
	@$(MAKE) test-unit-programs UNIT_TESTS="$(QUICK_TESTS)"
	$(BUILD)/tests/shoal-sim 300
setup: ## Install the system packages that the tests lack
	@tools/setup.sh build unit test
test: setup ## Install what is missing, build, and run the tests
	@$(MAKE) test-unit
	@$(MAKE) test-python
# Long suites run a seeded sample unless SHOAL_TEST_FULL is set.
test-full: ## The same, with the long suites whole
	@tools/setup.sh full
	@$(MAKE) $(VENV)/.full
	@SHOAL_TEST_FULL=1 $(MAKE) test
	@$(MAKE) test-jax-newest

# The newest JAX needs a newer Python than Debian 12 has.
NEWEST := $(BUILD)/newest-jax
.PHONY: test-jax-newest
test-jax-newest: all venv ## Run JAX programs on the newest JAX; needs micromamba
	[ -x $(NEWEST)/bin/python ] || micromamba create --quiet --yes --prefix $(abspath $(NEWEST)) -c conda-forge python=3.13 pip
	$(NEWEST)/bin/python -m pip install --quiet --disable-pip-version-check --upgrade jax psutil pytest pytest-timeout
	$(NEWEST)/bin/python -c "import jax; print('JAX', jax.__version__)"
	SHOAL_BUILD=$(abspath $(BUILD)) SHOAL_TEST_PYTHON=$(abspath $(NEWEST))/bin/python \
		$(VENV)/bin/pytest tests/jax/test_differential.py tests/jax/test_process.py

.PHONY: test-programs test-unit-programs
test-programs: all $(UNIT_TESTS) $(BUILD)/tools/reprint $(SIMULATORS)
test-unit-programs: all $(UNIT_TESTS)
	@for test in $(UNIT_TESTS); do echo "== $$test"; $(UNIT_VARIABLES) $$test --jobs $(JOBS) || exit 1; done
test-unit: test-unit-programs
ifeq ($(SANITIZE),)
	@echo "== the conformance suite on the reference device"
	@$(UNIT_VARIABLES) SHOAL_TEST_DEVICE=reference $(BUILD)/tests/api --jobs $(JOBS)
endif
test-python: all venv $(BUILD)/tests/api $(BUILD)/tools/reprint $(SIMULATORS)
	SHOAL_BUILD=$(abspath $(BUILD)) $(VENV)/bin/pytest $(PYTEST_FLAGS)

test-sanitizers: ## Run the tests under ASan and UBSan, and the threaded ones under TSan
	@$(MAKE) venv
	@$(MAKE) --output-sync=recurse test-asan test-tsan
.PHONY: test-asan test-tsan
test-asan:
	@$(MAKE) SANITIZE=asan test-unit
	@$(MAKE) SANITIZE=asan test-python PYTEST_FLAGS="-m sanitize"
test-tsan:
	@$(MAKE) SANITIZE=tsan test-unit UNIT_TESTS="$(THREADED_TESTS:%=build/tsan/tests/%)"
	@$(MAKE) SANITIZE=tsan test-python PYTEST_FLAGS="-m threads"

# `make` builds and installs nothing else; `make help` lists the targets.
-include local.mk

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PYTHON ?= python3
VENV ?= build/venv
SANITIZE ?=
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))
VERSION := $(shell sed -n 's/^\#define SHOAL_VERSION "\(.*\)"/\1/p' common/public/shoal_types.h)
SONAME := libshoal.so.0
JOBS ?= $(shell nproc)
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(JOBS)
endif
MAKEFLAGS += --no-print-directory

CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g1)
WERROR ?= -Werror
SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_fuzz := $(SANITIZE_asan) -fsanitize=fuzzer-no-link
SANITIZE_tsan := -fsanitize=thread
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -I. -Icommon/public -Iclient $(CPPFLAGS)
# Contraction would let the compiler choose where to fuse a multiply and an add, and so change bits.
ALL_CFLAGS := $(SOURCE_FLAGS) -Wall -Wextra $(WERROR) -ffp-contract=off -fPIC -fno-semantic-interposition -pthread \
	$(SANITIZE_$(SANITIZE)) $(CFLAGS)
ALL_LDFLAGS := -pthread -Wl,--as-needed $(SANITIZE_$(SANITIZE)) $(LDFLAGS)
LIBS := -lczmq -lzmq -lmsgpackc -lsodium -lsleef -lyaml -ljansson -lz -lxxhash -ldl -lm

# Files named for an instruction set are compiled for it, and chosen at run time. Elsewhere they compile to nothing.
ifeq ($(shell uname -m),x86_64)
ISA_avx2 := -mavx2 -mfma -mf16c
ISA_avx512 := $(ISA_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl
endif
isa_flags = $(ISA_$(lastword $(subst _, ,$(basename $(notdir $(1))))))

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
library_objects = $(call objects,$(filter-out %/main.c,$(call sources,$(1))))

ARCHIVES := $(addprefix $(BUILD)/obj/,cli.a client.a coordinator.a worker.a common.a)
CLIENT_SOURCES := $(filter-out client/cli/% client/pjrt/%,$(call sources,client))
PROGRAMS := $(if $(wildcard client/cli/main.c),$(BUILD)/bin/shoal) \
	$(patsubst %/main.c,$(BUILD)/bin/shoal-%,$(wildcard coordinator/main.c worker/main.c))
LIBRARIES := $(if $(CLIENT_SOURCES),$(BUILD)/lib/libshoal.so)
# What JAX loads, and the Python that registers it. `shoal exec` looks for that in ../lib/shoal/python.
PLUGIN := $(BUILD)/lib/libshoal_pjrt.so
SHIM := $(patsubst client/%,shoal/%,$(wildcard client/python/jax_plugins/shoal/*.py))
# Each folder of tests/unit is one Criterion program.
UNIT_TESTS := $(patsubst tests/unit/%/,$(BUILD)/tests/%,$(wildcard tests/unit/*/))
SIMULATORS := $(BUILD)/tests/shoal-sim $(BUILD)/tests/shoal-projection
THREADED_TESTS := net api
RUNNER := $(if $(SANITIZE),tests/sanitize/runner.c)
C_FILES := $(sort $(shell find common coordinator worker client schemas tests examples -name '*.[ch]' 2>/dev/null))

.PHONY: all help setup venv test test-full test-unit test-python test-sanitizers format lint lint-c lint-python clean
.PHONY: demo bench install uninstall wheel dist
.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(LIBRARIES) $(PLUGIN) $(SHIM:%=$(BUILD)/lib/%) ## Build the programs and libraries

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 18

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CFLAGS) $(call isa_flags,$<) -MMD -MP -c $< -o $@

$(BUILD)/obj/coordinator/shell/monitor/page.o: $(addprefix coordinator/shell/monitor/page.,html css js)
$(BUILD)/obj/common.a: $(call library_objects,common schemas)
$(BUILD)/obj/coordinator.a: $(call library_objects,coordinator)
$(BUILD)/obj/worker.a: $(call library_objects,worker)
$(BUILD)/obj/client.a: $(call objects,$(CLIENT_SOURCES))
$(BUILD)/obj/cli.a: $(call library_objects,client/cli)
$(BUILD)/obj/support.a: $(call library_objects,tests/support)
$(BUILD)/obj/%.a:
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcsT $@ $^

link = @mkdir -p $(@D) && echo "LD $@" && $(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^) $(1) $(LIBS)

$(BUILD)/bin/shoal: $(BUILD)/obj/client/cli/main.o $(addprefix $(BUILD)/obj/,cli.a client.a common.a)
	$(call link)
$(BUILD)/bin/shoal-%: $(BUILD)/obj/%/main.o $(BUILD)/obj/%.a $(BUILD)/obj/common.a
	$(call link)
SHARED_FLAGS := -shared -Wl,-soname,$(SONAME) -Wl,--version-script=client/lib/libshoal.map
$(BUILD)/lib/$(SONAME): $(call objects,$(CLIENT_SOURCES)) $(BUILD)/obj/common.a client/lib/libshoal.map
	$(call link,$(SHARED_FLAGS))
$(BUILD)/lib/libshoal.so: $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@
$(BUILD)/tests/shoal-sim: $(call objects,$(wildcard tests/sim/*.c)) $(ARCHIVES)
	$(call link)
$(BUILD)/tests/shoal-projection: $(call objects,$(call sources,tests/sim/projection) tests/sim/agenda.c) $(ARCHIVES)
	$(call link)
PLUGIN_FLAGS := -shared -Wl,-z,nodelete -Wl,--version-script=client/pjrt/plugin.map
$(PLUGIN): $(call library_objects,client/pjrt) $(addprefix $(BUILD)/obj/,client.a common.a) client/pjrt/plugin.map
	$(call link,$(PLUGIN_FLAGS))
$(BUILD)/lib/shoal/%.py: client/%.py
	@install -D -m 644 $< $@
$(BUILD)/tests/%: $$(call objects,$$(call sources,tests/unit/$$*) $(RUNNER)) $(BUILD)/obj/support.a $(ARCHIVES)
	$(call link,-lcriterion)
$(BUILD)/tools/reprint: $(BUILD)/obj/tests/programs/reprint.o $(BUILD)/obj/common.a
	$(call link)
BENCH_PROGRAMS := $(BUILD)/bench/launch $(BUILD)/bench/mpi $(BUILD)/bench/phases $(BUILD)/bench/plain_tcp.so \
	$(BUILD)/tests/shoal-projection
$(BUILD)/bench/plain_tcp.so: $(BUILD)/obj/tests/bench/programs/plain_tcp.o
	@mkdir -p $(@D)
	$(CC) -shared -o $@ $<
$(BUILD)/bench/phases: $(BUILD)/obj/tests/bench/programs/phases.o $(addprefix $(BUILD)/obj/,cli.a client.a common.a)
	$(call link)
$(BUILD)/bench/launch: $(BUILD)/obj/tests/bench/programs/launch.o $(addprefix $(BUILD)/obj/,client.a common.a)
	$(call link)
$(BUILD)/obj/tests/bench/programs/mpi.o $(BUILD)/tidy/tests/bench/programs/mpi.ok: \
	isa_flags = $(addprefix -isystem ,$(shell mpicc --showme:incdirs))
$(BUILD)/bench/mpi: $(BUILD)/obj/tests/bench/programs/mpi.o
	$(call link,$(shell mpicc --showme:link))
$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(BUILD)/obj/common.a
	$(call link,-fsanitize=fuzzer)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

setup: ## Install the missing system packages
	@tools/setup.sh build test

venv: $(VENV)/.ready
$(VENV)/.ready: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# Long suites run a seeded sample unless SHOAL_TEST_FULL is set.
test: setup ## Install what is missing, build, and run the tests
	@$(MAKE) test-unit
	@$(MAKE) test-python
test-full: ## The same, with the long suites whole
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

.PHONY: test-programs
test-programs: all $(UNIT_TESTS) $(BUILD)/tools/reprint $(SIMULATORS)
test-unit: all $(UNIT_TESTS)
	@for test in $(UNIT_TESTS); do echo "== $$test"; SHOAL_BUILD=$(abspath $(BUILD)) $$test --jobs $(JOBS) || exit 1; done
ifeq ($(SANITIZE),)
	@echo "== the conformance suite on the reference device"
	@SHOAL_TEST_DEVICE=reference $(BUILD)/tests/api --jobs $(JOBS)
endif
test-python: all venv $(BUILD)/tests/api $(BUILD)/tools/reprint $(SIMULATORS)
	SHOAL_BUILD=$(abspath $(BUILD)) $(VENV)/bin/pytest $(PYTEST_FLAGS)

.PHONY: gpu-kit test-gpu
gpu-kit: ## Pack the checks and benchmarks for a GPU host with no network, as gpu-kit in the build folder
	@tools/setup.sh build kit
	@$(MAKE) all $(BUILD)/tests/api
	$(PYTHON) tools/gpu_kit.py $(BUILD) $(BUILD)/gpu-kit
test-gpu: ## Run that kit on this machine's NVIDIA GPU, if it has one
	@if ! nvidia-smi --list-gpus 2>/dev/null | grep -q '^GPU'; then echo "test-gpu: skipped, since there is no GPU"; else \
		$(MAKE) gpu-kit && $(PYTHON) -m venv $(BUILD)/cuda && \
		$(BUILD)/cuda/bin/pip install --quiet --disable-pip-version-check 'jax[cuda13]' flax optax pytest && \
		PYTHON=$(BUILD)/cuda/bin/python $(BUILD)/gpu-kit/run --out $(BUILD)/gpu-report; fi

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

FUZZERS ?= $(filter-out fuzz,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 600
.PHONY: fuzz
fuzz: ## Install what is missing, and fuzz each of FUZZERS (all the readers) for FUZZ_SECONDS
	@tools/setup.sh build fuzz
	@$(MAKE) venv
	@$(MAKE) SANITIZE=fuzz CC=clang $(FUZZERS:%=build/fuzz/fuzzers/%)
	@for name in $(FUZZERS); do \
		$(VENV)/bin/python tests/fuzz/seeds.py $$name build/fuzz/corpus/$$name && \
		build/fuzz/fuzzers/$$name -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=20 -rss_limit_mb=2048 \
			-artifact_prefix=build/fuzz/$$name- build/fuzz/corpus/$$name || exit 1; \
	done

format: venv ## Format the C and the Python
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet

lint: lint-c lint-python lint-shell ## Check formatting, clang-tidy, ruff, mypy and shellcheck
.PHONY: lint-shell
lint-shell:
	shellcheck $(wildcard deploy/*/*.sh deploy/*/*.bash deploy/*/*.sbatch) tools/licenses.sh
lint-c: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run -Werror $(C_FILES)
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(call isa_flags,$<) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@
lint-python: venv
	$(VENV)/bin/ruff format --check --quiet
	$(VENV)/bin/ruff check --quiet
	$(VENV)/bin/mypy

demo: ## Install what is missing, build, and train a classifier on two workers: once in peace, once with one killed
	@tools/setup.sh build demo
	@$(MAKE) all
	$(BUILD)/bin/shoal chaos examples/mlp/job.yaml --workers 2 --fault kill:w1:step700:1s --out $(BUILD)/demo

bench: ## Measure Shoal beside its peers; BENCH_FLAGS=--help lists the choices
	@tools/setup.sh build bench
	@$(MAKE) all venv $(BUILD)/tools/reprint $(BENCH_PROGRAMS)
	SHOAL_BUILD=$(abspath $(BUILD)) PYTHONPATH=.:tests/support $(VENV)/bin/python -m tests.bench $(BENCH_FLAGS)

HEADERS := client/shoal.h common/public/shoal_types.h
LIBRARY_FILES = $(BUILD)/lib/$(SONAME)
UNITS := shoal-coordinator.service shoal-worker.service
MAN_PAGE := share/man/man1/shoal.1
COMPLETION := share/bash-completion/completions/shoal
SYSTEM_USER := lib/sysusers.d/shoal.conf
$(BUILD)/shoal.1: deploy/manual/make-page.sh deploy/manual/shoal.1.in $(PROGRAMS)
	@$< $(BUILD)/bin/shoal >$@
install: all $(BUILD)/shoal.1 ## Install the programs, libraries, headers, man page and units under DESTDIR and PREFIX
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(PROGRAMS)
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" $(HEADERS)
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/shoal" $(wildcard schemas/*.json)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(LIBRARY_FILES)
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib" $(PLUGIN)
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/shoal/python/jax_plugins/shoal" $(SHIM:%=$(BUILD)/lib/%)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libshoal.so"
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' client/lib/shoal.pc.in \
		>"$(DESTDIR)$(LIBDIR)/pkgconfig/shoal.pc"
	install -D -m 644 $(BUILD)/shoal.1 "$(DESTDIR)$(PREFIX)/$(MAN_PAGE)"
	install -D -m 644 deploy/manual/completion.bash "$(DESTDIR)$(PREFIX)/$(COMPLETION)"
	install -D -m 644 deploy/systemd/shoal.conf "$(DESTDIR)$(PREFIX)/$(SYSTEM_USER)"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/systemd/system" $(UNITS:%=deploy/systemd/%)
	sed -i 's|=/usr/local/|=$(PREFIX)/|' $(foreach unit,$(UNITS),"$(DESTDIR)$(PREFIX)/lib/systemd/system/$(unit)")
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/shoal" deploy/slurm/shoal.sbatch
	@case "$(DESTDIR)$(LIBDIR):$$(id -u)" in /usr/*:0) ldconfig ;; esac
uninstall: ## Remove what `make install` put there
	rm -f $(foreach file,$(notdir $(PROGRAMS)),"$(DESTDIR)$(PREFIX)/bin/$(file)") \
		$(foreach file,$(notdir $(HEADERS)),"$(DESTDIR)$(PREFIX)/include/$(file)") \
		$(foreach file,$(wildcard schemas/*.json),"$(DESTDIR)$(PREFIX)/share/shoal/$(notdir $(file))") \
		$(foreach file,$(notdir $(LIBRARY_FILES)) libshoal.so pkgconfig/shoal.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	rm -f $(foreach file,$(MAN_PAGE) $(COMPLETION) $(SYSTEM_USER) $(UNITS:%=lib/systemd/system/%) share/shoal/shoal.sbatch, \
		"$(DESTDIR)$(PREFIX)/$(file)")
	rm -rf "$(DESTDIR)$(PREFIX)/lib/$(notdir $(PLUGIN))" "$(DESTDIR)$(PREFIX)/lib/shoal"

wheel: venv ## Build a wheel that carries the shared libraries, in the build folder
	$(VENV)/bin/pip wheel --no-deps --wheel-dir $(BUILD) .

dist: ## Pack the committed sources as shoal-VERSION.tar.gz in the build folder
	@mkdir -p $(BUILD)
	git archive --prefix=shoal-$(VERSION)/ --output=$(BUILD)/shoal-$(VERSION).tar.gz HEAD

clean: ## Remove everything built
	rm -rf build

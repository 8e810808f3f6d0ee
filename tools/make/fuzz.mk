# The fuzzers.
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

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(BUILD)/obj/common.a
	$(call link,-fsanitize=fuzzer)

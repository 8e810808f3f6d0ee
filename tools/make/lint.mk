# Formatting and the linters.
C_FILES := $(sort $(shell find common coordinator worker client schemas tests examples -name '*.[ch]' 2>/dev/null))

.PHONY: format lint lint-c lint-python lint-shell
format: $(VENV)/.lint ## Format the C and the Python
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet

lint: lint-c lint-python lint-shell ## Check formatting, clang-tidy, ruff, mypy and shellcheck
lint-shell:
	shellcheck $(wildcard deploy/*/*.sh deploy/*/*.bash deploy/*/*.sbatch) tools/licenses.sh
lint-c: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run -Werror $(C_FILES)
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(call isa_flags,$<) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@
lint-python: $(VENV)/.lint
	$(VENV)/bin/ruff format --check --quiet
	$(VENV)/bin/ruff check --quiet
	$(VENV)/bin/mypy

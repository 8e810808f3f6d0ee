# The Python environment. $(VENV)/.GROUP stands for the packages of tests/requirements/GROUP.txt.
.PHONY: venv
venv: $(VENV)/.test
$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)
$(VENV)/.%: tests/requirements/%.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
# One pip at a time, since they share the folder.
$(VENV)/.full: $(VENV)/.test
$(VENV)/.lint: $(VENV)/.full

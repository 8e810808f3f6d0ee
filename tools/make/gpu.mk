# The checks for a GPU host.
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

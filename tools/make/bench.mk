# The benchmarks.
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

.PHONY: bench
bench: ## Measure Shoal beside its peers; BENCH_FLAGS=--help lists the choices
	@tools/setup.sh build bench
	@$(MAKE) all venv $(BUILD)/tools/reprint $(BENCH_PROGRAMS)
	SHOAL_BUILD=$(abspath $(BUILD)) PYTHONPATH=.:tests/support $(VENV)/bin/python -m tests.bench $(BENCH_FLAGS)

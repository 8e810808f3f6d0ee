# The programs and the libraries.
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
PROGRAMS := $(addprefix $(BUILD)/bin/,shoal shoal-coordinator shoal-worker)
LIBRARIES := $(BUILD)/lib/libshoal.so
# What JAX loads, and the Python that registers it. `shoal exec` looks for that in ../lib/shoal/python.
PLUGIN := $(BUILD)/lib/libshoal_pjrt.so
SHIM := $(patsubst client/%,shoal/%,$(wildcard client/python/jax_plugins/shoal/*.py))

.PHONY: all
all: $(PROGRAMS) $(LIBRARIES) $(PLUGIN) $(SHIM:%=$(BUILD)/lib/%) ## Build the programs and libraries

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
PLUGIN_FLAGS := -shared -Wl,-z,nodelete -Wl,--version-script=client/pjrt/plugin.map
$(PLUGIN): $(call library_objects,client/pjrt) $(addprefix $(BUILD)/obj/,client.a common.a) client/pjrt/plugin.map
	$(call link,$(PLUGIN_FLAGS))
$(BUILD)/lib/shoal/%.py: client/%.py
	@install -D -m 644 $< $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# `make` builds and installs nothing else; `make help` lists the targets. Each job has its file in tools/make.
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

.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

include $(addprefix tools/make/,build.mk python.mk test.mk lint.mk fuzz.mk bench.mk gpu.mk install.mk)

.PHONY: help demo clean
help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 18

demo: ## Install what is missing, build, and train a classifier on two workers: once in peace, once with one killed
	@tools/setup.sh build demo
	@$(MAKE) all
	$(BUILD)/bin/shoal chaos examples/mlp/job.yaml --workers 2 --fault kill:w1:step700:1s --out $(BUILD)/demo

clean: ## Remove everything built
	rm -rf build

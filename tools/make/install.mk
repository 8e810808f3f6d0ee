# Installing and packing.
HEADERS := client/shoal.h common/public/shoal_types.h
LIBRARY_FILES = $(BUILD)/lib/$(SONAME)
UNITS := shoal-coordinator.service shoal-worker.service
MAN_PAGE := share/man/man1/shoal.1
COMPLETION := share/bash-completion/completions/shoal
SYSTEM_USER := lib/sysusers.d/shoal.conf
$(BUILD)/shoal.1: deploy/manual/make-page.sh deploy/manual/shoal.1.in $(PROGRAMS)
	@$< $(BUILD)/bin/shoal >$@
.PHONY: install uninstall wheel dist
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

wheel: $(VENV)/bin/pip ## Build a wheel that carries the shared libraries, in the build folder
	@tools/setup.sh build
	$(VENV)/bin/pip wheel --no-deps --wheel-dir $(BUILD) .

dist: ## Pack the committed sources as shoal-VERSION.tar.gz in the build folder
	@mkdir -p $(BUILD)
	git archive --prefix=shoal-$(VERSION)/ --output=$(BUILD)/shoal-$(VERSION).tar.gz HEAD

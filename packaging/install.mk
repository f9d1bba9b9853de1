# Installing, and the source archive.

.PHONY: install uninstall dist

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*NORMCHECK_VERSION "\(.*\)"/\1/p' harness/base/version.h)
ROOT = $(DESTDIR)$(PREFIX)
SINGLES := bin/normcheck include/normcheck.h lib/pkgconfig/normcheck.pc share/man/man1/normcheck.1 \
	share/bash-completion/completions/normcheck

$(BUILD)/normcheck.1: $(BUILD)/normcheck packaging/manual.sh
	$(Q)bash packaging/manual.sh $< >$@

install: all $(BUILD)/normcheck.1
	install -D -m 755 $(BUILD)/normcheck "$(ROOT)/bin/normcheck"
	install -D -m 644 harness/include/normcheck.h "$(ROOT)/include/normcheck.h"
	install -D -m 644 $(BUILD)/normcheck.1 "$(ROOT)/share/man/man1/normcheck.1"
	install -D -m 644 packaging/completion.bash "$(ROOT)/share/bash-completion/completions/normcheck"
	install -D -m 644 -t "$(ROOT)/lib/normcheck" $(BUILD)/libnormcheck.so
	install -D -m 644 -t "$(ROOT)/lib/normcheck/subjects" $(SUBJECTS)/*.so
	$(if $(EMULATED),install -D -m 644 -t "$(ROOT)/lib/normcheck/subjects/emulated" $(EMULATED))
	for file in $(PACKAGE:$(BUILD)/%=%); do install -D -m 644 $$file "$(ROOT)/lib/normcheck/$$file" || exit; done
	install -D -m 644 -t "$(ROOT)/share/normcheck/cases" cases/*.yaml
	sed 's/@VERSION@/$(VERSION)/' packaging/normcheck.pc.in >$(BUILD)/normcheck.pc
	install -D -m 644 $(BUILD)/normcheck.pc "$(ROOT)/lib/pkgconfig/normcheck.pc"

uninstall:
	rm -f $(SINGLES:%="$(ROOT)/%")
	rm -rf "$(ROOT)/lib/normcheck" "$(ROOT)/share/normcheck"

DISTRIBUTED := .ci .clang-format .clang-tidy .gitignore LICENSE MANIFEST.in Makefile README.md action.yml pyproject.toml \
	setup.py cases docs examples harness kernels packaging python reports scripts tests

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/normcheck-$(VERSION).tar.gz --exclude=__pycache__ --exclude='*.egg-info' --sort=name \
		--owner=0 --group=0 --transform='s,^,normcheck-$(VERSION)/,' $(DISTRIBUTED)

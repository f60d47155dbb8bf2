# SPDX-License-Identifier: MIT
# make install, uninstall and dist. The first two honour PREFIX and DESTDIR.

INSTALL ?= install
SUBCOMMANDS := annotate convert diff doctor explain info list query record report snapshot start stop
MANUAL_PAGES := $(O)/man/tracemark.1 $(SUBCOMMANDS:%=$(O)/man/tracemark-%.1)
CONFIGURED := $(patsubst packaging/%.in,$(O)/packaging/%,$(wildcard packaging/*.in))
DOCDIR ?= $(DATADIR)/doc/tracemark
ZSHDIR ?= $(DATADIR)/zsh/site-functions

.PHONY: install uninstall dist FORCE

$(MANUAL_PAGES): $(O)/man/tracemark%1: $(O)/tracemark
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$< help man$(*:.=) >$@

$(O)/packaging/%-completion: $(O)/tracemark
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$< help $(@F) >$@

# These name the directories, which may differ from those of the last run.
$(CONFIGURED): $(O)/packaging/%: packaging/%.in FORCE
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && sed -e 's|@VERSION@|$(VERSION)|' -e 's|@PREFIX@|$(PREFIX)|' \
		-e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' $< >$@

# The command finds its preloaded libraries in LIBDIR, so it is rebuilt when that changes.
$(O)/packaging/libdir: FORCE
	@mkdir -p $(@D)
	$(Q)echo '$(LIBDIR)' | cmp -s - $@ || echo '$(LIBDIR)' >$@
$(patsubst %.c,$(O)/obj/%.o,$(shell grep -rl --include='*.c' TRACEMARK_LIBDIR cmd)): $(O)/packaging/libdir

# $(call put,MODE,DIRECTORY,FILES)
put = $(Q)$(INSTALL) -D -m $1 -t '$(DESTDIR)$2' $3

install: all $(MANUAL_PAGES) $(CONFIGURED) $(O)/packaging/bash-completion $(O)/packaging/zsh-completion
	$(call put,755,$(BINDIR),$(O)/tracemark)
	$(call put,644,$(INCLUDEDIR),include/tracemark.h)
	$(call put,644,$(INCLUDEDIR)/tracemark,include/tracemark/*.h)
	$(call put,644,$(INCLUDEDIR)/tracemark/compat/tracy,include/tracemark/compat/tracy/*)
	$(call put,644,$(LIBDIR),$(O)/libtracemark.a $(O)/$(LIB_SONAME) $(O)/libtracemark-*.so)
	$(Q)$(INSTALL) -D -m 644 lib/preload/frames/layer.json '$(DESTDIR)$(LIBDIR)/$(LAYER_MANIFEST)'
	$(Q)ln -sf $(LIB_SONAME) '$(DESTDIR)$(LIBDIR)/libtracemark.so'
	$(call put,644,$(LIBDIR)/pkgconfig,$(filter %.pc,$(CONFIGURED)))
	$(call put,644,$(LIBDIR)/cmake/tracemark,$(filter %.cmake,$(CONFIGURED)))
	$(call put,644,$(DATADIR)/man/man1,$(MANUAL_PAGES))
	$(call put,644,$(DATADIR)/man/man3,docs/man/tracemark.3)
	$(call put,644,$(DOCDIR),README.md)
	$(call put,644,$(DOCDIR)/docs,docs/*.md)
	$(call put,644,$(DOCDIR)/docs/images,docs/images/*)
	$(Q)$(INSTALL) -D -m 644 $(O)/packaging/bash-completion \
		'$(DESTDIR)$(DATADIR)/bash-completion/completions/tracemark'
	$(Q)$(INSTALL) -D -m 644 $(O)/packaging/zsh-completion '$(DESTDIR)$(ZSHDIR)/_tracemark'
	$(Q)[ -n '$(DESTDIR)' ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall:
	cd '$(DESTDIR)/' && rm -rf ./$(BINDIR)/tracemark ./$(INCLUDEDIR)/tracemark.h \
		./$(INCLUDEDIR)/tracemark ./$(LIBDIR)/libtracemark[.-]* ./$(LIBDIR)/cmake/tracemark \
		./$(LIBDIR)/pkgconfig/tracemark.pc ./$(DATADIR)/man/man[13]/tracemark[.-]* ./$(DOCDIR) \
		./$(DATADIR)/bash-completion/completions/tracemark ./$(ZSHDIR)/_tracemark \
		./$(LIBDIR)/tracemark-frames ./$(LIBDIR)/pkgconfig/tracemark-tracy.pc

dist:
	@mkdir -p $(O)
	git archive --prefix=tracemark-$(VERSION)/ -o $(O)/tracemark-$(VERSION).tar.gz HEAD

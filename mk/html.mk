# SPDX-License-Identifier: MIT
# The HTML report's page: its files become one, and that a C array. No Node is needed.

PAGE_DIR := cmd/html/page
PAGE_STYLES := $(sort $(wildcard $(PAGE_DIR)/*.css))

# The modules are joined into one, without their import lines. So their top-level names must
# differ, and one that is used while the others load must come before them.
PAGE_FIRST := $(addprefix $(PAGE_DIR)/,data.js lanes.js verdicts.js)
PAGE_LAST := $(PAGE_DIR)/main.js
PAGE_SCRIPTS := $(PAGE_FIRST) \
	$(filter-out $(PAGE_FIRST) $(PAGE_LAST),$(sort $(wildcard $(PAGE_DIR)/*.js))) $(PAGE_LAST)

$(O)/gen/html_page.html: $(PAGE_DIR)/page.html $(PAGE_STYLES) $(PAGE_SCRIPTS) mk/html.mk
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)cat $(PAGE_STYLES) >$@.css
	$(Q)sed -e '/^import .*;$$/d' -e '/^import {$$/,/;$$/d' -e 's/^export //' $(PAGE_SCRIPTS) >$@.js
	$(Q)sed -e '/^<style>$$/r $@.css' -e '/^<script type="module">$$/r $@.js' $< >$@

$(O)/gen/html_page.inc: $(O)/gen/html_page.html
	$(Q){ od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo 0; } >$@

$(O)/obj/cmd/html/html.o: $(O)/gen/html_page.inc

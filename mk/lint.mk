# SPDX-License-Identifier: MIT
# "make tidy" runs clang-tidy on every C file but the guest's kernel modules.

TIDY_SOURCES = $(shell find cmd lib examples tests -name '*.c' ! -path 'tests/guest/soft*.c')
TIDY_TARGETS := $(addprefix tidy/,$(TIDY_SOURCES))

# The analyser's default of 225,000 steps a function takes many times as long.
TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CMD_CPPFLAGS) \
	-Iinclude/tracemark/compat -DTRACY_ENABLE \
	-Xclang -analyzer-config -Xclang max-nodes=10000

.PHONY: tidy $(TIDY_TARGETS)
tidy: $(TIDY_TARGETS)

$(TIDY_TARGETS): tidy/%: | all
	$(call say,TIDY)
	$(Q)clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics

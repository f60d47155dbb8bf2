# SPDX-License-Identifier: MIT
# make [O=DIR] [SANITIZE=address,undefined] [WERROR=1] [V=1] [TARGET]
# The rules for each part of the tree are in mk/.

VERSION := 0.1.0
O ?= build

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' $1 $@)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wmissing-prototypes -Wstrict-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
BASE_CFLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(WARNINGS) $(SANITIZERS) -MMD -MP \
	$(CPPFLAGS) $(CFLAGS)
BASE_LDFLAGS = $(SANITIZERS) $(CFLAGS) $(LDFLAGS)

.PHONY: all test-programs clean
.DELETE_ON_ERROR:
.SECONDARY:

# Files in mk/ add their targets to these two.
all:
test-programs: all

include $(sort $(wildcard mk/*.mk))

clean:
	rm -rf $(O)

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)

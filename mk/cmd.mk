# SPDX-License-Identifier: MIT
# The tracemark command, and the unit tests, which link all of it but cli/.

CMD_PACKAGES := libtracefs libtraceevent libarchive libzstd zlib libdw libseccomp yajl libprotobuf-c \
	sqlite3
PROTOC_C ?= protoc-c
# The oldest that is tested, Debian 12's.
LIBTRACEFS_LEAST := 1.6.4
# What else the command is compiled with, as PACKAGE:HEADER. Not every system has a .pc for these.
CMD_HEADERS = libiberty:$(DEMANGLE_HEADER) xxHash:xxhash.h libpfm4:perfmon/pfmlib.h
# Fedora has it in no folder of its own.
DEMANGLE_HEADER = $(if $(call fails,$(CC) $(CPPFLAGS) $(CFLAGS) -E -xc /dev/null \
	-include libiberty/demangle.h),demangle.h,libiberty/demangle.h)

# $(call fails,COMMAND) is not empty if the command fails.
fails = $(shell $1 >/dev/null 2>&1 || echo failed)
need = $(error tracemark needs $1. Run "scripts/deps build", or "make lib" for the library alone)
MISSING_PACKAGES = $(strip \
	$(foreach package,$(CMD_PACKAGES), \
		$(if $(call fails,$(PKG_CONFIG) --exists $(package)),$(package))) \
	$(foreach pair,$(CMD_HEADERS), \
		$(if $(call fails,$(CC) $(CPPFLAGS) $(CFLAGS) -E -xc /dev/null \
			-include $(lastword $(subst :, ,$(pair)))),$(firstword $(subst :, ,$(pair))))))

# Expanded once, by the first recipe that needs the packages: other targets work without them.
CHECK_PACKAGES = $(eval CHECK_PACKAGES :=)$(strip \
	$(if $(call fails,$(PKG_CONFIG) --version),$(call need,$(PKG_CONFIG))) \
	$(if $(MISSING_PACKAGES),$(call need,the development files of: $(MISSING_PACKAGES))) \
	$(if $(call fails,$(PKG_CONFIG) --atleast-version=$(LIBTRACEFS_LEAST) libtracefs), \
		$(error tracemark needs libtracefs $(LIBTRACEFS_LEAST) or later, and found \
			$(shell $(PKG_CONFIG) --modversion libtracefs))))

CMD_PACKAGE_FLAGS = $(CHECK_PACKAGES)$(eval CMD_PACKAGE_FLAGS := \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(CMD_PACKAGES))))$(CMD_PACKAGE_FLAGS)
CMD_CPPFLAGS = -Icmd -I. -Iinclude -I$(O)/gen $(CMD_PACKAGE_FLAGS) \
	-DTRACEMARK_RELEASE='"$(VERSION)"' -DTRACEMARK_LIBDIR='"$(LIBDIR)"'
CMD_LIBS = $(CHECK_PACKAGES)$(shell $(PKG_CONFIG) --libs $(CMD_PACKAGES)) -liberty -ldl -lm \
	-pthread

CMD_SOURCES := $(sort $(shell find cmd -name '*.c'))
CMD_OBJECTS := $(CMD_SOURCES:%.c=$(O)/obj/%.o)
PROTOCOL_OBJECTS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard lib/protocol/*.c))
PROTOBUF_OBJECT := $(O)/obj/perfetto.pb-c.o
CORE_OBJECTS := $(filter-out $(O)/obj/cmd/cli/%,$(CMD_OBJECTS)) $(PROTOCOL_OBJECTS) $(PROTOBUF_OBJECT)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(O)/%)

define compile_cmd
$(call say,CC)
@mkdir -p $(@D)
$(Q)$(CC) $(CMD_CPPFLAGS) $(BASE_CFLAGS) -c -o $@ $<
endef

# $(call link_cmd,MORE_FLAGS)
define link_cmd
$(call say,LINK)
@mkdir -p $(@D)
$(Q)$(CC) $(BASE_LDFLAGS) -o $@ $^ $(CMD_LIBS) $1
endef

all: $(O)/tracemark
test-programs: $(UNIT_TESTS)

$(CMD_OBJECTS) $(UNIT_SOURCES:%.c=$(O)/obj/%.o): $(O)/obj/%.o: %.c
	$(compile_cmd)

$(O)/gen/%.pb-c.c $(O)/gen/%.pb-c.h: cmd/read/perfetto/%.proto
	$(CHECK_PACKAGES)$(if $(call fails,$(PROTOC_C) --version),$(call need,$(PROTOC_C)))
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(filter $(O)/obj/cmd/read/perfetto/%,$(CMD_OBJECTS)): $(O)/gen/perfetto.pb-c.h

$(PROTOBUF_OBJECT): private WARNINGS += -Wno-missing-braces
$(PROTOBUF_OBJECT): $(O)/gen/perfetto.pb-c.c
	$(compile_cmd)

$(O)/tracemark: $(CMD_OBJECTS) $(PROTOCOL_OBJECTS) $(PROTOBUF_OBJECT)
	$(call link_cmd,$(CMD_LDFLAGS))

$(UNIT_TESTS): $(O)/%: $(O)/obj/%.o $(CORE_OBJECTS)
	$(call link_cmd,-lcmocka)

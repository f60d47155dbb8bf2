# SPDX-License-Identifier: MIT
# The tracemark command, and the unit tests, which link all of it but cli/.

CMD_PACKAGES := libtracefs libtraceevent libarchive libzstd zlib libdw yajl
CMD_PACKAGE_FLAGS = $(eval CMD_PACKAGE_FLAGS := \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(CMD_PACKAGES))))$(CMD_PACKAGE_FLAGS)
CMD_CPPFLAGS = -Icmd -I. -Iinclude -I$(O)/gen $(CMD_PACKAGE_FLAGS) \
	-DTRACEMARK_RELEASE='"$(VERSION)"' -DTRACEMARK_LIBDIR='"$(LIBDIR)"'
CMD_LIBS = $(shell $(PKG_CONFIG) --libs $(CMD_PACKAGES)) -liberty -lm -pthread

CMD_SOURCES := $(sort $(shell find cmd -name '*.c'))
CMD_OBJECTS := $(CMD_SOURCES:%.c=$(O)/obj/%.o)
PROTOCOL_OBJECTS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard lib/protocol/*.c))
CORE_OBJECTS := $(filter-out $(O)/obj/cmd/cli/%,$(CMD_OBJECTS)) $(PROTOCOL_OBJECTS)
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

$(O)/tracemark: $(CMD_OBJECTS) $(PROTOCOL_OBJECTS)
	$(call link_cmd,)

$(UNIT_TESTS): $(O)/%: $(O)/obj/%.o $(CORE_OBJECTS)
	$(call link_cmd,-lcmocka)

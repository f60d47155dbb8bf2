# SPDX-License-Identifier: MIT
# libtracemark, which needs libc alone: "make lib CC=aarch64-linux-gnu-gcc O=build-arm64".

LIB_SONAME := libtracemark.so.0
LIB_SOURCES := $(sort $(filter-out lib/preload/%,$(wildcard lib/*/*.c)))
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(O)/obj/%.o)

LIB_CFLAGS = -I. -Iinclude $(BASE_CFLAGS) -fPIC -fvisibility=hidden -fno-semantic-interposition

# The initial-exec model reaches thread-local data without a call that may allocate. musl's call
# never does, and its dlopen() refuses that model.
ifeq ($(findstring musl,$(CC) $(shell $(CC) -dumpmachine 2>/dev/null)),)
LIB_CFLAGS += -ftls-model=initial-exec
endif

# Lazy binding is not safe in a signal handler with a small stack, and other
# threads may be inside a marker when a plug-in that needed us is unloaded.
LIB_LDFLAGS = $(BASE_LDFLAGS) -shared -Wl,-z,now -Wl,-z,nodelete

# Debian's musl-gcc does not see the kernel's headers, which lie among glibc's.
ifneq ($(findstring musl-gcc,$(CC)),)
LIB_CFLAGS += -idirafter $(O)/kernel-headers
$(LIB_OBJECTS): | $(O)/kernel-headers
$(O)/kernel-headers:
	@mkdir -p $@
	$(Q)ln -s /usr/include/linux /usr/include/asm-generic \
		/usr/include/$(shell $(CC) -print-multiarch)/asm $@
endif

.PHONY: lib
all: lib
lib: $(O)/libtracemark.a $(O)/libtracemark.so

$(LIB_OBJECTS): $(O)/obj/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LIB_CFLAGS) -c -o $@ $<

$(O)/libtracemark.a: $(LIB_OBJECTS)
	$(call say,AR)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(O)/$(LIB_SONAME): $(LIB_OBJECTS) lib/libtracemark.map
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LIB_LDFLAGS) -Wl,-soname,$(LIB_SONAME) \
		-Wl,--version-script=lib/libtracemark.map -o $@ $(LIB_OBJECTS) -pthread

$(O)/libtracemark.so: $(O)/$(LIB_SONAME)
	$(Q)ln -sf $(LIB_SONAME) $@

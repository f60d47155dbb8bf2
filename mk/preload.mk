# SPDX-License-Identifier: MIT
# The libraries that "tracemark record" preloads. Each finds libtracemark.so beside itself.

HOOK_NAMES := allocs cache frames functions locks
HOOK_OBJECTS := $(patsubst %.c,$(O)/obj/%.o,$(sort $(wildcard lib/preload/*.c lib/preload/*/*.c)))
FRAMES_OBJECTS := $(filter $(O)/obj/lib/preload/frames/%,$(HOOK_OBJECTS))
LAYER_MANIFEST := tracemark-frames/vulkan/implicit_layer.d/tracemark.json
HOOK_LIBRARIES := $(HOOK_NAMES:%=$(O)/libtracemark-%.so)
LINKED_HOOKS := $(filter-out %-cache.so,$(HOOK_LIBRARIES))

# libtracemark.so does not export these, so a hook has a copy of its own.
HOOK_SUPPORT := $(addprefix $(O)/obj/lib/instrument/,dso.o backtrace.o alloc.o)

.PHONY: hooks
all: hooks

ifdef SANITIZE

# A sanitizer's runtime cannot be loaded into just any program, so these are built without.
hooks:
	$(Q)$(MAKE) O=$(O)/plain SANITIZE= lib hooks
	$(Q)ln -sf $(HOOK_NAMES:%=plain/libtracemark-%.so) $(O)/

else

hooks: $(HOOK_LIBRARIES)
$(filter-out %-frames.so,$(LINKED_HOOKS)): $(O)/libtracemark-%.so: $(O)/obj/lib/preload/%.o $(HOOK_SUPPORT)
$(O)/libtracemark-allocs.so: $(O)/obj/lib/preload/allocators.o
$(O)/libtracemark-frames.so: $(FRAMES_OBJECTS) | $(O)/$(LAYER_MANIFEST)

$(O)/$(LAYER_MANIFEST): lib/preload/frames/layer.json
	$(Q)mkdir -p $(@D) && cp $< $@

# Whatever CFLAGS says, the hook of dlsym() must end in a jump.
$(O)/obj/lib/preload/frames/wrap.o: LIB_CFLAGS += -O2 -foptimize-sibling-calls

# -fno-builtin keeps the compiler from turning a hook into a call to itself. Stacks are
# unwound through the hooks.
$(HOOK_OBJECTS): $(O)/obj/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LIB_CFLAGS) -fno-builtin -fno-plt -funwind-tables -c -o $@ $<

# This one writes no markers, and so adds next to nothing to the costs of a program.
$(O)/libtracemark-cache.so: $(O)/obj/lib/preload/cache.o
	$(call say,LINK)
	$(Q)$(CC) $(LIB_LDFLAGS) -o $@ $< -pthread

$(LINKED_HOOKS): $(O)/libtracemark.so
	$(call say,LINK)
	$(Q)$(CC) $(LIB_LDFLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $(filter %.o,$^) $< -ldl -pthread

endif

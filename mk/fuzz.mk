# SPDX-License-Identifier: MIT
# The fuzz targets. The tests link them with a driver that replays files; scripts/fuzz
# sets FUZZ_ENGINE to link them with libFuzzer.

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
FUZZ_TARGETS := $(FUZZ_SOURCES:%.c=$(O)/%)
FUZZ_SUPPORT := $(addprefix $(O)/obj/tests/fuzz/support/,fuzz.o $(if $(FUZZ_ENGINE),,replay.o))

.PHONY: fuzz-targets
fuzz-targets: $(FUZZ_TARGETS)
test-programs: $(FUZZ_TARGETS)

$(FUZZ_SOURCES:%.c=$(O)/obj/%.o) $(FUZZ_SUPPORT): $(O)/obj/%.o: %.c
	$(compile_cmd)

$(FUZZ_TARGETS): $(O)/%: $(O)/obj/%.o $(FUZZ_SUPPORT) $(CORE_OBJECTS)
	$(call link_cmd,$(FUZZ_ENGINE))

# SPDX-License-Identifier: MIT
# The ELF files that tests/unit/symbols.c reads. They ignore CFLAGS and the sanitizers, since
# the tests depend on exactly what is in them.

OBJCOPY ?= objcopy
ELF_DIR := $(O)/tests/unit/elf
ELF_COMPILED := $(addprefix $(ELF_DIR)/,pie no-pie no-build-id symtab-only symtab-renamed)
ELF_FLAGS = -g -fPIE -pie -Wl,--build-id=0x0123456789abcdef

$(ELF_DIR)/no-pie: ELF_FLAGS = -g -fno-PIE -no-pie -Wl,--build-id=0xfedcba9876543210
$(ELF_DIR)/no-build-id: ELF_FLAGS += -Wl,--build-id=none
$(ELF_DIR)/symtab-only: ELF_FLAGS += -g0
$(ELF_DIR)/symtab-renamed: ELF_FLAGS += -g0 -DOUTER=other

test-programs $(O)/tests/unit/symbols: | $(ELF_COMPILED) $(ELF_DIR)/stripped

$(ELF_COMPILED): tests/programs/symbolized.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -O1 $(ELF_FLAGS) -o $@ $<

# The debug file is in no place where it would be found: a test that wants it copies it.
$(ELF_DIR)/stripped: $(ELF_DIR)/pie
	$(call say,STRIP)
	@mkdir -p $(@D)/apart
	$(Q)$(OBJCOPY) --only-keep-debug $< $(@D)/apart/pie.debug
	$(Q)$(OBJCOPY) --strip-all --add-gnu-debuglink=$(@D)/apart/pie.debug $< $@

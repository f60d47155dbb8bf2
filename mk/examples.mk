# SPDX-License-Identifier: MIT
# The examples that need only libtracemark.

BASIC_EXAMPLES := $(addprefix $(O)/examples/,game matrix)

all: $(BASIC_EXAMPLES)

$(BASIC_EXAMPLES): $(O)/examples/%: examples/%.c $(wildcard include/*.h include/*/*.h) $(O)/libtracemark.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -Iinclude $(filter-out -MMD -MP,$(BASE_CFLAGS)) $(LDFLAGS) -o $@ $< \
		$(O)/libtracemark.a -pthread

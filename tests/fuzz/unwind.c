// SPDX-License-Identifier: MIT
/*
 * Corrupt registers and stacks, unwound by the real tables of this process's libc. Each four
 * bytes make a word: a small number, or an address in the stack or in libc's code.
 */
#include <unistd.h>

#include "support/fuzz.h"
#include "symbols/unwind.h"

#define STACK_START 0x7ffc00000000ULL
#define WORDS_MAX 2048
#define FRAMES_MAX 256

static struct mappings mappings;
static struct unwinder unwinder;
static const struct dso_mapping *libc;

static void set_up(void)
{
	static struct symbolizer *symbolizer;

	symbolizer = symbolizer_new(trace_new(), (struct symbolizer_options){ .opens_here = true });
	mappings_add_process(&mappings, symbolizer, getpid());
	/* No sanitizer replaces this function. */
	libc = mappings_find(&mappings, (uintptr_t)getppid);
	if (!libc)
		abort();
}

static u64 word_of(const u8 *bytes)
{
	u64 value = load_uint(bytes + 1, 3, false);

	if (bytes[0] % 4 == 0)
		return value;
	if (bytes[0] % 4 == 1)
		return STACK_START + value % (WORDS_MAX * sizeof(u64));
	return libc->start + value % (libc->end - libc->start);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct unwound_frame frames[FRAMES_MAX];
	struct registers registers = { 0 };
	VEC(u64) words = { 0 };
	struct stack_copy stack;

	if (!libc)
		set_up();
	for (size_t i = 0; i < min(size / 4, WORDS_MAX); i++)
		if (i < REGISTER_COUNT)
			register_set(&registers, (u32)i, word_of(data + 4 * i));
		else
			vec_push(&words, word_of(data + 4 * i));
	register_set(&registers, REGISTER_SP, STACK_START);
	stack = (struct stack_copy){ STACK_START,
				     { (const char *)words.items, words.count * sizeof(u64) } };
	/* A frame outside the code would give away what the stack holds. */
	for (size_t i = unwind(&unwinder, &mappings, registers, &stack, frames, FRAMES_MAX); i--;)
		if (!frames[i].at.dso && !mappings_find(&mappings, frames[i].at.address))
			abort();
	vec_release(&words);
	return 0;
}

/* SPDX-License-Identifier: MIT */
/* Code that lines.c has inlined from another file. */
#include <stddef.h>
#include <sys/mman.h>

#define LINE_BYTES 64

static inline volatile char *untouched(size_t lines)
{
	return mmap(NULL, lines * LINE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((always_inline)) static inline void scan_inlined(size_t lines)
{
	volatile char *memory = untouched(lines);

	for (size_t i = 0; i < lines; i++)
		(void)memory[i * LINE_BYTES]; /* inlined */
}

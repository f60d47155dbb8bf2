// SPDX-License-Identifier: MIT
#include "record/costs/walks.h"

#include <unistd.h>

#define MIB (1 << 20)

/* Some CPUs have lines of this size, and others fetch theirs in pairs. */
#define SLOT_BYTES 128
/* Too much for any L1, and little enough for any last level. */
#define NEAR_BYTES (MIB / 4)
#define LARGEST_PAGE_BYTES 65536

/* No two kinds of miss are near in number, so that one counted for another shows. */
#define FAR_READS 50000
#define FAR_WRITES 100000
#define NEAR_READS 150000
#define NEAR_WRITES 300000

#define COIN_TOSSES 1600000
#define NOP_ROUNDS 10000
#define NOPS_PER_ROUND 1000
#define PAGES 1000

/* Modulo any power of two this visits every number once, with no stride to prefetch by. */
static inline u64 next_random(u64 state)
{
	return state * 6364136223846793005ULL + 1442695040888963407ULL;
}

static void visit(volatile char *memory, size_t bytes, int reads, int writes)
{
	u64 state = 0;

	for (int i = 0; i < reads; i++, state = next_random(state))
		(void)memory[state * SLOT_BYTES & (bytes - 1)];
	for (int i = 0; i < writes; i++, state = next_random(state))
		memory[state * SLOT_BYTES & (bytes - 1)] = 1;
}

/* Filling has left the end of the memory in the last level, and pushed the first half out. */
static void walk_caches(volatile char *memory, size_t bytes)
{
	visit(memory + bytes - NEAR_BYTES, NEAR_BYTES, NEAR_READS, NEAR_WRITES);
	visit(memory, bytes / 2, FAR_READS, FAR_WRITES);
}

static void walk_branches(volatile char *memory, size_t bytes)
{
	u64 state = 0;

	for (int i = 0; i < COIN_TOSSES; i++) {
		state = next_random(state);
		if (state >> 63)
			__asm__ volatile("nop"); /* which no compiler does without a branch */
	}
}

static void walk_instructions(volatile char *memory, size_t bytes)
{
#define QUOTED(text) #text
#define NOPS(count) ".rept " QUOTED(count) "\n\tnop\n\t.endr"
	for (int i = 0; i < NOP_ROUNDS; i++)
		__asm__ volatile(NOPS(NOPS_PER_ROUND));
}

static void walk_pages(volatile char *memory, size_t bytes)
{
	size_t page = (size_t)getpagesize();

	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

const struct known_walk walks[WALK_COUNT] = {
	{ .run = walk_instructions,
	  .expected = { [TRACEMARK_COST_IR] = (u64)NOP_ROUNDS * NOPS_PER_ROUND } },
	{ .run = walk_caches,
	  .memory_per_cache_byte = 8,
	  .least_bytes = (size_t)2 * SLOT_BYTES * (FAR_READS + FAR_WRITES),
	  .needs_filling = true,
	  .expected = { [TRACEMARK_COST_D1MR] = NEAR_READS + FAR_READS,
			[TRACEMARK_COST_D1MW] = NEAR_WRITES + FAR_WRITES,
			[TRACEMARK_COST_D1M] = NEAR_READS + FAR_READS + NEAR_WRITES + FAR_WRITES,
			[TRACEMARK_COST_DLMR] = FAR_READS,
			[TRACEMARK_COST_DLMW] = FAR_WRITES,
			[TRACEMARK_COST_LLM] = FAR_READS + FAR_WRITES } },
	{ .run = walk_branches, .expected = { [TRACEMARK_COST_BM] = COIN_TOSSES / 2 } },
	{ .run = walk_pages,
	  .least_bytes = (size_t)PAGES * LARGEST_PAGE_BYTES,
	  .expected = { [TRACEMARK_COST_PAGE_FAULTS] = PAGES } },
};

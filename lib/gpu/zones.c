// SPDX-License-Identifier: MIT
/* The part of GPU zones that no API changes: slots, and the GPU's clock in terms of ours. */
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tracemark/gpu.h>

#include "lib/instrument/instrument.h"

#define TRACK_BYTES 96
#define CALIBRATION_ROUNDS 16
#define RECALIBRATION_ROUNDS 3
#define RECALIBRATION_NS 1000000000
/* A later reading that took longer than this was interrupted, and is worse than an old one. */
#define RECALIBRATION_WINDOW_NS 20000

/* Of struct tracemark_gpu_source in the first release. */
#define SOURCE_BYTES_MIN offsetof(struct tracemark_gpu_source, was_disjoint)

enum slot_state { SLOT_FREE, SLOT_OPEN, SLOT_ENDED, SLOT_READ, SLOT_COLLECTED };

struct zone {
	const struct tracemark_site *site;
	size_t depth;
	uint32_t disjoint_count; /* when it began */
	uint64_t ticks[2];
};

/* One moment on both clocks. */
struct reading {
	uint64_t ticks, ns;
	uint64_t window_ns; /* ns is the middle of this much doubt */
};

struct tracemark_gpu {
	struct tracemark_gpu_source source;
	char track[TRACK_BYTES];
	double tick_ns; /* corrected for drift */
	struct reading reference;
	uint32_t next_slot;
	uint32_t disjoint_count;
	bool is_full;
	uint32_t dropped[TRACEMARK_DROP_CAUSES]; /* since the last collection */
	uint8_t states[TRACEMARK_GPU_SLOTS];
	struct zone zones[TRACEMARK_GPU_SLOTS];
	uint64_t stacks[TRACEMARK_GPU_SLOTS][TRACEMARK_STACK_DEPTH]; /* untouched unless used */
};

/* Of several readings of the GPU's clock, the one that ours encloses most tightly. */
static bool read_clocks(const struct tracemark_gpu *gpu, int rounds, struct reading *best)
{
	best->window_ns = UINT64_MAX;
	while (rounds--) {
		uint64_t ticks, before_ns = clock_ns(CLOCK_MONOTONIC), window_ns;

		if (!gpu->source.read_clock(gpu->source.context, &ticks))
			return false;
		window_ns = clock_ns(CLOCK_MONOTONIC) - before_ns;
		if (window_ns < best->window_ns)
			*best = (struct reading){ ticks, before_ns + window_ns / 2, window_ns };
	}
	return true;
}

static void recalibrate(struct tracemark_gpu *gpu)
{
	struct reading reading = { 0 };

	if (gpu->source.clock_stalls ||
	    clock_ns(CLOCK_MONOTONIC) - gpu->reference.ns < RECALIBRATION_NS)
		return;
	if (read_clocks(gpu, RECALIBRATION_ROUNDS, &reading) &&
	    reading.window_ns <= 2 * gpu->reference.window_ns + RECALIBRATION_WINDOW_NS)
		gpu->reference = reading;
}

static bool was_disjoint(const struct tracemark_gpu *gpu)
{
	return gpu->source.was_disjoint && gpu->source.was_disjoint(gpu->source.context);
}

/* Nothing says when it happened, so every zone that has begun is spoilt, and so is the reference. */
static void check_disjoint(struct tracemark_gpu *gpu)
{
	struct reading reading = { 0 };

	if (!was_disjoint(gpu))
		return;
	if (read_clocks(gpu, CALIBRATION_ROUNDS, &reading))
		gpu->reference = reading;
	__atomic_fetch_add(&gpu->disjoint_count, 1, __ATOMIC_RELAXED);
}

/*
 * A counter of few bits wraps; of the moments that ticks may stand for, this is the
 * nearest to now.
 */
static uint64_t ticks_to_ns(const struct tracemark_gpu *gpu, uint64_t ticks, uint64_t now_ns)
{
	unsigned int unused_bits = 64 - gpu->source.valid_bits;
	uint64_t elapsed = (uint64_t)((double)(now_ns - gpu->reference.ns) / gpu->tick_ns);
	int64_t from_now =
		(int64_t)((ticks - gpu->reference.ticks - elapsed) << unused_bits) >> unused_bits;
	double ns = ((double)elapsed + (double)from_now) * gpu->tick_ns;

	/* What is further off than the uptime comes from a broken query. */
	if (ns < -(double)gpu->reference.ns || ns > (double)now_ns)
		return UINT64_MAX;
	return gpu->reference.ns + (uint64_t)(int64_t)ns;
}

struct tracemark_gpu *tracemark_gpu_create(const char *api, const char *queue,
					   const struct tracemark_gpu_source *source)
{
	struct tracemark_gpu *gpu;

	if (source->size < SOURCE_BYTES_MIN || !(source->tick_ns > 0) || !source->valid_bits ||
	    source->valid_bits > 64)
		return NULL;
	gpu = calloc(1, sizeof(*gpu));
	if (!gpu)
		return NULL;
	memcpy(&gpu->source, source,
	       source->size < sizeof(*source) ? source->size : sizeof(*source));
	gpu->tick_ns = source->tick_ns;
	snprintf(gpu->track, sizeof(gpu->track), "%s %s", api, queue);
	was_disjoint(gpu); /* what happened before does not matter */
	if (read_clocks(gpu, CALIBRATION_ROUNDS, &gpu->reference))
		return gpu;
	free(gpu);
	return NULL;
}

void tracemark_gpu_destroy(struct tracemark_gpu *gpu)
{
	free(gpu);
}

void tracemark_gpu_set_drift(struct tracemark_gpu *gpu, double ppm)
{
	double rate = 1 + ppm / 1e6;

	if (rate > 0)
		gpu->tick_ns = gpu->source.tick_ns / rate;
}

static void slot_set(struct tracemark_gpu *gpu, uint32_t slot, enum slot_state state)
{
	if (slot < TRACEMARK_GPU_SLOTS)
		__atomic_store_n(&gpu->states[slot], (uint8_t)state, __ATOMIC_RELEASE);
}

static uint32_t slot_take(struct tracemark_gpu *gpu)
{
	/*
	 * Slots come free in about the order in which they were taken, so the first try is the
	 * rule.
	 */
	for (uint32_t tries = 0; tries < TRACEMARK_GPU_SLOTS; tries++) {
		uint32_t slot = __atomic_fetch_add(&gpu->next_slot, 1, __ATOMIC_RELAXED) %
				TRACEMARK_GPU_SLOTS;
		uint8_t expected = SLOT_FREE;

		if (__atomic_compare_exchange_n(&gpu->states[slot], &expected, SLOT_OPEN, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return slot;
	}
	return TRACEMARK_GPU_NO_SLOT;
}

static void count_dropped(struct tracemark_gpu *gpu, enum tracemark_drop_cause cause)
{
	__atomic_fetch_add(&gpu->dropped[cause], 1, __ATOMIC_RELAXED);
}

static void send_dropped(struct tracemark_gpu *gpu)
{
	for (int cause = 0; cause < TRACEMARK_DROP_CAUSES; cause++) {
		const uint64_t words[TRACEMARK_DROPPED_WORDS] = {
			__atomic_exchange_n(&gpu->dropped[cause], 0, __ATOMIC_RELAXED),
			(uint64_t)cause
		};

		if (words[0])
			tracemark_probe(TRACEMARK_EXT_GPU_DROPPED, NULL, words,
					TRACEMARK_DROPPED_WORDS, NULL, 0);
	}
}

uint32_t tracemark_gpu_begin_from(struct tracemark_gpu *gpu, const struct tracemark_site *site,
				  void *caller)
{
	uint32_t slot = TRACEMARK_GPU_NO_SLOT;

	if (!tracemark_is_enabled())
		return slot;
	/* Once full, it stays so until the next collection, and each search would be in vain. */
	if (!__atomic_load_n(&gpu->is_full, __ATOMIC_RELAXED))
		slot = slot_take(gpu);
	if (slot == TRACEMARK_GPU_NO_SLOT) {
		count_dropped(gpu, TRACEMARK_DROP_NO_QUERY);
		/* The rest are sent by a collection, but there may never be one. */
		if (!__atomic_exchange_n(&gpu->is_full, true, __ATOMIC_RELAXED))
			send_dropped(gpu);
		return slot;
	}
	gpu->zones[slot].site = site;
	gpu->zones[slot].disjoint_count = __atomic_load_n(&gpu->disjoint_count, __ATOMIC_RELAXED);
	gpu->zones[slot].depth = caller ? tracemark_stack_capture(gpu->stacks[slot], caller) : 0;
	return slot;
}

__attribute__((noinline)) uint32_t tracemark_gpu_begin(struct tracemark_gpu *gpu,
						       const struct tracemark_site *site,
						       bool with_stack)
{
	return tracemark_gpu_begin_from(gpu, site, with_stack ? __builtin_return_address(0) : NULL);
}

void tracemark_gpu_end(struct tracemark_gpu *gpu, uint32_t slot)
{
	slot_set(gpu, slot, SLOT_ENDED);
}

void tracemark_gpu_release(struct tracemark_gpu *gpu, uint32_t slot)
{
	slot_set(gpu, slot, SLOT_FREE);
}

static void zone_send(struct tracemark_gpu *gpu, uint32_t slot)
{
	const struct zone *zone = &gpu->zones[slot];
	uint64_t words[TRACEMARK_SPAN_WORDS + TRACEMARK_STACK_DEPTH];
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (zone->disjoint_count != __atomic_load_n(&gpu->disjoint_count, __ATOMIC_RELAXED)) {
		count_dropped(gpu, TRACEMARK_DROP_DISJOINT);
		return;
	}
	words[0] = ticks_to_ns(gpu, zone->ticks[0], now_ns);
	words[1] = ticks_to_ns(gpu, zone->ticks[1], now_ns);
	words[2] = now_ns;
	if (words[0] == UINT64_MAX || words[1] == UINT64_MAX) {
		count_dropped(gpu, TRACEMARK_DROP_BAD_RESULT);
		return;
	}
	if (words[1] < words[0])
		words[1] = words[0];
	memcpy(words + TRACEMARK_SPAN_WORDS, gpu->stacks[slot], zone->depth * sizeof(words[0]));
	tracemark_probe(TRACEMARK_EXT_GPU_ZONE, zone->site, words,
			TRACEMARK_SPAN_WORDS + zone->depth, gpu->track, strlen(gpu->track));
}

static bool slot_is(const struct tracemark_gpu *gpu, uint32_t slot, enum slot_state state)
{
	return __atomic_load_n(&gpu->states[slot], __ATOMIC_ACQUIRE) == state;
}

/* Returns how many had their results. */
static uint32_t read_zones(struct tracemark_gpu *gpu, uint32_t oldest)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < TRACEMARK_GPU_SLOTS; i++) {
		uint32_t slot = (oldest + i) % TRACEMARK_GPU_SLOTS;

		if (slot_is(gpu, slot, SLOT_ENDED) &&
		    gpu->source.read_zone(gpu->source.context, slot, gpu->zones[slot].ticks)) {
			slot_set(gpu, slot, SLOT_READ);
			count++;
		}
	}
	return count;
}

static void send_zones(struct tracemark_gpu *gpu, uint32_t oldest, uint32_t count)
{
	for (uint32_t i = 0; i < TRACEMARK_GPU_SLOTS && count; i++) {
		uint32_t slot = (oldest + i) % TRACEMARK_GPU_SLOTS;

		if (!slot_is(gpu, slot, SLOT_READ))
			continue;
		zone_send(gpu, slot);
		slot_set(gpu, slot, gpu->source.needs_reset ? SLOT_COLLECTED : SLOT_FREE);
		count--;
	}
}

/* Results are known to be good only if no disjoint event is reported after they were read. */
void tracemark_gpu_collect(struct tracemark_gpu *gpu)
{
	uint32_t oldest = __atomic_load_n(&gpu->next_slot, __ATOMIC_RELAXED);
	int saved_errno = errno;
	uint32_t count = read_zones(gpu, oldest);

	if (tracemark_enabled()) {
		recalibrate(gpu);
		check_disjoint(gpu);
	}
	send_zones(gpu, oldest, count);
	send_dropped(gpu);
	__atomic_store_n(&gpu->is_full, false, __ATOMIC_RELAXED);
	errno = saved_errno;
}

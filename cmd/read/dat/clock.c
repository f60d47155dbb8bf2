// SPDX-License-Identifier: MIT
#include "read/dat/clock.h"

#include <math.h>

#include "base/alloc.h"
#include "trace/limits.h"

#define GUEST_INTERPOLATE BIT(0)

/* trace-cmd writes one offset in hexadecimal and the other in decimal. */
void dat_clock_add_offset(struct dat_clock *clock, struct text number, s64 unit_ns)
{
	char *string = xmemdup(number.ptr, number.len);

	clock->offset_ns = (s64)((u64)clock->offset_ns + strtoull(string, NULL, 0) * (u64)unit_ns);
	free(string);
}

void dat_clock_read_scale(struct dat_clock *clock, struct cursor *option)
{
	clock->multiplier = cursor_u32(option);
	clock->shift = cursor_u32(option);
}

static void read_samples(clock_samples *samples, struct cursor *option)
{
	u32 count = cursor_u32(option);

	if (count > cursor_left(option) / (3 * sizeof(u64))) {
		option->overrun = true;
		return;
	}
	for (u32 i = 0; i < count; i++)
		vec_push(samples, (struct guest_clock_sample){ .time = cursor_u64(option) });
	vec_for_each(sample, samples)
		sample->offset = (s64)cursor_u64(option);
	vec_for_each(sample, samples)
		sample->scale = cursor_u64(option);
}

static int compare_samples(const void *left, const void *right)
{
	const struct guest_clock_sample *a = left, *b = right;

	return compare(a->time, b->time);
}

void dat_clock_read_guest(struct dat_clock *clock, struct cursor *option)
{
	u32 cpu_count;

	dat_clock_release(clock);
	cursor_u64(option); /* the host's trace id */
	clock->interpolate = cursor_u32(option) & GUEST_INTERPOLATE;
	cpu_count = cursor_u32(option);
	for (u32 cpu = 0; cpu < min(cpu_count, LIMIT_CPUS) && !option->overrun; cpu++)
		read_samples(vec_at(&clock->guest, cpu), option);

	vec_for_each(samples, &clock->guest) {
		/* Older files end before the fraction bits. */
		vec_for_each(sample, samples)
			sample->fraction_bits = cursor_left(option) ? cursor_u64(option) : 0;
		vec_sort(samples, compare_samples);
	}
}

void dat_clock_release(struct dat_clock *clock)
{
	vec_for_each(samples, &clock->guest)
		vec_release(samples);
	vec_release(&clock->guest);
}

/* (a * b) >> shift through 128 bits, which a 32-bit compiler has no type for. */
static u64 multiply_shift(u64 a, u64 b, u64 shift)
{
	u64 a_low = (u32)a, a_high = a >> 32, b_low = (u32)b, b_high = b >> 32;
	u64 middle = a_high * b_low + (a_low * b_low >> 32);
	u64 high = a_high * b_high + (middle >> 32) + ((a_low * b_high + (u32)middle) >> 32);

	if (shift >= 64)
		return shift < 128 ? high >> (shift - 64) : 0;
	return shift ? high << (64 - shift) | a * b >> shift : a * b;
}

/* How far the offset has moved on the way from sample to the one after it. */
static s64 drift(const struct guest_clock_sample *sample, u64 time)
{
	double change = (double)sample[1].offset - (double)sample->offset;
	double span = (double)(sample[1].time - sample->time);
	double moved = span > 0 ? change * (double)(s64)(time - sample->time) / span : 0;

	return fabs(moved) < (double)LIMIT_TIME_NS ? llround(moved) : 0;
}

static u64 guest_to_host(const clock_samples *samples, bool interpolate, u64 time)
{
	const struct guest_clock_sample *sample = samples->items;

	if (samples->count < 2)
		return samples->count ? time + (u64)sample->offset : time;

	/* The last sample that is not after time, among those that have a successor. */
	for (size_t left = samples->count - 1; left > 1; left -= left / 2)
		if (sample[left / 2].time <= time)
			sample += left / 2;
	return multiply_shift(time, sample->scale, sample->fraction_bits) + (u64)sample->offset +
	       (u64)(interpolate ? drift(sample, time) : 0);
}

s64 dat_clock_to_ns(const struct dat_clock *clock, s32 cpu, u64 time)
{
	if ((size_t)cpu < clock->guest.count)
		time = guest_to_host(&clock->guest.items[cpu], clock->interpolate, time);
	if (clock->multiplier)
		time = multiply_shift(time, clock->multiplier, clock->shift);
	return (s64)(time + (u64)clock->offset_ns);
}

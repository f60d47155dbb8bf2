// SPDX-License-Identifier: MIT
#include "record/shm/clock.h"

#include "base/read_file.h"
#include "base/units.h"
#include "lib/protocol/cycle_counter.h"

#define READINGS_PER_SAMPLE 5
#define SAMPLES_MAX 1024

bool tick_clock_is_trusted(void)
{
	struct buf name = { 0 };
	bool trusted =
		read_file(&name,
			  "/sys/devices/system/clocksource/clocksource0/current_clocksource") &&
		text_is(text_trim(buf_text(&name)), TICKS_CLOCKSOURCE);

	buf_release(&name);
	return trusted;
}

/* An interrupt may come between the readings, so the tightest of a few is taken. */
struct clock_sample tick_clock_read(void)
{
	struct clock_sample best = { 0 };
	u64 best_width = 0;

	for (int i = 0; i < READINGS_PER_SAMPLE; i++) {
		u64 before = ticks_read_ordered();
		s64 ns = monotonic_ns();
		u64 width = ticks_read_ordered() - before;

		if (!i || width < best_width) {
			best = (struct clock_sample){ before + width / 2, ns };
			best_width = width;
		}
	}
	return best;
}

/* Only a thread that was stopped in mid-marker needs old samples; the first one will do for it. */
static void forget_old_samples(struct tick_clock *clock)
{
	struct clock_sample *items = clock->samples.items;
	size_t kept = SAMPLES_MAX / 2;

	memmove(items + 1, items + clock->samples.count - kept, kept * sizeof(*items));
	clock->samples.count = 1 + kept;
}

void tick_clock_add(struct tick_clock *clock, struct clock_sample sample)
{
	/* Some counters start again after a suspend. */
	if (clock->samples.count && sample.ticks < vec_last(&clock->samples).ticks) {
		clock->samples.count = 0;
		clock->interval.length_ticks = 0;
	}
	if (clock->samples.count == SAMPLES_MAX)
		forget_old_samples(clock);
	vec_push(&clock->samples, sample);
}

s64 tick_clock_seek(struct tick_clock *clock, u64 ticks)
{
	const struct clock_sample *after = &vec_last(&clock->samples);
	struct tick_interval *interval = &clock->interval;

	if (ticks >= after->ticks)
		return after->ns;
	if (ticks < clock->samples.items[0].ticks)
		return tick_clock_first_ns(clock);
	while (after[-1].ticks > ticks)
		after--;
	interval->from = after[-1];
	interval->length_ticks = after->ticks - after[-1].ticks;
	interval->ns_per_tick = (double)(after->ns - after[-1].ns) / (double)interval->length_ticks;
	return tick_clock_ns(clock, ticks);
}

void tick_clock_release(struct tick_clock *clock)
{
	vec_release(&clock->samples);
}

// SPDX-License-Identifier: MIT
#include "analyze/explain/locate.h"

#include "analyze/explain/growth.h"
#include "trace/stack.h"

/* Without scheduler events, time counts as running if samples account for this share of it. */
#define SAMPLED_PERCENT 70
/* A clock is worth naming from this share of the usual one down. */
#define SLOW_CLOCK_PERCENT 80
/* A little core needs more cycles for the same work, but hardly more than so many times. */
#define LITTLE_CORE_CYCLES_MAX 4

/* All 0 unless the clock is known for most of the time. */
static struct cpu_clock main_clock(const struct breakdown_entry *entry)
{
	struct cpu_clock clock = { 0 };
	double cycles = 0;
	s64 known_ns = 0, most_ns = 0;

	vec_for_each(cpu, &entry->cpus) {
		cycles += cpu->khz_times_ns;
		known_ns = add_saturating(known_ns, cpu->ns);
		if (cpu->ns > most_ns) {
			most_ns = cpu->ns;
			clock.cpu = cpu->cpu;
		}
	}
	if (known_ns <= entry->ns / 2)
		return (struct cpu_clock){ 0 };
	clock.khz = (u32)(cycles / (double)known_ns + 0.5);
	return clock;
}

/*
 * The clock is the reason if the same cycles at the usual clock would undo half of the excess.
 * At half the clock that is always so, and the cycles show whether there was more work as well.
 */
static void compare_clocks(const struct breakdown_entry *entry, const struct breakdown_entry *usual,
			   struct cause *cause)
{
	struct cpu_clock clock = main_clock(entry), typical = main_clock(usual);
	double ratio = typical.khz ? (double)clock.khz / typical.khz : 1;

	if (!clock.khz || ratio * 100 > SLOW_CLOCK_PERCENT)
		return;
	cause->clock = clock;
	cause->typical_clock = typical;
	if ((double)cause->time_ns * (1 - ratio) * 2 >= (double)cause_excess(cause) &&
	    (double)cause->time_ns * ratio <= (double)cause->typical_ns * LITTLE_CORE_CYCLES_MAX)
		cause->reason = REASON_SLOW_CPU;
}

static void take_running_reason(const struct growth *growth, struct cause *cause)
{
	cause->kind = growth->running == REASON_RECLAIM ? CAUSE_IO : CAUSE_CODE;
	cause->missing_data = MISSING_NOTHING;
	cause->reason = growth->running;
}

/* A spin that is kept off its CPU goes on spinning, though it gets no samples meanwhile. */
static s64 excess_to_locate(const struct breakdown_entry *entry, const struct cause *cause)
{
	s64 stacks_ns = 0;

	if (cause->reason != REASON_SPIN)
		return cause_excess(cause);
	map_for_each(slot, &entry->stacks.by_stack)
		stacks_ns = add_saturating(stacks_ns, ((struct stack_time *)slot->value)->ns);
	return min(cause_excess(cause), stacks_ns);
}

void cause_locate(struct kernel_reasons *reasons, const struct breakdown_entry *entry,
		  const struct breakdown_entry *usual, u64 typical_frames, struct cause *cause)
{
	bool is_blind = cause->missing_data == MISSING_SCHEDULER;
	bool is_own_code = cause->kind == CAUSE_CODE && !cause->reason;
	struct growth_question question = { &entry->stacks, usual ? &usual->stacks : NULL,
					    typical_frames, excess_to_locate(entry, cause),
					    is_own_code || is_blind };
	struct growth growth = growth_find(reasons, &question);
	struct stack stack = stack_of(reasons->trace, growth.stack);
	size_t own = stack_own_frame(reasons->trace, stack);

	if (is_blind && growth.ns < question.excess_ns / 100 * SAMPLED_PERCENT)
		return;
	cause->stack = growth.stack;
	cause->site = own < stack.depth ? stack.sites[own] : 0;
	cause->site_ns = growth.ns;
	cause->syscall = growth.syscall;
	cause->kernel_function = kernel_reason_of(reasons, growth.stack).function;
	if (growth.running)
		take_running_reason(&growth, cause);
	if (is_own_code && cause->kind == CAUSE_CODE && usual)
		compare_clocks(entry, usual, cause);
}

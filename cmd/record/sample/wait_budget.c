// SPDX-License-Identifier: MIT
#include "record/sample/wait_budget.h"

#include "base/units.h"

/* 10,000 stacks a second, and 1,000 more in a burst. */
#define STACK_PRICE_NS (100 * NSEC_PER_USEC)
#define BURST_NS (100 * NSEC_PER_MSEC)

#define PAUSE_NS (200 * NSEC_PER_MSEC)
/* Turning the event off visits every thread on every CPU, so with many of them it is done less. */
#define PAUSE_PER_TOGGLE 50
#define PAUSE_MAX_NS (2 * NSEC_PER_SEC)

/* How long the recorder may take to look. A gap so soon after another extends it. */
#define GAP_MERGE_NS (50 * NSEC_PER_MSEC)

void wait_budget_spend(struct wait_budget *budget, u64 switches, s64 ts)
{
	budget->paid_until_ns = max(budget->paid_until_ns, ts) + (s64)switches * STACK_PRICE_NS;
}

void wait_budget_note_gap(struct wait_budget *budget, s64 since_ns, s64 until_ns)
{
	struct wait_gap *gap = budget->gap;

	if (since_ns - GAP_MERGE_NS > gap->until_ns || since_ns < gap->since_ns)
		__atomic_store_n(&gap->since_ns, since_ns, __ATOMIC_RELAXED);
	__atomic_store_n(&gap->until_ns, max(gap->until_ns, until_ns), __ATOMIC_RELAXED);
}

static void pause_waits(struct wait_budget *budget, s64 now_ns)
{
	s64 pause_ns;

	wait_budget_note_gap(budget, now_ns, S64_MAX);
	sample_events_enable_waits(budget->events, false);
	pause_ns = (monotonic_ns() - now_ns) * PAUSE_PER_TOGGLE;
	budget->resume_ns = now_ns + min(max(pause_ns, PAUSE_NS), PAUSE_MAX_NS);
}

/* The storm has probably not ended, and that is cheaper to find out with most of a burst spent. */
static void resume_waits(struct wait_budget *budget)
{
	s64 now_ns;

	sample_events_enable_waits(budget->events, true);
	now_ns = monotonic_ns();
	budget->resume_ns = 0;
	budget->paid_until_ns = now_ns + BURST_NS - BURST_NS / 8;
	__atomic_store_n(&budget->gap->until_ns, now_ns, __ATOMIC_RELAXED);
}

void wait_budget_apply(struct wait_budget *budget)
{
	s64 now_ns = monotonic_ns();

	if (!budget->resume_ns && budget->paid_until_ns - now_ns > BURST_NS)
		pause_waits(budget, now_ns);
	else if (budget->resume_ns && now_ns >= budget->resume_ns)
		resume_waits(budget);
}

// SPDX-License-Identifier: MIT
#include "record/costs/sampled.h"

#include "trace/cost_names.h"

/*
 * The most telling first. A fixed period makes each sample stand for as much as any other, in a
 * slow frame as in a quiet one. These give some thousands of samples a second where a program does
 * nothing but miss, and are primes so as not to keep step with a loop.
 */
static const struct sampling_choice {
	enum tracemark_cost cost;
	u32 period;
} choices[] = {
	{ TRACEMARK_COST_D1MR, 100003 },	{ TRACEMARK_COST_D1M, 100003 },
	{ TRACEMARK_COST_DLMR, 20011 },		{ TRACEMARK_COST_LLM, 20011 },
	{ TRACEMARK_COST_CACHE_MISSES, 50021 }, { TRACEMARK_COST_D1MW, 100003 },
	{ TRACEMARK_COST_DLMW, 20011 },		{ TRACEMARK_COST_I1MR, 100003 },
	{ TRACEMARK_COST_BM, 50021 },		{ TRACEMARK_COST_DTLB_MISSES, 20011 },
	{ TRACEMARK_COST_ITLB_MISSES, 20011 },	{ TRACEMARK_COST_PAGE_FAULTS, 61 },
	{ TRACEMARK_COST_MINOR_FAULTS, 61 },	{ TRACEMARK_COST_MAJOR_FAULTS, 1 },
};

static const struct sampling_choice *first_choice(u32 set)
{
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (set & BIT(choices[i].cost))
			return &choices[i];
	return NULL;
}

static void add_counter(struct session *session, const struct counter_plan *plan,
			const struct sampling_choice *choice, u32 kind)
{
	struct sampled_counter counter = { choice->cost };

	counter.attr.sample_period = (u64)session->options.sample_period ?: choice->period;
	if (counter_plan_event(plan, choice->cost, kind, &counter.attr))
		vec_push(&session->sampled_counters, counter);
}

/* Sampling takes one of the CPU's few counters, so it is done for one event alone. */
static void add_hardware(struct session *session, const struct counter_plan *plan)
{
	u32 set = plan->set & ~TRACEMARK_COSTS_SOFTWARE;
	const struct sampling_choice *choice =
		first_choice(set & plan->request.named) ?: first_choice(set);

	if (choice && !plan->has_spare)
		session_say(session, "%s gets no lines: the CPU has no counter to spare",
			    counter_names[choice->cost].column);
	for (u32 kind = 0; choice && plan->has_spare && kind < plan->core_kinds; kind++)
		add_counter(session, plan, choice, kind);
}

void counters_sample(struct session *session, const struct counter_plan *plan)
{
	if (plan->request.no_sample)
		return;
	add_hardware(session, plan);
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (BIT(choices[i].cost) & TRACEMARK_COSTS_SOFTWARE)
			add_counter(session, plan, &choices[i], 0);
	if (session->options.sample_period && !session->sampled_counters.count)
		session_say(session,
			    "--sample-period has no effect: no miss or page fault is sampled");
}

// SPDX-License-Identifier: MIT
#include "record/costs/counters.h"

#include <sys/mman.h>

#include "base/units.h"
#include "record/costs/cpu_events.h"
#include "record/costs/pfm.h"

/* Long enough for a group that shares the PMU with others to get its turn. */
#define TRIAL_NS (30 * NSEC_PER_MSEC)

/* Intel and Arm may have counters of their own for these, which nothing else can use. */
#define FIXED_COUNTERS (BIT(TRACEMARK_COST_IR) | BIT(TRACEMARK_COST_CYCLES))
/* No CPU has an event for this, so a trial puts the spare counter in its place. */
#define SPARE_COST TRACEMARK_COST_BIM

#define COST(name) TRACEMARK_COST_##name

/*
 * For --cache=hw, the most telling first: a CPU counts only four to eight things at once.
 * A core that cannot tell reads from writes may have a counter for both.
 */
static const struct {
	enum tracemark_cost cost, both; /* both is 0, which is Ir, for none */
} cache_counters[] = {
	{ COST(IR) },
	{ COST(D1MR), COST(D1M) },
	{ COST(DLMR), COST(LLM) },
	{ COST(BM) },
	{ COST(D1MW), COST(D1M) },
	{ COST(I1MR) },
	{ COST(DLMW), COST(LLM) },
	{ COST(CYCLES) },
};

/* A group can open and yet never run, when the NMI watchdog holds a counter that it needs. */
static int wait_until_running(const struct perf_group *group)
{
	s64 deadline_ns = monotonic_ns() + TRIAL_NS;
	bool expired;

	do {
		struct perf_reading reading;
		int ret;

		expired = monotonic_ns() > deadline_ns;
		ret = tracemark_perf_read(group, &reading);
		if (ret < 0 || reading.running_ns)
			return ret;
	} while (!expired);
	return -EBUSY;
}

/* Opens a group as the library would. */
static int try_group(const struct perf_events *events, bool must_run)
{
	struct perf_group group;
	int ret = tracemark_perf_open(&group, events);

	if (!ret && must_run)
		ret = wait_until_running(&group);
	tracemark_perf_close(&group);
	return ret;
}

static int try_alone(enum tracemark_cost cost, const struct perf_encoding *event)
{
	struct perf_events alone = { .set = BIT(cost) };
	int ret;

	alone.of[cost] = *event;
	ret = try_group(&alone, false);
	/* x86 has two ways to say that it lacks an event, and Arm a third. */
	return ret == -EINVAL || ret == -EOPNOTSUPP || ret == -ENODEV ? -ENOENT : ret;
}

static int find_event(const struct pmu *pmu, enum tracemark_cost cost, struct perf_encoding *event)
{
	int ret = cpu_generic_event(pmu, cost, event) ? try_alone(cost, event) : -ENOENT;

	if (ret == -ENOENT && cpu_native_event(pmu, cost, event))
		ret = try_alone(cost, event);
	return ret;
}

static int try_together(const struct counter_plan *plan, u32 kind, struct perf_events events)
{
	u32 general = events.set & ~FIXED_COUNTERS;
	int ret;

	if (plan->has_spare && general) {
		events.set |= BIT(SPARE_COST);
		events.of[SPARE_COST] = events.of[__builtin_ctz(general)];
	}
	/* The program cannot run where we cannot, so there it is enough that the group opens. */
	ret = try_group(&events, pmu_move_to(&plan->pmus[kind]));
	return ret == -EINVAL || ret == -ENOSPC ? -EBUSY : ret;
}

static void conclude(struct counter_plan *plan, struct counter_group_plan *group,
		     enum tracemark_cost cost, int result)
{
	group->refusal[cost] = result;
	if (result < 0)
		group->events.set &= ~BIT(cost);
	plan->set |= group->events.set;
}

static void add_hardware(struct counter_plan *plan, u32 kind, enum tracemark_cost cost)
{
	struct counter_group_plan *group = &plan->hardware[kind];
	int ret = find_event(&plan->pmus[kind], cost, &group->events.of[cost]);

	group->events.set |= BIT(cost);
	conclude(plan, group, cost, ret ?: try_together(plan, kind, group->events));
}

static void add_software(struct counter_plan *plan, enum tracemark_cost cost)
{
	struct counter_group_plan *group = &plan->software;

	tracemark_perf_generic(cost, 0, &group->events.of[cost]);
	group->events.set |= BIT(cost);
	conclude(plan, group, cost, try_group(&group->events, false));
}

static void add(struct counter_plan *plan, enum tracemark_cost cost)
{
	if (plan->wanted & BIT(cost))
		return;
	plan->wanted |= BIT(cost);
	if (BIT(cost) & TRACEMARK_COSTS_SOFTWARE)
		add_software(plan, cost);
	else
		for (u32 kind = 0; kind < plan->core_kinds; kind++)
			add_hardware(plan, kind, cost);
}

static u32 kinds_with_event(const struct counter_plan *plan, enum tracemark_cost cost)
{
	struct perf_encoding event;
	u32 count = 0;

	for (u32 kind = 0; kind < plan->core_kinds; kind++)
		count += !find_event(&plan->pmus[kind], cost, &event);
	return count;
}

/* All kinds of core count the same way, so that their counts can be added. */
static void add_cache_counters(struct counter_plan *plan)
{
	u32 decided = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cache_counters); i++) {
		enum tracemark_cost cost = cache_counters[i].cost, both = cache_counters[i].both;

		if (both && !(decided & BIT(both)) &&
		    kinds_with_event(plan, both) > kinds_with_event(plan, cost))
			add(plan, both);
		decided |= BIT(both);
		if (!both || !(plan->set & BIT(both)))
			add(plan, cost);
	}
}

static void keep_spare_counter(struct counter_plan *plan)
{
	plan->has_spare = true;
	for (u32 kind = 0; kind < plan->core_kinds && plan->has_spare; kind++)
		if (plan->hardware[kind].events.set)
			plan->has_spare = !try_together(plan, kind, plan->hardware[kind].events);
}

static int choose(void *context)
{
	struct counter_plan *plan = context;
	bool wants_hardware =
		plan->request.cache || (plan->request.named & ~TRACEMARK_COSTS_SOFTWARE);

	plan->core_kinds = pmus_find(plan->pmus);
	if (wants_hardware && plan->pmus[0].name[0] && !pfm_load())
		return -ELIBACC;
	for (u32 left = plan->request.named; left; left &= left - 1)
		add(plan, __builtin_ctz(left));
	if (!plan->request.no_sample)
		keep_spare_counter(plan);
	if (plan->request.cache)
		add_cache_counters(plan);
	return 0;
}

int counter_plan_make(struct counter_plan *plan, struct counter_request request,
		      counter_runner *as_user, void *context, struct error *err)
{
	struct counter_plan *shared = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ret;

	if (shared == MAP_FAILED)
		return error_errno(err, "cannot try the counters");
	shared->request = request;
	ret = as_user(context, choose, shared);
	*plan = *shared;
	munmap(shared, sizeof(*plan));
	if (ret == -ELIBACC) {
		error_describe(err, ret, "cannot load " PFM_LIBRARY ", which has the CPU's events");
		return error_hint(err, "install it: sudo apt install libpfm4");
	}
	return ret < 0 ? error_set(err, ret, "cannot try the counters: %s", strerror(-ret)) : 0;
}

bool counter_plan_event(const struct counter_plan *plan, enum tracemark_cost cost, u32 kind,
			struct perf_event_attr *attr)
{
	const struct perf_events *events = BIT(cost) & TRACEMARK_COSTS_SOFTWARE ?
						   &plan->software.events :
						   &plan->hardware[kind].events;

	if (!(events->set & BIT(cost)))
		return false;
	perf_encoding_apply(&events->of[cost], attr);
	return true;
}

bool counter_plan_has_cache(const struct counter_plan *plan)
{
	return plan->set & (BIT(COST(D1MR)) | BIT(COST(D1M)) | BIT(COST(DLMR)) | BIT(COST(LLM)));
}

static bool is_generic_everywhere(const struct counter_plan *plan, enum tracemark_cost cost)
{
	for (u32 kind = 0; kind < plan->core_kinds; kind++) {
		const struct perf_events *events = &plan->hardware[kind].events;
		struct perf_encoding generic;

		if (!(events->set & BIT(cost)) ||
		    !tracemark_perf_generic(cost, plan->pmus[kind].core_type, &generic) ||
		    memcmp(&generic, &events->of[cost], sizeof(generic)) != 0)
			return false;
	}
	return true;
}

void counter_plan_print_generic(const struct counter_plan *plan, struct buf *out)
{
	u32 set = plan->software.events.set;

	for (int cost = 0; cost < TRACEMARK_COST_COUNT; cost++)
		if (is_generic_everywhere(plan, cost))
			set |= BIT(cost);
	buf_printf(out, TRACEMARK_COSTS_PERF "%x", set);
	for (u32 kind = 0; kind < plan->core_kinds; kind++)
		buf_printf(out, ",%x", plan->pmus[kind].core_type);
}

void counter_plan_print_encoded(const struct counter_plan *plan, struct buf *out)
{
	for (u32 kind = 0; kind < plan->core_kinds; kind++) {
		const struct perf_events *events = &plan->hardware[kind].events;

		for (u32 left = events->set; left; left &= left - 1) {
			int cost = __builtin_ctz(left);
			const struct perf_encoding *event = &events->of[cost];

			buf_printf(out, "%x:%x:%x:%llx:%llx,", cost, event->type, event->flags,
				   (u64)event->config, (u64)event->config1);
		}
		buf_put_string(out, ";");
	}
}

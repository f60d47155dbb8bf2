// SPDX-License-Identifier: MIT
#include "record/costs/counter_check.h"

#include <stdio.h>
#include <sys/mman.h>

#include "record/costs/callgrind.h"
#include "record/costs/walks.h"

#define MEMORY_BYTES_MAX (1 << 30)

struct check {
	const struct counter_plan *plan;
	size_t cache_bytes;
	struct counter_results *results;
};

static size_t bytes_for(const struct check *check, const struct known_walk *walk)
{
	u64 wanted =
		max((u64)walk->least_bytes, (u64)walk->memory_per_cache_byte * check->cache_bytes);
	size_t bytes = 1;

	while (bytes < wanted && bytes < MEMORY_BYTES_MAX)
		bytes *= 2;
	return bytes;
}

/* Leaves in change what the group counted during the walk. */
static int count_walk(const struct perf_group *group, const struct known_walk *walk, size_t bytes,
		      struct perf_reading *change)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct perf_reading start = { 0 };
	int ret;

	if (memory == MAP_FAILED)
		return -ENOMEM;
	/* Huge pages spare the caches the page tables, and would spare the other walk its faults. */
	madvise(memory, bytes, walk->needs_filling ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	/* memset() would go round the caches. */
	for (size_t i = 0; walk->needs_filling && i < bytes; i += 64)
		((volatile char *)memory)[i] = 1;

	ret = tracemark_perf_read(group, &start);
	walk->run(memory, bytes);
	ret = ret ?: tracemark_perf_read(group, change);
	munmap(memory, bytes);

	change->enabled_ns -= start.enabled_ns;
	change->running_ns -= start.running_ns;
	for (unsigned int i = 0; i < group->count; i++)
		change->value[i] -= start.value[i];
	return ret;
}

static void judge(struct counter_result *result, const struct perf_reading *change, u64 value)
{
	double scaled, ratio;

	if (!change->running_ns) {
		result->verdict = COUNTER_DID_NOT_RUN;
		return;
	}
	scaled = (double)value * (double)change->enabled_ns / (double)change->running_ns;
	ratio = scaled / (double)result->expected;
	result->measured = scaled < (double)S64_MAX ? (u64)(scaled + 0.5) : S64_MAX;
	result->verdict = ratio <= COUNTER_TOLERANCE && ratio >= 1 / COUNTER_TOLERANCE ?
				  COUNTER_AGREES :
				  COUNTER_DIFFERS;
}

static u32 checked_by(const struct known_walk *walk)
{
	u32 set = 0;

	for (int cost = 0; cost < TRACEMARK_COST_COUNT; cost++)
		set |= walk->expected[cost] ? BIT(cost) : 0;
	return set;
}

static int check_walk(struct check *check, const struct perf_group *group, const char *pmu,
		      const struct known_walk *walk)
{
	u32 set = group->set & checked_by(walk);
	struct perf_reading change = { 0 };
	int ret = set ? count_walk(group, walk, bytes_for(check, walk), &change) : 0;

	for (; set && !ret; set &= set - 1) {
		struct counter_result *result = &check->results->items[check->results->count++];
		int cost = __builtin_ctz(set);

		*result = (struct counter_result){ .cost = cost,
						   .by_rdpmc = group->uses_rdpmc,
						   .expected = walk->expected[cost] };
		snprintf(result->pmu, sizeof(result->pmu), "%s", pmu);
		judge(result, &change,
		      change.value[__builtin_popcount(group->set & (BIT(cost) - 1))]);
	}
	return ret;
}

static int check_group(struct check *check, const struct perf_events *events, const char *pmu)
{
	struct perf_group group;
	int ret;

	if (!events->set)
		return 0;
	ret = tracemark_perf_open(&group, events);
	if (ret < 0)
		return ret;
	tracemark_perf_map(&group);
	for (int i = 0; i < WALK_COUNT && !ret; i++)
		ret = check_walk(check, &group, pmu, &walks[i]);
	tracemark_perf_unmap(&group);
	tracemark_perf_close(&group);
	return ret;
}

static int check_all(void *context)
{
	struct check *check = context;
	const struct counter_plan *plan = check->plan;
	int ret = 0;

	for (u32 kind = 0; kind < plan->core_kinds && !ret; kind++)
		if (pmu_move_to(&plan->pmus[kind]))
			ret = check_group(check, &plan->hardware[kind].events,
					  plan->pmus[kind].name);
	return ret ?: check_group(check, &plan->software.events, "");
}

int counters_check(const struct counter_plan *plan, const struct user *user,
		   struct counter_results *results, struct error *err)
{
	struct check check = { .plan = plan };
	struct cache_model caches;
	int ret;

	cache_model_read(&caches, CPU_CACHES);
	check.cache_bytes = caches.last_level.bytes;
	check.results = mmap(NULL, sizeof(*results), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (check.results == MAP_FAILED)
		return error_errno(err, "cannot check the counters");
	ret = user_call(user, check_all, &check);
	*results = *check.results;
	munmap(check.results, sizeof(*results));
	return ret < 0 ? error_set(err, ret, "cannot check the counters: %s", strerror(-ret)) : 0;
}

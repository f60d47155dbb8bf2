// SPDX-License-Identifier: MIT
/*
 * Costs from perf events. Each thread has a group for the software events, which
 * always run, and one for the hardware's on each kind of core, which may not.
 */
#include <errno.h>
#include <stdlib.h>

#include "lib/core/guarded_fd.h"
#include "lib/core/wiped.h"
#include "lib/costs/costs.h"
#include "lib/costs/perf_setting.h"
#include "lib/protocol/clock.h"

struct counter_group {
	struct perf_group events;
	bool fd_is_remote; /* see tracemark_is_remote() */
	uint64_t checked_at_ns;
	uint64_t first_enabled_ns;
	struct perf_reading start, end;
};

struct thread_counters {
	uint32_t generation;
	unsigned int group_count;
	struct counter_group groups[TRACEMARK_CORE_KINDS_MAX + 1];
};

static struct perf_setting setting;

/* A child of _Fork() comes here before the core has noticed it, and without the events' pages. */
static struct {
	PAGE_PADDING(before);
	uint32_t generation; /* of forks; 0 until a thread of this process opens counters */
	PAGE_PADDING(after);
} wiped;
static uint32_t last_generation;
static bool notices_forks;

static __thread struct thread_counters *counters;

static bool perf_configure(const char *generic)
{
	notices_forks = !advise_padded(&wiped, sizeof(wiped), MADV_WIPEONFORK);
	tracemark_prepare_out_of_reach();
	return tracemark_perf_setting_parse(&setting, generic,
					    secure_getenv(TRACEMARK_COUNTERS_VARIABLE));
}

static uint32_t claim_generation(void)
{
	uint32_t fresh = __atomic_add_fetch(&last_generation, 1, __ATOMIC_RELAXED), found = 0;

	return __atomic_compare_exchange_n(&wiped.generation, &found, fresh, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED) ?
		       fresh :
		       found;
}

static bool are_inherited(void)
{
	return counters->generation != __atomic_load_n(&wiped.generation, __ATOMIC_RELAXED);
}

static void perf_close(void)
{
	if (!counters)
		return;
	for (unsigned int i = 0; i < counters->group_count; i++) {
		if (!are_inherited())
			tracemark_perf_unmap(&counters->groups[i].events);
		tracemark_perf_close(&counters->groups[i].events);
	}
	munmap(counters, sizeof(*counters));
	counters = NULL;
}

static int open_group(const struct perf_events *wanted)
{
	struct counter_group *group = &counters->groups[counters->group_count];
	struct perf_member *members = group->events.members;
	int ret;

	if (!wanted->set)
		return 0;
	ret = tracemark_perf_open(&group->events, wanted);
	if (ret < 0)
		return ret;
	counters->group_count++;
	if (notices_forks)
		tracemark_perf_map(&group->events);
	for (unsigned int i = 0; i < group->events.count; i++)
		if (members[i].fd >= 0)
			members[i].fd = tracemark_move_high(members[i].fd, true);
	group->fd_is_remote = tracemark_is_remote(members[0].fd);
	return 0;
}

static int perf_open(void)
{
	void *memory = mmap(NULL, sizeof(*counters), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int ret;

	if (memory == MAP_FAILED)
		return -ENOMEM;
	counters = memory;
	counters->generation = claim_generation();
	ret = open_group(&setting.software);
	for (unsigned int kind = 0; kind < setting.core_kinds && !ret; kind++)
		ret = open_group(&setting.hardware[kind]);
	for (unsigned int i = 0; i < counters->group_count && !ret; i++) {
		struct counter_group *group = &counters->groups[i];

		ret = tracemark_perf_read(&group->events, &group->end);
		group->first_enabled_ns = group->end.enabled_ns;
	}
	if (ret < 0)
		perf_close();
	return ret;
}

/* A second reading keeps the marker's cost out of the block, but is not worth a system call. */
static int perf_resume(void)
{
	int ret;

	if (counters && are_inherited())
		perf_close();
	ret = counters ? 0 : perf_open();
	for (unsigned int i = 0; !ret && i < counters->group_count; i++) {
		struct counter_group *group = &counters->groups[i];

		if (group->events.uses_rdpmc)
			ret = tracemark_perf_read(&group->events, &group->start);
		else
			group->start = group->end;
	}
	return ret;
}

/* Reading a file that has taken the descriptor's number would rob the program of its data. */
static bool may_read(struct counter_group *group)
{
	uint64_t now_ns;

	if (group->events.uses_rdpmc)
		return true;
	now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	if (group->fd_is_remote && group->checked_at_ns == now_ns)
		return true;
	group->checked_at_ns = now_ns;
	return tracemark_perf_is_ours(&group->events.members[0]);
}

/* The time from one reading to another. Times from a page can step back a little. */
static uint64_t elapsed_ns(uint64_t start_ns, uint64_t end_ns)
{
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

static bool is_hardware(const struct counter_group *group)
{
	return !(group->events.set & TRACEMARK_COSTS_SOFTWARE);
}

/*
 * How long the thread had run by a reading. The page of a group for another kind of core is not
 * kept up, and so takes the thread's sleep for running too: the least of the times is right.
 */
static uint64_t enabled_ns_at(bool end)
{
	uint64_t least_ns = UINT64_MAX;

	for (unsigned int i = 0; i < counters->group_count; i++) {
		const struct counter_group *group = &counters->groups[i];
		uint64_t ns = elapsed_ns(group->first_enabled_ns,
					 (end ? &group->end : &group->start)->enabled_ns);

		if (is_hardware(group) && ns < least_ns)
			least_ns = ns;
	}
	return least_ns;
}

static void add_values(const struct counter_group *group, uint64_t *values)
{
	unsigned int member = 0;

	for (uint32_t left = group->events.set; left; left &= left - 1, member++) {
		uint32_t earlier = setting.set & ((1u << __builtin_ctz(left)) - 1);

		values[__builtin_popcount(earlier)] +=
			group->end.value[member] - group->start.value[member];
	}
}

static void send_counts(void)
{
	uint64_t words[TRACEMARK_COUNTED_HEADER_WORDS + TRACEMARK_COST_COUNT +
		       TRACEMARK_COUNTED_TRAILER_WORDS] = { setting.set, setting.core_kinds };
	size_t count = TRACEMARK_COUNTED_HEADER_WORDS + (size_t)__builtin_popcount(setting.set);
	uint32_t hardware = setting.set & ~TRACEMARK_COSTS_SOFTWARE, seen = 0, missed = 0;
	uint64_t *enabled_ns = &words[2], *running_ns = &words[3];

	*enabled_ns = elapsed_ns(enabled_ns_at(false), enabled_ns_at(true));
	for (unsigned int i = 0; i < counters->group_count; i++) {
		const struct counter_group *group = &counters->groups[i];
		uint64_t ran_ns = elapsed_ns(group->start.running_ns, group->end.running_ns);

		add_values(group, &words[TRACEMARK_COUNTED_HEADER_WORDS]);
		if (!is_hardware(group) || !ran_ns)
			continue;
		*running_ns += ran_ns;
		seen |= group->events.set;
		missed |= hardware & ~group->events.set;
	}
	if (missed) {
		words[count++] = missed;
		words[count++] = missed & ~seen;
	}
	tracemark_probe(TRACEMARK_EXT_COUNTED, NULL, words, count, NULL, 0);
}

/* Reads in the opposite order to perf_resume(), so that the hardware counts the least of us. */
static int perf_stop(void)
{
	if (!counters || are_inherited())
		return 0;
	for (unsigned int i = counters->group_count; i--;) {
		struct counter_group *group = &counters->groups[i];

		if (!may_read(group) || tracemark_perf_read(&group->events, &group->end) < 0) {
			/* This interval is lost; the next has new counters. */
			perf_close();
			tracemark_probe_word(TRACEMARK_EXT_UNCOUNTED, EBADF);
			return 0;
		}
	}
	send_counts();
	return 0;
}

/* The inherited counters count the parent, and fork() trims the table of descriptors. */
static void perf_forked(void)
{
	perf_close();
	tracemark_prepare_out_of_reach();
}

const struct tracemark_cost_source tracemark_costs_perf = {
	.prefix = TRACEMARK_COSTS_PERF,
	.configure = perf_configure,
	.stop = perf_stop,
	.resume = perf_resume,
	.thread_ended = perf_close,
	.forked = perf_forked,
};

// SPDX-License-Identifier: MIT
/* No call here is one at which a thread can be cancelled, as read() and close() are. */
#include "lib/protocol/perf_group.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/protocol/cycle_counter.h"

#define HARDWARE(event) true, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) true, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE_CONFIG(cache, op, result)                                   \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CACHE(cache, op, result) true, PERF_TYPE_HW_CACHE, CACHE_CONFIG(cache, op, result)

static const struct generic_event {
	bool exists;
	uint32_t type, config, flags;
} generic_events[TRACEMARK_COST_COUNT] = {
	[TRACEMARK_COST_IR] = { HARDWARE(INSTRUCTIONS) },
	[TRACEMARK_COST_DR] = { CACHE(L1D, READ, ACCESS) },
	[TRACEMARK_COST_DW] = { CACHE(L1D, WRITE, ACCESS) },
	[TRACEMARK_COST_I1MR] = { CACHE(L1I, READ, MISS) },
	[TRACEMARK_COST_D1MR] = { CACHE(L1D, READ, MISS) },
	[TRACEMARK_COST_D1MW] = { CACHE(L1D, WRITE, MISS) },
	[TRACEMARK_COST_DLMR] = { CACHE(LL, READ, MISS) },
	[TRACEMARK_COST_DLMW] = { CACHE(LL, WRITE, MISS) },
	[TRACEMARK_COST_BM] = { HARDWARE(BRANCH_MISSES) },
	[TRACEMARK_COST_CYCLES] = { HARDWARE(CPU_CYCLES) },
	[TRACEMARK_COST_BRANCHES] = { HARDWARE(BRANCH_INSTRUCTIONS) },
	[TRACEMARK_COST_CACHE_REFERENCES] = { HARDWARE(CACHE_REFERENCES) },
	[TRACEMARK_COST_CACHE_MISSES] = { HARDWARE(CACHE_MISSES) },
	[TRACEMARK_COST_DTLB_MISSES] = { CACHE(DTLB, READ, MISS) },
	[TRACEMARK_COST_ITLB_MISSES] = { CACHE(ITLB, READ, MISS) },
	[TRACEMARK_COST_TASK_CLOCK] = { SOFTWARE(TASK_CLOCK) },
	[TRACEMARK_COST_CPU_CLOCK] = { SOFTWARE(CPU_CLOCK) },
	[TRACEMARK_COST_PAGE_FAULTS] = { SOFTWARE(PAGE_FAULTS) },
	[TRACEMARK_COST_MINOR_FAULTS] = { SOFTWARE(PAGE_FAULTS_MIN) },
	[TRACEMARK_COST_MAJOR_FAULTS] = { SOFTWARE(PAGE_FAULTS_MAJ) },
	[TRACEMARK_COST_CONTEXT_SWITCHES] = { SOFTWARE(CONTEXT_SWITCHES), PERF_ENCODING_IN_KERNEL },
	[TRACEMARK_COST_CPU_MIGRATIONS] = { SOFTWARE(CPU_MIGRATIONS), PERF_ENCODING_IN_KERNEL },
};

bool tracemark_perf_generic(enum tracemark_cost cost, uint32_t core_type,
			    struct perf_encoding *event)
{
	const struct generic_event *generic = &generic_events[cost];

	*event = (struct perf_encoding){ generic->type, generic->flags, generic->config };
	if (generic->type != PERF_TYPE_SOFTWARE)
		event->config |= (uint64_t)core_type << 32;
	return generic->exists;
}

static int add_member(struct perf_group *group, const struct perf_encoding *event)
{
	struct perf_member *member = &group->members[group->count];
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = !group->count,
	};
	long fd;

	perf_encoding_apply(event, &attr);
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, group->count ? group->members[0].fd : -1,
		     PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	*member = (struct perf_member){ .fd = (int)fd };
	syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &member->id);
	group->count++;
	return 0;
}

int tracemark_perf_open(struct perf_group *group, const struct perf_events *events)
{
	int ret = 0;

	*group = (struct perf_group){ .set = events->set };
	for (uint32_t left = events->set; left && !ret; left &= left - 1)
		ret = add_member(group, &events->of[__builtin_ctz(left)]);
	if (!ret && syscall(SYS_ioctl, group->members[0].fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		ret = -errno;
	if (ret < 0)
		tracemark_perf_close(group);
	return ret;
}

#ifdef __x86_64__
#define HAS_RDPMC true
#define rdpmc(counter) __builtin_ia32_rdpmc((int)(counter))
#else
#define HAS_RDPMC false
#define rdpmc(counter) 0
#endif

/* Without the page's clock, counts could not be scaled by the time that they ran. */
static bool allows_rdpmc(const struct perf_member *member)
{
	return member->page && member->page->cap_user_rdpmc && member->page->cap_user_time;
}

static void drop_descriptor(struct perf_member *member)
{
	syscall(SYS_close, member->fd);
	member->fd = -1;
}

/* A page is locked memory. Where there is no more of that, the descriptor stays. */
void tracemark_perf_map(struct perf_group *group)
{
	bool all_allow = HAS_RDPMC && !(group->set & TRACEMARK_COSTS_SOFTWARE);

	for (unsigned int i = group->count; i--;) {
		struct perf_member *member = &group->members[i];
		void *page;

		if (!i && !all_allow)
			return;
		page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, member->fd, 0);
		member->page = page == MAP_FAILED ? NULL : page;
		all_allow &= allows_rdpmc(member);
		if (member->page && (i || all_allow))
			drop_descriptor(member);
	}
	group->uses_rdpmc = all_allow;
}

static uint64_t sign_extended(uint64_t value, unsigned int width)
{
	unsigned int spare = (64 - width) % 64;

	return (uint64_t)((int64_t)(value << spare) >> spare);
}

/*
 * The kernel changes the page's lock whenever it moves the event. An index of 0 means that the
 * event is on no counter now, and then the offset is all of its count. times may be NULL.
 */
static uint64_t read_page(const volatile struct perf_event_mmap_page *page,
			  struct perf_reading *times)
{
	uint64_t value;
	uint32_t lock;

	do {
		uint32_t index;

		lock = page->lock;
		index = page->index;
		value = (uint64_t)page->offset;
		if (times) {
			uint64_t age_ns = perf_page_age_ns(page, ticks_read());

			times->enabled_ns = page->time_enabled + age_ns;
			times->running_ns = page->time_running + (index ? age_ns : 0);
		}
		if (index)
			value += sign_extended(rdpmc(index - 1), page->pmc_width);
	} while (page->lock != lock);
	return value;
}

static int read_descriptor(const struct perf_group *group, struct perf_reading *reading)
{
	struct {
		uint64_t count, enabled_ns, running_ns;
		struct {
			uint64_t value, id;
		} members[TRACEMARK_COST_COUNT];
	} got;
	size_t size = sizeof(got) - (TRACEMARK_COST_COUNT - group->count) * sizeof(got.members[0]);
	long result = syscall(SYS_read, group->members[0].fd, &got, size);

	if (result < 0)
		return -errno;
	if ((size_t)result != size || got.members[0].id != group->members[0].id)
		return -EBADF;
	reading->enabled_ns = got.enabled_ns;
	reading->running_ns = got.running_ns;
	for (unsigned int i = 0; i < group->count; i++)
		reading->value[i] = got.members[i].value;
	return 0;
}

int tracemark_perf_read(const struct perf_group *group, struct perf_reading *reading)
{
	if (!group->uses_rdpmc)
		return read_descriptor(group, reading);
	for (unsigned int i = 0; i < group->count; i++)
		reading->value[i] = read_page(group->members[i].page, i ? NULL : reading);
	return 0;
}

bool tracemark_perf_is_ours(const struct perf_member *member)
{
	uint64_t id;

	return member->fd >= 0 && !syscall(SYS_ioctl, member->fd, PERF_EVENT_IOC_ID, &id) &&
	       id == member->id;
}

void tracemark_perf_unmap(struct perf_group *group)
{
	for (unsigned int i = 0; i < group->count; i++) {
		if (group->members[i].page)
			munmap((void *)group->members[i].page, (size_t)getpagesize());
		group->members[i].page = NULL;
	}
}

void tracemark_perf_close(struct perf_group *group)
{
	for (unsigned int i = 0; i < group->count; i++)
		if (tracemark_perf_is_ours(&group->members[i]))
			drop_descriptor(&group->members[i]);
}

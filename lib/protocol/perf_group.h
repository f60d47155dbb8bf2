/* SPDX-License-Identifier: MIT */
/*
 * A group of perf events that count the calling thread, all or none at a time.
 * The command opens such groups too, to learn what the library will be able to.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_PERF_GROUP_H
#define TRACEMARK_LIB_PROTOCOL_PERF_GROUP_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/protocol/ext_costs.h"

#pragma GCC visibility push(hidden)

enum perf_encoding_flag {
	PERF_ENCODING_IN_KERNEL = 1, /* it would always read 0 if it counted only user mode */
	PERF_ENCODING_NO_GUEST = 2,
};

struct perf_encoding {
	uint32_t type, flags;
	uint64_t config, config1;
};

/* The event for each counter of a set. */
struct perf_events {
	uint32_t set;
	struct perf_encoding of[TRACEMARK_COST_COUNT];
};

/* The values are in the order of the set's bits. */
struct perf_reading {
	uint64_t enabled_ns, running_ns;
	uint64_t value[TRACEMARK_COST_COUNT];
};

/* An event lasts as long as it has a descriptor or a mapped page, so few need a descriptor. */
struct perf_member {
	int fd; /* or -1 */
	uint64_t id; /* by which we know that the descriptor is still ours */
	volatile struct perf_event_mmap_page *page; /* or NULL; a forked child does not have it */
};

struct perf_group {
	uint32_t set;
	unsigned int count;
	bool uses_rdpmc; /* reading makes no system call, and no member has a descriptor */
	struct perf_member members[TRACEMARK_COST_COUNT]; /* the leader first */
};

/*
 * The kernel's generic event for a counter, if there is one. On a hybrid CPU core_type is
 * the perf type of the cores on which it is to count; otherwise it is 0.
 */
bool tracemark_perf_generic(enum tracemark_cost cost, uint32_t core_type,
			    struct perf_encoding *event);

/* Sets the fields that say what is counted, and leaves the others. */
static inline void perf_encoding_apply(const struct perf_encoding *event,
				       struct perf_event_attr *attr)
{
	attr->type = event->type;
	attr->config = event->config;
	attr->config1 = event->config1;
	attr->exclude_kernel = !(event->flags & PERF_ENCODING_IN_KERNEL);
	attr->exclude_guest = !!(event->flags & PERF_ENCODING_NO_GUEST);
	attr->exclude_hv = 1;
}

/* Opens a set that is not empty, and starts it. Returns 0, or -errno with nothing left open. */
int tracemark_perf_open(struct perf_group *group, const struct perf_events *events);

/* Trades descriptors for pages: all if the kernel allows rdpmc, or else all but the leader's. */
void tracemark_perf_map(struct perf_group *group);

int tracemark_perf_read(const struct perf_group *group, struct perf_reading *reading);

/* A daemon may close every descriptor, and then get the same numbers for its own files. */
bool tracemark_perf_is_ours(const struct perf_member *member);

void tracemark_perf_unmap(struct perf_group *group);
void tracemark_perf_close(struct perf_group *group); /* its descriptors */

/* The time since the kernel wrote a page's times, at this reading of the cycle counter. */
static inline uint64_t perf_page_age_ns(const volatile struct perf_event_mmap_page *page,
					uint64_t ticks)
{
	unsigned int shift = page->time_shift;
	uint64_t whole = ticks >> shift, fraction = ticks - (whole << shift);

	return page->time_offset + whole * page->time_mult + (fraction * page->time_mult >> shift);
}

#pragma GCC visibility pop

#endif

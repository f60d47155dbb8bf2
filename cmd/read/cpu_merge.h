/* SPDX-License-Identifier: MIT */
/* Per-CPU ring buffers, from a file or a live kernel, merged into one stream in time order. */
#ifndef READ_CPU_MERGE_H
#define READ_CPU_MERGE_H

#include "format/subbuf.h"
#include "trace/event.h"

/* One CPU of one ftrace buffer. Embed a zeroed one, set the first four members, and add it. */
struct ring_buffer {
	s32 cpu;
	u16 buffer;

	/*
	 * Returns 1 with a sub-buffer that lasts until the next call, 0 if there is none, or
	 * -errno.
	 */
	int (*next_subbuf)(struct ring_buffer *ring, struct text *bytes);

	/* Optional, for a clock that does not count nanoseconds from zero. */
	s64 (*time_to_ns)(const struct ring_buffer *ring, u64 time);

	struct subbuf subbuf;
	struct event next; /* an EVENT_RECORD; its ts is S64_MAX while the ring is dry */
	bool begun;
	s64 lost; /* before next, and not yet sent */
	bool lost_uncounted;
	s64 lost_in_all; /* of the counts that were sent */
	bool any_uncounted;
};

/* A node of a tournament tree: the earliest ring below it. */
struct contender {
	s64 ts;
	size_t ring; /* its index */
};

/* Zero it and set kernel. Add rings with vec_push(); they stay their owner's. */
struct cpu_merge {
	struct kernel *kernel;
	VEC(struct ring_buffer *) rings;

	/* Optional: a chance to add the format for an id that the kernel does not know yet. */
	const struct record_type *(*find_type)(struct cpu_merge *merge, u16 id);

	/* What was skipped, for the owner to tell the user. */
	u64 damaged_subbufs;
	u64 unknown_records;

	VEC(struct contender) tree;
	bool started;
	s64 now_ns; /* of the last event sent */
};

/*
 * Sends EVENT_RECORD and EVENT_LOST up to until_ns, and keeps what is later for the next
 * call. Each call asks again the rings that had run dry.
 */
int cpu_merge_run(struct cpu_merge *merge, s64 until_ns, struct sink *sink);

/*
 * For rings that do not fill again: sends the next records, no more than most, and the
 * losses among them. Returns 1 while there may be more, 0 at the end, or -errno.
 */
int cpu_merge_step(struct cpu_merge *merge, u64 most, struct sink *sink);

/* When the earliest record that is being kept was written; S64_MAX if there is none. */
s64 cpu_merge_next_ns(const struct cpu_merge *merge);
void cpu_merge_release(struct cpu_merge *merge);

#endif

/* SPDX-License-Identifier: MIT */
/* Follows allocations: what is live, who made it, and how much each process has in use. */
#ifndef MODEL_MEMORY_H
#define MODEL_MEMORY_H

#include "model/model.h"

/* What one process has from malloc, or from allocators of its own. */
struct heap {
	const struct task *process;
	enum heap_kind kind;
	s64 in_use_bytes;
	struct map live; /* struct allocation by address */
};

struct allocation {
	u64 address;
	s64 size;
	s64 ts;
	struct heap *heap;
	const struct thread *thread;
	const struct call_path *path; /* of the thread's innermost block, or NULL */
	u32 site, stack;
};

/*
 * Embed a zeroed one, set the callbacks that you want, and call
 * memory_tracker_observe(). The summary must be complete, to know each process.
 */
struct memory_tracker {
	/* The block that it is made in is allocation->thread->top. */
	void (*allocated)(struct memory_tracker *self, const struct allocation *allocation);
	/* cause is its free, an exec, or an allocation at its address after a free was lost. */
	void (*freed)(struct memory_tracker *self, const struct allocation *allocation,
		      const struct event *cause);
	/* A realloc() failed: what was just freed is live again. */
	void (*kept)(struct memory_tracker *self, const struct allocation *allocation);
	/* After each change, the heap's bytes in use as an EVENT_COUNTER of the changing thread. */
	void (*counter)(struct memory_tracker *self, const struct event *counter);

	struct map heaps; /* struct heap by task_key() of the process, and kind */
	u64 unmatched_frees; /* of what was allocated unseen, as before a fork */

	struct observer observer;
	str_id counter_names[HEAP_CUSTOM + 1];
	VEC(struct allocation) last_freed; /* by thread index */
};

static inline bool memory_is_recorded(const struct trace *trace)
{
	return trace_has(trace, EVENT_ALLOC);
}

void memory_tracker_observe(struct memory_tracker *tracker, struct model *model);
void memory_tracker_release(struct memory_tracker *tracker);

/* Visits what is live now, in no useful order. */
void memory_tracker_for_each(struct memory_tracker *tracker,
			     void (*visit)(struct memory_tracker *tracker,
					   const struct allocation *allocation));

#endif

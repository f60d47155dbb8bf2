/* SPDX-License-Identifier: MIT */
/* Finds the work that a block which is marked as a wait was waiting for. */
#ifndef ANALYZE_EXPLAIN_SPINS_H
#define ANALYZE_EXPLAIN_SPINS_H

#include "model/model.h"

#define ENDED_BLOCKS_KEPT 256

struct ended_block {
	const struct task *thread;
	s64 start_ns, end_ns;
};

/* Embed a zeroed one, and set the callback, which comes a little after a spin's end. */
struct spin_tracker {
	void (*ended)(struct spin_tracker *self, const struct ended_block *spin);

	struct observer observer;
	bool has_waits; /* a marked wait has begun */
	VEC(struct ended_block) spins; /* whose callback is still to come */
	struct map cpu_waits; /* by the index of their thread */
	struct map waits_before; /* the same, by the serial of the open block that followed */
	u64 ended_count;
	struct ended_block ring[ENDED_BLOCKS_KEPT];
};

void spin_tracker_observe(struct spin_tracker *tracker, struct model *model);
void spin_tracker_release(struct spin_tracker *tracker);

/* Calls back now for the spins that had ended by then. */
void spin_tracker_flush(struct spin_tracker *tracker, s64 ns);

/* For the callback. NULL if no other thread's block accounts for the spin. */
const struct ended_block *spin_find_work(const struct spin_tracker *tracker,
					 const struct ended_block *spin);

#endif

/* SPDX-License-Identifier: MIT */
/* Notices merged inputs that put two threads on one CPU at once. */
#ifndef ORDER_CPU_CONFLICT_H
#define ORDER_CPU_CONFLICT_H

#include "order/member.h"

/* A zeroed one is ready. */
struct cpu_conflicts {
	struct map running; /* by input and CPU, the slice since the last switch */
	VEC(struct input_slice) ended; /* by CPU, the last of any input */
	bool found;
};

/* Takes each EVENT_SWITCH and EVENT_LOST in time order, and warns of the first conflict. */
void cpu_conflicts_put(struct cpu_conflicts *conflicts, const struct member *input,
		       const struct event *event);
void cpu_conflicts_release(struct cpu_conflicts *conflicts);

#endif

/* SPDX-License-Identifier: MIT */
/* The reasons and stacks of the timeline's waits. Waits that agree in both share one entry. */
#ifndef HTML_WAITS_H
#define HTML_WAITS_H

#include "analyze/explain/kernel_reason.h"
#include "model/model.h"

/* Set reasons.trace in a zeroed one. */
struct wait_kinds {
	struct kernel_reasons reasons;
	struct map by_key;
	VEC(struct wait_kind *) kinds;
};

/* The key of the interval's entry; 0 if it is no wait, or nothing is known of it. */
u32 wait_kinds_add(struct wait_kinds *waits, const struct state_interval *interval);

/* As Waits in page/types.d.ts. */
void wait_kinds_write(struct wait_kinds *waits, struct buf *out);
void wait_kinds_release(struct wait_kinds *waits);

#endif

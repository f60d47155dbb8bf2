/* SPDX-License-Identifier: MIT */
/* Adds to a cause what stacks and clocks say: its function and line, and a finer reason. */
#ifndef ANALYZE_EXPLAIN_LOCATE_H
#define ANALYZE_EXPLAIN_LOCATE_H

#include "analyze/explain/breakdown.h"

/* usual is the same activity in typical_frames frames together, or NULL. */
void cause_locate(struct kernel_reasons *reasons, const struct breakdown_entry *entry,
		  const struct breakdown_entry *usual, u64 typical_frames, struct cause *cause);

#endif

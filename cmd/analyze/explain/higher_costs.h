/* SPDX-License-Identifier: MIT */
/* The misses and faults of a slow frame that were well above the usual, and where they grew. */
#ifndef ANALYZE_EXPLAIN_HIGHER_COSTS_H
#define ANALYZE_EXPLAIN_HIGHER_COSTS_H

#include "analyze/explain/explain.h"
#include "analyze/explain/kernel_reason.h"

struct frame_totals;

/* A bit for each cost column that counts trouble, not work. */
u32 trouble_columns(const struct trace *trace);

/* Keeps the part of a sample that is in those columns. It must lie in a block. */
void frame_totals_add_cost_sample(struct frame_totals *totals, const struct trace *trace,
				  u32 columns, const struct cost_sample *sample);

/* Sets the costs of a cause, from the self costs of its block. */
void cause_find_higher_costs(struct cause *cause, struct kernel_reasons *reasons,
			     const struct frame_totals *slow, const struct frame_totals *typical);

#endif

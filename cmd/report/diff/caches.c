// SPDX-License-Identifier: MIT
/* Misses can be compared only between runs on the same caches. */
#include "report/diff/diff.h"

#define SAME_ON_ANY_CACHES "Ir|Dr|Dw|Bc|Bcm|Bi|Bim|Bm|Ge"

static u32 costs_that_depend_on_caches(const struct trace *trace)
{
	u32 measured = 0, derived = 0;

	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		if ((column->source == COST_SIMULATED || column->source == COST_HARDWARE) &&
		    !text_is_one_of(trace_text(trace, column->name), SAME_ON_ANY_CACHES))
			measured |= BIT(i);
	}
	for (u32 i = 0; i < trace->cost_column_count; i++)
		if (trace->cost_columns[i].terms & measured)
			derived |= BIT(i);
	return measured | derived;
}

/* NULL if the file does not say. */
static const char *caches_of(const struct trace *trace)
{
	for (u32 i = 0; i < trace->cost_column_count; i++)
		if (trace->cost_columns[i].source == COST_HARDWARE)
			return "a real CPU's";
	return trace_meta(trace, META_SIMULATED_CACHES);
}

int diff_check_caches(struct diff *diff, struct error *err)
{
	const char *base = caches_of(diff->runs[BASE].trace), *new = caches_of(diff->trace);
	u32 dependent = diff->judged_costs & costs_that_depend_on_caches(diff->trace);
	bool is_asked_to = diff->options.is_gate || diff->options.judge;

	if (!base || !new || !strcmp(base, new) || !dependent)
		return 0;
	diff->judged_costs &= ~dependent;
	if (!is_asked_to && (diff->judged_costs || diff->judges_time)) {
		trace_warn(
			diff->trace,
			"misses are not judged, as the caches differ: %s in the base, %s in the new run",
			base, new);
		return 0;
	}
	error_describe(
		err, -EINVAL,
		"cannot judge misses, as the caches differ: %s in the base, %s in the new run",
		base, new);
	return error_hint(
		err,
		"simulate both with the same caches in VALGRIND_OPTS, or go by instructions: --judge Ir");
}

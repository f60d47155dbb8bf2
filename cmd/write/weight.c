// SPDX-License-Identifier: MIT
#include "write/weight.h"

#include "report/call_graph.h"

static const char *const state_keys[STATE_COUNT] = {
	[STATE_RUNNING] = "running",   [STATE_RUNNABLE] = "runnable", [STATE_BLOCKED] = "blocked",
	[STATE_GPU_WAIT] = "gpu_wait", [STATE_UNKNOWN] = "unknown",
};

/* "self_running_ns" gives "running", and "self_costs.D1mr" gives "D1mr". */
static struct text bare_key(const char *key)
{
	struct text bare = text_of(key);
	size_t unit = strlen("_ns");

	if (bare.len > unit && !strcmp(key + bare.len - unit, "_ns"))
		bare.len -= unit;
	text_take_prefix(&bare, "self_");
	text_take_prefix(&bare, "costs.");
	return bare;
}

static bool state_is_known(const struct trace *trace, enum thread_state state)
{
	return times_known(trace, &(struct times){ 0 }, state) != TIME_UNKNOWN;
}

static bool choose(struct weight *weight, enum weight_kind kind, int index, const char *title)
{
	weight->kind = kind;
	weight->index = index;
	weight->title = title;
	return true;
}

static bool choose_cost(struct weight *weight, int column)
{
	const struct trace *trace = weight->trace;

	return column >= 0 && (u32)column < trace->cost_column_count &&
	       choose(weight, WEIGHT_COST, column,
		      trace_string(trace, trace->cost_columns[column].name));
}

static bool is_profile(const struct trace *trace)
{
	return !trace_has_spans(trace) && trace->cost_column_count;
}

static bool choose_default(struct weight *weight)
{
	if (!is_profile(weight->trace))
		return choose(weight, WEIGHT_TIME, 0, "time");
	return choose_cost(weight, max(cost_column_find(weight->trace, text_of("CEst")), 0));
}

static bool choose_by_key(struct weight *weight, const char *key)
{
	const struct trace *trace = weight->trace;
	struct text bare = bare_key(key);

	if (choose_cost(weight, cost_column_find(trace, bare)))
		return true;
	if (is_profile(trace))
		return false;
	if (text_is(bare, "time") || text_is(bare, "self") || text_is(bare, "total"))
		return choose(weight, WEIGHT_TIME, 0, "time");
	if (text_is(bare, "count"))
		return choose(weight, WEIGHT_COUNT, 0, "count");
	for (int state = 0; state < STATE_COUNT; state++)
		if (text_is(bare, state_keys[state]) && state_is_known(trace, state))
			return choose(weight, WEIGHT_STATE, state, state_keys[state]);
	return false;
}

static int no_such_weight(const struct trace *trace, const char *key, struct error *err)
{
	struct buf keys = { 0 };

	if (!is_profile(trace)) {
		buf_put_string(&keys, " time count");
		for (int state = 0; state < STATE_COUNT; state++)
			if (state_is_known(trace, state))
				buf_printf(&keys, " %s", state_keys[state]);
	}
	for (u32 i = 0; i < trace->cost_column_count; i++)
		buf_printf(&keys, " %s", trace_string(trace, trace->cost_columns[i].name));
	error_describe(err, REPORT_MISUSE, "%s has no column \"%s\" to weigh by", trace->name, key);
	error_hint(err, "its columns are:%s", buf_string(&keys));
	buf_release(&keys);
	return error_code(err);
}

int weight_prepare(struct weight *weight, const struct conversion *conversion)
{
	struct trace *trace = conversion->trace;
	const char *key = conversion->weight;
	struct error *err = conversion->err;

	if (!trace_has_calls(trace)) {
		error_describe(err, -ENODATA, "%s has no blocks, so no call stacks", trace->name);
		return error_hint(err, "\"tracemark info\" lists what it holds");
	}
	cost_columns_add_derived(trace);
	weight->trace = trace;
	if (key ? choose_by_key(weight, key) : choose_default(weight))
		return 0;
	return no_such_weight(trace, key, err);
}

static s64 cost_of(const struct weight *weight, const struct costs *measured)
{
	struct costs costs = *measured;

	costs_derive(weight->trace, &costs);
	if (!(costs.known & BIT(weight->index)))
		return 0;
	return (s64)min(costs.value[weight->index], (u64)S64_MAX);
}

static s64 weigh(const struct weight *weight, const struct totals *totals, bool self)
{
	const struct times *times = self ? &totals->self_times : &totals->times;

	switch (weight->kind) {
	case WEIGHT_TIME:
		return times_total(times);
	case WEIGHT_STATE:
		return times_known(weight->trace, times, weight->index);
	case WEIGHT_COUNT:
		return (s64)totals->count;
	default:
		if (!totals->costs)
			return 0;
		return cost_of(weight, self ? &totals->costs->self : &totals->costs->total);
	}
}

s64 weight_self(const struct weight *weight, const struct totals *totals)
{
	return weigh(weight, totals, true);
}

s64 weight_total(const struct weight *weight, const struct totals *totals)
{
	return weigh(weight, totals, false);
}

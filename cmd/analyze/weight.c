// SPDX-License-Identifier: MIT
#include "analyze/weight.h"

#include "analyze/call_graph.h"

/* "self_running_ns" gives "running", and "self_costs.D1mr" gives "D1mr". */
static struct text bare_key(const char *key)
{
	struct text bare = text_of(key);

	text_take_suffix(&bare, "_ns");
	text_take_prefix(&bare, "self_");
	text_take_prefix(&bare, "costs.");
	return bare;
}

static void list_span_weights(weight_list *weights, const struct trace *trace)
{
	vec_push(weights, (struct weight){ trace, "time", WEIGHT_TIME });
	for (int state = 0; state < STATE_COUNT; state++)
		if (times_known(trace, &(struct times){ 0 }, state) != TIME_UNKNOWN)
			vec_push(weights, (struct weight){ trace, thread_state_name(state),
							   WEIGHT_STATE, state });
}

void weights_list(weight_list *weights, struct trace *trace)
{
	if (trace_has_call_tree(trace))
		list_span_weights(weights, trace);
	cost_columns_add_derived(trace);
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const char *name = trace_string(trace, trace->cost_columns[i].name);

		vec_push(weights, (struct weight){ trace, name, WEIGHT_COST, (int)i });
	}
}

static const struct weight *find(const weight_list *weights, struct text key)
{
	vec_for_each(weight, weights) {
		if (text_is(key, weight->key))
			return weight;
	}
	return NULL;
}

/* Without blocks, time would be mostly the sleep of idle threads. */
const struct weight *weight_default(const weight_list *weights, const struct trace *trace)
{
	const struct weight *weight = NULL;

	if (!trace_has_spans(trace) && trace_has(trace, EVENT_SAMPLE))
		weight = find(weights, text_of(thread_state_name(STATE_RUNNING)));
	return weight				      ?:
		       find(weights, text_of("time")) ?:
		       find(weights, text_of("CEst")) ?:
							weights->items;
}

static const struct weight *choose(const weight_list *weights, const char *key)
{
	const struct weight *time = find(weights, text_of("time"));
	struct text bare = bare_key(key);

	return text_is(bare, "self") || text_is(bare, "total") ? time : find(weights, bare);
}

static int no_such_weight(const weight_list *weights, const struct trace *trace, const char *key,
			  struct error *err)
{
	struct buf keys = { 0 };

	vec_for_each(weight, weights)
		buf_put_listed(&keys, weight->key);
	error_describe(err, ERROR_MISUSE, "%s has no column \"%s\" to weigh by", trace->name,
		       key ? key : "time");
	error_hint(err, "it has %s", buf_string(&keys));
	buf_release(&keys);
	return error_code(err);
}

static int nothing_to_weigh(const struct trace *trace, struct error *err)
{
	error_describe(err, -ENODATA, "%s has no blocks, so no call stacks", trace->name);
	return error_hint(err, "\"tracemark info\" lists what it holds");
}

int weight_prepare(struct weight *weight, struct trace *trace, const char *key, struct error *err)
{
	weight_list weights = { 0 };
	const struct weight *chosen;
	int ret = 0;

	if (!trace_has_calls(trace) && !trace_has_call_tree(trace))
		return nothing_to_weigh(trace, err);
	weights_list(&weights, trace);
	if (trace_has_spans(trace))
		vec_push(&weights, (struct weight){ trace, "count", WEIGHT_COUNT });
	chosen = key ? choose(&weights, key) : weight_default(&weights, trace);
	if (chosen)
		*weight = *chosen;
	else
		ret = no_such_weight(&weights, trace, key, err);
	vec_release(&weights);
	return ret;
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
		return cost_of(weight,
			       self ? self_costs_of(totals->costs) : total_costs_of(totals->costs));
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

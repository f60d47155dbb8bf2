// SPDX-License-Identifier: MIT
#include "report/run_stats.h"

#include "base/alloc.h"

static struct view_run *run_of(struct observer *observer)
{
	return container_of(observer, struct view_run, observer);
}

static struct block_moments *moments_of(struct run_stats *stats, str_id name)
{
	return map_get_or_new(&stats->moments, name, 0, sizeof(struct block_moments));
}

static void add_cost_moments(const struct trace *trace, struct block_moments *moments,
			     struct costs costs)
{
	if (!moments->costs)
		moments->costs = xcalloc(COST_COLUMNS_MAX, sizeof(*moments->costs));
	costs_derive(trace, &costs);
	costs_for_each(i, &costs)
		moments_add(&moments->costs[i], (double)costs.value[i]);
}

static void add_moments(struct run_stats *stats, str_id name, const struct span *span)
{
	struct block_moments *moments = moments_of(stats, name);

	moments_add(&moments->time, (double)(span->end_ns - span->start_ns));
	if (trace_has(stats->trace, EVENT_SWITCH) && !span->times.ns[STATE_UNKNOWN]) {
		moments_add(&moments->running, (double)span->times.ns[STATE_RUNNING]);
		moments->running_times.kept_by_all = &stats->running_times_kept;
		distribution_add(&moments->running_times, span->times.ns[STATE_RUNNING]);
	}
	if (span->costs.known)
		add_cost_moments(stats->trace, moments, span->costs);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct run_stats *stats = run_of(self)->context;

	span = selection_part(run_of(self)->selection, span);
	if (!span)
		return;
	block_set_add(&stats->blocks, span);
	if (!(span->flags & SPAN_INCOMPLETE))
		add_moments(stats, span->name, span);
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct run_stats *stats = run_of(self)->context;
	struct block_stats *frames =
		block_set_for_frame(&stats->blocks, stats->trace, run_of(self)->selection, frame);
	const struct span *span;

	if (!frames)
		return;
	span = frame_meter_read(&stats->frames, frame);
	block_stats_add(&stats->blocks, frames, span, true);
	add_moments(stats, frames->name, span);
}

static void on_event(struct observer *self, const struct event *event)
{
	struct run_stats *stats = run_of(self)->context;
	struct block_stats *function;

	if (event->kind != EVENT_PROFILE_SELF || !event->costs ||
	    !selection_has_name(run_of(self)->selection, trace_text(stats->trace, event->name)))
		return;
	function = block_set_get(&stats->blocks, event->name);
	block_costs_add_part(&function->totals.costs, COSTS_SELF, event->costs);
}

static void on_cost_sample(struct observer *self, const struct cost_sample *sample)
{
	struct run_stats *stats = run_of(self)->context;

	if (selection_has_cost_sample(run_of(self)->selection, sample))
		block_costs_add_part(&stats->whole.totals.costs, COSTS_SELF, sample->costs);
}

static int collector_start(struct view_run *run)
{
	struct run_stats *stats = run->context;

	frame_meter_observe(&stats->frames, run->observer.model);
	if (stats->counts_lateness && trace_shows_lateness(run->trace))
		lateness_stats_observe(&stats->late, run->observer.model, run->selection);
	cost_columns_add_derived(run->trace);
	if (trace_has(run->trace, EVENT_PROFILE_SELF))
		run->observer.event = on_event;
	if (!trace_has_spans(run->trace) && !run->selection->name)
		run->observer.cost_sample = on_cost_sample;
	return 0;
}

int run_stats_collect(struct run_stats *stats, const struct report *report, struct error *err)
{
	static const struct view collector = {
		.observer = { .span_end = on_span_end, .frame_end = on_frame_end },
		.start = collector_start,
	};
	struct report_item item = { .view = &collector, .context = stats };

	stats->trace = capture_trace(report->capture);
	return report_run(report, &item, 1, err);
}

static void moments_free(void *value)
{
	struct block_moments *moments = value;

	distribution_release(&moments->running_times);
	free(moments->costs);
	free(moments);
}

void run_stats_release(struct run_stats *stats)
{
	frame_meter_release(&stats->frames);
	block_set_release(&stats->blocks);
	totals_release(&stats->whole.totals);
	lateness_stats_release(&stats->late);
	map_release(&stats->moments, moments_free);
}

struct block_moments *run_stats_moments(const struct run_stats *stats, str_id name)
{
	static struct block_moments none;
	struct block_moments *moments = map_get(&stats->moments, name, 0);

	return moments ? moments : &none;
}

// SPDX-License-Identifier: MIT
#include "analyze/line_totals.h"

#include "analyze/stack_functions.h"
#include "base/units.h"

/* Leaves room for time, and for a cost that the user sorts by. */
#define COST_MEASURES_MAX (MEASURES_MAX - 2)

u32 stack_own_line(struct trace *trace, u32 id)
{
	struct stack stack = stack_to_show(trace, id, false, NULL);
	size_t own = stack_own_frame(trace, stack);
	u32 frame = stack.depth ? stack.sites[own < stack.depth ? own : 0] : 0;
	struct site site = trace_site(trace, site_function_or_object(trace, frame));

	site.line = site.file ? trace_site(trace, frame).line : 0;
	return trace_intern_site(trace, site);
}

void site_put_place(struct buf *out, const struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);

	buf_put_text(out, text_base_name(text_of(trace_string(trace, site.file ?: site.object))));
	if (site.line)
		buf_printf(out, ":%u", site.line);
}

void site_put_function_and_place(struct buf *out, const struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);
	const char *function = trace_string(trace, site.function);

	buf_put_string(out, function);
	/* "[libz.so.1]" names its object already. */
	if (!site.file && (!site.object || *function == '['))
		return;
	buf_put_string(out, " (");
	site_put_place(out, trace, id);
	buf_put_byte(out, ')');
}

static struct line_totals *line_of_site(struct line_set *set, str_id block, u32 site)
{
	struct line_totals *line = map_get_or_new(&set->by_line, block, site, sizeof(*line));

	line->block = block;
	line->site = site;
	return line;
}

static struct line_totals *line_at(struct line_set *set, struct trace *trace, str_id block,
				   u32 stack)
{
	u32 *site = vec_at(&set->sites, stack);

	*site = *site ?: stack_own_line(trace, stack);
	return line_of_site(set, block, *site);
}

void line_set_add_costs(struct line_set *set, struct trace *trace, str_id block,
			const struct cost_sample *sample)
{
	costs_add(&line_at(set, trace, block, sample->stack)->costs, sample->costs);
	costs_for_each(i, sample->costs)
		set->cost_samples[i]++;
}

void line_totals_add(struct line_totals *sum, const struct line_totals *more)
{
	costs_add(&sum->costs, &more->costs);
	sum->running_ns = add_saturating(sum->running_ns, more->running_ns);
	sum->samples += more->samples;
}

void line_set_merge(struct line_set *set, const struct line_set *more)
{
	map_for_each(slot, &more->by_line) {
		const struct line_totals *line = slot->value;

		line_totals_add(line_of_site(set, line->block, line->site), line);
	}
	for (size_t i = 0; i < COST_COLUMNS_MAX; i++)
		set->cost_samples[i] += more->cost_samples[i];
}

void line_set_clear(struct line_set *set)
{
	map_release(&set->by_line, free);
	*set = (struct line_set){ .sites = set->sites };
}

static void warn_of_left_out(const struct costs *costs, struct trace *trace)
{
	int first = __builtin_ctz(costs->known);

	trace_warn(
		trace,
		"lines with %s %s are left out: those of a profile, or written out as a process exited, have no thread or time",
		format_count((s64)min(costs->value[first], S64_MAX)).text,
		measure_name(trace, first));
}

void line_set_finish(struct line_set *set, struct trace *trace)
{
	if (set->left_out.known)
		warn_of_left_out(&set->left_out, trace);
	cost_columns_add_derived(trace);
	map_for_each(slot, &set->by_line)
		line_totals_add(&set->all, slot->value);
	map_for_each(slot, &set->by_line) {
		struct line_totals *line = slot->value;

		line->costs.known = set->all.costs.known;
		costs_derive(trace, &line->costs);
	}
	costs_derive(trace, &set->all.costs);
}

void line_set_release(struct line_set *set)
{
	map_release(&set->by_line, free);
	vec_release(&set->sites);
}

static bool is_in_block(struct line_collector *collector, const struct span *span)
{
	return block_filter_keeps(&collector->blocks, model_trace(collector->observer.model), span);
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct line_collector *collector = container_of(self, struct line_collector, observer);
	struct line_totals *line;

	if (!selection_has_time(collector->selection, sample->ts) ||
	    !selection_has_thread(collector->selection, sample->thread) ||
	    !is_in_block(collector, sample->span))
		return;
	line = line_at(collector->lines, model_trace(self->model),
		       sample->span ? sample->span->name : 0, sample->stack);
	line->running_ns = add_saturating(line->running_ns, sample->period_ns);
	line->samples++;
}

static void on_cost_sample(struct observer *self, const struct cost_sample *sample)
{
	struct line_collector *collector = container_of(self, struct line_collector, observer);

	if (!is_in_block(collector, sample->span))
		return;
	if (selection_has_cost_sample(collector->selection, sample))
		line_set_add_costs(collector->lines, model_trace(self->model),
				   sample->span ? sample->span->name : 0, sample);
	else if (!sample->thread)
		costs_add(&collector->lines->left_out, sample->costs);
}

void line_collector_observe(struct line_collector *collector, struct line_set *lines,
			    struct model *model, const struct selection *selection,
			    const char *block)
{
	*collector = (struct line_collector){
		.observer = { .sample = on_sample, .cost_sample = on_cost_sample },
		.lines = lines,
		.selection = selection,
		.blocks.pattern = block,
	};
	model_observe(model, &collector->observer);
}

void line_collector_release(struct line_collector *collector)
{
	block_filter_release(&collector->blocks);
}

static bool has_cost(const struct line_set *set, int cost)
{
	return cost >= 0 && (set->all.costs.known & BIT(cost));
}

bool line_set_has(const struct line_set *set, int measure)
{
	return measure == MEASURE_TIME ? set->all.samples > 0 : has_cost(set, measure);
}

bool line_set_has_estimates(const struct line_set *set, const struct trace *trace)
{
	/* A profile's lines are counted, whatever its columns are. */
	if (!trace_has(trace, EVENT_COST_SAMPLE))
		return false;
	for (u32 i = 0; i < trace->cost_column_count; i++)
		if (set->cost_samples[i] && !cost_is_simulated(trace, i))
			return true;
	return false;
}

u64 line_amount(const struct line_totals *line, int measure)
{
	return measure == MEASURE_TIME ? (u64)line->running_ns : line->costs.value[measure];
}

double line_percent(const struct line_set *set, const struct line_totals *line, int measure)
{
	u64 all = line_amount(&set->all, measure);

	return all ? 100 * (double)line_amount(line, measure) / (double)all : 0;
}

struct measures line_set_measures(const struct line_set *set, const struct trace *trace)
{
	static const char *const usual[] = { "L1m", "L2m", "LLm", "CEst" };
	struct costs others = { .known = set->all.costs.known };
	struct measures measures = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		int cost = cost_column_find(trace, text_of(usual[i]));

		if (!has_cost(set, cost))
			continue;
		measures.items[measures.count++] = cost;
		others.known &= ~(BIT(cost) | trace->cost_columns[cost].terms);
		if (!strcmp(usual[i], "CEst"))
			others.known = 0;
	}
	costs_for_each(cost, &others)
		if (measures.count < COST_MEASURES_MAX)
			measures.items[measures.count++] = (int)cost;
	if (line_set_has(set, MEASURE_TIME))
		measures.items[measures.count++] = MEASURE_TIME;
	return measures;
}

int line_set_main_measure(const struct line_set *set, const struct trace *trace)
{
	struct measures measures = line_set_measures(set, trace);
	int estimate = cost_column_find(trace, text_of("CEst"));

	if (line_set_has(set, estimate))
		return estimate;
	return measures.count ? measures.items[0] : -ENOENT;
}

const char *measure_name(const struct trace *trace, int measure)
{
	return measure == MEASURE_TIME ? "time" :
					 trace_string(trace, trace->cost_columns[measure].name);
}

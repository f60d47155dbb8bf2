// SPDX-License-Identifier: MIT
#include "write/callgrind_lines.h"

#include "analyze/line_totals.h"
#include "analyze/stack_functions.h"
#include "base/alloc.h"

struct line_owner {
	struct costs sampled, given; /* the sums of its lines, before and after fit() */
};

static struct line_owner *owner_named(struct cost_lines *lines, str_id name)
{
	return map_get_or_new(&lines->owners, name, 0, sizeof(struct line_owner));
}

static struct cost_line *add_line(struct cost_lines *lines, str_id owner, u32 site,
				  const struct costs *costs)
{
	struct cost_line *line = map_get_or_new(&lines->by_place, owner, site, sizeof(*line));

	if (!line->site) {
		*line = (struct cost_line){ .owner = owner, .site = site };
		vec_push(&lines->sorted, line);
	}
	costs_add(&line->costs, costs);
	costs_add(&owner_named(lines, owner)->sampled, costs);
	return line;
}

void cost_lines_add_sample(struct cost_lines *lines, const struct cost_sample *sample)
{
	u32 site = stack_own_line(lines->trace, sample->stack);

	if (site)
		add_line(lines, sample->span ? sample->span->name : 0, site, sample->costs);
}

void cost_lines_add_own(struct cost_lines *lines, str_id function, u32 site,
			const struct costs *costs)
{
	if (function && site)
		add_line(lines, function, site, costs)->function = function;
}

/* The samples of a counter are estimates, and may come to more than the block counted. */
static void fit(struct cost_lines *lines, struct cost_line *line, const struct call_graph *graph)
{
	const struct calls *calls = map_get(&graph->blocks, line->owner, 0);
	const struct costs *self = self_costs_of(calls ? calls->totals.costs : NULL);
	struct line_owner *owner = owner_named(lines, line->owner);

	line->costs.known &= self->known;
	costs_for_each(i, &line->costs) {
		u64 *value = &line->costs.value[i];

		if (owner->sampled.value[i] > self->value[i])
			*value = (u64)((double)*value / (double)owner->sampled.value[i] *
				       (double)min(self->value[i], S64_MAX));
		*value = min(*value, self->value[i] - owner->given.value[i]);
	}
	costs_add(&owner->given, &line->costs);
}

/* The graph goes by names. A block that is named after the function stands for it. */
static str_id function_name(struct trace *trace, const struct cost_line *line)
{
	struct site site = trace_site(trace, site_function(trace, line->site));
	str_id place = site.file ?: site.object, name;
	char *text;

	if (site.function == line->owner || !trace_span_count(trace, site.function))
		return site.function;
	text = xasprintf("%s (%s)", trace_string(trace, site.function),
			 place ? trace_string(trace, place) : "???");
	name = trace_intern(trace, text_of(text));
	free(text);
	return name;
}

static void add_call(struct cost_lines *lines, const struct cost_line *line,
		     struct call_graph *graph)
{
	struct event call = { .kind = EVENT_PROFILE_CALL,
			      .name = line->owner ?:
					      trace_intern(lines->trace, text_of(NO_BLOCK_NAME)),
			      .costs = &line->costs,
			      .call.callee = line->function };

	call_graph_add_event(graph, &call);
}

static bool is_header(struct text path)
{
	const char *dot = path.len ? memrchr(path.ptr, '.', path.len) : NULL;

	return !dot || dot[1] == 'h';
}

/* A function's first line tells its file, so inlined ones come last. */
static int compare_lines(const void *left, const void *right, void *trace)
{
	const struct cost_line *a = *(const struct cost_line *const *)left;
	const struct cost_line *b = *(const struct cost_line *const *)right;
	struct site a_site = trace_site(trace, a->site), b_site = trace_site(trace, b->site);

	return compare(a->function, b->function)	     ?:
		       compare(a->is_inlined, b->is_inlined) ?:
		       compare(a_site.file, b_site.file)     ?:
		       compare(a_site.line, b_site.line)     ?:
							       compare(a->owner, b->owner);
}

void cost_lines_finish(struct cost_lines *lines, struct call_graph *graph)
{
	struct trace *trace = lines->trace;

	vec_for_each(each, &lines->sorted) {
		struct cost_line *line = *each;

		line->is_inlined = is_header(trace_text(trace, trace_site(trace, line->site).file));
		line->function = line->function ?: function_name(trace, line);
		if (line->owner)
			fit(lines, line, graph);
		else
			block_costs_add_part(&graph->all.costs, COSTS_SELF, &line->costs);
		if (line->function != line->owner)
			add_call(lines, line, graph);
	}
	if (lines->sorted.count)
		qsort_r(lines->sorted.items, lines->sorted.count, sizeof(struct cost_line *),
			compare_lines, trace);
}

void cost_lines_subtract(const struct cost_lines *lines, str_id name, struct costs *self)
{
	const struct line_owner *owner = map_get(&lines->owners, name, 0);

	if (!owner)
		return;
	costs_for_each(i, self)
		self->value[i] -= owner->given.value[i];
}

void cost_lines_release(struct cost_lines *lines)
{
	map_release(&lines->by_place, free);
	map_release(&lines->owners, free);
	vec_release(&lines->sorted);
}

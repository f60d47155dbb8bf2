// SPDX-License-Identifier: MIT
/* Chooses the costly lines, and gathers those that lie close together into excerpts. */
#include "report/annotate/annotate.h"

/* Unless the user says how many, a line needs this part of the costliest one's share. */
#define WEIGHT_RATIO_MIN 0.01

/* All of three misses is no reason to show a line. */
#define TOTAL_MIN 1000

struct annotate_run {
	struct view_run run;
	struct line_collector collector;
};

typedef VEC(struct annotated_line *) annotated_list;

static int collector_start(struct view_run *run)
{
	struct annotation *annotation = run->context;

	line_collector_observe(&container_of(run, struct annotate_run, run)->collector,
			       &annotation->lines, run->observer.model, run->selection,
			       annotation->options->block);
	return 0;
}

static void collector_release(struct view_run *run)
{
	line_collector_release(&container_of(run, struct annotate_run, run)->collector);
}

static int refuse_empty(const struct annotation *annotation, struct error *err)
{
	const struct trace *trace = annotation->trace;
	const char *block = annotation->options->block;

	if (!trace_has_lines(trace)) {
		error_describe(err, -ENOENT, "%s has no samples, and no costs by line",
			       trace->name);
		return error_hint(
			err,
			"record with --cache; for time, record where perf events work (see \"tracemark doctor\")");
	}
	if (block)
		error_describe(err, -ENOENT, "no sample or cost of a line lies in a block \"%s\"",
			       block);
	else
		error_describe(err, -ENOENT, "no sample or cost of a line lies in the selection");
	return error_hint(err, "\"tracemark report --view lines\" lists all, with their blocks");
}

static int refuse_sort(const struct annotation *annotation, struct error *err)
{
	struct buf names = { 0 };

	for (int measure = 0; measure <= MEASURE_TIME; measure++)
		if (line_set_has(&annotation->lines, measure))
			buf_put_listed(&names, measure_name(annotation->trace, measure));
	error_describe(err, ERROR_MISUSE, "cannot sort by \"%s\", which is not known by line",
		       annotation->options->sort);
	error_hint(err, "the lines have %s", buf_string(&names));
	buf_release(&names);
	return error_code(err);
}

static int choose_measures(struct annotation *annotation, struct error *err)
{
	struct text name = text_of(annotation->options->sort);
	struct measures *measures = &annotation->measures;

	*measures = line_set_measures(&annotation->lines, annotation->trace);
	annotation->sort = line_set_main_measure(&annotation->lines, annotation->trace);
	if (!measures->count)
		return refuse_empty(annotation, err);
	if (!name.ptr)
		return 0;
	text_take_prefix(&name, "self_");
	annotation->sort = text_is_one_of(name, "time|running|running_ns") ?
				   MEASURE_TIME :
				   cost_column_find(annotation->trace, name);
	if (!line_set_has(&annotation->lines, annotation->sort))
		return refuse_sort(annotation, err);
	for (size_t i = 0; i < measures->count; i++)
		if (measures->items[i] == annotation->sort)
			return 0;
	measures->items[measures->count++] = annotation->sort;
	return 0;
}

/* Unless the user named a measure, a line is as costly as its largest share. */
static double weight_of(const struct annotation *annotation, const struct line_totals *line)
{
	double weight = line_percent(&annotation->lines, line, annotation->sort);

	for (size_t i = 0; i < annotation->measures.count && !annotation->options->sort; i++) {
		int measure = annotation->measures.items[i];

		if (line_amount(&annotation->lines.all, measure) >= TOTAL_MIN)
			weight = max(weight, line_percent(&annotation->lines, line, measure));
	}
	return weight;
}

static void add_part(struct annotation *annotation, const struct line_totals *part)
{
	struct site site = trace_site(annotation->trace, part->site);
	struct annotated_line *line =
		map_get_or_new(&annotation->by_line, site.line ? site.file : 0,
			       site.line ?: part->site, sizeof(*line));
	double weight = weight_of(annotation, part);

	line->blocks_differ |= line->sum.site && line->sum.block != part->block;
	if (!line->sum.site || weight > line->largest_part) {
		line->largest_part = weight;
		line->sum.block = part->block;
		line->sum.site = part->site;
	}
	line_totals_add(&line->sum, part);
	line->weight = weight_of(annotation, &line->sum);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct annotated_line *a = *(struct annotated_line *const *)left;
	const struct annotated_line *b = *(struct annotated_line *const *)right;

	return compare(b->weight, a->weight) ?: compare(a->sum.site, b->sum.site);
}

/* However few are shown, one is the costliest by the measure that they are ordered by. */
static void lead_with_costliest(const struct annotation *annotation, annotated_list *lines)
{
	struct annotated_line *costliest;
	size_t index = 0;

	for (size_t i = 1; i < lines->count; i++)
		if (line_amount(&lines->items[i]->sum, annotation->sort) >
		    line_amount(&lines->items[index]->sum, annotation->sort))
			index = i;
	if (!index)
		return;
	costliest = lines->items[index];
	memmove(lines->items + 1, lines->items, index * sizeof(*lines->items));
	lines->items[0] = costliest;
}

static void choose_lines(struct annotation *annotation, annotated_list *chosen)
{
	s64 top = annotation->options->top;
	size_t count;

	map_for_each(slot, &annotation->by_line)
		if (((struct annotated_line *)slot->value)->weight > 0)
			vec_push(chosen, slot->value);
	vec_sort(chosen, heaviest_first);
	lead_with_costliest(annotation, chosen);
	count = chosen->count;
	if (top)
		chosen->count = min(chosen->count, (size_t)(top < 0 ? ANNOTATE_DEFAULT_TOP : top));
	while (top < 0 && chosen->count &&
	       vec_last(chosen)->weight < WEIGHT_RATIO_MIN * chosen->items[0]->weight)
		chosen->count--;
	annotation->omits_lines = chosen->count < count;
}

static struct site site_of(const struct annotation *annotation, const struct annotated_line *line)
{
	struct site site = trace_site(annotation->trace, line->sum.site);

	site.file = site.line ? site.file : 0;
	return site;
}

static int in_source_order(const void *left, const void *right, void *annotation)
{
	struct site a = site_of(annotation, *(struct annotated_line *const *)left);
	struct site b = site_of(annotation, *(struct annotated_line *const *)right);

	return compare(a.file, b.file) ?: compare(a.line, b.line) ?: heaviest_first(left, right);
}

/* The excerpt for the next line in source order: the last one, or a new one that it adds. */
static struct excerpt *excerpt_for(struct annotation *annotation, struct site site, s64 context)
{
	struct excerpt *last = NULL;
	s64 first = max((s64)site.line - context, 1);

	if (annotation->excerpts.count)
		last = &vec_last(&annotation->excerpts);
	if (annotation->excerpts.count && last->file == site.file && first <= (s64)last->last + 1) {
		if (!site.file || site_of(annotation, last->costliest).function == site.function)
			return last;
		/* No line is shown twice. */
		last->last = min(last->last, site.line - 1);
		first = (s64)last->last + 1;
	}
	vec_push(&annotation->excerpts, (struct excerpt){ site.file, (u32)first });
	return &vec_last(&annotation->excerpts);
}

static void add_to_excerpts(struct annotation *annotation, struct annotated_line *line)
{
	s64 context = min(annotation->options->context, (s64)UINT32_MAX);
	struct site site = site_of(annotation, line);
	struct excerpt *excerpt = excerpt_for(annotation, site, context);

	line->is_costly = true;
	vec_push(&excerpt->costly, line);
	excerpt->last = (u32)min(site.line + context, (s64)UINT32_MAX);
	excerpt->percent += line_percent(&annotation->lines, &line->sum, annotation->sort);
	if (!excerpt->costliest || line->weight > excerpt->costliest->weight)
		excerpt->costliest = line;
}

static int costliest_first(const void *left, const void *right)
{
	const struct excerpt *a = left, *b = right;

	return compare(b->percent, a->percent) ?: heaviest_first(&a->costliest, &b->costliest);
}

static void make_excerpts(struct annotation *annotation)
{
	annotated_list chosen = { 0 };

	map_for_each(slot, &annotation->lines.by_line)
		add_part(annotation, slot->value);
	choose_lines(annotation, &chosen);
	if (chosen.count)
		qsort_r(chosen.items, chosen.count, sizeof(*chosen.items), in_source_order,
			annotation);
	vec_for_each(line, &chosen)
		add_to_excerpts(annotation, *line);
	vec_sort(&annotation->excerpts, costliest_first);
	vec_release(&chosen);
}

int annotate(const struct report *report, const struct annotate_options *options,
	     struct annotation *out, struct error *err)
{
	static const struct view collector = {
		.state_size = sizeof(struct annotate_run),
		.start = collector_start,
		.release = collector_release,
	};
	struct report_item item = { .view = &collector, .context = out };
	int ret;

	*out = (struct annotation){ options, capture_trace(report->capture) };
	ret = report_run(report, &item, 1, err);
	if (ret < 0)
		return ret;
	line_set_finish(&out->lines, out->trace);
	ret = choose_measures(out, err);
	if (ret == 0)
		make_excerpts(out);
	return ret;
}

void annotation_release(struct annotation *annotation)
{
	vec_for_each(excerpt, &annotation->excerpts)
		vec_release(&excerpt->costly);
	vec_release(&annotation->excerpts);
	map_release(&annotation->by_line, free);
	line_set_release(&annotation->lines);
}

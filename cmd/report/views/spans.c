// SPDX-License-Identifier: MIT
/* The occurrences of blocks: one by one as they end, or in groups. */
#include "analyze/block_stats.h"
#include "report/table/cells.h"
#include "report/view.h"
#include "trace/describe.h"

struct spans {
	struct view_run run;
	struct selection blocks; /* by --block alone */
	name_list stack;

	bool by_thread;
	struct strtab keys; /* a struct span_group_key and any text */
	struct block_set groups; /* by the id of the key */
	struct buf key;
};

struct span_group_key {
	str_id name;
	u32 thread; /* its index; 0 in a group by text */
};

static bool is_wanted(struct spans *spans, const struct span *span)
{
	return selection_has_span(&spans->blocks, span) &&
	       selection_has_span(spans->run.selection, span);
}

static int spans_start(struct view_run *run)
{
	struct spans *spans = container_of(run, struct spans, run);
	const char *group_by = run->options->group_by;

	spans->blocks = SELECTION_ALL;
	spans->blocks.name = run->options->block;
	selection_attach(&spans->blocks, run->observer.model);
	spans->by_thread = group_by && !strcmp(group_by, "thread");
	if (group_by && !spans->by_thread && strcmp(group_by, "text") != 0)
		return error_set(run->err, ERROR_MISUSE,
				 "spans can be grouped by thread or text, not by \"%s\"", group_by);
	return 0;
}

static void spans_release(struct view_run *run)
{
	struct spans *spans = container_of(run, struct spans, run);

	selection_detach(&spans->blocks);
	vec_release(&spans->stack);
	strtab_release(&spans->keys);
	block_set_release(&spans->groups);
	buf_release(&spans->key);
}

static const struct column span_columns[] = {
	{ "name", NULL, COLUMN_TEXT },
	{ "text", "block", COLUMN_TEXT },
	{ "tid", "tid", COLUMN_ID, 6 },
	{ "thread", "thread", COLUMN_TEXT, 2 },
	{ "start_ns", "start", COLUMN_TIME },
	{ "duration_ns", "duration", COLUMN_DURATION },
	{ "complete", NULL, COLUMN_BOOL },
	{ NULL, "lacks", COLUMN_TEXT, 1 },
	{ "self_ns", "self", COLUMN_DURATION, 5 },
	STATE_COLUMNS(4),
	{ "costs", "costs", COLUMN_COSTS, 3 },
	{ "self_costs", NULL, COLUMN_COSTS },
	{ "depth", NULL, COLUMN_ID },
	{ "track", "track", COLUMN_TEXT, 5 },
	{ "annotations", "annotations", COLUMN_TEXT, 2 },
	{ "file", NULL, COLUMN_TEXT },
	{ "line", NULL, COLUMN_ID },
	{ "stack", "stack", COLUMN_STACK },
	{ 0 },
};

static const char *missing_edges(const struct span *span)
{
	if (span->flags & SPAN_NO_BEGIN)
		return span->flags & SPAN_NO_END ? "both ends" : "begin";
	return span->flags & SPAN_NO_END ? "end" : NULL;
}

static void add_span_row(struct spans *spans, const struct span *span)
{
	const struct trace *trace = spans->run.trace;
	struct site site = trace_site(trace, span->site);
	struct cell cells[] = {
		cell_name(trace, span->name),
		cell_text(span_text(trace, span)),
		cell_int(span->thread->tid),
		cell_name(trace, span->thread->task->name),
		cell_int(span->start_ns),
		cell_int(span->end_ns - span->start_ns),
		cell_int(!(span->flags & SPAN_INCOMPLETE)),
		cell_text(text_of(missing_edges(span))),
		cell_int(span->self_ns),
		STATE_CELLS(trace, &span->times),
		cell_costs(&span->costs),
		cell_costs(&span->self_costs),
		cell_int(span->path->depth),
		cell_name(trace, span->track),
		cell_buf(&span->annotations),
		cell_name(trace, site.file),
		cell_int_if(site.line, site.line),
		span->stack ? cell_names(spans->stack.items, spans->stack.count) : CELL_UNKNOWN,
	};

	table_row(spans->run.table, cells);
}

static void list_span(struct observer *self, const struct span *span)
{
	struct spans *spans = view_state(self, struct spans);

	if (!is_wanted(spans, span))
		return;
	if (span->stack)
		stack_describe(spans->run.trace, span->stack, &spans->stack);
	add_span_row(spans, span);
}

static const struct column group_columns[] = {
	{ "name", "block", COLUMN_TEXT },
	{ "text", "text", COLUMN_TEXT },
	{ "tid", "tid", COLUMN_ID, 2 },
	{ "thread", "thread", COLUMN_TEXT },
	{ "count", "count", COLUMN_COUNT },
	{ "incomplete", "partial", COLUMN_COUNT, 2 },
	{ "total_ns", "total", COLUMN_DURATION },
	{ "self_ns", "self", COLUMN_DURATION, 4 },
	{ "p50_ns", "p50", COLUMN_DURATION, 1 },
	{ "p95_ns", "p95", COLUMN_DURATION, 6 },
	{ "p99_ns", "p99", COLUMN_DURATION, 3 },
	P999_COLUMNS("p999_ns", 4),
	{ "max_ns", "max", COLUMN_DURATION, 1 },
	STATE_COLUMNS(5),
	{ "costs", "costs", COLUMN_COSTS, 1 },
	{ "self_costs", "self costs", COLUMN_COSTS, 2 },
	{ 0 },
};

static void group_span(struct observer *self, const struct span *span)
{
	struct spans *spans = view_state(self, struct spans);
	struct span_group_key key = { span->name, spans->by_thread ? span->thread->index : 0 };
	str_id id;

	if (!is_wanted(spans, span))
		return;
	span = selection_clip(spans->run.selection, span);
	spans->key.len = 0;
	buf_put(&spans->key, &key, sizeof(key));
	if (!spans->by_thread)
		buf_put_text(&spans->key, span_text(spans->run.trace, span));
	id = strtab_intern(&spans->keys, buf_text(&spans->key));
	/* A block inside itself that has a text of its own is in a group of its own. */
	block_stats_add(&spans->groups, block_set_get(&spans->groups, id), span,
			!span->path->recursive || (!spans->by_thread && span->text.len));
}

static void add_group_row(struct spans *spans, struct block_stats *group, struct span_group_key key,
			  struct text text)
{
	const struct trace *trace = spans->run.trace;
	const struct thread *thread =
		spans->by_thread ? model_thread_at(spans->run.observer.model, key.thread) : NULL;
	struct cell cells[] = {
		cell_name(trace, key.name),
		thread ? CELL_UNKNOWN : cell_text(text),
		THREAD_CELLS(trace, thread),
		cell_int((s64)group->totals.count),
		cell_int((s64)group->totals.incomplete),
		cell_int(times_total(&group->totals.times)),
		cell_int(times_total(&group->totals.self_times)),
		cell_int(distribution_percentile(&group->durations, 50)),
		cell_int(distribution_percentile(&group->durations, 95)),
		cell_int(distribution_percentile(&group->durations, 99)),
		P999_CELLS(&group->durations),
		cell_int(distribution_percentile(&group->durations, 100)),
		STATE_CELLS(trace, &group->totals.times),
		cell_total_costs(group->totals.costs),
		cell_self_costs(group->totals.costs),
	};

	table_row(spans->run.table, cells);
}

static int groups_finish(struct view_run *run)
{
	struct spans *spans = container_of(run, struct spans, run);

	vec_for_each(group, &spans->groups.by_name) {
		struct text bytes = strtab_text(&spans->keys, *group ? (*group)->name : 0);
		struct span_group_key key;

		if (!bytes.ptr)
			continue;
		memcpy(&key, bytes.ptr, sizeof(key));
		add_group_row(spans, *group, key,
			      (struct text){ bytes.ptr + sizeof(key), bytes.len - sizeof(key) });
	}
	return 0;
}

static const struct view span_groups_view = {
	.name = "spans",
	.columns = group_columns,
	.order = "total_ns,name,text,tid",
	.state_size = sizeof(struct spans),
	.observer = { .span_end = group_span },
	.single_pass = true,
	.has_data = trace_has_spans,
	.empty = "there is no such block",
	.start = spans_start,
	.finish = groups_finish,
	.release = spans_release,
};

static const struct view *spans_variant(const struct view_options *options)
{
	return options->group_by ? &span_groups_view : NULL;
}

static const struct view spans_view = {
	.name = "spans",
	.summary = "each occurrence of a --block, or their sums by --group-by",
	.columns = span_columns,
	.state_size = sizeof(struct spans),
	.observer = { .span_end = list_span },
	.variant = spans_variant,
	.has_data = trace_has_spans,
	.empty = "there is no such block",
	.start = spans_start,
	.release = spans_release,
};
REGISTER(views, spans_view);

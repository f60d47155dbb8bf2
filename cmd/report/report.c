// SPDX-License-Identifier: MIT
#include "report/report.h"

#include "base/alloc.h"

const struct view *view_find(const char *name, const struct view_options *options)
{
	registry_for_each(view, views) {
		const struct view *variant = (*view)->variant ? (*view)->variant(options) : NULL;

		if (!strcmp((*view)->name, name))
			return variant ? variant : *view;
	}
	return NULL;
}

static int open_table(const struct report_item *item, struct view_run *run)
{
	const struct view *view = item->view;
	struct table_schema schema = { view->name, view->columns, view->order, view->plain_text };

	if (run->table || !item->table.renderer)
		return 0;
	return table_open(&schema, &item->table, run->trace, &run->table, run->err);
}

int view_start(const struct report_item *item, const struct selection *selection,
	       struct model *model, struct view_run **out, struct error *err)
{
	const struct view *view = item->view;
	struct view_run *run = xcalloc(1, max(view->state_size, sizeof(*run)));
	int ret;

	run->observer = view->observer;
	run->observer.model = model;
	run->trace = model_trace(model);
	run->selection = selection;
	run->options = item->options;
	run->err = err;
	run->context = item->context;
	ret = open_table(item, run);
	if (ret == 0 && view->start)
		ret = view->start(run);
	if (ret < 0) {
		view_release(item, run);
		return ret;
	}
	model_observe(model, &run->observer);
	*out = run;
	return 0;
}

/* An empty table should say why, and where else to look. */
static void explain_empty(struct buf *out, const struct view *view, const struct view_run *run)
{
	const char *separator = "; views with data: ";

	if (run->selection->state && (!view->has_data || view->has_data(run->trace))) {
		buf_put_string(out, "nothing matches the selection");
		return;
	}
	buf_put_string(out, view->empty ? view->empty : "nothing to show");
	if (!run->trace->summary.complete)
		return;
	registry_for_each(other, views) {
		if (!strcmp((*other)->name, view->name) || !(*other)->has_data ||
		    !(*other)->has_data(run->trace))
			continue;
		buf_printf(out, "%s%s", separator, (*other)->name);
		separator = ", ";
	}
}

static bool shows_states(const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (text_is(text_of(table->schema.columns[i].key), "runnable_ns"))
			return table->row_count > 0;
	}
	return false;
}

static void explain_states(struct table *table, const struct trace *trace)
{
	if (!trace_has(trace, EVENT_SWITCH))
		table_note(
			table,
			"the capture has no scheduler events, so how much of the time was spent running or waiting is unknown");
	else if (!trace_has(trace, EVENT_WAKE))
		table_note(
			table,
			"the capture has no wake-up events, so blocked time includes waiting for a CPU");
}

int view_finish(const struct report_item *item, struct view_run *run)
{
	struct buf empty = { 0 };
	int ret = open_table(item, run);

	if (ret == 0 && item->view->finish)
		ret = item->view->finish(run);
	if (ret == 0 && run->table) {
		if (shows_states(run->table))
			explain_states(run->table, run->trace);
		explain_empty(&empty, item->view, run);
		ret = table_end(run->table, buf_string(&empty));
	}
	buf_release(&empty);
	table_close(run->table);
	run->table = NULL;
	return ret;
}

void view_release(const struct report_item *item, struct view_run *run)
{
	if (!run)
		return;
	if (item->view->release)
		item->view->release(run);
	table_close(run->table);
	free(run);
}

static const struct report_item *item_for(const struct report_item *item, const struct trace *trace)
{
	return item->fallback && trace->summary.complete && item->needs_fallback(trace) ?
		       item->fallback :
		       item;
}

/* Returns 0, REPLAY_AGAIN or -errno. */
static int run_pass(const struct report *report, const struct report_item *items, size_t count,
		    unsigned int flags, struct error *err)
{
	struct trace *trace = capture_trace(report->capture);
	struct model *model = model_new(trace, &report->model, err);
	struct view_run **runs = xcalloc(count, sizeof(*runs));
	struct report_item *chosen = xcalloc(count, sizeof(*chosen));
	struct selection selection = report->selection;
	bool needs_only_range = true;
	int ret = 0;

	selection_attach(&selection, model);
	for (size_t i = 0; i < count && ret == 0; i++) {
		chosen[i] = *item_for(&items[i], trace);
		chosen[i].options = chosen[i].options ?: &report->options;
		ret = view_start(&chosen[i], &selection, model, &runs[i], err);
		if (ret == 0 && runs[i]->observer.wants_raw)
			flags |= REPLAY_RAW;
		needs_only_range &= chosen[i].view->needs_only_range;
	}
	if (needs_only_range && model_can_narrow(model))
		capture_narrow(report->capture, selection.since_ns, selection.until_ns);
	if (ret == 0)
		ret = model_run(model, report->capture, flags);
	capture_narrow(report->capture, S64_MIN, S64_MAX);
	for (size_t i = 0; i < count && ret == 0; i++)
		if (item_for(&items[i], trace)->view != chosen[i].view)
			ret = REPLAY_AGAIN;
	for (size_t i = 0; i < count && ret == 0; i++)
		ret = view_finish(&chosen[i], runs[i]);

	for (size_t i = 0; i < count; i++)
		view_release(&chosen[i], runs[i]);
	free(chosen);
	free(runs);
	selection_detach(&selection);
	model_free(model);
	return ret;
}

static bool may_hope(const struct report *report, const struct report_item *items, size_t count)
{
	/* A thread's name and process may be learnt after its blocks. */
	if (report->selection.thread || report->selection.process)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!items[i].view->single_pass)
			return false;
	}
	return true;
}

int report_run(const struct report *report, const struct report_item *items, size_t count,
	       struct error *err)
{
	const struct trace *trace = capture_trace(report->capture);
	int ret = REPLAY_AGAIN;

	if (!trace->summary.complete && may_hope(report, items, count))
		ret = run_pass(report, items, count, REPLAY_SINGLE_PASS, err);
	if (ret != REPLAY_AGAIN)
		return ret;
	ret = capture_scan(report->capture);
	return ret < 0 ? ret : run_pass(report, items, count, 0, err);
}

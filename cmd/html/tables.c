// SPDX-License-Identifier: MIT
/* The page's tables: the JSON report of each view that has data, with its columns described. */
#include "base/alloc.h"
#include "base/json.h"
#include "html/parts.h"

#define TABLE_BYTES_MAX (1 << 20)
#define SUMMED_ROWS_MAX 2000
#define LISTED_ROWS_MAX 1000 /* for views with a row per event */

static const char *const column_types[] = {
	[COLUMN_TEXT] = "text",	      [COLUMN_ID] = "id",
	[COLUMN_COUNT] = "count",     [COLUMN_DURATION] = "duration",
	[COLUMN_TIME] = "time",	      [COLUMN_BYTES] = "bytes",
	[COLUMN_ADDRESS] = "address", [COLUMN_BOOL] = "bool",
	[COLUMN_PERCENT] = "percent", [COLUMN_REAL] = "real",
	[COLUMN_NAMES] = "names",     [COLUMN_COSTS] = "costs",
	[COLUMN_CHANGE] = "change",   [COLUMN_COST_CHANGES] = "cost_changes",
	[COLUMN_NUMBERS] = "numbers", [COLUMN_STACK] = "names",
	[COLUMN_BAR] = "bar",
};

/* A view's summary is for --help, and may speak of options. */
static const char *caption_of(const char *name)
{
	static const char *const captions[][2] = {
		{ "allocations", "the allocations that were still live" },
		{ "callers", "each block with its callers (←) and callees (→)" },
		{ "costs", "cache misses and other costs by function or block" },
		{ "diff", "each block in both runs" },
		{ "filters", "running time inside each filter, and who ran during waits" },
		{ "frames", "each frame, and what its thread did" },
		{ "spans", "the occurrences of blocks" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(captions); i++)
		if (!strcmp(captions[i][0], name))
			return captions[i][1];
	return view_find(name, &(struct view_options){ 0 })->summary;
}

static void begin_table(struct table *table)
{
	struct buf *out = &table->line;

	json_open(out, '{');
	json_string(json_key(out, "summary"), caption_of(table->schema.name));
	json_string(json_key(out, "order"), table->options.sort);
	json_open(json_key(out, "columns"), '[');
	for (const struct column *column = table->schema.columns; column->key || column->title;
	     column++) {
		if (!column->key)
			continue;
		json_open(out, '{');
		json_string(json_key(out, "key"), column->key);
		json_string(json_key(out, "title"), column->title);
		json_string(json_key(out, "type"), column_types[column->type]);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_key(out, "report");
	table->layout = xnew(u64);
	json_renderer.begin(table);
}

/* Rows with long names and deep paths can fill the page before they reach their limit. */
static void add_row(struct table *table, const struct row *row)
{
	u64 *dropped_count = table->layout;

	if (ftell(table->options.out) < TABLE_BYTES_MAX)
		json_renderer.row(table, row);
	else
		++*dropped_count;
}

static void end_table(struct table *table)
{
	const u64 *dropped_count = table->layout;

	table->printed_count -= *dropped_count;
	json_renderer.end(table);
	json_close(&table->line, '}');
	table_flush_line(table);
}

static const struct renderer page_renderer = {
	.name = "html",
	.begin = begin_table,
	.row = add_row,
	.end = end_table,
};

static bool is_named(const struct view *view, const char *name)
{
	return !strcmp(view->name, name);
}

/* The page draws each block's histogram itself, and the timeline stands for the events. */
static bool has_table(const struct html_page *page, const struct view *view)
{
	if (is_named(view, "histogram") || is_named(view, "events"))
		return false;
	if (is_named(view, "filters"))
		return page->report->options.filters_path;
	if (is_named(view, "frames") && frames_option(&page->report->model))
		return true;
	return !view->has_data || view->has_data(page->trace);
}

/* Where not all fit, the slowest are worth more than the first. */
static const char *order_of(const struct html_page *page, const struct view *view)
{
	const u64 *events = page->trace->summary.by_kind;
	u64 rows = 0;

	if (is_named(view, "frames"))
		rows = page->explanation.frame_count;
	else if (is_named(view, "spans") && !view->order)
		rows = events[EVENT_BEGIN] + events[EVENT_SPAN] + events[EVENT_ASYNC_BEGIN];
	return rows > LISTED_ROWS_MAX ? "duration_ns" : NULL;
}

typedef VEC(struct report_item) item_list;

static void list_tables(const struct html_page *page, item_list *items)
{
	registry_for_each(registered, views) {
		struct report_item item = { view_find((*registered)->name,
						      &page->report->options) };

		if (!has_table(page, item.view))
			continue;
		item.table.renderer = &page_renderer;
		item.table.sort = order_of(page, item.view);
		item.table.limit = item.view->order ? SUMMED_ROWS_MAX : LISTED_ROWS_MAX;
		vec_push(items, item);
	}
}

static void list_other_parts(struct html_page *page, item_list *items)
{
	static const struct view *const parts[] = { &page_frames, &page_blocks, &page_flame,
						    &page_memory };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i]->has_data(page->trace))
			vec_push(items, (struct report_item){ .view = parts[i], .context = page });
	if (page->explanation.slow_members.count && page_slow_flame.has_data(page->trace))
		vec_push(items, (struct report_item){ .view = &page_slow_flame, .context = page });
}

int page_add_tables(struct html_page *page)
{
	item_list items = { 0 };
	struct printed *tables;
	size_t table_count;
	int ret;

	list_tables(page, &items);
	table_count = items.count;
	tables = xcalloc(table_count + 1, sizeof(*tables));
	for (size_t i = 0; i < table_count; i++) {
		printed_open(&tables[i]);
		items.items[i].table.out = tables[i].file;
	}
	list_other_parts(page, &items);
	ret = report_run(page->report, items.items, items.count, page->err);

	json_open(json_key(&page->data, "tables"), '[');
	for (size_t i = 0; i < table_count; i++)
		printed_close(&tables[i], &page->data);
	json_close(&page->data, ']');
	free(tables);
	vec_release(&items);
	return ret;
}

int page_add_diff_table(struct html_page *page, struct diff *diff)
{
	struct table_options options = { .renderer = &page_renderer, .limit = SUMMED_ROWS_MAX };
	struct diff all_blocks = *diff;
	struct printed table;
	int ret;

	all_blocks.options.block = NULL;
	printed_open(&table);
	options.out = table.file;
	ret = diff_print(&all_blocks, &options, page->err);
	json_open(json_key(&page->data, "tables"), '[');
	printed_close(&table, &page->data);
	json_close(&page->data, ']');
	return ret;
}

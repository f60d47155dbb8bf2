// SPDX-License-Identifier: MIT
/* What each block allocates, by itself and with the blocks inside it. */
#include "model/memory.h"
#include "report/view.h"

struct usage {
	s64 allocations, bytes;
	s64 live_bytes, peak_bytes; /* of what it allocated, whoever frees that */
};

struct block_usage {
	struct usage inclusive, self;
};

struct memory_view {
	struct view_run run;
	struct memory_tracker tracker;
	VEC(struct block_usage) by_name; /* 0 is outside all blocks */
	struct usage total;
	s64 frees;
};

static const struct column columns[] = {
	{ "name", "block", COLUMN_TEXT },
	{ "allocations", "allocations", COLUMN_COUNT },
	{ "bytes", "bytes", COLUMN_BYTES },
	{ "peak_bytes", "peak", COLUMN_BYTES },
	{ "live_bytes", "still live", COLUMN_BYTES, 1 },
	{ "self_allocations", "self allocs", COLUMN_COUNT, 3 },
	{ "self_bytes", "self bytes", COLUMN_BYTES, 2 },
	{ "self_peak_bytes", "self peak", COLUMN_BYTES, 4 },
	{ "self_live_bytes", "self live", COLUMN_BYTES, 5 },
	{ 0 },
};

static void usage_change(struct usage *usage, s64 bytes, bool is_new)
{
	if (is_new) {
		usage->allocations++;
		usage->bytes = add_saturating(usage->bytes, bytes);
	}
	usage->live_bytes = add_saturating(usage->live_bytes, bytes);
	usage->peak_bytes = max(usage->peak_bytes, usage->live_bytes);
}

/* Returns whether the allocation is selected and still in range. */
static bool account(struct memory_tracker *tracker, const struct allocation *allocation, s64 bytes,
		    bool is_new)
{
	struct memory_view *view = container_of(tracker, struct memory_view, tracker);
	const struct selection *selection = view->run.selection;
	const struct call_path *path = allocation->path;
	struct block_usage *own;

	if (!selection_has_time(selection, allocation->ts) ||
	    !selection_has_thread(selection, allocation->thread) ||
	    model_now(view->run.observer.model) >= selection->until_ns)
		return false;
	usage_change(&view->total, bytes, is_new);
	own = vec_at(&view->by_name, path ? path->name : 0);
	usage_change(&own->self, bytes, is_new);
	if (!path)
		usage_change(&own->inclusive, bytes, is_new);
	for (; path; path = path->parent)
		if (!path->recursive)
			usage_change(&vec_at(&view->by_name, path->name)->inclusive, bytes, is_new);
	return true;
}

static void on_allocated(struct memory_tracker *tracker, const struct allocation *allocation)
{
	account(tracker, allocation, allocation->size, true);
}

static void on_freed(struct memory_tracker *tracker, const struct allocation *allocation,
		     const struct event *cause)
{
	container_of(tracker, struct memory_view, tracker)->frees +=
		account(tracker, allocation, -allocation->size, false);
}

static void on_kept(struct memory_tracker *tracker, const struct allocation *allocation)
{
	container_of(tracker, struct memory_view, tracker)->frees -=
		account(tracker, allocation, allocation->size, false);
}

static int memory_start(struct view_run *run)
{
	struct memory_view *view = container_of(run, struct memory_view, run);

	view->tracker.allocated = on_allocated;
	view->tracker.freed = on_freed;
	view->tracker.kept = on_kept;
	memory_tracker_observe(&view->tracker, run->observer.model);
	return 0;
}

static void add_row(struct view_run *run, struct text name, const struct block_usage *usage)
{
	const struct cell cells[] = {
		cell_text(name),
		cell_int(usage->inclusive.allocations),
		cell_int(usage->inclusive.bytes),
		cell_int(usage->inclusive.peak_bytes),
		cell_int(usage->inclusive.live_bytes),
		cell_int(usage->self.allocations),
		cell_int(usage->self.bytes),
		cell_int(usage->self.peak_bytes),
		cell_int(usage->self.live_bytes),
	};

	if (usage->inclusive.allocations && selection_has_name(run->selection, name))
		table_row(run->table, cells);
}

static void add_totals(struct memory_view *view)
{
	static const struct column totals[] = {
		{ "allocations", "allocations", COLUMN_COUNT },
		{ "frees", "frees", COLUMN_COUNT },
		{ "bytes", "allocated", COLUMN_BYTES },
		{ "peak_bytes", "peak", COLUMN_BYTES },
		{ "live_bytes", "still live", COLUMN_BYTES },
	};
	const struct usage *total = &view->total;
	const s64 values[] = { total->allocations, view->frees, total->bytes, total->peak_bytes,
			       total->live_bytes };

	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		table_summary(view->run.table, &totals[i], cell_int(values[i]));
}

static bool has_both_heaps(const struct memory_tracker *tracker)
{
	map_for_each(slot, &tracker->heaps) {
		const struct heap *heap = slot->value;

		if (heap->kind == HEAP_CUSTOM &&
		    map_get(&tracker->heaps, task_key(heap->process), HEAP_MALLOC))
			return true;
	}
	return false;
}

static int memory_finish(struct view_run *run)
{
	struct memory_view *view = container_of(run, struct memory_view, run);

	for (str_id name = 0; name < view->by_name.count; name++)
		add_row(run, name ? trace_text(run->trace, name) : text_of("(no block)"),
			&view->by_name.items[name]);
	if (memory_is_recorded(run->trace))
		add_totals(view);
	if (has_both_heaps(&view->tracker))
		table_note(run->table,
			   "what a custom allocator takes from malloc and hands out counts twice");
	if (view->tracker.unmatched_frees)
		table_note(
			run->table,
			"frees of memory whose allocation was not seen, as before a fork or the recording: %llu",
			view->tracker.unmatched_frees);
	return 0;
}

static void memory_release(struct view_run *run)
{
	struct memory_view *view = container_of(run, struct memory_view, run);

	memory_tracker_release(&view->tracker);
	vec_release(&view->by_name);
}

static const struct view memory_view = {
	.name = "memory",
	.summary = "allocations, bytes and peak of each block",
	.columns = columns,
	.order = "bytes,name",
	.state_size = sizeof(struct memory_view),
	.has_data = memory_is_recorded,
	.empty = "no allocations: record with --allocs, or use TRACEMARK_ALLOC()",
	.start = memory_start,
	.finish = memory_finish,
	.release = memory_release,
};
REGISTER(views, memory_view);

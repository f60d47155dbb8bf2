// SPDX-License-Identifier: MIT
/* Single allocations: those that were live at one time, or all that ever held one address. */
#include "model/memory.h"
#include "report/view.h"
#include "trace/describe.h"

/* How an allocation ended. */
struct release {
	s64 ts;
	s32 tid;
	str_id block;
};

struct freed {
	struct allocation allocation;
	struct release release;
};

/* With --group-by stack, the allocations that one place made within one block. */
struct allocation_group {
	struct allocation first; /* but its size is that of them all */
	s64 count;
};

struct allocations {
	struct view_run run;
	struct memory_tracker tracker;
	bool by_address, by_stack;
	u64 address;
	/*
	 * By thread index, its last free: that row waits, since a failed realloc() takes it back.
	 */
	VEC(struct freed) pending;
	struct map groups; /* by site and stack, and by block */
	name_list frames;
	s64 count, bytes;
};

static const struct column columns[] = {
	{ "address", "address", COLUMN_ADDRESS },
	{ "bytes", "size", COLUMN_BYTES },
	{ "count", "count", COLUMN_COUNT },
	{ "allocated_ns", "allocated", COLUMN_TIME, 2 },
	{ "tid", "tid", COLUMN_ID, 5 },
	{ "thread", "thread", COLUMN_TEXT, 4 },
	{ "block", "block", COLUMN_TEXT },
	{ "site", "site", COLUMN_TEXT, 6 },
	{ "freed_ns", "freed", COLUMN_TIME, 1 },
	{ "freed_tid", NULL, COLUMN_ID },
	{ "freed_block", "freed in", COLUMN_TEXT, 3 },
	{ "pid", NULL, COLUMN_ID },
	{ "heap", NULL, COLUMN_TEXT },
	{ "stack", "stack", COLUMN_STACK },
	{ 0 },
};

static str_id block_of(const struct allocation *allocation)
{
	return allocation->path ? allocation->path->name : 0;
}

/* freed_ns is S64_MAX for one that is live at the end. */
static bool is_wanted(const struct allocations *view, const struct allocation *allocation,
		      s64 freed_ns)
{
	const struct selection *selection = view->run.selection;
	s64 at_ns = view->run.options->at_ns;

	if (at_ns != TIME_UNKNOWN && (allocation->ts > at_ns || freed_ns <= at_ns))
		return false;
	if (at_ns == TIME_UNKNOWN && !view->by_address && freed_ns != S64_MAX)
		return false;
	if (view->by_address &&
	    view->address - allocation->address >= (u64)max(allocation->size, 1))
		return false;
	return selection_has_time(selection, allocation->ts) &&
	       selection_has_thread(selection, allocation->thread) &&
	       selection_has_name(selection,
				  text_of(trace_string(view->run.trace, block_of(allocation))));
}

static struct cell stack_cell(struct allocations *view, u32 stack)
{
	stack_describe(view->run.trace, stack, &view->frames);
	return stack ? cell_names(view->frames.items, view->frames.count) : CELL_UNKNOWN;
}

/* release is NULL for a group, and for one that is live at the end. */
static void add_row(struct allocations *view, const struct allocation *allocation, s64 count,
		    const struct release *release)
{
	struct trace *trace = view->run.trace;
	const struct cell cells[] = {
		{ .known = count == 1, .integer = (s64)allocation->address },
		cell_int(allocation->size),
		cell_int(count),
		cell_int(allocation->ts),
		cell_int(allocation->thread->tid),
		cell_name(trace, allocation->thread->task->name),
		cell_name(trace, block_of(allocation)),
		cell_name(trace, site_describe(trace, allocation->site)),
		release ? cell_int(release->ts) : CELL_UNKNOWN,
		release ? cell_int(release->tid) : CELL_UNKNOWN,
		release ? cell_name(trace, release->block) : CELL_UNKNOWN,
		cell_int(allocation->heap->process->tid),
		cell_text(text_of(allocation->heap->kind == HEAP_CUSTOM ? "custom" : "malloc")),
		stack_cell(view, allocation->stack),
	};

	table_row(view->run.table, cells);
}

static void take(struct allocations *view, const struct allocation *allocation,
		 const struct release *release)
{
	struct allocation_group *group;
	s64 bytes;

	view->count++;
	view->bytes = add_saturating(view->bytes, allocation->size);
	if (!view->by_stack) {
		add_row(view, allocation, 1, release);
		return;
	}
	group = map_get_or_new(&view->groups, (u64)allocation->site << 32 | allocation->stack,
			       block_of(allocation), sizeof(*group));
	bytes = add_saturating(group->first.size, allocation->size);
	if (!group->count++ || allocation->ts < group->first.ts)
		group->first = *allocation;
	group->first.size = bytes;
}

static void flush(struct allocations *view, struct freed *freed)
{
	if (freed->allocation.heap)
		take(view, &freed->allocation, &freed->release);
	freed->allocation.heap = NULL;
}

static struct freed *pending_of(struct allocations *view, const struct thread *thread)
{
	return vec_at(&view->pending, thread->index);
}

static void on_freed(struct memory_tracker *tracker, const struct allocation *allocation,
		     const struct event *cause)
{
	struct allocations *view = container_of(tracker, struct allocations, tracker);
	const struct thread *thread;
	struct freed *pending;

	if (!is_wanted(view, allocation, cause->ts))
		return;
	thread = model_thread(view->run.observer.model, cause->tid);
	pending = pending_of(view, thread);
	flush(view, pending);
	pending->allocation = *allocation;
	pending->release =
		(struct release){ cause->ts, cause->tid, thread->top ? thread->top->name : 0 };
}

static void on_kept(struct memory_tracker *tracker, const struct allocation *kept)
{
	struct allocations *view = container_of(tracker, struct allocations, tracker);

	vec_for_each(pending, &view->pending)
		if (pending->allocation.address == kept->address &&
		    pending->allocation.ts == kept->ts)
			pending->allocation.heap = NULL;
}

static void on_live(struct memory_tracker *tracker, const struct allocation *allocation)
{
	struct allocations *view = container_of(tracker, struct allocations, tracker);

	if (is_wanted(view, allocation, S64_MAX))
		take(view, allocation, NULL);
}

static int allocations_start(struct view_run *run)
{
	struct allocations *view = container_of(run, struct allocations, run);
	struct text address = text_of(run->options->address);

	view->by_stack = run->options->group_by != NULL;
	if (view->by_stack && strcmp(run->options->group_by, "stack") != 0)
		return error_set(run->err, ERROR_MISUSE,
				 "allocations are grouped by stack, not by \"%s\"",
				 run->options->group_by);
	view->by_address = run->options->address != NULL;
	if (view->by_address && (!text_take_hex(&address, &view->address) || address.len))
		return error_set(run->err, ERROR_MISUSE,
				 "--address wants a hexadecimal number, not \"%s\"",
				 run->options->address);
	view->tracker.freed = on_freed;
	view->tracker.kept = on_kept;
	memory_tracker_observe(&view->tracker, run->observer.model);
	return 0;
}

static int allocations_finish(struct view_run *run)
{
	static const struct column count = { "allocations", "allocations", COLUMN_COUNT };
	static const struct column bytes = { "bytes", "in all", COLUMN_BYTES };
	struct allocations *view = container_of(run, struct allocations, run);

	vec_for_each(pending, &view->pending)
		flush(view, pending);
	memory_tracker_for_each(&view->tracker, on_live);
	map_for_each(slot, &view->groups) {
		const struct allocation_group *group = slot->value;

		add_row(view, &group->first, group->count, NULL);
	}
	if (!memory_is_recorded(run->trace)) {
		table_note(run->table, "record with --allocs, or use TRACEMARK_ALLOC()");
		return 0;
	}
	table_summary(run->table, &count, cell_int(view->count));
	table_summary(run->table, &bytes, cell_int(view->bytes));
	if (run->trace->summary.losses.count)
		table_note(run->table, "an allocation whose free was lost is listed as live");
	return 0;
}

static void allocations_release(struct view_run *run)
{
	struct allocations *view = container_of(run, struct allocations, run);

	memory_tracker_release(&view->tracker);
	vec_release(&view->pending);
	map_release(&view->groups, free);
	vec_release(&view->frames);
}

static const struct view allocations_view = {
	.name = "allocations",
	.summary = "what was live --at a time (by default the end: leaks), or at an --address",
	.columns = columns,
	.order = "bytes,allocated_ns",
	.state_size = sizeof(struct allocations),
	.has_data = memory_is_recorded,
	.empty = "no such allocations",
	.start = allocations_start,
	.finish = allocations_finish,
	.release = allocations_release,
};
REGISTER(views, allocations_view);

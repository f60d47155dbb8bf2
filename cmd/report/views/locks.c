// SPDX-License-Identifier: MIT
/* Each lock's waits and holds, and who held it while others waited. */
#include "model/locks.h"
#include "report/view.h"
#include "trace/describe.h"

/* Further locks of a process share one row, unless somebody has to wait for them. */
#define LOCK_ROWS_MAX 65536
#define OTHER_LOCKS 0

struct lock_figures {
	struct lock_id id;
	s64 acquisitions, contended, failed, cond_waits, unfinished_waits;
	s64 wait_ns, max_wait_ns, hold_ns, max_hold_ns, cond_wait_ns;
	struct map blames; /* struct lock_blame by thread and block */
};

struct locks_view {
	struct view_run run;
	struct lock_tracker tracker;
	struct map figures; /* by process and address */
	bool by_holder;
};

static const struct column columns[] = {
	{ "name", "lock", COLUMN_TEXT },
	{ "acquisitions", "taken", COLUMN_COUNT, 2 },
	{ "contended", "contended", COLUMN_COUNT, 1 },
	{ "failed", "failed", COLUMN_COUNT, 7 },
	{ "wait_ns", "wait", COLUMN_DURATION },
	{ "max_wait_ns", "max wait", COLUMN_DURATION, 4 },
	{ "hold_ns", "hold", COLUMN_DURATION },
	{ "max_hold_ns", "max hold", COLUMN_DURATION, 5 },
	{ "cond_wait_ns", "cond wait", COLUMN_DURATION, 6 },
	{ "holder", "held by", COLUMN_TEXT },
	{ "holder_block", "in block", COLUMN_TEXT },
	{ "holder_wait_ns", "for", COLUMN_DURATION, 3 },
	{ "holder_tid", NULL, COLUMN_ID },
	{ "cond_waits", NULL, COLUMN_COUNT },
	{ "unfinished_waits", NULL, COLUMN_COUNT },
	{ "site", NULL, COLUMN_TEXT },
	{ "address", NULL, COLUMN_ADDRESS },
	{ "pid", NULL, COLUMN_ID },
	{ 0 },
};

static struct lock_figures *figures_of(struct locks_view *view, struct lock_id id, bool contended)
{
	struct lock_figures *figures;

	if (!contended && view->figures.count >= LOCK_ROWS_MAX &&
	    !map_get(&view->figures, task_key(id.process), id.address))
		id = (struct lock_id){ id.process, OTHER_LOCKS,
				       trace_intern(view->run.trace, text_of("(other locks)")) };
	figures =
		map_get_or_new(&view->figures, task_key(id.process), id.address, sizeof(*figures));
	if (!id.name)
		id.name = figures->id.name;
	if (!id.site)
		id.site = figures->id.site;
	figures->id = id;
	return figures;
}

/* A wait or a hold counts, in full, if it touches the selected time. */
static bool is_selected(struct lock_tracker *tracker, const struct lock_wait *wait)
{
	const struct selection *selection =
		container_of(tracker, struct locks_view, tracker)->run.selection;

	return selection_has_thread(selection, wait->waiter) &&
	       selection_touches(selection, wait->start_ns, wait->end_ns);
}

static struct lock_figures *figures_of_wait(struct lock_tracker *tracker,
					    const struct lock_wait *wait)
{
	struct locks_view *view = container_of(tracker, struct locks_view, tracker);

	return is_selected(tracker, wait) ? figures_of(view, wait->lock, wait->holder != NULL) :
					    NULL;
}

static void on_waited(struct lock_tracker *tracker, const struct lock_wait *wait)
{
	struct lock_figures *figures = figures_of_wait(tracker, wait);
	s64 ns = wait->end_ns - wait->start_ns;

	if (!figures)
		return;
	figures->contended += wait->holder != NULL;
	figures->failed += wait->result == WAIT_GAVE_UP;
	figures->unfinished_waits += wait->result == WAIT_UNFINISHED;
	figures->wait_ns = add_saturating(figures->wait_ns, ns);
	figures->max_wait_ns = max(figures->max_wait_ns, ns);
}

static void on_blamed(struct lock_tracker *tracker, const struct lock_id *lock,
		      const struct lock_blame *more)
{
	struct locks_view *view = container_of(tracker, struct locks_view, tracker);
	struct lock_figures *figures = figures_of(view, *lock, true);
	struct lock_blame *sum = map_get_or_new(&figures->blames, task_key(more->thread->task),
						more->block, sizeof(*sum));

	*sum = (struct lock_blame){ more->thread, more->block, add_saturating(sum->ns, more->ns) };
}

static void on_refused(struct lock_tracker *tracker, const struct lock_wait *attempt)
{
	struct lock_figures *figures = figures_of_wait(tracker, attempt);

	if (figures)
		figures->failed++;
}

static void on_slept(struct lock_tracker *tracker, const struct lock_wait *wait)
{
	struct lock_figures *figures = figures_of_wait(tracker, wait);

	if (!figures)
		return;
	figures->cond_waits++;
	figures->cond_wait_ns =
		add_saturating(figures->cond_wait_ns, wait->end_ns - wait->start_ns);
}

static void on_held(struct lock_tracker *tracker, const struct lock_hold *hold)
{
	struct locks_view *view = container_of(tracker, struct locks_view, tracker);
	s64 ns = hold->end_ns - hold->start_ns;
	struct lock_figures *figures;

	if (!selection_has_thread(view->run.selection, hold->thread) ||
	    !selection_touches(view->run.selection, hold->start_ns, hold->end_ns))
		return;
	figures = figures_of(view, hold->lock, false);
	figures->acquisitions++;
	figures->hold_ns = add_saturating(figures->hold_ns, ns);
	figures->max_hold_ns = max(figures->max_hold_ns, ns);
}

static int locks_start(struct view_run *run)
{
	struct locks_view *view = container_of(run, struct locks_view, run);
	const char *group_by = run->options->group_by;

	view->by_holder = group_by && strcmp(group_by, "holder") == 0;
	if (group_by && !view->by_holder && strcmp(group_by, "lock") != 0)
		return error_set(run->err, ERROR_MISUSE,
				 "locks are grouped by lock or holder, not by \"%s\"", group_by);
	view->tracker.waited = on_waited;
	view->tracker.counts = is_selected;
	view->tracker.blamed = on_blamed;
	view->tracker.refused = on_refused;
	view->tracker.slept = on_slept;
	view->tracker.held = on_held;
	lock_tracker_observe(&view->tracker, run->observer.model);
	return 0;
}

/* holder may be NULL. */
static void add_row(struct view_run *run, const struct lock_figures *lock, str_id title,
		    const struct lock_blame *holder)
{
	struct trace *trace = run->trace;
	const struct cell cells[] = {
		cell_name(trace, title),
		cell_int(lock->acquisitions),
		cell_int(lock->contended),
		cell_int(lock->failed),
		cell_int(lock->wait_ns),
		cell_int(lock->max_wait_ns),
		cell_int(lock->hold_ns),
		cell_int(lock->max_hold_ns),
		cell_int(lock->cond_wait_ns),
		holder ? cell_name(trace, holder->thread->task->name) : CELL_UNKNOWN,
		holder ? cell_name(trace, holder->block) : CELL_UNKNOWN,
		holder ? cell_int(holder->ns) : CELL_UNKNOWN,
		holder ? cell_int(holder->thread->tid) : CELL_UNKNOWN,
		cell_int(lock->cond_waits),
		cell_int(lock->unfinished_waits),
		cell_name(trace, site_describe(trace, lock->id.site)),
		cell_int_if(lock->id.address != OTHER_LOCKS, (s64)lock->id.address),
		cell_int(lock->id.process->tid),
	};

	table_row(run->table, cells);
}

static void add_lock(struct locks_view *view, const struct lock_figures *lock)
{
	struct view_run *run = &view->run;
	str_id title = lock_title(run->trace, &lock->id);
	const struct lock_blame *worst = NULL;

	if (!selection_has_name(run->selection, trace_text(run->trace, title)))
		return;
	map_for_each(slot, &lock->blames) {
		const struct lock_blame *blame = slot->value;

		if (blame->ns <= 0)
			continue;
		if (view->by_holder)
			add_row(run, lock, title, blame);
		if (!worst || blame->ns > worst->ns)
			worst = blame;
	}
	if (!view->by_holder)
		add_row(run, lock, title, worst);
	if (lock->unfinished_waits)
		table_note(run->table,
			   "a thread was still waiting for %s when it or the capture ended",
			   trace_string(run->trace, title));
}

static int locks_finish(struct view_run *run)
{
	struct locks_view *view = container_of(run, struct locks_view, run);

	lock_tracker_finish(&view->tracker);
	map_for_each(slot, &view->figures)
		add_lock(view, slot->value);
	return 0;
}

static void figures_free(void *value)
{
	struct lock_figures *figures = value;

	map_release(&figures->blames, free);
	free(figures);
}

static void locks_release(struct view_run *run)
{
	struct locks_view *view = container_of(run, struct locks_view, run);

	lock_tracker_release(&view->tracker);
	map_release(&view->figures, figures_free);
}

static bool has_locks(const struct trace *trace)
{
	return trace_has(trace, EVENT_LOCK);
}

static const struct view locks_view = {
	.name = "locks",
	.summary = "each lock's wait and hold times, and who kept others waiting",
	.columns = columns,
	.order = "wait_ns,holder_wait_ns,hold_ns,name",
	.state_size = sizeof(struct locks_view),
	.has_data = has_locks,
	.empty = "no locks: record with --locks, or use the TRACEMARK_LOCK macros",
	.start = locks_start,
	.finish = locks_finish,
	.release = locks_release,
};
REGISTER(views, locks_view);

// SPDX-License-Identifier: MIT
/* The frames view with --group-by thread: a row for each thread and set. */
#include "base/alloc.h"
#include "report/views/frame_figures.h"

struct thread_row {
	const struct thread *thread; /* NULL for vblanks */
	str_id set;
	struct frame_figures figures;
};

struct groups_run {
	struct view_run run;
	struct map groups; /* by thread index and set */
	size_t values_kept;
	bool any_ended;
};

static const struct column columns[] = {
	{ "tid", "tid", COLUMN_ID },
	{ "thread", "thread", COLUMN_TEXT },
	{ "set", "set", COLUMN_TEXT },
	FRAME_FIGURE_COLUMNS,
	{ 0 },
};

static int groups_start(struct view_run *run)
{
	if (strcmp(run->options->group_by, "thread") != 0)
		return error_set(run->err, ERROR_MISUSE,
				 "frames can be grouped by thread, not by \"%s\"",
				 run->options->group_by);
	return 0;
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct groups_run *run = view_state(self, struct groups_run);
	struct thread_row *group;

	run->any_ended |= frame->end_ns != TIME_UNKNOWN;
	if (!frame_is_listed(&run->run, frame))
		return;
	group = map_get_or_new(&run->groups, frame->thread ? frame->thread->index : 0, frame->set,
			       sizeof(*group));
	group->thread = frame->thread;
	group->set = frame->set;
	group->figures.durations.kept_by_all = &run->values_kept;
	group->figures.latencies.kept_by_all = &run->values_kept;
	frame_figures_add(&group->figures, frame);
}

static int groups_finish(struct view_run *run)
{
	struct groups_run *groups = container_of(run, struct groups_run, run);

	map_for_each(slot, &groups->groups) {
		struct thread_row *group = slot->value;
		struct cell cells[] = {
			THREAD_CELLS(run->trace, group->thread),
			cell_name(run->trace, group->set),
			FRAME_FIGURE_CELLS(run, &group->figures),
		};

		table_row(run->table, cells);
	}
	frames_add_notes(run, groups->any_ended);
	return 0;
}

static void group_free(void *value)
{
	struct thread_row *group = value;

	frame_figures_release(&group->figures);
	free(group);
}

static void groups_release(struct view_run *run)
{
	map_release(&container_of(run, struct groups_run, run)->groups, group_free);
}

const struct view frames_by_thread_view = {
	.name = "frames",
	.columns = columns,
	.order = "count,tid,set",
	.state_size = sizeof(struct groups_run),
	.observer = { .frame_end = on_frame_end },
	.has_data = trace_has_frames,
	.empty = NO_FRAMES_TEXT,
	.start = groups_start,
	.finish = groups_finish,
	.release = groups_release,
};

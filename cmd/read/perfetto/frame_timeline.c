// SPDX-License-Identifier: MIT
/*
 * Android's frame timeline. For each frame of an app's surface, and of the display, it has when
 * the work was expected to run and when it did. Each is a span of its process's main thread,
 * on a track. It is sent whole, since the cookie that pairs its edges would mean nothing as an id.
 */
#include "base/alloc.h"
#include "read/perfetto/perfetto.h"

#define RECENT_FRAMES 1024

struct timeline_frame {
	const char *name;
	bool is_expected;
	s64 cookie, token;
	s32 pid;
	u32 jank;
	struct text layer;
};

struct frame_timeline {
	struct map open; /* the struct event that began it, by cookie */
	u64 unended_count;
	struct {
		s32 pid;
		s64 token;
	} expected[RECENT_FRAMES]; /* the last frame to have this place */
};

/* By bit. The lowest stands for no jank. */
static const char *const jank_names[] = {
	NULL,
	"SurfaceFlinger scheduling",
	"prediction error",
	"display HAL",
	"SurfaceFlinger CPU deadline missed",
	"SurfaceFlinger GPU deadline missed",
	"app deadline missed",
	"buffer stuffing",
	"unknown jank",
	"SurfaceFlinger stuffing",
	"dropped",
};

void frame_timeline_free(struct frame_timeline *timeline)
{
	if (timeline)
		map_release(&timeline->open, free);
	free(timeline);
}

static struct text describe(struct buf *out, const struct timeline_frame *frame)
{
	out->len = 0;
	buf_printf(out, "%s for vsync %lld", frame->name, frame->token);
	for (size_t bit = 1; bit < ARRAY_SIZE(jank_names); bit++) {
		if (frame->jank & BIT(bit))
			buf_printf(out, ", %s", jank_names[bit]);
	}
	if (frame->layer.len)
		buf_printf(out, ", layer %.*s", TEXT_ARGS(frame->layer));
	return (struct text){ out->data, min(out->len, LIMIT_TEXT_BYTES) };
}

/* With an id of its own, so that it does not nest in another such. */
static int put_unended(struct pftrace_pass *pass, struct event *begin)
{
	begin->span.id = ++pass->timeline->unended_count;
	return pftrace_send(pass, begin);
}

/* An activity's layer is called "PACKAGE/CLASS#ID". Takes the package, or else nothing. */
static struct text take_package(struct text *layer)
{
	struct text rest = *layer, package = { layer->ptr };

	while (text_take_name(&rest).len && text_take_prefix(&rest, "."))
		;
	package.len = layer->len - rest.len;
	if (!package.len || !text_take_prefix(&rest, "/"))
		return TEXT_NONE;
	*layer = rest;
	return package;
}

static int name_process(struct pftrace_pass *pass, s32 pid, struct text name)
{
	struct event task = event_of_task(pid, 0, pid, RANK_CLAIMED);

	if (pid <= 0 || !name.len || pass->file->has_process_tree)
		return 0;
	task.task.process_name = trace_intern(pass->trace, name);
	return pftrace_send(pass, &task);
}

static int put_start(struct pftrace_pass *pass, struct timeline_frame frame)
{
	struct event begin = pftrace_event(pass, EVENT_ASYNC_BEGIN, max(frame.pid, NO_TID));
	struct event *unended;
	int ret;

	begin.flags |= EVENT_BACKDATED;
	begin.name = trace_intern(pass->trace, text_of(frame.name));
	begin.text = describe(&pass->text, &frame);
	begin.span.track = trace_intern(
		pass->trace, text_of(frame.is_expected ? "Expected Timeline" : "Actual Timeline"));
	unended = map_put(&pass->timeline->open, (u64)frame.cookie, 0, event_dup(&begin));
	ret = unended ? put_unended(pass, unended) : 0;
	free(unended);
	return ret ?: pftrace_place_thread(pass, (struct task_ids){ frame.pid, frame.pid });
}

static int put_display(struct pftrace_pass *pass, const Pb__FrameTimelineEvent__Display *frame,
		       const char *name, bool is_expected)
{
	struct timeline_frame start = { name,	      is_expected, frame->cookie,
					frame->token, frame->pid,  frame->jank };

	return name_process(pass, frame->pid, text_of("surfaceflinger")) ?: put_start(pass, start);
}

/* A frame with several layers repeats its expectation for each. Perfetto too shows it once. */
static bool repeats_expectation(struct frame_timeline *timeline,
				const Pb__FrameTimelineEvent__Surface *frame)
{
	typeof(*timeline->expected) *last =
		&timeline->expected[((u64)frame->token + (u32)frame->pid) % RECENT_FRAMES];
	bool repeats = last->pid == frame->pid && last->token == frame->token;

	last->pid = frame->pid;
	last->token = frame->token;
	return repeats;
}

static int put_surface(struct pftrace_pass *pass, const Pb__FrameTimelineEvent__Surface *frame,
		       const char *name, bool is_expected)
{
	struct timeline_frame start = {
		name,	    is_expected, frame->cookie,		 frame->token,
		frame->pid, frame->jank, wire_text(frame->layer)
	};

	if (is_expected && repeats_expectation(pass->timeline, frame))
		return 0;
	text_take_prefix(&start.layer, "TX - ");
	return name_process(pass, frame->pid, take_package(&start.layer)) ?: put_start(pass, start);
}

static int put_end(struct pftrace_pass *pass, s64 cookie)
{
	struct event *span = map_remove(&pass->timeline->open, (u64)cookie, 0);
	int ret;

	if (!span)
		return 0;
	span->kind = EVENT_SPAN;
	span->span.duration_ns = (s64)((u64)pass->ts - (u64)span->ts);
	ret = pftrace_send(pass, span);
	free(span);
	return ret;
}

int frame_timeline_finish(struct pftrace_pass *pass)
{
	int ret = 0;

	if (!pass->timeline)
		return 0;
	map_for_each(slot, &pass->timeline->open)
		ret = ret ?: put_unended(pass, slot->value);
	return ret;
}

int pftrace_frame_timeline_event(struct pftrace_pass *pass)
{
	const Pb__FrameTimelineEvent *event = pass->packet->frame_timeline_event;

	pass->timeline = pass->timeline ?: xnew(struct frame_timeline);
	/* The model takes blocks of this name for frames. */
	if (event->actual_surface)
		return put_surface(pass, event->actual_surface, "frame", false);
	if (event->expected_surface)
		return put_surface(pass, event->expected_surface, "expected frame", true);
	if (event->actual_display)
		return put_display(pass, event->actual_display, "display frame", false);
	if (event->expected_display)
		return put_display(pass, event->expected_display, "expected display frame", true);
	return event->end ? put_end(pass, event->end->cookie) : 0;
}

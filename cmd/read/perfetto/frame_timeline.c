// SPDX-License-Identifier: MIT
/*
 * Android's frame timeline. For each frame of an app's surface, and of the display, it has when
 * the work was expected to run and when it did. Each is an async span of its process's main thread.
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
	struct map open; /* the struct event that will end it, by cookie */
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

static int put_start(struct pftrace_pass *pass, struct timeline_frame frame)
{
	struct event begin = pftrace_event(pass, EVENT_ASYNC_BEGIN, max(frame.pid, NO_TID));
	struct event *end =
		map_get_or_new(&pass->timeline->open, (u64)frame.cookie, 0, sizeof(*end));

	begin.flags |= EVENT_BACKDATED;
	begin.name = trace_intern(pass->trace, text_of(frame.name));
	begin.span.id = (u64)frame.cookie;
	begin.span.scope = frame.pid;
	begin.span.track = trace_intern(
		pass->trace, text_of(frame.is_expected ? "Expected Timeline" : "Actual Timeline"));
	*end = begin;
	end->kind = EVENT_ASYNC_END;
	begin.text = describe(&pass->text, &frame);
	return pftrace_place_thread(pass, (struct task_ids){ frame.pid, frame.pid }) ?:
		       pftrace_send(pass, &begin);
}

static int put_display(struct pftrace_pass *pass, const Pb__FrameTimelineEvent__Display *frame,
		       const char *name, bool is_expected)
{
	return put_start(pass, (struct timeline_frame){ name, is_expected, frame->cookie,
							frame->token, frame->pid, frame->jank });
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
	if (is_expected && repeats_expectation(pass->timeline, frame))
		return 0;
	return put_start(pass, (struct timeline_frame){ name, is_expected, frame->cookie,
							frame->token, frame->pid, frame->jank,
							wire_text(frame->layer) });
}

static int put_end(struct pftrace_pass *pass, s64 cookie)
{
	struct event *end = map_remove(&pass->timeline->open, (u64)cookie, 0);
	int ret;

	if (!end)
		return 0;
	end->ts = pass->ts;
	ret = pftrace_send(pass, end);
	free(end);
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

// SPDX-License-Identifier: MIT
/* Frames, messages, counters, vblanks and losses. */
#include "base/alloc.h"
#include "base/units.h"
#include "write/tracks/layout.h"

struct event_tracks {
	struct observer observer;
	struct tracks *tracks;
};

static struct slice instant_at(const struct event *event, enum category category)
{
	return (struct slice){ .category = category, .start_ns = event->ts, .end_ns = event->ts };
}

static void write_message(struct tracks *tracks, const struct event *event)
{
	struct slice slice = instant_at(event, CATEGORY_MESSAGE);

	if (event->span.track)
		tracks_place(tracks,
			     tracks_process_of(tracks,
					       trace_task(tracks->trace, event->tid, event->ts)),
			     event->span.track, &slice);
	else
		slice.track =
			tracks_thread(tracks, trace_task(tracks->trace, event->tid, event->ts));
	slice.label = event->text.ptr ? event->text : trace_text(tracks->trace, event->name);
	tracks_instant(tracks, &slice);
}

static void write_frame_mark(struct tracks *tracks, const struct event *event)
{
	struct slice slice = instant_at(event, CATEGORY_FRAME_MARK);
	const struct thread *thread = model_thread(tracks->model, event->tid);

	slice.track = tracks_thread(tracks, trace_task(tracks->trace, event->tid, event->ts));
	slice.label = text_of("frame mark");
	tracks_add_name(tracks, tracks->keys.frame_set, event->name);
	if (thread && thread->fiber)
		tracks_add_integer(tracks, tracks->keys.fiber, (s64)thread->fiber);
	tracks_instant(tracks, &slice);
}

static void write_vblank(struct tracks *tracks, const struct event *event)
{
	struct slice slice = instant_at(event, CATEGORY_VBLANK);
	const struct track *displays =
		tracks_group(tracks, CATEGORY_VBLANK, tracks_name(tracks, "Displays"));

	tracks_place(tracks, displays, tracks_name(tracks, "CRTC %u", event->vblank.crtc), &slice);
	slice.name = tracks_name(tracks, "vblank");
	tracks_add_integer(tracks, tracks->keys.sequence, event->vblank.sequence);
	tracks_instant(tracks, &slice);
}

static void write_loss(struct tracks *tracks, const struct event *event)
{
	struct slice slice = instant_at(event, CATEGORY_LOSS);
	const struct track *losses =
		tracks_group(tracks, CATEGORY_LOSS, tracks_name(tracks, "Lost events"));
	str_id row = event->cpu == NO_CPU ? tracks_name(tracks, "lost on thread %d", event->tid) :
					    tracks_name(tracks, "lost on CPU %d", event->cpu);

	slice.end_ns = max(event->ts, min(event->lost.until_ns, tracks->trace->summary.end_ns));
	tracks_place(tracks, losses, row, &slice);
	if (event->lost.count < 0) {
		slice.label = text_of("lost events");
	} else {
		slice.label = tracks_label(tracks, "%s lost events",
					   format_count(event->lost.count).text);
		tracks_add_integer(tracks, tracks->keys.events, event->lost.count);
	}
	if (event->buffer && event->buffer < tracks->trace->buffers.count)
		tracks_add_name(tracks, tracks->keys.buffer,
				tracks->trace->buffers.items[event->buffer]);
	tracks_whole(tracks, &slice);
}

static void on_event(struct observer *self, const struct event *event)
{
	struct tracks *tracks = container_of(self, struct event_tracks, observer)->tracks;

	switch (event->kind) {
	case EVENT_MESSAGE:
		write_message(tracks, event);
		break;
	case EVENT_FRAME:
		write_frame_mark(tracks, event);
		break;
	case EVENT_COUNTER:
		tracks_sample(tracks, CATEGORY_COUNTER, event);
		break;
	case EVENT_VBLANK:
		write_vblank(tracks, event);
		break;
	case EVENT_LOST:
		if (event->lost.count) /* else it is the end of a trim */
			write_loss(tracks, event);
		break;
	default:
		break;
	}
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	struct tracks *tracks = container_of(self, struct event_tracks, observer)->tracks;
	struct slice slice = { .category = CATEGORY_FRAME,
			       .start_ns = frame->start_ns,
			       .end_ns = frame->end_ns };

	if (frame->end_ns == TIME_UNKNOWN)
		return;
	tracks_place(tracks, NULL, tracks_name(tracks, "Frames"), &slice);
	slice.label = tracks_label(tracks, "%s%sframe %llu",
				   frame->set ? trace_string(tracks->trace, frame->set) : "",
				   frame->set ? " " : "", frame->index);
	tracks_add_name(tracks, tracks->keys.frame_set, frame->set);
	tracks_add_integer(tracks, tracks->keys.index, (s64)frame->index);
	tracks_add_text(tracks, tracks->keys.label, buf_text(&frame->label));
	tracks_whole(tracks, &slice);
}

struct event_tracks *event_tracks_new(struct tracks *tracks)
{
	struct event_tracks *events = xnew(struct event_tracks);

	events->tracks = tracks;
	events->observer.event = on_event;
	events->observer.frame_end = on_frame_end;
	model_observe(tracks->model, &events->observer);
	return events;
}

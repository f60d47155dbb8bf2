// SPDX-License-Identifier: MIT
/* --frames: says so if the preloaded library saw no present. */
#include "lib/protocol/marker_grammar.h"
#include "lib/protocol/present_set.h"
#include "record/feature.h"
#include "trace/ftrace/event_format.h"

struct presents {
	struct sink sink, *next;
	struct trace *trace;
	bool any_seen;
};

static bool is_present(const struct trace *trace, const struct event *event)
{
	if (event->kind == EVENT_FRAME)
		return text_find(trace_text(trace, event->name), TRACEMARK_PRESENT_SET);
	return event->kind == EVENT_RECORD && event->record.type->marker.present &&
	       text_find(field_text(&event->record, event->record.type->marker),
			 ":" MARKER_FRAME "|" TRACEMARK_PRESENT_SET);
}

static int presents_put(struct sink *sink, const struct event *event)
{
	struct presents *presents = container_of(sink, struct presents, sink);

	presents->any_seen = presents->any_seen || is_present(presents->trace, event);
	return sink_put(presents->next, event);
}

static struct sink *presents_filter(struct session *session, void *state, struct sink *next)
{
	struct presents *presents = state;

	presents->sink.put = presents_put;
	presents->next = next;
	presents->trace = session->trace;
	trace_set_meta(session->trace, META_PRESENTS, text_of("1"));
	return &presents->sink;
}

static int presents_finish(struct session *session, void *state)
{
	const struct presents *presents = state;

	if (!presents->any_seen)
		trace_warn(
			session->trace,
			"--frames saw no present through GLX, EGL, Vulkan or Wayland; note that it cannot see into a program that is linked statically or drops LD_PRELOAD");
	return 0;
}

static bool presents_wanted(const struct session *session)
{
	return session->options.frames;
}

const struct record_feature presents_feature = {
	.state_size = sizeof(struct presents),
	.wanted = presents_wanted,
	.filter = presents_filter,
	.finish = presents_finish,
};

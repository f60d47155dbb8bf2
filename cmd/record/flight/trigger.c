// SPDX-License-Identifier: MIT
#include "record/flight/trigger.h"

#include "base/alloc.h"
#include "base/units.h"
#include "model/model.h"

struct armed {
	const struct trigger *trigger;
	str_id name;
	bool seen;
};

struct triggers {
	struct sink sink;
	struct observer observer;
	struct model *model; /* pairs begins with ends, and is given nothing else */
	struct trigger_listener *listener;
	VEC(struct armed) armed;
	str_id frame_name;
	struct map frame_starts; /* an s64 by tid */
	s64 now_ns;
};

bool trigger_parse(const char *string, struct trigger *trigger)
{
	/* The last one, since a C++ name may hold others. */
	const char *sign = strrchr(string, '>');

	if (!sign)
		return false;
	trigger->name = text_trim((struct text){ string, (size_t)(sign - string) });
	return trigger->name.len &&
	       parse_duration(sign + 1 + strspn(sign + 1, " "), &trigger->limit_ns) &&
	       trigger->limit_ns >= 0;
}

static void check(struct triggers *triggers, str_id name, s64 duration_ns)
{
	vec_for_each(armed, &triggers->armed) {
		if (armed->name != name)
			continue;
		armed->seen = true;
		if (duration_ns > armed->trigger->limit_ns)
			triggers->listener->fired(triggers->listener, armed->trigger, duration_ns);
	}
}

static void on_span_end(struct observer *self, const struct span *span)
{
	if (!(span->flags & SPAN_INCOMPLETE))
		check(container_of(self, struct triggers, observer), span->name,
		      span->end_ns - span->start_ns);
}

static void mark_frame(struct triggers *triggers, const struct event *mark)
{
	s64 *start_ns = map_get_or_new(&triggers->frame_starts, (u32)mark->tid, 0, sizeof(s64));

	if (*start_ns)
		check(triggers, triggers->frame_name, mark->ts - *start_ns);
	*start_ns = mark->ts;
}

static int triggers_put(struct sink *sink, const struct event *event)
{
	struct triggers *triggers = container_of(sink, struct triggers, sink);
	struct event edge;

	switch (event->kind) {
	case EVENT_SPAN:
		check(triggers, event->name, event->span.duration_ns);
		return 0;
	case EVENT_FRAME:
		mark_frame(triggers, event);
		return 0;
	case EVENT_BEGIN:
	case EVENT_END:
	case EVENT_ASYNC_BEGIN:
	case EVENT_ASYNC_END:
		edge = *event;
		edge.ts = triggers->now_ns = max(triggers->now_ns, event->ts);
		return sink_put(model_sink(triggers->model), &edge);
	default:
		return 0;
	}
}

struct sink *triggers_open(struct trace *trace, const struct trigger *list, size_t count,
			   struct trigger_listener *listener, struct error *err)
{
	struct triggers *triggers = xnew(struct triggers);

	triggers->sink.put = triggers_put;
	triggers->observer.span_end = on_span_end;
	triggers->listener = listener;
	triggers->frame_name = trace_intern(trace, text_of("frame"));
	for (size_t i = 0; i < count; i++)
		vec_push(&triggers->armed,
			 (struct armed){ &list[i], trace_intern(trace, list[i].name) });
	triggers->model = model_new(trace, NULL, err);
	model_observe(triggers->model, &triggers->observer);
	return &triggers->sink;
}

void triggers_close(struct sink *sink)
{
	struct triggers *triggers;

	if (!sink)
		return;
	triggers = container_of(sink, struct triggers, sink);
	model_free(triggers->model);
	map_release(&triggers->frame_starts, free);
	vec_release(&triggers->armed);
	free(triggers);
}

const struct trigger *triggers_unseen(struct sink *sink)
{
	vec_for_each(armed, &container_of(sink, struct triggers, sink)->armed) {
		if (!armed->seen)
			return armed->trigger;
	}
	return NULL;
}

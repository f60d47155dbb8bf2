// SPDX-License-Identifier: MIT
#include "record/flight/trigger.h"

#include "base/alloc.h"
#include "base/units.h"
#include "decode/decode.h"

struct armed {
	const struct trigger *trigger;
	str_id name;
	bool seen;
};

struct triggers {
	struct sink sink, decoded;
	struct sink *decode;
	struct open_spans open;
	struct trigger_listener *listener;
	VEC(struct armed) armed;
	str_id frame_name;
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

static void check(struct triggers *triggers, str_id name, struct overrun span)
{
	vec_for_each(armed, &triggers->armed) {
		if (armed->name != name)
			continue;
		armed->seen = true;
		span.name = armed->trigger->name;
		if (span.duration_ns > armed->trigger->limit_ns)
			triggers->listener->fired(triggers->listener, &span);
	}
}

static bool is_armed(const struct triggers *triggers, str_id name)
{
	vec_for_each(armed, &triggers->armed)
		if (armed->name == name)
			return true;
	return false;
}

static void begin_span(struct triggers *triggers, const struct event *begin)
{
	open_spans_push(&triggers->open, begin,
			begin->flags & EVENT_INFERRED ? BEGIN_UNWANTED : BEGIN_WANTED);
}

static void end_span(struct triggers *triggers, const struct event *end)
{
	struct open_begin begin;
	struct overrun span = { .end_ns = end->ts, .tid = end->tid };

	if (!open_spans_pop(&triggers->open, end, &begin) || !begin.wanted ||
	    (end->flags & EVENT_INFERRED))
		return;
	span.duration_ns = end->ts - begin.start_ns;
	check(triggers, begin.name, span);
	if (end->kind == EVENT_FRAME && begin.name != triggers->frame_name)
		check(triggers, triggers->frame_name, span);
}

static int decoded_put(struct sink *sink, const struct event *event)
{
	struct triggers *triggers = container_of(sink, struct triggers, decoded);

	switch (event->kind) {
	case EVENT_SPAN:
		check(triggers, event->name,
		      (struct overrun){ event->span.duration_ns,
					event->ts + event->span.duration_ns, event->tid });
		break;
	case EVENT_FRAME:
		end_span(triggers, event);
		begin_span(triggers, event);
		break;
	case EVENT_BEGIN:
	case EVENT_FIBER:
		begin_span(triggers, event);
		break;
	case EVENT_ASYNC_BEGIN:
		if (event->span.track || is_armed(triggers, event->name))
			begin_span(triggers, event);
		break;
	case EVENT_END:
	case EVENT_ASYNC_END:
		end_span(triggers, event);
		break;
	}
	return 0;
}

static int triggers_put(struct sink *sink, const struct event *event)
{
	return sink_put(container_of(sink, struct triggers, sink)->decode, event);
}

struct sink *triggers_open(struct trace *trace, const struct trigger *list, size_t count,
			   struct trigger_listener *listener, struct error *err)
{
	struct triggers *triggers = xnew(struct triggers);

	triggers->sink.put = triggers_put;
	triggers->decoded.put = decoded_put;
	triggers->decode = decode_open(trace, false, &triggers->decoded, err);
	triggers->open.trace = trace;
	triggers->listener = listener;
	triggers->frame_name = trace_intern(trace, text_of("frame"));
	for (size_t i = 0; i < count; i++)
		vec_push(&triggers->armed,
			 (struct armed){ &list[i], trace_intern(trace, list[i].name) });
	return &triggers->sink;
}

struct sweep_root triggers_root(struct sink *sink)
{
	struct triggers *triggers = container_of(sink, struct triggers, sink);

	return (struct sweep_root){ triggers->decode, &triggers->open };
}

void triggers_close(struct sink *sink)
{
	struct triggers *triggers;

	if (!sink)
		return;
	triggers = container_of(sink, struct triggers, sink);
	decode_close(triggers->decode);
	open_spans_release(&triggers->open);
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

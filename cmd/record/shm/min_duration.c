// SPDX-License-Identifier: MIT
#include "record/shm/min_duration.h"

#include "base/alloc.h"
#include "base/map.h"
#include "decode/ext/instrument.h"
#include "lib/protocol/min_duration.h"

struct min_duration {
	struct sink sink;
	struct sink *next;
	s64 ns;
	struct map filters; /* a struct min_duration_filter by tid */
	s32 tid; /* whose filter is at work */
	s64 now_ns; /* of the event that it was given */
	int status;
};

static void send(struct min_duration *stage, const struct event *event)
{
	if (stage->status >= 0)
		stage->status = sink_put(stage->next, event);
}

static struct event event_of_held(const struct min_duration *stage, const struct held *held)
{
	struct event event = { .ts = (s64)held->ns,
			       .kind = EVENT_BEGIN,
			       .flags = EVENT_BACKDATED,
			       .cpu = NO_CPU,
			       .tid = stage->tid,
			       .name = (str_id)held->id,
			       .site = held->site };

	if (held->size && held->kind != HELD_STACK)
		event.text = (struct text){ (const char *)held->data, held->size };
	return event;
}

static void send_late(void *context, const struct held *held)
{
	struct min_duration *stage = context;
	struct event event = event_of_held(stage, held);
	u64 words[EXT_WORDS_MAX];

	/* If backdated, it would be sorted after the event that released it, such as a switch. */
	if (event.ts == stage->now_ns)
		event.flags &= ~EVENT_BACKDATED;
	if (held->kind != HELD_BLOCK) {
		event.kind = EVENT_EXT;
		event.ext.kind = TRACEMARK_EXT_ANNOTATE;
		event.ext.words = words;
	}
	if (held->kind == HELD_STACK) {
		event.ext.kind = TRACEMARK_EXT_STACK;
		event.ext.count = held->size / sizeof(*words);
		memcpy(words, held->data, held->size);
	}
	send(stage, &event);
}

static void send_span(void *stage, const struct held *block, uint64_t end_ns)
{
	struct event span = event_of_held(stage, block);

	span.kind = EVENT_SPAN;
	span.flags |= EVENT_WRITTEN_AT_END;
	span.span.duration_ns = (s64)end_ns - span.ts;
	send(stage, &span);
}

/* The event's thread's, with room for input if there can be. Most threads need few words. */
static inline struct min_duration_filter *filter_for(struct min_duration *stage,
						     const struct event *event,
						     const struct held_input *input)
{
	struct min_duration_filter *filter =
		map_get_or_new(&stage->filters, (u32)event->tid, 0, sizeof(*filter));
	size_t wanted = filter->extent.used + held_words_for(input);

	if (unlikely(wanted > filter->capacity) && filter->capacity < HELD_WORDS_MAX) {
		filter->min_ns = (u64)stage->ns;
		filter->capacity = (u32)min(2 * wanted, HELD_WORDS_MAX);
		filter->words = xrealloc(filter->words, filter->capacity, sizeof(*filter->words));
	}
	stage->tid = event->tid;
	stage->now_ns = event->ts;
	return filter;
}

static inline struct held_input input_of(const struct event *event, const void *data, size_t size)
{
	return (struct held_input){ .ns = (u64)event->ts,
				    .id = event->name,
				    .site = event->site,
				    .data = data,
				    .size = size };
}

static out_of_line bool takes_ext(struct min_duration *stage, const struct event *ext)
{
	struct held_input input = input_of(ext, ext->text.ptr, ext->text.len);

	switch (ext->ext.kind) {
	case TRACEMARK_EXT_ANNOTATE:
		return tracemark_min_duration_annotate(filter_for(stage, ext, &input), &input,
						       send_late, stage);
	case TRACEMARK_EXT_STACK:
		input = input_of(ext, ext->ext.words, ext->ext.count * sizeof(u64));
		return min_duration_stack(filter_for(stage, ext, &input), &input);
	case TRACEMARK_EXT_LATE:
		/* A call that will not return. Only an end can close it, which a span has not. */
		if (ext_is_call(ext))
			tracemark_min_duration_keep(filter_for(stage, ext, &input), send_late,
						    stage);
		return false;
	default:
		return false;
	}
}

static inline bool takes(struct min_duration *stage, const struct event *event)
{
	struct held_input input = input_of(event, event->text.ptr, event->text.len);

	if (event->kind == EVENT_BEGIN)
		return min_duration_begin(filter_for(stage, event, &input), HELD_BLOCK, &input);
	if (event->kind == EVENT_END)
		return min_duration_end(filter_for(stage, event, &input), input, send_late,
					send_span, stage);
	if (event->kind == EVENT_FIBER)
		tracemark_min_duration_flush(filter_for(stage, event, &input), send_late, stage);
	return event->kind == EVENT_EXT && takes_ext(stage, event);
}

static int put(struct sink *sink, const struct event *event)
{
	struct min_duration *stage = container_of(sink, struct min_duration, sink);

	if (!takes(stage, event))
		send(stage, event);
	return stage->status;
}

struct sink *min_duration_open(s64 min_duration_ns, struct sink *next)
{
	struct min_duration *stage = xnew(struct min_duration);

	*stage = (struct min_duration){ .sink.put = put, .next = next, .ns = min_duration_ns };
	return &stage->sink;
}

int min_duration_flush(struct sink *sink)
{
	struct min_duration *stage = container_of(sink, struct min_duration, sink);

	/* Later events than the last to be filtered may have passed, so all is backdated. */
	stage->now_ns = TIME_UNKNOWN;
	map_for_each(slot, &stage->filters) {
		stage->tid = (s32)slot->a;
		tracemark_min_duration_flush(slot->value, send_late, stage);
	}
	return stage->status;
}

static void free_filter(void *value)
{
	struct min_duration_filter *filter = value;

	free(filter->words);
	free(filter);
}

void min_duration_close(struct sink *sink)
{
	struct min_duration *stage;

	if (!sink)
		return;
	stage = container_of(sink, struct min_duration, sink);
	map_release(&stage->filters, free_filter);
	free(stage);
}

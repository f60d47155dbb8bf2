// SPDX-License-Identifier: MIT
#include "order/reorder_window.h"

#include "base/alloc.h"
#include "base/heap.h"
#include "base/units.h"

/* Spans that are written at their end nest properly if they are shorter than this. */
#define WINDOW_NS (250 * NSEC_PER_MSEC)
/* Bounds the memory when events come faster than the window can hold. */
#define HELD_MAX (256 << 10)

struct window {
	struct sink sink;
	struct sink *next;
	s64 sent_ns; /* the time of the last event that was let go */
	s64 sequence;
	heap_t held;
};

static int send_first(struct window *window)
{
	struct event *event = heap_pop(&window->held);
	int ret;

	event->ts = window->sent_ns = max(event->ts, window->sent_ns);
	ret = sink_put(window->next, event);
	free(event);
	return ret;
}

static int send_until(struct sink *sink, s64 until_ns)
{
	struct window *window = container_of(sink, struct window, sink);
	int ret = 0;

	while (ret >= 0 && window->held.count &&
	       (window->held.items[0].key <= until_ns || window->held.count > HELD_MAX))
		ret = send_first(window);
	return ret;
}

int window_advance(struct sink *sink, s64 now_ns)
{
	return send_until(sink, add_saturating(now_ns, -WINDOW_NS));
}

int window_flush(struct sink *sink)
{
	return send_until(sink, S64_MAX);
}

static int window_put(struct sink *sink, const struct event *event)
{
	struct window *window = container_of(sink, struct window, sink);
	bool is_span = event->kind == EVENT_SPAN;

	if (!event_has_time(event))
		return sink_put(window->next, event);
	/* Of spans that start together, the one written last is the parent. */
	window->sequence++;
	heap_push(&window->held, event->ts, is_span ? S64_MAX - window->sequence : window->sequence,
		  event_dup(event));
	if (event->flags & EVENT_BACKDATED && !is_span)
		return send_until(sink, S64_MIN);
	return window_advance(sink, event->ts);
}

struct sink *window_open(struct sink *next)
{
	struct window *window = xnew(struct window);

	*window = (struct window){ { window_put }, next, S64_MIN };
	return &window->sink;
}

void window_close(struct sink *sink)
{
	struct window *window;

	if (!sink)
		return;
	window = container_of(sink, struct window, sink);
	vec_for_each(item, &window->held)
		free(item->value);
	vec_release(&window->held);
	free(window);
}

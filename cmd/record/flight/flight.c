// SPDX-License-Identifier: MIT
/*
 *   put -> ring -> evicted -> decode -> trim -> output -> a .tmk writer, when saving
 *
 * The trim starts at no time of its own. It follows what is open until the evicted
 * events, while saving, come to the start of the window.
 */
#include "record/flight/flight.h"

#include "base/alloc.h"
#include "decode/decode.h"
#include "order/trim.h"
#include "record/flight/ring.h"
#include "write/tmk/tmk.h"

#define EVENTS_BETWEEN_CHECKS 64

struct flight {
	struct sink input, evicted, output;
	struct sink *decode, *trim, *writer;
	struct flight_ring ring;
	struct sweeper sweeper;
	u32 events_moved; /* in or out */
	struct trace *trace;
	struct error *err;
	s64 window_ns;
	size_t memory_bytes;
	size_t ring_bytes_max; /* what the sweeper leaves of that */
	s64 needed_since_ns; /* no window starts earlier */
	s64 forgotten_ns; /* the end of the last block that left */

	s64 since_ns; /* S64_MAX unless saving */
	s64 first_ns; /* of the events inside the window, or TIME_UNKNOWN */
	u64 events;
};

static int evict_oldest(struct flight *flight)
{
	flight->forgotten_ns = flight_ring_oldest_end_ns(&flight->ring);
	return flight_ring_take_oldest(&flight->ring, &flight->evicted);
}

static void sweep(struct flight *flight)
{
	sweeper_run(&flight->sweeper, flight->forgotten_ns);
	flight->ring_bytes_max =
		flight->memory_bytes - min(flight->sweeper.kept_bytes, flight->memory_bytes / 2);
}

/* A stack is small in the ring and large in its table, so the events have to make room. */
static int make_room_for_stacks(struct flight *flight)
{
	const struct flight_ring *ring = &flight->ring;
	int ret = 0;

	while (ret >= 0 && ring->oldest &&
	       flight->trace->stacks.transient_bytes > flight->memory_bytes / 2) {
		size_t bytes_max = ring->bytes - ring->bytes / 4 - 1;

		while (ret >= 0 && ring->bytes > bytes_max)
			ret = evict_oldest(flight);
		sweep(flight);
	}
	return ret;
}

static bool sweep_if_due(struct flight *flight)
{
	if (likely(++flight->events_moved % EVENTS_BETWEEN_CHECKS) ||
	    !sweeper_is_due(&flight->sweeper))
		return false;
	sweep(flight);
	return true;
}

static bool is_overfull(const struct flight *flight)
{
	const struct flight_ring *ring = &flight->ring;

	return ring->bytes > flight->ring_bytes_max ||
	       flight_ring_oldest_end_ns(ring) < flight->needed_since_ns;
}

static int input_put(struct sink *sink, const struct event *event)
{
	struct flight *flight = container_of(sink, struct flight, input);
	int ret = 0;

	sweeper_note(&flight->sweeper, event);
	if (sweep_if_due(flight))
		ret = make_room_for_stacks(flight);
	/* Before it is added, so that the event's own ids are still good for the triggers. */
	while (ret >= 0 && unlikely(is_overfull(flight)))
		ret = evict_oldest(flight);
	flight_ring_add(&flight->ring, event);
	return ret;
}

static int send_tasks(struct flight *flight)
{
	map_for_each(slot, &flight->trace->tasks.latest) {
		int ret = task_send(slot->value, flight->writer);

		if (ret < 0)
			return ret;
	}
	return 0;
}

static int enter_window(struct flight *flight, s64 first_ns)
{
	int ret = send_tasks(flight);

	flight->first_ns = first_ns;
	ret = ret < 0 ? ret : trim_finish(flight->trim);
	return ret < 0 ? ret : trim_send_sleepers(flight->trim, first_ns);
}

static int evicted_put(struct sink *sink, const struct event *event)
{
	struct flight *flight = container_of(sink, struct flight, evicted);
	int ret = 0;

	if (flight->since_ns == S64_MAX)
		sweep_if_due(flight);
	if (flight->first_ns == TIME_UNKNOWN && event_has_time(event) &&
	    !(event->flags & EVENT_BACKDATED) && event->ts >= flight->since_ns)
		ret = enter_window(flight, event->ts);
	return ret < 0 ? ret : sink_put(flight->decode, event);
}

static int output_put(struct sink *sink, const struct event *event)
{
	struct flight *flight = container_of(sink, struct flight, output);

	if (event->kind == EVENT_TASK)
		trace_apply_task(flight->trace, event);
	if (flight->first_ns == TIME_UNKNOWN)
		return 0;
	/* Stacks come late, so some from before the window follow its start. */
	if ((event->kind == EVENT_SAMPLE || event->kind == EVENT_COST_SAMPLE ||
	     event->kind == EVENT_STACK) &&
	    event->ts < flight->first_ns)
		return 0;
	flight->events += event_has_time(event) && !(event->flags & EVENT_DECODED);
	return sink_put(flight->writer, event);
}

struct flight *flight_open(struct trace *trace, s64 window_ns, size_t memory_bytes,
			   struct error *err)
{
	const struct trim_options never = { .since_ns = S64_MAX, .until_ns = S64_MAX };
	struct flight *flight = xnew(struct flight);

	*flight = (struct flight){ .input = { input_put },
				   .evicted = { evicted_put },
				   .output = { output_put },
				   .trace = trace,
				   .err = err,
				   .window_ns = window_ns,
				   .memory_bytes = memory_bytes,
				   .ring_bytes_max = memory_bytes,
				   .sweeper = { trace, &flight->ring, memory_bytes },
				   .needed_since_ns = S64_MIN,
				   .forgotten_ns = S64_MIN,
				   .since_ns = S64_MAX,
				   .first_ns = TIME_UNKNOWN };
	trace->tasks.latest_only = trace->has_transients = true;
	flight->trim = trim_open(trace, &never, &flight->output);
	flight->decode = decode_open(trace, true, flight->trim, err);
	flight_add_root(flight,
			(struct sweep_root){ flight->decode, trim_open_spans(flight->trim) });
	return flight;
}

void flight_add_root(struct flight *flight, struct sweep_root root)
{
	vec_push(&flight->sweeper.roots, root);
}

void flight_advance(struct flight *flight, s64 now_ns)
{
	flight->needed_since_ns = now_ns - flight->window_ns;
}

void flight_close(struct flight *flight)
{
	if (!flight)
		return;
	decode_close(flight->decode);
	trim_close(flight->trim);
	flight_ring_release(&flight->ring);
	sweeper_release(&flight->sweeper);
	free(flight);
}

struct sink *flight_sink(struct flight *flight)
{
	return &flight->input;
}

int flight_save(struct flight *flight, s64 end_ns, FILE *out, struct flight_extent *extent)
{
	int ret;

	flight->since_ns = end_ns - flight->window_ns;
	extent->short_of_memory = flight->forgotten_ns > flight->since_ns;
	flight->writer = tmk_writer_open(flight->trace, out, flight->err);
	ret = flight_ring_take_all(&flight->ring, &flight->evicted);
	/* Nothing happened in the window, but blocks may be open all through it. */
	if (ret >= 0 && flight->first_ns == TIME_UNKNOWN)
		ret = enter_window(flight, flight->since_ns);
	ret = ret < 0 ? ret : trim_send_sleepers(flight->trim, max(end_ns, flight->ring.last_ns));
	ret = ret < 0 ? ret : tmk_writer_finish(flight->writer);

	extent->events = flight->events;
	extent->bytes = tmk_writer_bytes(flight->writer);
	extent->duration_ns = max(end_ns - flight->first_ns, 0);
	tmk_writer_close(flight->writer);
	return ret;
}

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

struct flight {
	struct sink input, evicted, output;
	struct sink *decode, *trim, *writer;
	struct flight_ring ring;
	struct trace *trace;
	struct error *err;
	s64 window_ns;
	size_t memory_bytes;
	s64 forgotten_ns; /* the end of the last block that left */

	s64 since_ns; /* S64_MAX unless saving */
	s64 first_ns; /* of the events inside the window, or TIME_UNKNOWN */
	u64 events;
};

static int input_put(struct sink *sink, const struct event *event)
{
	struct flight *flight = container_of(sink, struct flight, input);
	struct flight_ring *ring = &flight->ring;
	int ret = 0;

	flight_ring_add(ring, event);
	while (ret >= 0 && (ring->bytes > flight->memory_bytes ||
			    flight_ring_oldest_end_ns(ring) < ring->last_ns - flight->window_ns)) {
		flight->forgotten_ns = flight_ring_oldest_end_ns(ring);
		ret = flight_ring_take_oldest(ring, &flight->evicted);
	}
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
	return ret < 0 ? ret : trim_finish(flight->trim);
}

static int evicted_put(struct sink *sink, const struct event *event)
{
	struct flight *flight = container_of(sink, struct flight, evicted);
	int ret = 0;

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
	if ((event->kind == EVENT_SAMPLE || event->kind == EVENT_STACK) &&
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
				   .forgotten_ns = S64_MIN,
				   .since_ns = S64_MAX,
				   .first_ns = TIME_UNKNOWN };
	trace->tasks.latest_only = true;
	flight->trim = trim_open(trace, &never, &flight->output);
	flight->decode = decode_open(trace, true, flight->trim, err);
	return flight;
}

void flight_close(struct flight *flight)
{
	if (!flight)
		return;
	decode_close(flight->decode);
	trim_close(flight->trim);
	flight_ring_release(&flight->ring);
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
	ret = ret < 0 ? ret : tmk_writer_finish(flight->writer);

	extent->events = flight->events;
	extent->bytes = tmk_writer_bytes(flight->writer);
	extent->duration_ns = max(end_ns - flight->first_ns, 0);
	tmk_writer_close(flight->writer);
	return ret;
}

// SPDX-License-Identifier: MIT
#include "record/flight/flight.h"

#include "event_builder.h"

#define MEMORY_BYTES (1 << 20)

static struct error err;

static struct flight *open_flight(s64 window_ns)
{
	return flight_open(stream.trace, window_ns, MEMORY_BYTES, &err);
}

static void put(struct flight *flight, struct event event)
{
	assert_int_equal(sink_put(flight_sink(flight), &event), 0);
}

static void stacks_go_when_their_samples_do(void **state)
{
	enum { SAMPLES = 100000, DEPTH = 32, RECENT = 100 };
	struct flight *flight = open_flight(S64_MAX / 2);
	u32 sites[DEPTH] = { 0 }, ids[RECENT];

	for (u32 i = 0; i < SAMPLES; i++) {
		sites[0] = i;
		ids[i % RECENT] = trace_intern_stack(stream.trace, sites, DEPTH);
		put(flight,
		    (struct event){
			    .ts = i, .kind = EVENT_SAMPLE, .tid = 1, .stack = ids[i % RECENT] });
	}
	assert_true(stream.trace->stacks.strings.count < SAMPLES / 5);
	for (u32 i = SAMPLES - RECENT; i < SAMPLES; i++) {
		size_t depth;

		assert_int_equal(trace_stack(stream.trace, ids[i % RECENT], &depth)[0], i);
	}
	flight_close(flight);
}

static void put_step(struct flight *flight, s64 ms, s32 tid, enum task_evidence evidence)
{
	struct event event = event_of_task(tid, 0, 1, RANK_KERNEL);

	event.ts = ms * MS;
	event.task.evidence = (u8)evidence;
	flight_advance(flight, event.ts);
	put(flight, event);
}

static void dead_threads_go_but_not_the_leader_of_a_living_one(void **state)
{
	enum { THREADS = 100000 };
	struct flight *flight = open_flight(100 * MS);

	put_step(flight, 0, 1, TASK_DEAD);
	put_step(flight, 0, 2, TASK_SEEN);
	for (s32 tid = 3; tid < THREADS; tid++) {
		put(flight, (struct event){ .ts = tid * MS, .kind = EVENT_BEGIN, .tid = tid });
		put_step(flight, tid, tid, TASK_DEAD);
	}
	assert_true(stream.trace->tasks.latest.count < THREADS / 20);
	assert_non_null(trace_find_task(stream.trace, 1, 0));
	assert_non_null(trace_find_task(stream.trace, 2, 0));
	assert_int_equal(stream.trace->notes.count, 0);
	flight_close(flight);
}

static void events_after_the_end_do_not_push_the_window_out(void **state)
{
	enum { PER_MS = 200, WINDOW_MS = 100, END_MS = 500, STOPPED_MS = 1000 };
	struct flight *flight = open_flight(WINDOW_MS * MS);
	struct flight_extent extent;
	FILE *out = tmpfile();

	for (s64 ts = 0; ts < STOPPED_MS * MS; ts += MS / PER_MS) {
		flight_advance(flight, min(ts, END_MS * MS));
		put(flight, (struct event){ .ts = ts, .kind = EVENT_COUNTER, .tid = 1 });
	}
	assert_int_equal(flight_save(flight, END_MS * MS, out, &extent), 0);
	assert_int_equal(extent.duration_ns, WINDOW_MS * MS);
	assert_false(extent.short_of_memory);
	fclose(out);
	flight_close(flight);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stream_test(stacks_go_when_their_samples_do),
		stream_test(dead_threads_go_but_not_the_leader_of_a_living_one),
		stream_test(events_after_the_end_do_not_push_the_window_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

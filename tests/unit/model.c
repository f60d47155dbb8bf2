// SPDX-License-Identifier: MIT
/* Events go into the model, and what an observer is told is compared as text. */
#include "model/model.h"

#include "event_builder.h"
#include "model/locks.h"
#include "model/memory.h"
#include "order/summary.h"
#include "order/trim.h"

enum { APP = 10, OTHER = 11 };

static struct buf told;

static const char *string(str_id id)
{
	return trace_string(stream.trace, id);
}

static void tell_range(const char *what, s64 start_ns, s64 end_ns)
{
	buf_printf(&told, "%s%s %lld-", told.len ? ", " : "", what, start_ns / MS);
	if (end_ns != TIME_UNKNOWN)
		buf_printf(&told, "%lld", end_ns / MS);
}

static void tell_name(const char *before, str_id name)
{
	if (name)
		buf_printf(&told, " %s %s", before, string(name));
}

static void on_span_end(struct observer *self, const struct span *span)
{
	tell_range(string(span->name), span->start_ns, span->end_ns);
	if (span->self_ns != span->end_ns - span->start_ns)
		buf_printf(&told, " self %lld", span->self_ns / MS);
	tell_name("in", span->parent ? span->parent->name : 0);
	tell_name("of", span->thread->task->name);
	buf_printf(&told, "%s%s%s", span->flags & SPAN_NO_BEGIN ? " unbegun" : "",
		   span->flags & SPAN_NO_END ? " unended" : "",
		   span->flags & SPAN_OVERLAPS ? " overlaps" : "");
	if (span->stack)
		buf_printf(&told, " at %s", stack_function(stream.trace, span->stack));
	assert_int_equal(times_total(&span->times), span->end_ns - span->start_ns);
	assert_int_equal(times_total(&span->self_times), span->self_ns);
}

static void on_stray_end(struct observer *self, const struct event *end)
{
	tell_range("stray end", end->ts, TIME_UNKNOWN);
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	static const char *const reasons[REASON_COUNT] = { "", " preempted", " stopped" };

	if (interval->thread->tid != APP)
		return;
	tell_range(thread_state_name(interval->state), interval->start_ns, interval->end_ns);
	buf_put_string(&told, reasons[interval->reason]);
	tell_name("in", interval->span ? interval->span->name : 0);
	if (interval->stack)
		buf_printf(&told, " at %s", stack_function(stream.trace, interval->stack));
	if (interval->waker)
		buf_printf(&told, " woken by %d", interval->waker->tid);
	tell_name("for", interval->job ? interval->job->ring->name : 0);
}

static void on_cpu_slice(struct observer *self, const struct cpu_slice *slice)
{
	tell_range(slice->thread ? "busy" : "idle", slice->start_ns, slice->end_ns);
	if (slice->wake_latency_ns != TIME_UNKNOWN)
		buf_printf(&told, " after %lld", slice->wake_latency_ns / MS);
}

static void on_frame_end(struct observer *self, const struct frame *frame)
{
	tell_range("frame", frame->start_ns, frame->end_ns);
	if (frame->label.len)
		buf_printf(&told, " %.*s", TEXT_ARGS(buf_text(&frame->label)));
}

static void on_gpu_job(struct observer *self, const struct gpu_job *job)
{
	tell_range("job", job->start_ns, job->done_ns);
	tell_name("from", job->block);
	tell_name("of", job->submitter->name);
}

static void on_thread_end(struct observer *self, const struct thread *thread)
{
	tell_range(string(thread->task->name), thread->first_ns, thread->last_ns);
	buf_printf(&told, " ran %lld", thread->times.ns[STATE_RUNNING] / MS);
}

#define SPANS ((struct observer){ .span_end = on_span_end, .stray_end = on_stray_end })
#define INTERVALS ((struct observer){ .interval = on_interval })
#define SLICES ((struct observer){ .cpu_slice = on_cpu_slice })
#define FRAMES ((struct observer){ .frame_end = on_frame_end })
#define JOBS ((struct observer){ .gpu_job = on_gpu_job })
#define THREADS ((struct observer){ .thread_end = on_thread_end })

static struct model *new_model(void)
{
	static struct error err;

	if (!stream.trace->summary.complete) {
		vec_for_each(event, &stream.events)
			summary_add_decoded(stream.trace, *event);
		summary_finish(stream.trace);
	}
	return model_new(stream.trace, NULL, &err);
}

static void finish_and_expect(struct model *model, const char *expected)
{
	assert_int_equal(model_finish(model), 0);
	assert_string_equal(buf_string(&told), expected);
	buf_release(&told);
	model_free(model);
}

static void expect(struct observer observer, const char *expected)
{
	struct model *model = new_model();

	model_observe(model, &observer);
	stream_send(model_sink(model));
	finish_and_expect(model, expected);
}

static void blocks_nest_within_their_own_thread(void **state)
{
	add_begin(0, APP, "outer");
	add_begin(1, OTHER, "apart");
	add_begin(2, APP, "inner");
	add_end(5, APP);
	add_end(6, OTHER);
	add_end(10, APP);
	expect(SPANS, "inner 2-5 in outer, apart 1-6, outer 0-10 self 7");
}

static void a_whole_span_nests_only_if_it_fits(void **state)
{
	add(0, APP, EVENT_SPAN, "outer")->span.duration_ns = 10 * MS;
	add(1, APP, EVENT_SPAN, "fits")->span.duration_ns = 2 * MS;
	add(5, APP, EVENT_SPAN, "long")->span.duration_ns = 20 * MS;
	expect(SPANS, "fits 1-3 in outer, outer 0-10 self 8, long 5-25 overlaps");
}

static void a_span_without_one_of_its_edges_is_incomplete(void **state)
{
	add_end(0, APP);
	add_begin(1, APP, "outer")->flags = EVENT_INFERRED;
	add_begin(2, APP, "skipped");
	add(4, APP, EVENT_END, "outer");
	add_begin(5, APP, "last");
	add(7, APP, EVENT_MESSAGE, NULL);
	add(9, OTHER, EVENT_MESSAGE, NULL);
	expect(SPANS, "stray end 0-, skipped 2-4 in outer unended, outer 1-4 self 1 unbegun, "
		      "last 5-7 unended");
}

static void exec_ends_the_open_blocks(void **state)
{
	add_begin(0, APP, "old");
	add(3, APP, EVENT_EXEC, NULL);
	add_end(5, APP);
	expect(SPANS, "old 0-3 unended, stray end 5-");
}

static void an_async_span_may_end_on_another_thread(void **state)
{
	add(0, APP, EVENT_ASYNC_BEGIN, "load")->span.id = 1;
	add(1, APP, EVENT_ASYNC_BEGIN, "load")->span.id = 2;
	add(4, OTHER, EVENT_ASYNC_END, "load")->span.id = 1;
	add(6, APP, EVENT_ASYNC_END, "load")->span.id = 2;
	expect(SPANS, "load 0-4 overlaps, load 1-6 overlaps");
}

static void switches_and_wake_ups_give_states_and_slices(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_switch(2, APP, PREV_SLEEPING, OTHER);
	add_wake(5, OTHER, APP);
	add_switch(6, OTHER, PREV_SLEEPING, IDLE);
	add_switch(8, IDLE, PREV_RUNNABLE, APP);
	add_switch(9, APP, PREV_SLEEPING, IDLE);
	expect(INTERVALS, "running 0-2, blocked 2-5 woken by 11, runnable 5-8, running 8-9");
	expect(SLICES, "busy 0-2, busy 2-6, idle 6-8, busy 8-9 after 3");
}

static void time_that_an_event_contradicts_is_unknown(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_switch(2, APP, PREV_SLEEPING, IDLE);
	add_begin(7, APP, "work");
	add_end(8, APP);
	expect(INTERVALS, "running 0-2, unknown 2-7, running 7-8 in work");
}

static void a_gap_hides_states_and_slices(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_loss(3, 10);
	add_switch(10, APP, PREV_RUNNABLE, IDLE);
	add_switch(12, IDLE, PREV_RUNNABLE, APP);
	expect(INTERVALS, "running 0-3, unknown 3-10, runnable 10-12 preempted");
	expect(SLICES, "idle 10-12");
}

static void frames_lie_between_marks(void **state)
{
	add(0, APP, EVENT_FRAME, NULL);
	add(1, APP, EVENT_FRAME_LABEL, NULL)->text = text_of("menu");
	add(16, APP, EVENT_FRAME, NULL);
	add(40, APP, EVENT_FRAME, NULL);
	expect(FRAMES, "frame 0-16 menu, frame 16-40, frame 40-");
}

static void without_marks_frames_are_blocks_before_vblanks(void **state)
{
	add(0, IDLE, EVENT_VBLANK, NULL);
	add_begin(1, APP, "frame");
	add_end(9, APP);
	add(16, IDLE, EVENT_VBLANK, NULL);
	expect(FRAMES, "frame 1-9");
}

static void add_job_stage(s64 ms, s32 tid, enum gpu_stage stage, u64 seqno)
{
	struct event *event = add(ms, tid, EVENT_GPU, NULL);

	event->flags = tid == IDLE ? EVENT_IN_INTERRUPT : 0;
	event->gpu = (struct gpu_event){ 1, seqno, .ring = intern("gfx"), .stage = (u8)stage,
					 .family = GPU_SCHEDULER };
}

static void a_job_starts_when_its_ring_is_free_and_ends_a_gpu_wait(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_begin(0, APP, "draw");
	add_job_stage(1, APP, GPU_SUBMIT, 1);
	add_end(1, APP);
	add_job_stage(1, APP, GPU_SUBMIT, 2);
	add_switch(2, APP, PREV_SLEEPING, OTHER);
	add_job_stage(3, OTHER, GPU_RUN, 1);
	add_job_stage(4, OTHER, GPU_RUN, 2);
	add_job_stage(7, IDLE, GPU_DONE, 1);
	add_job_stage(9, IDLE, GPU_DONE, 2);
	add_wake(9, IDLE, APP);
	expect(JOBS, "job 3-7 from draw, job 7-9");
	expect(INTERVALS, "running 0-1 in draw, running 1-2, gpu_wait 2-9 for gfx");
}

static void a_switch_gives_the_reason_of_a_wait(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_switch(1, APP, PREV_RUNNABLE, OTHER);
	add_switch(3, OTHER, PREV_SLEEPING, APP);
	add_switch(4, APP, PREV_STOPPED, IDLE);
	add_wake(8, IDLE, APP);
	add_switch(9, IDLE, PREV_RUNNABLE, APP);
	expect(INTERVALS, "running 0-1, runnable 1-3 preempted, running 3-4, blocked 4-8 stopped, "
			  "runnable 8-9");
}

static void add_waits_with_details(void)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_wait_details(1, APP, "before", REASON_UNKNOWN);
	add_switch(2, APP, PREV_SLEEPING, IDLE);
	add_wait_details(3, APP, NULL, REASON_STOPPED);
	add_wake(4, IDLE, APP);
	add_switch(5, IDLE, PREV_RUNNABLE, APP);
	add_switch(6, APP, PREV_SLEEPING, IDLE);
	add_wait_details(7, APP, "during", REASON_UNKNOWN);
	add_switch(8, IDLE, PREV_RUNNABLE, APP);
	add_switch(9, APP, PREV_SLEEPING, IDLE);
	add_wake(10, IDLE, APP);
}

static void details_belong_to_the_current_wait_or_the_next(void **state)
{
	add_waits_with_details();
	expect(INTERVALS, "running 0-2, blocked 2-4 stopped at before, runnable 4-5 at before, "
			  "running 5-6, blocked 6-8 at during, running 8-9, blocked 9-10");
}

static void details_survive_a_trim(void **state)
{
	struct trim_options options = { .since_ns = 1 * MS, .until_ns = 4 * MS };
	struct observer observer = INTERVALS;
	struct model *model;
	struct sink *trim;

	add_waits_with_details();
	model = new_model();
	model_observe(model, &observer);
	trim = trim_open(stream.trace, &options, model_sink(model));
	stream_send(trim);
	assert_int_equal(trim_finish(trim), 0);
	trim_close(trim);
	finish_and_expect(model, "unknown 1-2, blocked 2-4 stopped at before");
}

static void each_part_of_a_split_wait_has_its_details(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_wait_details(1, APP, "pause", REASON_UNKNOWN);
	add_switch(1, APP, PREV_STOPPED, IDLE);
	add(3, APP, EVENT_SPAN, "zone")->span.duration_ns = 2 * MS;
	add_wake(8, IDLE, APP);
	expect(INTERVALS, "running 0-1, blocked 1-3 stopped at pause, "
			  "blocked 3-5 stopped in zone at pause, blocked 5-8 stopped at pause");
	expect(SPANS, "zone 3-5");
}

static void details_do_not_cross_a_gap(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_wait_details(1, APP, "old", REASON_STOPPED);
	add_loss(1, 5);
	add_switch(6, APP, PREV_SLEEPING, IDLE);
	add_wake(7, IDLE, APP);
	expect(INTERVALS, "running 0-1, unknown 1-6, blocked 6-7");
}

static void details_of_a_thread_in_no_known_state_do_not_cross_a_gap(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, OTHER);
	add_wait_details(1, APP, "old", REASON_STOPPED);
	add_loss(2, 5);
	add_switch(6, APP, PREV_SLEEPING, IDLE);
	add_wake(7, IDLE, APP);
	expect(INTERVALS, "unknown 1-6, blocked 6-7");
}

static void details_given_within_a_gap_do_not_outlast_it(void **state)
{
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_loss(1, 5);
	add_wait_details(2, APP, "old", REASON_STOPPED);
	add_switch(3, APP, PREV_SLEEPING, IDLE);
	add_switch(6, APP, PREV_SLEEPING, IDLE);
	add_wake(7, IDLE, APP);
	expect(INTERVALS, "running 0-1, unknown 1-3, unknown 3-6, blocked 6-7");
}

static void a_reused_id_is_a_new_thread(void **state)
{
	add_task(0, APP, "first", TASK_SEEN);
	add_switch(0, IDLE, PREV_RUNNABLE, APP);
	add_begin(0, APP, "open");
	add_job_stage(1, APP, GPU_SUBMIT, 1);
	add_task(2, APP, NULL, TASK_DEAD);
	add_switch(2, APP, PREV_DEAD, IDLE);
	add_job_stage(3, OTHER, GPU_RUN, 1);
	add_task(5, APP, "second", TASK_SEEN);
	add_switch(5, IDLE, PREV_RUNNABLE, APP);
	add_begin(6, APP, "job");
	add_job_stage(7, IDLE, GPU_DONE, 1);
	add_end(8, APP);
	add_switch(9, APP, PREV_DEAD, IDLE);
	expect(THREADS, "first 0-2 ran 2, second 5-9 ran 4");
	expect(SPANS, "open 0-2 of first unended, job 6-8 of second");
	expect(JOBS, "job 3-7 from open of first");
}

static void add_birth_without_a_death(void)
{
	add_task(0, APP, "first", TASK_SEEN);
	add_begin(0, APP, "open");
	add(2, APP, EVENT_MESSAGE, NULL);
	add_task(5, APP, "second", TASK_CREATED);
	add_task(6, APP, "second", TASK_FORKED);
	add_end(7, APP);
}

static void a_thread_whose_death_is_missing_ends_where_it_was_last_seen(void **state)
{
	add_birth_without_a_death();
	expect(SPANS, "open 0-2 of first unended, stray end 7-");
}

static void reuse_is_noticed_without_a_scan(void **state)
{
	struct observer observer = SPANS;
	struct error err;
	struct model *model = model_new(stream.trace, NULL, &err);

	add_birth_without_a_death();
	model_observe(model, &observer);
	vec_for_each(event, &stream.events) {
		summary_add_decoded(stream.trace, *event);
		assert_int_equal(sink_put(model_sink(model), *event), 0);
	}
	finish_and_expect(model, "open 0-2 of first unended, stray end 7-");
}

static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	tell_range("wait", wait->start_ns, wait->end_ns);
	tell_name("for", wait->holder ? wait->holder->thread->task->name : 0);
}

static void on_heap_change(struct memory_tracker *self, const struct event *counter)
{
	buf_printf(&told, "%s%lld bytes", told.len ? ", " : "", counter->counter.value);
}

static void a_reused_process_id_has_its_own_locks_and_heap(void **state)
{
	struct lock_tracker locks = { .waited = on_lock_wait };
	struct memory_tracker memory = { .counter = on_heap_change };
	struct model *model;

	for (s64 ms = 0; ms < 20; ms += 10) {
		add_task(ms, APP, NULL, TASK_CREATED);
		add_task(ms, APP, ms ? "second" : "first", TASK_SEEN);
		add_task(ms, OTHER, NULL, TASK_CREATED);
		add_task(ms, OTHER, NULL, TASK_SEEN)->task.pid = APP;
		add(ms, OTHER, EVENT_ALLOC, NULL)->memory =
			(struct memory_event){ 1 + (u64)ms, 64 };
		add_lock(ms + 1, APP, LOCK_WAIT);
		add_lock(ms + 2, APP, LOCK_ACQUIRED);
		add_lock(ms + 3, OTHER, LOCK_WAIT);
		add_lock(ms + 4, OTHER, LOCK_GAVE_UP);
	}
	model = new_model();
	lock_tracker_observe(&locks, model);
	memory_tracker_observe(&memory, model);
	stream_send(model_sink(model));
	finish_and_expect(model, "64 bytes, wait 1-2, wait 3-4 for first, "
				 "64 bytes, wait 11-12, wait 13-14 for second");
	lock_tracker_release(&locks);
	memory_tracker_release(&memory);
}

static void a_bounded_table_keeps_one_task_for_an_id(void **state)
{
	const struct task *task = trace_task(stream.trace, APP, 0);

	stream.trace->tasks.latest_only = true;
	add_task(0, APP, "first", TASK_SEEN)->task.pid = OTHER;
	add_task(5, APP, "second", TASK_CREATED);
	vec_for_each(event, &stream.events)
		trace_apply_task(stream.trace, *event);
	assert_ptr_equal(trace_task(stream.trace, APP, 5 * MS), task);
	assert_string_equal(string(task->name), "second");
	assert_int_equal(task->pid, 0);
	assert_int_equal(stream.trace->tasks.earlier.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stream_test(blocks_nest_within_their_own_thread),
		stream_test(a_whole_span_nests_only_if_it_fits),
		stream_test(a_span_without_one_of_its_edges_is_incomplete),
		stream_test(exec_ends_the_open_blocks),
		stream_test(an_async_span_may_end_on_another_thread),
		stream_test(switches_and_wake_ups_give_states_and_slices),
		stream_test(time_that_an_event_contradicts_is_unknown),
		stream_test(a_gap_hides_states_and_slices),
		stream_test(frames_lie_between_marks),
		stream_test(without_marks_frames_are_blocks_before_vblanks),
		stream_test(a_job_starts_when_its_ring_is_free_and_ends_a_gpu_wait),
		stream_test(a_switch_gives_the_reason_of_a_wait),
		stream_test(details_belong_to_the_current_wait_or_the_next),
		stream_test(details_survive_a_trim),
		stream_test(each_part_of_a_split_wait_has_its_details),
		stream_test(details_do_not_cross_a_gap),
		stream_test(details_of_a_thread_in_no_known_state_do_not_cross_a_gap),
		stream_test(details_given_within_a_gap_do_not_outlast_it),
		stream_test(a_reused_id_is_a_new_thread),
		stream_test(a_thread_whose_death_is_missing_ends_where_it_was_last_seen),
		stream_test(reuse_is_noticed_without_a_scan),
		stream_test(a_reused_process_id_has_its_own_locks_and_heap),
		stream_test(a_bounded_table_keeps_one_task_for_an_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

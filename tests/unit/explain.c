// SPDX-License-Identifier: MIT
/* Which frames are slow, and the kinds of cause that scheduler events alone can show. */
#include "analyze/explain/history.h"
#include "explain_fixture.h"
#include "record_builder.h"

/* Frames of the usual length, but for those that have one here. */
static void add_frames(const s64 lengths_ms[FRAMES])
{
	s64 ms = 0;

	for (int frame = 0; frame < FRAMES; frame++) {
		add(ms, GAME, EVENT_FRAME, NULL);
		ms += lengths_ms[frame] ?: FRAME_MS;
	}
	add(ms, GAME, EVENT_FRAME, NULL);
}

static void outliers_come_slowest_first_and_all_are_counted(void **state)
{
	const struct explanation *found;

	add_frames((s64[FRAMES]){ [3] = 30, [7] = 50, [9] = 11, [15] = 20 });
	found = explain_stream(-1, 2);
	assert_int_equal(found->frame_count, FRAMES);
	assert_int_equal(found->median_ns, FRAME_MS * MS);
	assert_int_equal(found->outlier_count, 3);
	assert_int_equal(found->frames.count, 2);
	assert_int_equal(found->frames.items[0].name.index, 7);
	assert_int_equal(found->frames.items[1].name.index, 3);
	assert_int_equal(found->frames.items[0].causes.items[0].missing_data, MISSING_SCHEDULER);
}

static void a_frame_within_the_noise_is_no_outlier(void **state)
{
	add_frames((s64[FRAMES]){ [4] = 12, [5] = 9 });
	assert_int_equal(explain_stream(-1, EXPLAIN_DEFAULT_TOP)->frames.count, 0);
}

static void a_frame_that_is_asked_for_need_not_be_slow(void **state)
{
	add_frames((s64[FRAMES]){ [7] = 50 });
	assert_int_equal(explain_stream(2, EXPLAIN_DEFAULT_TOP)->frames.count, 1);
	assert_int_equal(run.explanation.frames.items[0].name.index, 2);
}

static void keep_running(s64 ms)
{
}

static void longer_running_is_the_code(void **state)
{
	assert_int_equal(expect_cause(keep_running, CAUSE_CODE)->typical_ns, FRAME_MS / 2 * MS);
}

static void lose_the_cpu(s64 ms)
{
	add_switch(ms, GAME, PREV_RUNNABLE, LOADER);
	add_begin(ms, LOADER, "unpack");
	add_end(ms + STALL_MS, LOADER);
	add_switch(ms + STALL_MS, LOADER, PREV_SLEEPING, GAME);
}

static void a_wait_for_the_cpu_names_who_had_it(void **state)
{
	const struct cause *cause = expect_cause(lose_the_cpu, CAUSE_CPU);

	assert_name(cause->other->name, "loader");
	assert_name(cause->other_block, "unpack");
	assert_int_equal(cause->other_ns, STALL_MS * MS);
}

static void lose_the_cpu_to_two_threads_of_one_id(s64 ms)
{
	add_task(ms, DISK_USER, "short", TASK_SEEN);
	add_switch(ms, GAME, PREV_RUNNABLE, DISK_USER);
	add_switch(ms + 5, DISK_USER, PREV_DEAD, IDLE);
	add_task(ms + 6, DISK_USER, "long", TASK_CREATED);
	add_switch(ms + 6, IDLE, PREV_RUNNABLE, DISK_USER);
	add_switch(ms + STALL_MS, DISK_USER, PREV_DEAD, GAME);
}

static void rivals_with_one_id_are_two(void **state)
{
	const struct cause *cause = expect_cause(lose_the_cpu_to_two_threads_of_one_id, CAUSE_CPU);

	assert_int_equal(cause->rival_count, 2);
	assert_name(cause->other->name, "long");
	assert_int_equal(cause->other_ns, (STALL_MS - 6) * MS);
}

static void sleep_for_a_timer(s64 ms)
{
	add_switch(ms, GAME, PREV_SLEEPING, IDLE);
	wake_by_interrupt(ms + STALL_MS, GAME);
}

static void a_wait_that_an_interrupt_ends_is_a_sleep(void **state)
{
	assert_null(expect_cause(sleep_for_a_timer, CAUSE_SLEEP)->other);
}

static void wait_for_the_disk(s64 ms)
{
	add_wait_details(ms, GAME, "fsync", REASON_UNKNOWN);
	add_switch(ms, GAME, PREV_UNINTERRUPTIBLE, IDLE);
	wake_by_interrupt(ms + STALL_MS, GAME);
}

static void an_uninterruptible_wait_is_io(void **state)
{
	assert_int_equal(expect_cause(wait_for_the_disk, CAUSE_IO)->waits, 1);
}

static void lose_events(s64 ms)
{
	add_loss(ms, ms + STALL_MS);
	add_switch(ms + STALL_MS, IDLE, PREV_RUNNABLE, GAME);
}

static void a_gap_is_blamed_on_nothing(void **state)
{
	assert_int_equal(expect_cause(lose_events, CAUSE_UNKNOWN)->missing_data, MISSING_EVENTS);
	assert_true(run.explanation.frames.items[0].lost_events);
}

/* A .tmk file holds what the GPU did as the kernel's records. */
static void wait_for_the_gpu(s64 ms)
{
	static const char *const names[] = { "gpu_scheduler:drm_sched_job_queue",
					     "gpu_scheduler:drm_sched_job_run",
					     "gpu_scheduler:drm_sched_job_done" };
	struct kernel *kernel = kernel_new(stream.trace);
	struct event record = { .kind = EVENT_RECORD };
	struct buf data = { 0 };

	kernel->long_size = sizeof(u64);
	for (int stage = GPU_SUBMIT; stage <= GPU_DONE; stage++) {
		struct built_type built =
			build_type(kernel, names[stage],
				   "char name[16]; u64 fence_context; u64 fence_seqno", "\"\"");

		record.record =
			build_record(&built, "name=gfx fence_context=1 fence_seqno=1", &data);
		if (stage == GPU_DONE) {
			add_switch(ms, GAME, PREV_SLEEPING, IDLE);
			add_copy(ms + STALL_MS, IDLE, record)->flags = EVENT_IN_INTERRUPT;
		} else {
			add_copy(ms, GAME, record);
		}
	}
	wake_by_interrupt(ms + STALL_MS, GAME);
	buf_release(&data);
}

static void a_wait_that_a_job_ends_is_the_gpu(void **state)
{
	const struct cause *cause = expect_cause(wait_for_the_gpu, CAUSE_GPU);

	assert_name(cause->ring, "gfx");
	assert_name(cause->submitted_in, "update");
	assert_int_equal(cause->job_ns, STALL_MS * MS);
	assert_null(cause->other);
}

static void wait_in_a_chain(s64 ms)
{
	add_lock(ms, LOADER, LOCK_ACQUIRED);
	add_lock(ms, GAME, LOCK_WAIT);
	add_switch(ms, GAME, PREV_SLEEPING, LOADER);
	add_begin(ms, LOADER, "load");
	add_switch(ms, LOADER, PREV_SLEEPING, DISK_USER);
	add_switch(ms + 1, DISK_USER, PREV_UNINTERRUPTIBLE, IDLE);
	wake_by_interrupt(ms + STALL_MS - 2, DISK_USER);
	add_wake(ms + STALL_MS - 1, DISK_USER, LOADER);
	add_switch(ms + STALL_MS - 1, DISK_USER, PREV_SLEEPING, LOADER);
	add_lock(ms + STALL_MS, LOADER, LOCK_RELEASED);
	add_wake(ms + STALL_MS, LOADER, GAME);
	add_switch(ms + STALL_MS, LOADER, PREV_SLEEPING, GAME);
	add_lock(ms + STALL_MS, GAME, LOCK_ACQUIRED);
}

static void a_wait_for_a_thread_is_followed_to_its_source(void **state)
{
	const struct cause *cause = expect_cause(wait_in_a_chain, CAUSE_THREAD);

	assert_name(cause->lock, "mutex");
	assert_name(cause->holder->name, "loader");
	assert_name(cause->other->name, "loader");
	assert_name(cause->other_block, "load");
	assert_int_equal(cause->then->kind, CAUSE_THREAD);
	assert_int_equal(cause->then->other->tid, DISK_USER);
	assert_int_equal(cause->then->then->kind, CAUSE_IO);
	assert_int_equal(cause->then->then->time_ns, (STALL_MS - 3) * MS);
	assert_null(cause->then->then->then);
}

static void the_history_keeps_the_reason_and_stack_of_a_wait(void **state)
{
	struct kernel_reasons reasons = { 0 };
	struct history history = { 0 };
	const past_intervals *past;
	struct trace *trace;
	struct model *model;

	add_switch(0, IDLE, PREV_RUNNABLE, GAME);
	add_wait_details(1, GAME, "raise", REASON_STOPPED);
	add_switch(1, GAME, PREV_SLEEPING, IDLE);
	wake_by_interrupt(9, GAME);
	open_capture();
	trace = capture_trace(run.capture);
	model = model_new(trace, NULL, &run.err);
	history_want(&history, 2 * MS, 3 * MS);
	reasons.trace = trace;
	history_observe(&history, model, &reasons);
	assert_int_equal(model_run(model, run.capture, 0), 0);

	past = map_get(&history.intervals, task_key(trace_task(trace, GAME, 0)), 0);
	assert_int_equal(past->count, 1);
	assert_int_equal(past->items[0].activity.reason, REASON_STOPPED);
	assert_string_equal(stack_function(trace, past->items[0].activity.stack), "raise");
	history_release(&history);
	kernel_reasons_release(&reasons);
	model_free(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		explain_test(outliers_come_slowest_first_and_all_are_counted),
		explain_test(a_frame_within_the_noise_is_no_outlier),
		explain_test(a_frame_that_is_asked_for_need_not_be_slow),
		explain_test(longer_running_is_the_code),
		explain_test(a_wait_for_the_cpu_names_who_had_it),
		explain_test(rivals_with_one_id_are_two),
		explain_test(a_wait_that_an_interrupt_ends_is_a_sleep),
		explain_test(an_uninterruptible_wait_is_io),
		explain_test(a_gap_is_blamed_on_nothing),
		explain_test(a_wait_that_a_job_ends_is_the_gpu),
		explain_test(a_wait_for_a_thread_is_followed_to_its_source),
		explain_test(the_history_keeps_the_reason_and_stack_of_a_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

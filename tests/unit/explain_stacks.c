// SPDX-License-Identifier: MIT
/* The function, the line and the reason that explain takes from samples and the stacks of waits. */
#include "analyze/explain/many_waits.h"
#include "explain_fixture.h"

#define K "@[kernel] "
#define LIBC "@libc.so.6 "
#define ENTRY "do_syscall_64" K

static void assert_line(const struct cause *cause, const char *function, u32 line)
{
	struct site site = trace_site(run.explanation.trace, cause->site);

	assert_name(site.function, function);
	assert_int_equal(site.line, line);
}

static void run_hot_code(s64 ms)
{
	struct event *last;

	add_samples(ms, 1, GAME, "hot:5 main:90");
	last = vec_last(&stream.events);
	last->sample.period_ns = 2 * STALL_MS * MS;
}

static void run_rare_code(s64 ms)
{
	add_samples(ms, 10, GAME, "rehash:20 insert:31 main:91");
	add_samples(ms + 10, 20, GAME, "rehash:21 insert:31 main:91");
}

static void the_function_that_grew_is_named_and_not_the_hottest(void **state)
{
	const struct cause *cause;

	run.in_every_frame = run_hot_code;
	cause = expect_cause(run_rare_code, CAUSE_CODE);
	assert_int_equal(cause->reason, REASON_USER);
	assert_line(cause, "rehash", 21);
	assert_int_equal(cause->site_ns, STALL_MS * MS);
}

static void run_in_libc(s64 ms)
{
	add_samples(ms, STALL_MS, GAME, "msort_with_tmp" LIBC "qsort" LIBC "sort_units:44 main:91");
}

static void time_in_libc_goes_to_the_line_that_called_it(void **state)
{
	const struct cause *cause = expect_cause(run_in_libc, CAUSE_CODE);

	assert_line(cause, "sort_units", 44);
	assert_string_equal(stack_function(run.explanation.trace, cause->stack), "msort_with_tmp");
}

static void write_markers(s64 ms)
{
	add_samples(ms, STALL_MS, GAME, "write" LIBC "send_line:22 tracemark_leave:80 draw:44");
}

static void time_in_a_marker_goes_to_the_line_of_the_marker(void **state)
{
	assert_line(expect_cause(write_markers, CAUSE_CODE), "draw", 44);
}

static void run_many_functions(s64 ms)
{
	add_samples(ms, 10, GAME, "lex:1 compile:50 main:91");
	add_samples(ms + 10, 10, GAME, "parse:2 compile:51 main:91");
	add_samples(ms + 20, 10, GAME, "emit:3 compile:51 main:91");
}

static void work_spread_over_functions_goes_to_their_caller(void **state)
{
	assert_line(expect_cause(run_many_functions, CAUSE_CODE), "compile", 51);
}

static void run_nearly_unsampled(s64 ms)
{
	add_samples(ms, 3, GAME, "bystander:7 main:91");
}

static void a_few_samples_name_no_function(void **state)
{
	assert_int_equal(expect_cause(run_nearly_unsampled, CAUSE_CODE)->site, 0);
}

/* What a test plants, for a stall() that takes no argument. */
static struct planted {
	const char *frames;
	enum prev_state prev_state;
	s32 waker;
	enum cause_kind kind;
	enum reason reason;
	const char *syscall;
} planted;

static void check_planted(void (*stall)(s64 ms), const struct planted *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct cause *cause;

		if (i) {
			tear_down(NULL);
			stream_set_up(NULL);
		}
		planted = rows[i];
		cause = expect_cause(stall, planted.kind);
		assert_int_equal(cause->reason, planted.reason);
		assert_name(cause->syscall, planted.syscall);
		assert_line(cause, "f", 8);
	}
}

static void run_planted(s64 ms)
{
	add_samples(ms, STALL_MS, GAME, planted.frames);
}

static void the_kernel_frames_of_samples_give_the_reason(void **state)
{
	static const struct planted rows[] = {
		{ "chacha_block" K "__x64_sys_getrandom" K ENTRY "getrandom" LIBC "f:8", 0, 0,
		  CAUSE_CODE, REASON_SYSCALL, "getrandom" },
		{ "clear_page_erms" K "handle_mm_fault" K "asm_exc_page_fault" K "f:8", 0, 0,
		  CAUSE_CODE, REASON_PAGE_FAULT, "" },
		{ "handle_mm_fault" K "__x64_sys_read" K ENTRY "read" LIBC "f:8", 0, 0, CAUSE_CODE,
		  REASON_SYSCALL, "read" },
		{ "shrink_node" K "try_to_free_mem_cgroup_pages" K "handle_mm_fault" K "f:8", 0, 0,
		  CAUSE_IO, REASON_RECLAIM, "" },
	};

	check_planted(run_planted, rows, ARRAY_SIZE(rows));
}

static void wait_planted(s64 ms)
{
	add_wait_details(ms, GAME, planted.frames, REASON_UNKNOWN);
	add_switch(ms, GAME, planted.prev_state, planted.waker);
	add_wake(ms + STALL_MS, planted.waker, GAME);
	add_switch(ms + STALL_MS, planted.waker, PREV_RUNNABLE, GAME);
}

static void the_kernel_frames_of_a_wait_give_the_reason(void **state)
{
	static const struct planted rows[] = {
		{ "jbd2_log_wait_commit" K "__x64_sys_fsync" K ENTRY "fsync" LIBC "f:8",
		  PREV_UNINTERRUPTIBLE, LOADER, CAUSE_IO, REASON_DISK, "fsync" },
		{ "io_schedule" K "filemap_read" K ENTRY "__GI___libc_read" LIBC "f:8",
		  PREV_UNINTERRUPTIBLE, IDLE, CAUSE_IO, REASON_DISK, "read" },
		{ "io_schedule" K "filemap_fault" K "f:8", PREV_UNINTERRUPTIBLE, IDLE, CAUSE_IO,
		  REASON_PAGE_FAULT, "" },
		{ "rwsem_down_read_slowpath" K "do_user_addr_fault" K "f:8", PREV_UNINTERRUPTIBLE,
		  LOADER, CAUSE_THREAD, REASON_KERNEL_LOCK, "" },
		{ "kernel_clone" K "__do_sys_vfork" K ENTRY "f:8", PREV_UNINTERRUPTIBLE, LOADER,
		  CAUSE_THREAD, REASON_CHILD, "vfork" },
		{ "futex_wait" K "__x64_sys_futex" K "f:8", PREV_SLEEPING, LOADER, CAUSE_THREAD,
		  REASON_FUTEX, "futex" },
		{ "futex_wait" K "__x64_sys_futex" K "f:8", PREV_SLEEPING, IDLE, CAUSE_SLEEP,
		  REASON_TIMEOUT, "futex" },
		{ "anon_pipe_read" K "ksys_read" K "f:8", PREV_SLEEPING, LOADER, CAUSE_THREAD,
		  REASON_PIPE, "read" },
		{ "do_nanosleep" K "__x64_sys_clock_nanosleep" K "f:8", PREV_SLEEPING, IDLE,
		  CAUSE_SLEEP, REASON_TIMER, "clock_nanosleep" },
		{ "do_signal_stop" K "get_signal" K "f:8", PREV_STOPPED, LOADER, CAUSE_THREAD,
		  REASON_STOPPED, "" },
	};

	check_planted(wait_planted, rows, ARRAY_SIZE(rows));
}

static void wait_for_a_busy_thread(s64 ms)
{
	add_wait_details(ms, GAME, "futex_wait" K "pthread_mutex_lock" LIBC "find_texture:31",
			 REASON_UNKNOWN);
	add_switch(ms, GAME, PREV_SLEEPING, LOADER);
	add_samples(ms, STALL_MS, LOADER, "inflate@libz.so.1 decode_png:210");
	add_wake(ms + STALL_MS, LOADER, GAME);
	add_switch(ms + STALL_MS, LOADER, PREV_SLEEPING, GAME);
}

static void the_waker_has_its_own_line(void **state)
{
	const struct cause *cause = expect_cause(wait_for_a_busy_thread, CAUSE_THREAD);

	assert_line(cause, "find_texture", 31);
	assert_name(cause->other->name, "loader");
	assert_line(cause->then, "decode_png", 210);
}

static void use_up_the_quota(s64 ms)
{
	struct event *throttle;

	add_switch(ms, GAME, PREV_RUNNABLE, IDLE);
	throttle = add(ms + STALL_MS - 5, GAME, EVENT_THROTTLE, NULL);
	throttle->throttle.within_ns = 10 * MS;
	throttle->throttle.throttled_ns = STALL_MS * MS;
	add_switch(ms + STALL_MS, IDLE, PREV_RUNNABLE, GAME);
}

static void a_wait_that_a_quota_ends_is_throttling(void **state)
{
	assert_int_equal(expect_cause(use_up_the_quota, CAUSE_CPU)->reason, REASON_THROTTLED);
}

static void read_many_times(s64 ms)
{
	for (s64 end_ms = ms + STALL_MS; ms < end_ms; ms += 2) {
		add_wait_details(ms, GAME, "io_schedule" K "load:8", REASON_UNKNOWN);
		add_switch(ms, GAME, PREV_UNINTERRUPTIBLE, IDLE);
		add_wake(ms, IDLE, GAME);
		vec_last(&stream.events)->ts += MS / 2;
		add_switch(ms + 2, IDLE, PREV_RUNNABLE, GAME);
	}
}

static void waking_from_idle_is_part_of_the_many_waits_that_caused_it(void **state)
{
	const struct cause *cause = expect_cause(read_many_times, CAUSE_IO);

	assert_line(cause, "load", 8);
	assert_int_equal(cause->site_ns, STALL_MS * MS);
	assert_int_equal(cause->idle_exit_ns, STALL_MS * MS * 3 / 4);
}

/* Only the first waits get a stack, and the CPU is once very slow to wake. */
static void fault_many_times(s64 ms)
{
	for (s64 i = 0; i < STALL_MS / 2 - 1; i++) {
		s64 end_ms = ms + (i ? 2 : 4);

		if (i < 6)
			add_wait_details(ms, GAME, "filemap_fault" K "load:8", REASON_UNKNOWN);
		add_switch(ms, GAME, PREV_UNINTERRUPTIBLE, IDLE);
		add_wake(ms + 1, IDLE, GAME);
		add_switch(end_ms, IDLE, PREV_RUNNABLE, GAME);
		ms = end_ms;
	}
}

static void many_waits_are_one_cause_though_some_have_no_stack(void **state)
{
	const struct cause *cause = expect_cause(fault_many_times, CAUSE_IO);

	assert_line(cause, "load", 8);
	assert_int_equal(cause->reason, REASON_PAGE_FAULT);
	assert_int_equal(cause->waits, STALL_MS / 2 - 1);
}

static void fault_and_read_many_times(s64 ms)
{
	static const char *const stacks[] = { "filemap_fault" K "load:8", "vfs_fsync" K "save:9",
					      NULL };

	for (s64 i = 0; i < STALL_MS; i++) {
		if (stacks[i % 3])
			add_wait_details(ms + i, GAME, stacks[i % 3], REASON_UNKNOWN);
		add_switch(ms + i, GAME, PREV_UNINTERRUPTIBLE, IDLE);
		wake_by_interrupt(ms + i + 1, GAME);
	}
}

static void waits_without_a_stack_join_neither_of_two_causes(void **state)
{
	add_game(fault_and_read_many_times);
	assert_int_equal(explain_stream(SLOW_FRAME, 1)->frames.items->causes.count, 3);
}

static void nap_and_then_read(s64 ms)
{
	for (s64 end_ms = ms + 8; ms < end_ms; ms++) {
		add_wait_details(ms, GAME, "do_nanosleep" K "nap:3", REASON_UNKNOWN);
		add_switch(ms, GAME, PREV_SLEEPING, IDLE);
		wake_by_interrupt(ms + 1, GAME);
	}
	for (s64 end_ms = ms + 22; ms < end_ms; ms += 2) {
		add_switch(ms, GAME, PREV_UNINTERRUPTIBLE, IDLE);
		add_wake(ms + 1, IDLE, GAME);
		add_switch(ms + 2, IDLE, PREV_RUNNABLE, GAME);
	}
}

static void waking_from_idle_joins_no_line_if_other_waits_could_have_caused_it(void **state)
{
	const struct slow_frame *frame;

	add_game(nap_and_then_read);
	frame = explain_stream(SLOW_FRAME, 1)->frames.items;
	assert_int_equal(frame->causes.count, 3);
	assert_line(&vec_last(&frame->causes), "nap", 3);
	assert_int_equal(vec_last(&frame->causes).time_ns, 8 * MS);
}

static void waits_in_a_known_call_do_not_join_page_faults(void **state)
{
	struct cause sync = { CAUSE_IO, .reason = REASON_DISK, .waits = 20, .site_ns = MS,
			      .syscall = intern("fsync") };
	struct cause faults = { CAUSE_IO, .reason = REASON_PAGE_FAULT, .waits = 10, .stack = 1,
				.site = 1 };
	struct slow_frame frame = { 0 };

	vec_push(&frame.causes, sync);
	vec_push(&frame.causes, faults);
	frame_fold_many_waits(&frame);
	assert_int_equal(frame.causes.count, 2);
	frame.causes.items[0].syscall = 0;
	frame_fold_many_waits(&frame);
	assert_int_equal(frame.causes.count, 1);
	assert_int_equal(frame.causes.items[0].site_ns, 0);
	vec_release(&frame.causes);
}

static void waking_from_idle_joins_no_line_that_has_only_some_of_its_stacks(void **state)
{
	struct cause waking = { CAUSE_CPU, .reason = REASON_IDLE_EXIT, .waits = 15, .stack = 1,
				.site = 1 };
	struct cause naps = { CAUSE_SLEEP, .waits = 8, .stack = 1, .site = 1 };
	struct cause reads = { CAUSE_IO, .waits = 7 };
	struct slow_frame frame = { 0 };

	vec_push(&frame.causes, waking);
	vec_push(&frame.causes, naps);
	vec_push(&frame.causes, reads);
	frame_fold_many_waits(&frame);
	assert_int_equal(frame.causes.count, 3);
	vec_release(&frame.causes);
}

static void wait_beside_an_idle_cpu(s64 start_ns, s64 end_ns)
{
	add_switch(0, GAME, PREV_RUNNABLE, IDLE);
	vec_last(&stream.events)->ts = start_ns;
	add_switch(0, IDLE, PREV_RUNNABLE, GAME);
	vec_last(&stream.events)->ts = end_ns;
}

/* More short waits than a breakdown keeps. */
static void wait_briefly_and_then_long(s64 ms)
{
	const s64 short_ns = 1000, end_of_short_ns = (ms + 5) * MS;

	for (s64 ns = ms * MS; ns < end_of_short_ns; ns += short_ns)
		wait_beside_an_idle_cpu(ns, ns + short_ns);
	wait_beside_an_idle_cpu(end_of_short_ns, (ms + STALL_MS) * MS);
}

static void a_long_wait_after_many_short_ones_is_no_waking_from_idle(void **state)
{
	assert_int_equal(expect_cause(wait_briefly_and_then_long, CAUSE_CPU)->reason,
			 REASON_UNKNOWN);
}

static void read_under_asan(s64 ms)
{
	add_samples(ms, STALL_MS, GAME, "read" LIBC "read@libasan.so.8 load:8");
}

static void a_sanitizers_interceptor_is_not_the_programs(void **state)
{
	assert_line(expect_cause(read_under_asan, CAUSE_CODE), "load", 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		explain_test(the_function_that_grew_is_named_and_not_the_hottest),
		explain_test(time_in_libc_goes_to_the_line_that_called_it),
		explain_test(time_in_a_marker_goes_to_the_line_of_the_marker),
		explain_test(work_spread_over_functions_goes_to_their_caller),
		explain_test(a_few_samples_name_no_function),
		explain_test(the_kernel_frames_of_samples_give_the_reason),
		explain_test(the_kernel_frames_of_a_wait_give_the_reason),
		explain_test(the_waker_has_its_own_line),
		explain_test(a_wait_that_a_quota_ends_is_throttling),
		explain_test(waking_from_idle_is_part_of_the_many_waits_that_caused_it),
		explain_test(many_waits_are_one_cause_though_some_have_no_stack),
		explain_test(waits_without_a_stack_join_neither_of_two_causes),
		explain_test(waking_from_idle_joins_no_line_if_other_waits_could_have_caused_it),
		stream_test(waits_in_a_known_call_do_not_join_page_faults),
		stream_test(waking_from_idle_joins_no_line_that_has_only_some_of_its_stacks),
		explain_test(a_long_wait_after_many_short_ones_is_no_waking_from_idle),
		explain_test(a_sanitizers_interceptor_is_not_the_programs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

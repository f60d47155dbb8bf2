// SPDX-License-Identifier: MIT
/* The scheduler's records, and which rule a record is given to. */
#include <stdio.h>

#include "decode_fixture.h"
#include "record/ftrace/defaults.h"

#define SWITCH_FIELDS                                                          \
	"char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state; " \
	"char next_comm[16]; pid_t next_pid; int next_prio"
#define SWITCH_VALUES \
	"prev_comm=game prev_pid=7 prev_prio=120 prev_state=2 next_comm=dl next_pid=8 next_prio=-1"
#define WAKE_FIELDS "char comm[16]; pid_t pid; int prio; int target_cpu"
#define NEW_TASK_FIELDS "pid_t pid; char comm[16]; unsigned long clone_flags"

static void expect_the_switch(void)
{
	const struct event *event = expect(EVENT_SWITCH);

	assert_int_equal(event->ts, RAW_NS);
	assert_int_equal(event->cpu, RAW_CPU);
	assert_int_equal(event->tid, 7);
	assert_int_equal(event->sched_switch.prev_prio, 120);
	assert_int_equal(event->sched_switch.prev_state, PREV_UNINTERRUPTIBLE);
	assert_int_equal(event->sched_switch.next_tid, 8);
	assert_int_equal(event->sched_switch.next_prio, -1);
	assert_name(known_task(7)->name, "game");
	assert_name(known_task(8)->name, "dl");
}

static void a_switch_names_both_threads(void **state)
{
	send_tracepoint("sched:sched_switch", SWITCH_FIELDS, SWITCH_VALUES);
	expect_the_switch();
}

static void a_big_endian_32_bit_kernel_reads_the_same(void **state)
{
	fixture.kernel->big_endian = true;
	fixture.kernel->long_size = sizeof(u32);
	send_tracepoint("sched:sched_switch", SWITCH_FIELDS, SWITCH_VALUES);
	expect_the_switch();
}

static void the_same_name_in_another_system_is_not_decoded(void **state)
{
	send_tracepoint("kprobes:sched_switch", SWITCH_FIELDS, SWITCH_VALUES);
	send_tracepoint("synthetic:sched_switch", SWITCH_FIELDS, SWITCH_VALUES);
	send_tracepoint("sched_ext:sched_switch", SWITCH_FIELDS, SWITCH_VALUES);
	send_tracepoint("task:sched_waking", WAKE_FIELDS, "pid=7");
	expect_nothing();
	assert_null(trace_find_task(fixture.trace, 7, RAW_NS));
	assert_false(decode_has_rule("kprobes", "sched_switch"));
	assert_true(decode_has_rule("sched", "sched_switch"));
}

/* The name is spelled out, since files hold it. */
static void an_event_from_text_matches_by_name_alone(void **state)
{
	send_tracepoint("text:sched_switch", SWITCH_FIELDS, SWITCH_VALUES);
	expect_the_switch();
}

static void the_same_name_in_another_system_is_not_recorded(void **state)
{
	assert_int_equal(default_purpose("sched", "sched_switch"), PURPOSE_THREADS);
	assert_int_equal(default_purpose("kprobes", "sched_switch"), PURPOSE_NONE);
	assert_int_equal(default_purpose("uprobes", "print"), PURPOSE_NONE);
	assert_int_equal(default_purpose("sde", "tracing_mark_write"), PURPOSE_MARKERS);
}

#define LETTERS(table) "\"prev_state=%s\", __print_flags(REC->prev_state, \"|\", " table ")"
#define LINUX_3_4_TABLE                                                                          \
	"{ 1, \"S\"} , { 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }, { 16, \"Z\" }, { 32, \"X\" }, " \
	"{ 64, \"x\" }, "

static const char linux_3_4[] = LETTERS(LINUX_3_4_TABLE "{ 128, \"W\" }");
static const char linux_4_9[] =
	LETTERS(LINUX_3_4_TABLE "{ 128, \"K\" }, { 256, \"W\" }, { 512, \"P\" }, { 1024, \"N\" }");
static const char linux_6_1[] =
	LETTERS("{ 0x00000001, \"S\" }, { 0x00000002, \"D\" }, { 0x00000004, \"T\" }, "
		"{ 0x00000008, \"t\" }, { 0x00000010, \"X\" }, { 0x00000020, \"Z\" }, "
		"{ 0x00000040, \"P\" }, { 0x00000080, \"I\" }");
static const char no_letters[] = "\"prev_state=%ld\", REC->prev_state";

static const struct {
	const char *print_format;
	unsigned int bits;
	enum prev_state meaning;
} prev_states[] = {
	{ linux_6_1, 0, PREV_RUNNABLE },
	{ linux_6_1, 0x01, PREV_SLEEPING },
	{ linux_6_1, 0x02, PREV_UNINTERRUPTIBLE },
	{ linux_6_1, 0x04, PREV_STOPPED },
	{ linux_6_1, 0x08, PREV_STOPPED },
	{ linux_6_1, 0x10, PREV_DEAD },
	{ linux_6_1, 0x20, PREV_DEAD },
	{ linux_6_1, 0x40, PREV_IDLE },
	{ linux_6_1, 0x80, PREV_IDLE },
	{ linux_6_1, 0x100, PREV_RUNNABLE }, /* preempted */
	{ linux_4_9, 0x40, PREV_DEAD },
	{ linux_4_9, 0x82, PREV_UNINTERRUPTIBLE }, /* killable */
	{ linux_4_9, 0x200, PREV_IDLE },
	{ linux_4_9, 0x402, PREV_IDLE },
	{ linux_4_9, 0x1000, PREV_RUNNABLE },
	{ linux_3_4, 0x01, PREV_SLEEPING },
	{ linux_3_4, 0x40, PREV_DEAD },
	{ linux_3_4, 0x200, PREV_RUNNABLE },
	{ no_letters, 0x80, PREV_IDLE },
	{ no_letters, 0x100, PREV_RUNNABLE },
};

static void prev_state_means_what_its_own_format_says(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(prev_states); i++) {
		struct built_type built = build_type(fixture.kernel, "sched:sched_switch",
						     SWITCH_FIELDS, prev_states[i].print_format);
		char values[32];

		snprintf(values, sizeof(values), "prev_state=%u", prev_states[i].bits);
		send_record(build_record(&built, values, &fixture.data));
		if (expect(EVENT_SWITCH)->sched_switch.prev_state != prev_states[i].meaning)
			fail_msg("row %zu, %s, has another meaning", i, values);
	}
}

static void a_wake_up_has_its_waker_and_its_target(void **state)
{
	static const char *const events[] = { [WAKE_WAKING] = "sched:sched_waking",
					      [WAKE_WAKEUP] = "sched:sched_wakeup",
					      [WAKE_NEW] = "sched:sched_wakeup_new" };

	for (size_t kind = 0; kind < ARRAY_SIZE(events); kind++) {
		const struct event *event;

		send_tracepoint(events[kind], WAKE_FIELDS, "comm=audio pid=9 prio=98 target_cpu=2");
		event = expect(EVENT_WAKE);
		assert_int_equal(event->wake.kind, kind);
		assert_int_equal(event->tid, RAW_TID);
		assert_int_equal(event->wake.tid, 9);
		assert_int_equal(event->wake.prio, 98);
		assert_int_equal(event->wake.target_cpu, 2);
		assert_false(event->flags & EVENT_IN_INTERRUPT);
	}
	assert_name(known_task(9)->name, "audio");
}

static void a_wake_up_that_names_no_cpu_is_not_for_cpu_0(void **state)
{
	send_tracepoint("sched:sched_wakeup", "char comm[16]; pid_t pid; int prio; int success",
			"pid=9 success=1");
	assert_int_equal(expect(EVENT_WAKE)->wake.target_cpu, NO_CPU);
}

static void an_interrupted_thread_is_not_the_waker(void **state)
{
	fixture.raw.flags = EVENT_IN_INTERRUPT;
	send_tracepoint("sched:sched_waking", WAKE_FIELDS, "pid=9");
	assert_true(expect(EVENT_WAKE)->flags & EVENT_IN_INTERRUPT);
}

static void idle_wakes_only_from_an_interrupt(void **state)
{
	fixture.raw.tid = 0;
	send_tracepoint("sched:sched_waking", WAKE_FIELDS, "pid=9");
	assert_true(expect(EVENT_WAKE)->flags & EVENT_IN_INTERRUPT);
}

static void a_record_without_its_thread_gives_nothing(void **state)
{
	send_tracepoint("sched:sched_switch", "pid_t prev_pid", "prev_pid=7");
	send_tracepoint("sched:sched_waking", "int prio", "prio=120");
	expect_nothing();
}

static void an_older_name_from_another_cpu_does_not_win(void **state)
{
	send_tracepoint("task:task_rename", "pid_t pid; char newcomm[16]", "pid=9 newcomm=new");
	fixture.raw.ts--;
	send_tracepoint("sched:sched_waking", WAKE_FIELDS, "comm=old pid=9");
	expect(EVENT_WAKE);
	assert_name(known_task(9)->name, "new");
}

static void a_rename_without_a_pid_is_of_the_running_thread(void **state)
{
	send_tracepoint("task:task_rename", "char oldcomm[16]; char newcomm[16]", "newcomm=render");
	assert_name(known_task(RAW_TID)->name, "render");
}

static void exec_is_of_the_leader_whichever_thread_called_it(void **state)
{
	send_tracepoint("sched:sched_process_exec",
			"__data_loc char[] filename; pid_t pid; pid_t old_pid",
			"filename=/bin/sh pid=50 old_pid=100");
	assert_int_equal(expect(EVENT_EXEC)->tid, 50);
	assert_int_equal(known_task(50)->pid, 50);
}

static void only_a_new_thread_joins_its_parents_process(void **state)
{
	send_tracepoint("task:task_newtask", NEW_TASK_FIELDS,
			"pid=20 comm=sh clone_flags=0x1200000");
	fixture.raw.tid = 20;
	send_tracepoint("task:task_newtask", NEW_TASK_FIELDS,
			"pid=21 comm=sh clone_flags=0x3d0f00");
	assert_int_equal(known_task(20)->pid, 20);
	assert_int_equal(known_task(21)->pid, 20);
}

static void a_fork_names_the_child_from_a_dynamic_string(void **state)
{
	send_tracepoint("sched:sched_process_fork", "__data_loc char[] child_comm; pid_t child_pid",
			"child_comm=make child_pid=30");
	assert_name(known_task(30)->name, "make");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		decode_test(a_switch_names_both_threads),
		decode_test(a_big_endian_32_bit_kernel_reads_the_same),
		decode_test(the_same_name_in_another_system_is_not_decoded),
		decode_test(an_event_from_text_matches_by_name_alone),
		decode_test(the_same_name_in_another_system_is_not_recorded),
		decode_test(prev_state_means_what_its_own_format_says),
		decode_test(a_wake_up_has_its_waker_and_its_target),
		decode_test(a_wake_up_that_names_no_cpu_is_not_for_cpu_0),
		decode_test(an_interrupted_thread_is_not_the_waker),
		decode_test(idle_wakes_only_from_an_interrupt),
		decode_test(a_record_without_its_thread_gives_nothing),
		decode_test(an_older_name_from_another_cpu_does_not_win),
		decode_test(a_rename_without_a_pid_is_of_the_running_thread),
		decode_test(exec_is_of_the_leader_whichever_thread_called_it),
		decode_test(only_a_new_thread_joins_its_parents_process),
		decode_test(a_fork_names_the_child_from_a_dynamic_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

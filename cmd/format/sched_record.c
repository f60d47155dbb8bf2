// SPDX-License-Identifier: MIT
#include "format/sched_record.h"

#include "format/ftrace_text.h"

static const u16 states[] = {
	[PREV_RUNNABLE] = 0,
	[PREV_SLEEPING] = SCHED_STATE_SLEEPING,
	[PREV_UNINTERRUPTIBLE] = SCHED_STATE_UNINTERRUPTIBLE,
	[PREV_STOPPED] = SCHED_STATE_STOPPED,
	[PREV_DEAD] = SCHED_STATE_DEAD,
	[PREV_IDLE] = SCHED_STATE_IDLE,
	/* Other tools ignore our bit, and would take it alone for runnable. */
	[PREV_UNKNOWN] = SCHED_STATE_UNKNOWN | SCHED_STATE_SLEEPING,
};

static const enum sched_type wake_types[] = {
	[WAKE_WAKING] = SCHED_WAKING,
	[WAKE_WAKEUP] = SCHED_WAKEUP,
	[WAKE_NEW] = SCHED_WAKEUP_NEW,
};

static struct text comm_of(const struct trace *trace, s32 tid, s64 ts, enum sched_dialect dialect)
{
	const struct task *task = tid > 0 ? trace_find_task(trace, tid, ts) : NULL;
	struct text name = tid ? trace_text(trace, task ? task->name : 0) : text_of("swapper");

	if (dialect == SCHED_FOR_VIEWERS)
		return name.len ? name : text_of(FTRACE_UNKNOWN_COMM);
	return name.len && name.len < FTRACE_COMM_BYTES ? name : text_of("");
}

static struct sched_record record_of_switch(const struct trace *trace, const struct event *event,
					    enum sched_dialect dialect)
{
	s32 next_tid = event->sched_switch.next_tid;
	u32 state = states[event->sched_switch.prev_state];

	return (struct sched_record){
		.type = SCHED_SWITCH,
		.task = { comm_of(trace, event->tid, event->ts, dialect), event->tid,
			  event->sched_switch.prev_prio },
		.prev_state = dialect == SCHED_FOR_VIEWERS ? state & ~SCHED_STATE_UNKNOWN : state,
		.next = { comm_of(trace, next_tid, event->ts, dialect), next_tid,
			  event->sched_switch.next_prio },
	};
}

struct sched_record sched_record_of(const struct trace *trace, const struct event *event,
				    enum sched_dialect dialect)
{
	if (event->kind == EVENT_SWITCH)
		return record_of_switch(trace, event, dialect);
	return (struct sched_record){
		.type = dialect == SCHED_FOR_VIEWERS ? SCHED_WAKING : wake_types[event->wake.kind],
		.task = { comm_of(trace, event->wake.tid, event->ts, dialect), event->wake.tid,
			  event->wake.prio },
		.target_cpu = event->wake.target_cpu,
	};
}

#define TYPE_NAME(type, name, fields, print_format) [type] = (name),

const char *sched_type_name(enum sched_type type)
{
	static const char *const names[] = { SCHED_TYPES(TYPE_NAME) };

	return names[type];
}

char sched_state_letter(u32 state)
{
	char letter = 'R';

	for (const char *each = SCHED_STATE_LETTERS; *each && state; each++, state >>= 1)
		letter = *each;
	return letter;
}

// SPDX-License-Identifier: MIT
/* The scheduler's switches and wake-ups, and the events that begin, name and end threads. */
#include <sched.h>

#include "decode/decoder.h"
#include "decode/interrupt.h"
#include "decode/task_state.h"
#include "format/ftrace_text.h"

#define NAME_SLOTS 4096

/* What a thread was last called. Threads that share a slot merely repeat their names. */
struct known_name {
	s32 tid;
	char comm[FTRACE_COMM_BYTES];
	s64 seen_ns;
	s64 born_ns; /* of the last thread with this id, if has_birth */
	bool has_birth;
};

struct sched {
	VEC(struct task_states) states; /* by the index of a sched_switch type */
	struct known_name names[NAME_SLOTS];
};

static int send_task(struct decoding *decoding, const struct event *raw, s32 tid, str_id name,
		     s32 pid, enum task_rank rank)
{
	struct event event = event_decoded_task(raw, rank);

	event.tid = tid;
	event.name = name;
	event.task.pid = pid;
	return sink_put(decoding->next, &event);
}

static struct event evidence_of(const struct event *raw, s32 tid, enum task_evidence evidence)
{
	struct event event = event_decoded_task(raw, RANK_KERNEL);

	event.tid = tid;
	event.task.evidence = (u8)evidence;
	return event;
}

static int send_mention(struct decoding *decoding, const struct event *raw, s32 tid, s64 ts)
{
	struct event event = evidence_of(raw, tid, TASK_MENTIONED);

	event.ts = ts;
	return sink_put(decoding->next, &event);
}

static inline struct known_name *known_name_of(struct decoding *decoding, s32 tid)
{
	return &((struct sched *)decoding->state)->names[(u32)tid % NAME_SLOTS];
}

/* The CPUs' records may come one CPU after another: an old name must not win. */
static out_of_line int take_old_name(struct decoding *decoding, const struct event *raw,
				     const struct known_name *known)
{
	if (known->has_birth && raw->ts < known->born_ns)
		return send_mention(decoding, raw, known->tid, raw->ts);
	return 0;
}

/* The field's bytes as they are, garbage after the NUL included, if it is the usual array. */
static inline const u8 *comm_array(const struct record *record, struct field comm)
{
	if (unlikely(comm.size != FTRACE_COMM_BYTES ||
		     (u32)comm.offset + FTRACE_COMM_BYTES > record->size))
		return NULL;
	return record->data + comm.offset;
}

static int rename_thread(struct decoding *decoding, const struct event *raw,
			 struct known_name *known, s32 tid, struct field comm)
{
	const u8 *array = comm_array(&raw->record, comm);
	struct text name = field_text(&raw->record, comm);

	if (!name.len)
		return 0;
	if (known->tid != tid)
		*known = (struct known_name){ .tid = tid };
	else if (raw->ts < known->seen_ns)
		return take_old_name(decoding, raw, known);
	known->seen_ns = raw->ts;
	memset(known->comm, 0, FTRACE_COMM_BYTES);
	if (array)
		memcpy(known->comm, array, FTRACE_COMM_BYTES);
	return send_task(decoding, raw, tid, trace_intern_transient(decoding->trace, name), 0,
			 RANK_KERNEL);
}

static inline int name_thread(struct decoding *decoding, const struct event *raw, s32 tid,
			      struct field comm)
{
	struct known_name *known = known_name_of(decoding, tid);
	const u8 *array = comm_array(&raw->record, comm);

	if (tid <= 0)
		return 0;
	if (unlikely(known->tid != tid || !array ||
		     memcmp(known->comm, array, FTRACE_COMM_BYTES) != 0))
		return rename_thread(decoding, raw, known, tid, comm);
	if (unlikely(raw->ts < known->seen_ns))
		return take_old_name(decoding, raw, known);
	known->seen_ns = raw->ts;
	return 0;
}

static int send_step(struct decoding *decoding, const struct event *raw, s32 tid, struct field comm,
		     enum task_evidence step)
{
	struct event event = evidence_of(raw, tid, step);
	struct text name = field_text(&raw->record, comm);

	if (name.len)
		event.name = trace_intern_transient(decoding->trace, name);
	decode_forget_thread(decoding, tid);
	return sink_put(decoding->next, &event);
}

static out_of_line int begin_thread(struct decoding *decoding, const struct event *raw, s32 tid,
				    struct field comm, enum task_evidence step)
{
	struct known_name *known = known_name_of(decoding, tid);
	int ret;

	if (tid <= 0)
		return 0;
	ret = send_step(decoding, raw, tid, comm, step) ?: name_thread(decoding, raw, tid, comm);
	if (known->tid == tid) {
		known->born_ns = raw->ts;
		known->has_birth = true;
	}
	return ret;
}

/* The next thread with this id has to be named, even if its name is the same. */
static out_of_line int end_thread(struct decoding *decoding, const struct event *raw, s32 tid,
				  struct field comm, enum task_evidence step)
{
	struct known_name *known = known_name_of(decoding, tid);
	int ret = 0;

	if (tid <= 0)
		return 0;
	if (known->tid == tid && known->seen_ns > raw->ts)
		ret = send_mention(decoding, raw, tid, known->seen_ns);
	if (known->tid == tid && step == TASK_DEAD)
		memset(known->comm, 0, FTRACE_COMM_BYTES);
	return ret ?: send_step(decoding, raw, tid, comm, step);
}

enum { PREV_PID, PREV_COMM, PREV_PRIO, PREV_STATE, NEXT_PID, NEXT_COMM, NEXT_PRIO };

static int decode_switch(struct decoding *decoding, const struct event *raw,
			 const struct field *fields, int variant)
{
	struct sched *sched = decoding->state;
	const struct record *record = &raw->record;
	struct task_states *states = vec_at(&sched->states, record->type->index);
	struct event event = event_decoded(raw, EVENT_SWITCH);
	int ret;

	if (unlikely(!fields[NEXT_PID].present))
		return 0;
	if (unlikely(!states->sleeping))
		*states = task_states_of(record->type->format);
	event.tid = (s32)field_int(record, fields[PREV_PID]);
	event.sched_switch.next_tid = (s32)field_int(record, fields[NEXT_PID]);
	event.sched_switch.prev_prio = (s32)field_int(record, fields[PREV_PRIO]);
	event.sched_switch.next_prio = (s32)field_int(record, fields[NEXT_PRIO]);
	event.sched_switch.prev_state =
		(u8)task_state_reason(states, (u64)field_int(record, fields[PREV_STATE]));

	ret = name_thread(decoding, raw, event.tid, fields[PREV_COMM]);
	if (!ret)
		ret = name_thread(decoding, raw, event.sched_switch.next_tid, fields[NEXT_COMM]);
	if (unlikely(event.sched_switch.prev_state == PREV_DEAD) && !ret)
		ret = end_thread(decoding, raw, event.tid, fields[PREV_COMM], TASK_DEAD);
	return ret ?: sink_put(decoding->next, &event);
}

/* The rules below start alike: the thread that the event is about, and its name. */
enum { PID, COMM };
enum { WAKE_PRIO = COMM + 1, WAKE_CPU };
enum { CLONE_FLAGS = COMM + 1 };
enum { OLD_PID = PID + 1 };

static int decode_wake(struct decoding *decoding, const struct event *raw,
		       const struct field *fields, int kind)
{
	const struct record *record = &raw->record;
	struct event event = event_decoded(raw, EVENT_WAKE);
	int ret;

	if (unlikely(!fields[PID].present))
		return 0;
	flag_idle_as_interrupted(&event);
	event.wake.kind = (u8)kind;
	event.wake.in_hardirq = (event.flags & EVENT_IN_INTERRUPT) && record_in_hardirq(record);
	event.wake.tid = (s32)field_int(record, fields[PID]);
	event.wake.prio = (s32)field_int(record, fields[WAKE_PRIO]);
	event.wake.target_cpu =
		fields[WAKE_CPU].present ? (s32)field_int(record, fields[WAKE_CPU]) : NO_CPU;
	if (unlikely(kind == WAKE_NEW))
		ret = begin_thread(decoding, raw, event.wake.tid, fields[COMM], TASK_FIRST_WOKEN);
	else
		ret = name_thread(decoding, raw, event.wake.tid, fields[COMM]);
	return ret ?: sink_put(decoding->next, &event);
}

/* Some kernels leave the pid out of task_rename. */
static int decode_name(struct decoding *decoding, const struct event *raw,
		       const struct field *fields, int variant)
{
	s32 tid = fields[PID].present ? (s32)field_int(&raw->record, fields[PID]) : raw->tid;

	return name_thread(decoding, raw, tid, fields[COMM]);
}

static int decode_fork(struct decoding *decoding, const struct event *raw,
		       const struct field *fields, int variant)
{
	return begin_thread(decoding, raw, (s32)field_int(&raw->record, fields[PID]), fields[COMM],
			    TASK_FORKED);
}

static int decode_exit(struct decoding *decoding, const struct event *raw,
		       const struct field *fields, int variant)
{
	return end_thread(decoding, raw, (s32)field_int(&raw->record, fields[PID]), fields[COMM],
			  TASK_EXITING);
}

static int decode_new_task(struct decoding *decoding, const struct event *raw,
			   const struct field *fields, int variant)
{
	s32 tid = (s32)field_int(&raw->record, fields[PID]);
	const struct task *parent;
	int ret = begin_thread(decoding, raw, tid, fields[COMM], TASK_CREATED);

	if (ret || tid <= 0)
		return ret;
	if (!(field_int(&raw->record, fields[CLONE_FLAGS]) & CLONE_THREAD))
		return send_task(decoding, raw, tid, 0, tid, RANK_KERNEL);
	parent = trace_task(decoding->trace, raw->tid, raw->ts);
	return parent->pid ? send_task(decoding, raw, tid, 0, parent->pid, parent->pid_rank) : 0;
}

/* The kernel has ended all other threads of the process, and given this one its leader's id. */
static int take_over(struct decoding *decoding, const struct event *raw, s32 pid, s32 old_tid)
{
	struct event event = evidence_of(raw, pid, TASK_TAKES_OVER);
	struct known_name *known = known_name_of(decoding, pid);

	event.task.old_tid = old_tid;
	if (known->tid == pid)
		memset(known->comm, 0, FTRACE_COMM_BYTES);
	decode_forget_thread(decoding, pid);
	return sink_put(decoding->next, &event) ?:
		       end_thread(decoding, raw, old_tid, (struct field){ 0 }, TASK_DEAD);
}

/* Whichever thread called exec, it now leads its process. */
static int decode_exec(struct decoding *decoding, const struct event *raw,
		       const struct field *fields, int variant)
{
	s32 pid = (s32)field_int(&raw->record, fields[PID]);
	s32 old_tid = (s32)field_int(&raw->record, fields[OLD_PID]);
	struct event exec = event_decoded(raw, EVENT_EXEC);
	int ret = 0;

	if (pid <= 0)
		return 0;
	exec.tid = pid;
	if (old_tid > 0 && old_tid != pid)
		ret = take_over(decoding, raw, pid, old_tid);
	ret = ret ?: send_task(decoding, raw, pid, 0, pid, RANK_KERNEL);
	return ret ?: sink_put(decoding->next, &exec);
}

static void sched_release(void *state)
{
	struct sched *sched = state;

	vec_release(&sched->states);
}

#define WAKE_FIELDS "pid", "comm", "prio", "target_cpu"

static const struct record_rule rules[] = {
	{ "sched",
	  "sched_switch",
	  { "prev_pid", "prev_comm", "prev_prio", "prev_state", "next_pid", "next_comm",
	    "next_prio" },
	  decode_switch },
	{ "sched", "sched_waking", { WAKE_FIELDS }, decode_wake, WAKE_WAKING },
	{ "sched", "sched_wakeup", { WAKE_FIELDS }, decode_wake, WAKE_WAKEUP },
	{ "sched", "sched_wakeup_new", { WAKE_FIELDS }, decode_wake, WAKE_NEW },
	{ "task", "task_newtask", { "pid", "comm", "clone_flags" }, decode_new_task },
	{ "task", "task_rename", { "pid", "newcomm" }, decode_name },
	{ "sched", "sched_process_fork", { "child_pid", "child_comm" }, decode_fork },
	{ "sched", "sched_process_exec", { "pid", "old_pid" }, decode_exec },
	{ "sched", "sched_process_exit", { "pid", "comm" }, decode_exit },
	{ 0 },
};

static const struct record_decoder sched_decoder = { rules, sizeof(struct sched), sched_release };
REGISTER(record_decoders, sched_decoder);

/* SPDX-License-Identifier: MIT */
/*
 * Which thread an id stands for, and its name and process.
 *
 * The kernel uses ids again, so an id means a thread only together with a time. Events carry
 * ids; whatever outlives an event holds the struct task, and keys a map with task_key().
 * A process is the task of its leader. The id itself is only for showing.
 */
#ifndef TRACE_TASK_H
#define TRACE_TASK_H

#include "base/map.h"
#include "trace/event.h"

struct trace;

struct task_facts {
	str_id name;
	s32 pid;
	u8 name_rank, pid_rank;
};

struct task {
	s32 tid;
	u32 generation; /* how many threads had the id before */
	s64 end_ns; /* from when the id stands for the next of them; S64_MAX for the last */
	s64 first_ns, last_ns; /* when EVENT_TASK showed it alive; TIME_UNKNOWN if never */
	s32 pid; /* 0 if unknown */
	str_id name; /* the last and best one seen */
	str_id process_name;
	u8 name_rank, pid_rank;

	/* The rest is task.c's. */
	u8 stage; /* enum task_evidence: the last step of its life that was seen, or 0 */
	bool took_over; /* by exec, from the leader of its process */
	s64 stage_ns;
	struct task_facts own; /* without what a saved table says, which is in the next two */
	str_id saved_name;
	s32 saved_pid;
	str_id exit_name;
};

struct task_table {
	struct map latest; /* by id, the last thread that had it */
	struct map earlier; /* the others, by id and generation */
	bool latest_only; /* to bound the memory: a thread takes the place of the one before */
	bool misordered; /* evidence came too late to be placed: learn it all again, in order */
};

static inline u64 task_key(const struct task *task)
{
	return (u64)task->generation << 32 | (u32)task->tid;
}

/* For showing. A thread whose process is unknown stands for one of its own. */
static inline s32 task_process_id(const struct task *task)
{
	return task->pid ? task->pid : task->tid;
}

/* No kernel gives out an id this large, so the real one stays legible: 80, 10000080, 20000080. */
#define DISTINCT_ID_STEP 10000000
#define DISTINCT_IDS_MAX 180

/* For a format that takes an id for one thread for ever. They repeat after DISTINCT_IDS_MAX. */
static inline s32 task_distinct_id(const struct task *task)
{
	if (task->tid <= 0 || task->tid >= DISTINCT_ID_STEP)
		return task->tid;
	return task->tid + (s32)(task->generation % DISTINCT_IDS_MAX) * DISTINCT_ID_STEP;
}

/* The thread that had the id at that time, or NULL if nothing is known of the id. */
const struct task *trace_find_task(const struct trace *trace, s32 tid, s64 ts);

/* The same, made on first use. It never moves. Readers change one by sending EVENT_TASK. */
const struct task *trace_task(struct trace *trace, s32 tid, s64 ts);

const struct task *trace_process(struct trace *trace, const struct task *thread);
str_id trace_process_name(const struct trace *trace, const struct task *thread); /* or 0 */

/* False if that is not known. */
bool tasks_share_process(struct trace *trace, const struct task *a, const struct task *b);

bool trace_reuses_id(const struct trace *trace, s32 tid);

/* Takes each EVENT_TASK of a stream, and then its end. */
void trace_apply_task(struct trace *trace, const struct event *event);
void trace_finish_tasks(struct trace *trace);

bool task_ended_before(const struct task *task, s64 ts);

/* With latest_only. A leader stays while any thread of its process does. */
void trace_forget_ended_tasks(struct trace *trace, s64 before_ns);
void trace_mark_tasks(struct trace *trace); /* their names, for trace_sweep() */

/* Forgets every task, so nothing may point to one. */
void trace_reset_tasks(struct trace *trace);

/* Sends what is known of a task, for a stream that leaves out the events that told it. */
int task_send(const struct task *task, struct sink *sink);

#endif

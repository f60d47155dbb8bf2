/* SPDX-License-Identifier: MIT */
/*
 * In a Chrome trace a thread is a pair of pid and tid, either of which may be
 * 0 or a string, and processes reuse each other's tids. We need one number.
 */
#ifndef READ_CHROME_TASKS_H
#define READ_CHROME_TASKS_H

#include "trace/trace.h"

struct chrome_begin {
	s64 ts;
	str_id name;
};

struct chrome_task {
	s32 tid, pid;
	str_id name, process_name; /* where the file's ids were strings */
	bool announced;
	bool has_edges;
	s64 last_edge_ns; /* of its B and E records */
	s64 depth; /* how many more B than E so far */
	str_id last_begin; /* the name of the last B */
	VEC(struct chrome_begin) held; /* see pair_edges */
};

/* Zero it and set trace. The same calls in the same order give the same numbers. */
struct chrome_tasks {
	struct trace *trace;
	struct map threads; /* struct chrome_task by the file's pid and tid */
	struct map pids, tids; /* the numbers in use */
	struct map processes; /* s32 by the file's pid */
	s32 invented;
};

/* A thread keeps its own tid if it is the first to ask for it. With no tid, the main thread. */
struct chrome_task *chrome_task(struct chrome_tasks *tasks, struct text pid, struct text tid);

/* The same for ids that are numbers, and below 2^63. */
struct chrome_task *chrome_task_by_number(struct chrome_tasks *tasks, u64 pid_key, u64 tid_key);
void chrome_tasks_release(struct chrome_tasks *tasks);

#endif

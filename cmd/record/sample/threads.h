/* SPDX-License-Identifier: MIT */
/*
 * In the recorder: the program's threads, followed through the kernel's records.
 *
 * Those have the ids of the initial PID namespace, while perf events and /proc have ours. Where
 * the two differ, a sample's thread is found by who had its CPU at the time.
 */
#ifndef RECORD_SAMPLE_THREADS_H
#define RECORD_SAMPLE_THREADS_H

#include "record/feature.h"
#include "record/sample/protocol.h"

struct program_thread {
	s32 tid; /* as in the recording */
	s32 local_pid, local_tid;
	s64 blocked_ns; /* since when; TIME_UNKNOWN if it is not, or that has been dealt with */
};

/* For blocked_ns: it may have been asleep when the recording began. */
#define BLOCKED_BEFORE_START 0

struct program_threads {
	struct sink sink, *next;
	struct session *session;
	bool has_kernel_ids;
	s64 start_ns; /* when the first threads were listed */
	struct map by_tid; /* struct program_thread */
	VEC(struct followed_type) types; /* by the index of a record type */
	VEC(struct switch_history) cpus; /* with has_kernel_ids, of our threads alone */
	struct map by_local_tid; /* without it: the s32 that the recording had for it last */
};

/* Takes a zeroed one. Returns the filter that follows the records. */
struct sink *program_threads_init(struct program_threads *threads, struct session *session,
				  struct sink *next);
void program_threads_release(struct program_threads *threads);

/* Starts from the threads that session->pid has now. */
void program_threads_follow(struct program_threads *threads);

/* The recording's id for a stack's thread, or 0. The records up to its time must have passed. */
s32 program_threads_identify(struct program_threads *threads, const struct stack_origin *origin);

/* Whether the switch that a stack was taken at left its thread runnable. False if unknown. */
bool program_threads_was_preempted(const struct program_threads *threads,
				   const struct stack_origin *origin, s32 tid);

#endif

/* SPDX-License-Identifier: MIT */
/* From a sample's addresses, or its copy of the stack, to one of the trace's stacks. */
#ifndef READ_PERF_DATA_STACKS_H
#define READ_PERF_DATA_STACKS_H

#include "read/perf/data/file.h"
#include "symbols/frame_names.h"

struct perf_stacks {
	struct perf_file *file;
	struct frame_names names;
	struct unwinder unwinder;
	u64 written_ns; /* the capture's time of modification */
	bool is_from_running_kernel, can_unwind;
	struct map processes; /* struct perf_process by pid, in this pass */
};

/* For a file that has been surveyed. What is learnt of other files lasts from pass to pass. */
void perf_stacks_open(struct perf_stacks *stacks, struct perf_file *file);
void perf_stacks_end_pass(struct perf_stacks *stacks);
void perf_stacks_close(struct perf_stacks *stacks); /* takes a zeroed one */

/* What happens to processes, in time order. */
void perf_stacks_map(struct perf_stacks *stacks, struct perf_mmap mmap);
void perf_stacks_exec(struct perf_stacks *stacks, s32 pid);
void perf_stacks_fork(struct perf_stacks *stacks, s32 pid, s32 tid, s32 parent_pid);
void perf_stacks_exit(struct perf_stacks *stacks, s32 pid, s32 tid);

u32 perf_stack_of(struct perf_stacks *stacks, const struct perf_record *record);

#endif

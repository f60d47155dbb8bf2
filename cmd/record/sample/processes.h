/* SPDX-License-Identifier: MIT */
/* In the sampler: what each process has mapped, and what each thread is called. */
#ifndef RECORD_SAMPLE_PROCESSES_H
#define RECORD_SAMPLE_PROCESSES_H

#include <linux/perf_event.h>

#include "symbols/mappings.h"

/* A zeroed one with a symbolizer is ready. */
struct sampled_processes {
	struct symbolizer *symbolizer;
	struct map by_pid; /* struct sampled_process */
	struct map thread_names; /* THREAD_NAME_BYTES by tid */
	u32 losses; /* how often records were lost */
	size_t unswept; /* processes added since those that had ended were last forgotten */
	size_t files_swept; /* how many files were open then */
	size_t files_kept; /* and after those that no process has were last closed */
	VEC(struct dso *) closed; /* for the caller to empty */
};

/* Takes a record of a mapping, a name, a birth or an exit, and ignores any other. */
void processes_take(struct sampled_processes *processes, const struct perf_event_header *record);

/* Now and then, forgets ended processes and closes their files. Records up to read_ns were taken. */
void processes_sweep(struct sampled_processes *processes, s64 read_ns);

/* Makes up from /proc for records that were lost. */
void processes_note_loss(struct sampled_processes *processes);

/* These ask /proc about what no record has told of. */
const struct mappings *processes_mappings(struct sampled_processes *processes, s32 pid);
const char *processes_thread_name(struct sampled_processes *processes, s32 tid);

#endif

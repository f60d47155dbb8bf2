// SPDX-License-Identifier: MIT
#include "record/sample/processes.h"

#include <errno.h>
#include <signal.h>

#include "base/read_file.h"
#include "base/units.h"
#include "record/sample/protocol.h"

/* How many may be kept before those that have ended are looked for. */
#define SWEEP_COUNT_MIN 256
/* Or how many files may be opened. */
#define SWEEP_FILES 32

/* A file that no process has now may be run again, and is slow to load, so up to this many stay. */
#define SPARE_FILES 128

struct sampled_process {
	struct mappings mappings;
	u32 losses; /* as of which its mappings are right */
	s64 gone_ns; /* when a sweep found it gone, or 0 */
};

struct mmap_record {
	struct perf_event_header header;
	s32 pid, tid;
	u64 start, size, offset;
	char path[];
};

struct comm_record {
	struct perf_event_header header;
	s32 pid, tid;
	char name[];
};

struct task_record {
	struct perf_event_header header;
	s32 pid, parent_pid, tid, parent_tid;
};

static void forget_process(struct sampled_processes *processes, s32 pid)
{
	struct sampled_process *process = map_remove(&processes->by_pid, (u32)pid, 0);

	if (process)
		mappings_release(&process->mappings);
	free(process);
}

/*
 * No record says that a process's last thread has ended. Samples of one that is gone may still
 * be in the rings, so it is kept until they have been read.
 */
static void forget_ended(struct sampled_processes *processes, s64 read_ns)
{
	VEC(s32) ended = { 0 };

	map_for_each(slot, &processes->by_pid) {
		struct sampled_process *process = slot->value;

		if (process->gone_ns && process->gone_ns <= read_ns)
			vec_push(&ended, (s32)slot->a);
		else if (!process->gone_ns && kill((s32)slot->a, 0) < 0 && errno == ESRCH)
			process->gone_ns = monotonic_ns();
	}
	vec_for_each(pid, &ended)
		forget_process(processes, *pid);
	vec_release(&ended);
}

static void close_unmapped(struct sampled_processes *processes)
{
	struct map mapped = { 0 };

	map_for_each(slot, &processes->by_pid)
		vec_for_each(mapping, &((struct sampled_process *)slot->value)->mappings.by_start)
			map_put(&mapped, (uintptr_t)mapping->dso, 0, &mapped);
	map_for_each(slot, symbolizer_files(processes->symbolizer))
		if (!map_get(&mapped, (uintptr_t)slot->value, 0))
			vec_push(&processes->closed, slot->value);
	vec_for_each(dso, &processes->closed)
		symbolizer_close_dso(processes->symbolizer, *dso);
	map_release(&mapped, NULL);
}

void processes_sweep(struct sampled_processes *processes, s64 read_ns)
{
	const struct map *files = symbolizer_files(processes->symbolizer);

	if (processes->unswept < max(SWEEP_COUNT_MIN, processes->by_pid.count / 4) &&
	    files->count < processes->files_swept + SWEEP_FILES)
		return;
	forget_ended(processes, read_ns);
	if (files->count >= processes->files_kept + SPARE_FILES) {
		close_unmapped(processes);
		processes->files_kept = files->count;
	}
	processes->unswept = 0;
	processes->files_swept = files->count;
}

static struct sampled_process *new_process(struct sampled_processes *processes, s32 pid)
{
	struct sampled_process *process;

	forget_process(processes, pid);
	processes->unswept++;
	process = map_get_or_new(&processes->by_pid, (u32)pid, 0, sizeof(*process));
	process->losses = processes->losses;
	return process;
}

static struct sampled_process *process_of(struct sampled_processes *processes, s32 pid)
{
	struct sampled_process *process = map_get(&processes->by_pid, (u32)pid, 0);

	if (process && process->losses == processes->losses)
		return process;
	process = process ?: new_process(processes, pid);
	process->losses = processes->losses;
	mappings_add_process(&process->mappings, processes->symbolizer, pid);
	return process;
}

const struct mappings *processes_mappings(struct sampled_processes *processes, s32 pid)
{
	return &process_of(processes, pid)->mappings;
}

void processes_note_loss(struct sampled_processes *processes)
{
	processes->losses++;
	map_release(&processes->thread_names, free);
}

static char *set_thread_name(struct sampled_processes *processes, s32 tid, struct text name)
{
	char *kept = map_get_or_new(&processes->thread_names, (u32)tid, 0, THREAD_NAME_BYTES);

	memset(kept, 0, THREAD_NAME_BYTES);
	memcpy(kept, name.ptr, min(name.len, THREAD_NAME_BYTES - 1));
	return kept;
}

const char *processes_thread_name(struct sampled_processes *processes, s32 tid)
{
	static const char unknown[THREAD_NAME_BYTES];
	const char *name = map_get(&processes->thread_names, (u32)tid, 0);
	struct buf file = { 0 };

	if (!name && read_file(&file, "/proc/%d/comm", tid))
		name = set_thread_name(processes, tid, text_trim(buf_text(&file)));
	buf_release(&file);
	return name ?: unknown;
}

static void take_mmap(struct sampled_processes *processes, const struct mmap_record *record)
{
	struct dso_mapping mapping = { record->start, record->start + record->size,
				       record->offset };

	mapping.dso = mappings_dso_of_process(processes->symbolizer, record->pid, record->path);
	mappings_add(&process_of(processes, record->pid)->mappings, mapping);
}

static void take_comm(struct sampled_processes *processes, const struct comm_record *record)
{
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		new_process(processes, record->pid);
	set_thread_name(processes, record->tid, text_of(record->name));
}

static void take_fork(struct sampled_processes *processes, const struct task_record *record)
{
	const char *name = processes_thread_name(processes, record->parent_tid);
	struct mappings inherited;

	if (record->tid != record->parent_tid)
		set_thread_name(processes, record->tid, text_of(name));
	if (record->pid == record->parent_pid)
		return;
	inherited = mappings_copy(processes_mappings(processes, record->parent_pid));
	new_process(processes, record->pid)->mappings = inherited;
}

void processes_take(struct sampled_processes *processes, const struct perf_event_header *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
		take_mmap(processes, (const struct mmap_record *)record);
		break;
	case PERF_RECORD_COMM:
		take_comm(processes, (const struct comm_record *)record);
		break;
	case PERF_RECORD_FORK:
		take_fork(processes, (const struct task_record *)record);
		break;
	case PERF_RECORD_EXIT:
		free(map_remove(&processes->thread_names,
				(u32)((const struct task_record *)record)->tid, 0));
		break;
	}
}

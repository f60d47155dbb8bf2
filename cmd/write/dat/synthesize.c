// SPDX-License-Identifier: MIT
#include "write/dat/synthesize.h"

#include "format/ftrace_text.h"
#include "format/sched_record.h"

#define RING_NAME_MAX 255

/* Tools join a job's records by the address of its fence, some by its low 32 bits. */
#define FENCE_BASE 0xffff888000000000ULL
#define FENCE_BYTES 16

/* clang-format off */
static const struct synthetic_type print_type = {
	"ftrace", "print",
	{ { "u64 ip", 8, false }, { "char buf[]", 0, true } },
	"\"%ps: %s\", (void *)REC->ip, REC->buf",
};

#define COMM_FIELD(name)	{ "char " name "[16]", FTRACE_COMM_BYTES, true }
#define PID_FIELD(name)		{ "pid_t " name, 4, true }
#define INT_FIELD(name)		{ "int " name, 4, true }
#define STATE_FIELD(name)	{ "s64 " name, 8, true }
#define SCHED_FIELD(name, type)	type##_FIELD(#name),
#define SCHED_TYPE(type, name, fields, print_format) \
	[type] = { "sched", name, { fields(SCHED_FIELD) }, print_format },

static const struct synthetic_type sched_types[] = { SCHED_TYPES(SCHED_TYPE) };

#define JOB_TYPE(name) {								\
	"gpu_scheduler", name,								\
	{ { "u64 entity", 8, false }, { "u64 fence", 8, false }, { "u64 id", 8, false },	\
	  { "u32 job_count", 4, false }, { "int hw_job_count", 4, true },		\
	  { "__data_loc char[] name", 4, true } },					\
	"\"entity=0x%llx, id=%llu, fence=0x%llx, ring=%s, job count:%u, hw job count:%d\", "	\
	"REC->entity, REC->id, REC->fence, __get_str(name), REC->job_count, REC->hw_job_count",	\
}

static const struct synthetic_type job_types[] = {
	[GPU_SUBMIT] = JOB_TYPE("drm_sched_job"),
	[GPU_RUN] = JOB_TYPE("drm_run_job"),
	[GPU_DONE] = {
		"gpu_scheduler", "drm_sched_process_job",
		{ { "u64 fence", 8, false } },
		"\"fence=0x%llx signaled\", REC->fence",
	},
};
/* clang-format on */

int dat_add_marker(struct dat_file *file, const struct event *event, struct text text)
{
	size_t room;

	dat_record_start(file, &print_type, event);
	dat_record_int(file, (s64)dat_marker_address(file), sizeof(u64));
	room = pages_record_max(&file->pages) - file->record.len - sizeof("\n");
	file->too_long += text.len > room;
	buf_put(&file->record, text.ptr, min(text.len, room));
	buf_put(&file->record, "\n", sizeof("\n"));
	return dat_record_add(file, event);
}

static void put_task(struct dat_file *file, const struct sched_task *task)
{
	char comm[FTRACE_COMM_BYTES] = "";

	memcpy(comm, task->comm.ptr, task->comm.len);
	buf_put(&file->record, comm, sizeof(comm));
	dat_record_int(file, task->pid, sizeof(s32));
	dat_record_int(file, task->prio, sizeof(s32));
}

int dat_add_sched(struct dat_file *file, const struct event *event)
{
	struct sched_record record = sched_record_of(file->trace, event, SCHED_FOR_FTRACE);

	dat_record_start(file, &sched_types[record.type], event);
	put_task(file, &record.task);
	if (record.type == SCHED_SWITCH) {
		dat_record_int(file, record.prev_state, sizeof(s64));
		put_task(file, &record.next);
	} else {
		dat_record_int(file, record.target_cpu, sizeof(s32));
	}
	return dat_record_add(file, event);
}

int dat_add_gpu(struct dat_file *file, const struct event *event)
{
	const struct gpu_event *gpu = &event->gpu;
	s64 fence = (s64)(FENCE_BASE + gpu->seqno * FENCE_BYTES);
	const char *ring = trace_string(file->trace, gpu->ring);
	size_t length = strnlen(ring, RING_NAME_MAX);

	dat_record_start(file, &job_types[gpu->stage], event);
	if (gpu->stage == GPU_DONE) {
		dat_record_int(file, fence, sizeof(u64));
		return dat_record_add(file, event);
	}
	dat_record_int(file, (s64)gpu->context, sizeof(u64));
	dat_record_int(file, fence, sizeof(u64));
	dat_record_int(file, (s64)gpu->seqno, sizeof(u64));
	dat_record_int(file, 0, sizeof(u32));
	dat_record_int(file, 0, sizeof(s32));
	dat_record_int(file, (s64)((length + 1) << 16 | (file->record.len + sizeof(u32))),
		       sizeof(u32));
	buf_put(&file->record, ring, length);
	buf_put_byte(&file->record, '\0');
	return dat_record_add(file, event);
}

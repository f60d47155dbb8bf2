// SPDX-License-Identifier: MIT
#include "write/dat/synthesize.h"

#include "format/ftrace_text.h"

#define RING_NAME_MAX 255

/* Tools join a job's records by the address of its fence, some by its low 32 bits. */
#define FENCE_BASE 0xffff888000000000ULL
#define FENCE_BYTES 16

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

/* clang-format off */
static const struct synthetic_type print_type = {
	"ftrace", "print",
	FIELD("u64 ip", 8, 8, 0)
	FIELD("char buf[]", 16, 0, 1),
	"\"%ps: %s\", (void *)REC->ip, REC->buf",
};

static const struct synthetic_type switch_type = {
	"sched", "sched_switch",
	FIELD("char prev_comm[16]", 8, 16, 1)
	FIELD("pid_t prev_pid", 24, 4, 1)
	FIELD("int prev_prio", 28, 4, 1)
	FIELD("s64 prev_state", 32, 8, 1)
	FIELD("char next_comm[16]", 40, 16, 1)
	FIELD("pid_t next_pid", 56, 4, 1)
	FIELD("int next_prio", 60, 4, 1),
	"\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d next_prio=%d\", "
	"REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state ? "
	"__print_flags(REC->prev_state, \"|\", { 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, "
	"{ 0x10, \"X\" }, { 0x40, \"?\" }, { 0x80, \"I\" }) : \"R\", "
	"REC->next_comm, REC->next_pid, REC->next_prio",
};

static const u8 task_states[] = {
	[PREV_RUNNABLE] = 0, [PREV_SLEEPING] = 0x01, [PREV_UNINTERRUPTIBLE] = 0x02,
	[PREV_STOPPED] = 0x04, [PREV_DEAD] = 0x10, [PREV_UNKNOWN] = 0x40, [PREV_IDLE] = 0x80,
};

#define WAKE_TYPE(name) {						\
	"sched", name,							\
	FIELD("char comm[16]", 8, 16, 1)				\
	FIELD("pid_t pid", 24, 4, 1)					\
	FIELD("int prio", 28, 4, 1)					\
	FIELD("int target_cpu", 32, 4, 1),				\
	"\"comm=%s pid=%d prio=%d target_cpu=%03d\", "			\
	"REC->comm, REC->pid, REC->prio, REC->target_cpu",		\
}

static const struct synthetic_type wake_types[] = {
	[WAKE_WAKING] = WAKE_TYPE("sched_waking"),
	[WAKE_WAKEUP] = WAKE_TYPE("sched_wakeup"),
	[WAKE_NEW] = WAKE_TYPE("sched_wakeup_new"),
};

#define JOB_TYPE(name) {								\
	"gpu_scheduler", name,								\
	FIELD("u64 entity", 8, 8, 0)							\
	FIELD("u64 fence", 16, 8, 0)							\
	FIELD("u64 id", 24, 8, 0)							\
	FIELD("u32 job_count", 32, 4, 0)						\
	FIELD("int hw_job_count", 36, 4, 1)						\
	FIELD("__data_loc char[] name", 40, 4, 1),					\
	"\"entity=0x%llx, id=%llu, fence=0x%llx, ring=%s, job count:%u, hw job count:%d\", "	\
	"REC->entity, REC->id, REC->fence, __get_str(name), REC->job_count, REC->hw_job_count",	\
}

static const struct synthetic_type job_types[] = {
	[GPU_SUBMIT] = JOB_TYPE("drm_sched_job"),
	[GPU_RUN] = JOB_TYPE("drm_run_job"),
	[GPU_DONE] = {
		"gpu_scheduler", "drm_sched_process_job",
		FIELD("u64 fence", 8, 8, 0),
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

/* A longer name is left to the table of names, which a shortened one here would override. */
static void put_thread(struct dat_file *file, s32 tid, s32 prio)
{
	const struct task *task = trace_find_task(file->trace, tid);
	struct text name =
		tid ? trace_text(file->trace, task ? task->name : 0) : text_of("swapper");
	char comm[FTRACE_COMM_BYTES] = "";

	if (name.len && name.len < sizeof(comm))
		memcpy(comm, name.ptr, name.len);
	buf_put(&file->record, comm, sizeof(comm));
	dat_record_int(file, tid, sizeof(s32));
	dat_record_int(file, prio, sizeof(s32));
}

int dat_add_sched(struct dat_file *file, const struct event *event)
{
	if (event->kind == EVENT_SWITCH) {
		dat_record_start(file, &switch_type, event);
		put_thread(file, event->tid, event->sched_switch.prev_prio);
		dat_record_int(file, task_states[event->sched_switch.prev_state], sizeof(s64));
		put_thread(file, event->sched_switch.next_tid, event->sched_switch.next_prio);
	} else {
		dat_record_start(file, &wake_types[event->wake.kind], event);
		put_thread(file, event->wake.tid, event->wake.prio);
		dat_record_int(file, event->wake.target_cpu, sizeof(s32));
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

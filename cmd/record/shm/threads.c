// SPDX-License-Identifier: MIT
#include "record/shm/threads.h"

#include <dirent.h>
#include <stdio.h>

#include "base/read_file.h"
#include "base/units.h"
#include "record/process/procfs.h"

/* No real id is this high, so those that we make up start here. */
#define KERNEL_PID_LIMIT (1 << 22)

#define UNUSED_TID_KEYS_MAX 65536

/* Without ftrace, only /proc shows that a thread was renamed. */
#define NAME_CHECK_INTERVAL_NS (100 * NSEC_PER_MSEC)

struct shm_thread {
	s32 tid;
	u64 tid_key;
	str_id name; /* in the last chunk that had one */
	str_id sent_name;
	s64 name_checked_ns;
};

void shm_threads_init(struct shm_threads *threads, struct session *session)
{
	threads->session = session;
	threads->sees_recorded_ids = !session->has_ftrace || proc_has_kernel_pids();
}

void shm_threads_add_tid_key(struct shm_threads *threads, u64 tid_key, s32 tid)
{
	s32 *slot;

	if (threads->tid_keys.count >= UNUSED_TID_KEYS_MAX)
		return;
	slot = map_get_or_new(&threads->tid_keys, tid_key, 0, sizeof(*slot));
	*slot = tid;
}

/* 0 if the thread has ended. */
static s32 search_proc(pid_t pid, u32 own_id)
{
	const struct dirent *entry;
	char path[sizeof("/proc/-2147483648/task")];
	s32 found = 0;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return 0;
	while (!found && (entry = readdir(tasks))) {
		s32 tid = (s32)strtol(entry->d_name, NULL, 10);

		if (tid && (u32)proc_own_id(pid, tid) == own_id)
			found = tid;
	}
	closedir(tasks);
	return found;
}

static s32 find_tid(struct shm_threads *threads, pid_t pid, const struct shm_chunk_header *header)
{
	s32 *known = map_remove(&threads->tid_keys, header->tid_key, 0);
	s32 tid = known ? *known : 0;

	free(known);
	if (tid <= 0 && pid && threads->sees_recorded_ids) {
		if (header->pid == (u32)pid)
			tid = header->tid < KERNEL_PID_LIMIT ? (s32)header->tid : 0;
		else
			tid = header->tid == header->pid ? pid : search_proc(pid, header->tid);
	}
	if (tid > 0)
		return tid;
	if (threads->session->has_ftrace)
		trace_warn(
			threads->session->trace,
			"a thread in a PID namespace could not be matched with the scheduler's events");
	return KERNEL_PID_LIMIT + threads->invented++ % KERNEL_PID_LIMIT;
}

/* 0 if it cannot be read. */
static str_id read_name(struct shm_threads *threads, pid_t pid, s32 tid)
{
	struct text name;

	if (!read_file(&threads->file, "/proc/%d/task/%d/comm", pid, tid))
		return 0;
	name = buf_text(&threads->file);
	return trace_intern(threads->session->trace, text_take_until(&name, '\n'));
}

static int introduce(struct shm_threads *threads, pid_t pid, struct shm_thread *thread,
		     bool is_leader, s64 ts)
{
	struct event event = { .kind = EVENT_TASK, .cpu = NO_CPU, .tid = thread->tid };

	event.ts = ts;
	event.name = thread->name;
	event.task.evidence = TASK_SEEN;
	event.task.rank = RANK_CLAIMED;
	event.task.pid = is_leader ? thread->tid : 0;
	if (threads->sees_recorded_ids && pid) {
		event.task.pid = pid;
		/* A thread is often named by its creator, just after its first marker. */
		if (!threads->session->has_ftrace) {
			event.name = read_name(threads, pid, thread->tid) ?: thread->name;
			event.task.process_name = read_name(threads, pid, pid);
		}
	}
	thread->sent_name = event.name;
	thread->name_checked_ns = ts;
	return sink_put(threads->session->sink, &event);
}

static bool was_renamed(struct shm_threads *threads, pid_t pid, struct shm_thread *thread, s64 ts)
{
	str_id name;

	if (threads->session->has_ftrace || ts - thread->name_checked_ns < NAME_CHECK_INTERVAL_NS)
		return false;
	thread->name_checked_ns = ts;
	name = read_name(threads, pid, thread->tid);
	return name && name != thread->sent_name;
}

/* Each copy of the library in a process has a tid key of its own for the same thread. */
static struct shm_thread *find_thread(struct shm_threads *threads, const struct shm_source *source,
				      const struct shm_chunk_header *header)
{
	u64 copy = header->tid_key ? source->number : 0;

	return map_get_or_new(&threads->known, copy << 32 | (u32)shm_chunk_pid(source, header),
			      (u64)header->pid << 32 | header->tid, sizeof(struct shm_thread));
}

int shm_threads_identify(struct shm_threads *threads, const struct shm_source *source,
			 const struct shm_chunk_header *header, s64 first_ns, s32 *tid)
{
	pid_t pid = shm_chunk_pid(source, header);
	struct shm_thread *thread = find_thread(threads, source, header);
	struct text name = { header->thread_name,
			     strnlen(header->thread_name, sizeof(header->thread_name)) };
	str_id name_id = name.len ? trace_intern(threads->session->trace, name) : thread->name;
	bool is_new = !thread->tid || thread->tid_key != header->tid_key;

	if (is_new) {
		/* The tid key was written before the thread's first record. */
		int ret = header->tid_key ? session_catch_up(threads->session, first_ns) : 0;

		if (ret < 0)
			return ret;
		thread->tid = find_tid(threads, pid, header);
		thread->tid_key = header->tid_key;
	}
	*tid = thread->tid;
	if (!is_new && thread->name == name_id && !was_renamed(threads, pid, thread, first_ns))
		return 0;
	thread->name = name_id;
	return introduce(threads, pid, thread, header->tid == header->pid, first_ns);
}

void shm_threads_release(struct shm_threads *threads)
{
	map_release(&threads->tid_keys, free);
	map_release(&threads->known, free);
	buf_release(&threads->file);
}

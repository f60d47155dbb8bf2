// SPDX-License-Identifier: MIT
#include "record/process/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/read_file.h"
#include "base/units.h"
#include "lib/protocol/pid_namespace.h"

/* sudo may put a monitor, and the user a wrapper or two, between itself and us. */
#define SUDO_DISTANCE_MAX 8

bool proc_is_alive(pid_t pid)
{
	struct buf status = { 0 };
	/* A main thread that has left ahead of the others looks dead too. */
	bool alive = read_file(&status, "/proc/%d/status", pid) &&
		     !(strstr(buf_string(&status), "\nState:\tZ") &&
		       strstr(buf_string(&status), "\nThreads:\t1\n"));

	buf_release(&status);
	return alive;
}

bool proc_has_kernel_pids(void)
{
	struct stat status;

	/* A kernel without the file has no namespaces. */
	return stat("/proc/self/ns/pid", &status) < 0 ||
	       status.st_ino == INITIAL_PID_NAMESPACE_INODE;
}

/* NSpid lists a thread's ids, from our namespace to its own. */
pid_t proc_own_id(pid_t pid, pid_t tid)
{
	struct buf status = { 0 };
	struct text ids = TEXT_NONE;
	u64 id = 0;

	if (read_file(&status, "/proc/%d/task/%d/status", pid, tid))
		ids = text_of(strstr(buf_string(&status), "\nNSpid:"));
	if (text_take_prefix(&ids, "\nNSpid:")) {
		while (text_take_prefix(&ids, "\t") && text_take_u64(&ids, &id))
			;
	}
	buf_release(&status);
	return (pid_t)id;
}

/* The next entry that is a number, or 0. */
static pid_t next_id(DIR *dir)
{
	const struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		struct text name = text_of(entry->d_name);
		u64 id;

		if (text_take_u64(&name, &id))
			return (pid_t)id;
	}
	return 0;
}

bool proc_is_ours(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

static void list_ids(const char *path, pid_list *ids)
{
	DIR *dir = opendir(path);

	for (pid_t id; (id = next_id(dir));)
		vec_push(ids, id);
	if (dir)
		closedir(dir);
}

void proc_list_threads(pid_t pid, pid_list *threads)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_ids(path, threads);
}

void proc_list_processes(pid_list *processes)
{
	list_ids("/proc", processes);
}

/* Each thread has its own. Mode 1 is the strict one, and 2 a filter. */
bool proc_has_seccomp_filter(pid_t pid)
{
	struct buf status = { 0 };
	pid_list threads = { 0 };
	bool found = false;

	proc_list_threads(pid, &threads);
	vec_for_each(tid, &threads)
		found |= read_file(&status, "/proc/%d/task/%d/status", pid, *tid) &&
			 (strstr(buf_string(&status), "\nSeccomp:\t1") ||
			  strstr(buf_string(&status), "\nSeccomp:\t2"));
	vec_release(&threads);
	buf_release(&status);
	return found;
}

static bool take_number(struct text *text, s64 *number)
{
	*text = text_trim(*text);
	return text_take_s64(text, number);
}

static ino_t namespace_of(const char *process, const char *kind)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/ns/%s", process, kind);
	return stat(path, &status) < 0 ? 0 : status.st_ino;
}

/*
 * The file describes the namespace of the process's future children. If that is not its own, as
 * after unshare(), or cannot be read, our own offset is the best guess.
 */
s64 proc_monotonic_offset_ns(pid_t pid)
{
	s64 offset_ns = monotonic_offset_ns, seconds, nanoseconds;
	struct buf offsets = { 0 };
	char process[16] = "self";

	if (pid)
		snprintf(process, sizeof(process), "%d", pid);
	if (namespace_of(process, "time") == namespace_of(process, "time_for_children") &&
	    read_file(&offsets, "/proc/%s/timens_offsets", process)) {
		struct text rest = buf_text(&offsets);

		text_take_until(&rest, ' '); /* the clock's name */
		if (take_number(&rest, &seconds) && take_number(&rest, &nanoseconds))
			offset_ns = seconds * NSEC_PER_SEC + nanoseconds;
	}
	buf_release(&offsets);
	return offset_ns;
}

static int send_threads(struct trace *trace, struct sink *sink, pid_t pid, struct buf *comm)
{
	struct event event = { .kind = EVENT_TASK,
			       .cpu = NO_CPU,
			       .task = { .pid = pid, .rank = RANK_KERNEL } };
	char path[32];
	DIR *threads;
	int ret = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return 0;
	while (!ret && (event.tid = next_id(threads))) {
		if (!read_file(comm, "%s/%d/comm", path, event.tid) || !comm->len)
			continue;
		comm->len--; /* the newline */
		event.name = trace_intern(trace, buf_text(comm));
		ret = sink_put(sink, &event);
	}
	closedir(threads);
	return ret;
}

int proc_send_tasks(struct trace *trace, struct sink *sink)
{
	DIR *processes = opendir("/proc");
	struct buf comm = { 0 };
	int ret = 0;
	pid_t pid;

	if (!processes)
		return 0;
	while (!ret && (pid = next_id(processes)))
		ret = send_threads(trace, sink, pid, &comm);
	closedir(processes);
	buf_release(&comm);
	return ret;
}

/* Given the text of /proc/PID/status. */
static enum prev_state state_in(const char *status)
{
	if (strstr(status, "\nState:\tS"))
		return PREV_SLEEPING;
	if (strstr(status, "\nState:\tD"))
		return PREV_UNINTERRUPTIBLE;
	return strcasestr(status, "\nState:\tT") ? PREV_STOPPED : PREV_UNKNOWN;
}

int proc_send_sleepers(struct sink *sink, pid_t pid)
{
	struct event event = { .ts = monotonic_ns(), .kind = EVENT_ASLEEP, .cpu = NO_CPU };
	struct buf status = { 0 };
	char path[32];
	DIR *threads;
	int ret = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return 0;
	while (!ret && (event.tid = next_id(threads))) {
		if (!read_file(&status, "%s/%d/status", path, event.tid))
			continue;
		event.asleep.prev_state = state_in(buf_string(&status));
		if (event.asleep.prev_state != PREV_UNKNOWN)
			ret = sink_put(sink, &event);
	}
	closedir(threads);
	buf_release(&status);
	return ret;
}

/* The parent, given the text of /proc/PID/status; 0 if there is none. */
static s64 parent_in(struct text status)
{
	while (status.len) {
		struct text line = text_take_until(&status, '\n');
		s64 pid;

		if (text_take_prefix(&line, "PPid:\t") && text_take_s64(&line, &pid))
			return pid;
	}
	return 0;
}

pid_t proc_parent(pid_t pid)
{
	struct buf status = { 0 };
	s64 parent = read_file(&status, "/proc/%d/status", pid) ? parent_in(buf_text(&status)) : 0;

	buf_release(&status);
	return (pid_t)parent;
}

bool proc_sudo_environment(struct buf *out)
{
	s64 pid = getppid();

	for (int distance = 0; distance < SUDO_DISTANCE_MAX; distance++) {
		struct text status;

		if (!read_file(out, "/proc/%lld/status", pid))
			break;
		status = buf_text(out);
		if (text_take_prefix(&status, "Name:\tsudo\n"))
			return read_file(out, "/proc/%lld/environ", pid);
		pid = parent_in(status);
	}
	return false;
}

bool proc_take_cpu_range(struct text *list, s32 *first, s32 *last)
{
	if (!text_take_id(list, first))
		return false;
	if (!text_take_prefix(list, "-") || !text_take_id(list, last))
		*last = *first;
	text_take_prefix(list, ",");
	return true;
}

// SPDX-License-Identifier: MIT
#include "record/probe/tracer.h"

#include <linux/kcmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/read_file.h"
#include "base/units.h"
#include "record/probe/removal.h"
#include "record/process/procfs.h"

#define OPTIONS                                                                                \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACEEXIT)

#define publish(tracer, member, value) \
	__atomic_store_n(&(tracer)->status->member, value, __ATOMIC_RELEASE)

static bool is_stopping(const struct tracer *tracer)
{
	return __atomic_load_n(&tracer->is_stopping, __ATOMIC_ACQUIRE);
}

static void pause_program(struct tracer *tracer)
{
	if (is_stopping(tracer))
		return;
	publish(tracer, has_paused, true);
	uprobes_pause_program(&tracer->events);
}

static int probe_process(struct tracer *tracer, pid_t owner)
{
	int ret;

	if (uprobe_events_has(&tracer->events, owner))
		return 0;
	while ((ret = uprobe_events_open(&tracer->events, owner)) == -EINTR)
		pause_program(tracer);
	if (ret < 0 && ret != -ESRCH)
		publish(tracer, child_error, ret);
	return ret;
}

static void probe_held_process(struct tracer *tracer, pid_t pid)
{
	s64 start_ns = monotonic_ns();

	probe_process(tracer, pid);
	publish(tracer, held_ns, tracer->status->held_ns + monotonic_ns() - start_ns);
}

/* Gives the events to any thread of the process that can yet pass them on. Returns 0 or -errno. */
static int probe_any_thread(struct tracer *tracer, pid_t pid)
{
	pid_list threads = { 0 };
	int ret = -ESRCH;

	proc_list_threads(pid, &threads);
	vec_for_each(tid, &threads)
		if (ret == -ESRCH && !map_get(&tracer->exiting, (u32)*tid, 0))
			ret = probe_process(tracer, *tid);
	vec_release(&threads);
	return ret;
}

/* After vfork(), the parent's events hold for the child until its exec. */
static bool has_own_memory(pid_t pid)
{
	return syscall(SYS_kcmp, pid, proc_parent(pid), KCMP_VM, 0, 0) != 0;
}

static bool is_leader(pid_t tid)
{
	return syscall(SYS_tgkill, tid, tid, 0) == 0;
}

/* Returns how many were new. A thread that a seized one has started is seized already. */
static int seize_threads(struct tracer *tracer, pid_t pid, bool is_first_round)
{
	pid_list threads = { 0 };
	int seized = 0, error = 0;

	proc_list_threads(pid, &threads);
	vec_for_each(tid, &threads) {
		if (ptrace(PTRACE_SEIZE, *tid, NULL, OPTIONS) == 0)
			seized++;
		else if (errno != ESRCH)
			error = -errno;
	}
	vec_release(&threads);
	if (!seized && is_first_round && pid == tracer->pid)
		publish(tracer, ptrace_error, error);
	return seized;
}

static void seize_process(struct tracer *tracer, pid_t pid)
{
	for (bool is_first = true; seize_threads(tracer, pid, is_first); is_first = false)
		;
}

/* The recorder is among them if it was started from the shell that it attaches to. */
static void attach_descendants(struct tracer *tracer)
{
	struct map family = { 0 };
	size_t known;

	map_put(&family, (u32)tracer->pid, 0, tracer);
	do {
		pid_list all = { 0 };

		known = family.count;
		proc_list_processes(&all);
		vec_for_each(pid, &all) {
			if (*pid == tracer->recorder_pid || map_get(&family, (u32)*pid, 0) ||
			    !map_get(&family, (u32)proc_parent(*pid), 0))
				continue;
			map_put(&family, (u32)*pid, 0, tracer);
			seize_process(tracer, *pid);
			if (has_own_memory(*pid))
				probe_any_thread(tracer, *pid);
		}
		vec_release(&all);
	} while (family.count > known);
	map_release(&family, NULL);
}

void tracer_attach(struct tracer *tracer)
{
	struct tracer_status *status = tracer->status;

	status->first_error = probe_any_thread(tracer, tracer->pid);
	if (status->first_error)
		return;
	if (tracer->wants_children || !tracer->is_running)
		seize_process(tracer, tracer->pid);
	if (!tracer->is_running && !status->ptrace_error)
		status->start_ns = S64_MAX;
	if (tracer->wants_children && tracer->is_running)
		attach_descendants(tracer);
	if (tracer->is_running)
		status->start_ns = monotonic_ns();
}

static void take_exec(struct tracer *tracer, pid_t pid)
{
	unsigned long former_tid = (unsigned long)pid;

	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_tid);
	map_remove(&tracer->exiting, (u32)pid, 0);
	uprobe_events_rename(&tracer->events, (pid_t)former_tid, pid);
	probe_held_process(tracer, pid);
	if (tracer->status->start_ns == S64_MAX)
		publish(tracer, start_ns, monotonic_ns());
}

/* As in pthread_exit(), after which the other threads go on. */
static bool exits_alone(pid_t tid)
{
	struct buf file = { 0 };
	bool was_read = read_file(&file, "/proc/%d/syscall", tid);
	struct text text = buf_text(&file);
	s64 number;
	bool is_alone = was_read && text_take_s64(&text, &number) && number == SYS_exit;

	buf_release(&file);
	return is_alone;
}

static void take_exit(struct tracer *tracer, pid_t tid)
{
	map_put(&tracer->exiting, (u32)tid, 0, tracer);
	if (uprobe_events_has(&tracer->events, tid) && exits_alone(tid))
		probe_any_thread(tracer, tid);
	uprobe_events_retire(&tracer->events, tid);
}

static void take_stop(struct tracer *tracer, pid_t tid, int status)
{
	int event = status >> 8;
	long signal = status & 0xff;
	int request = tracer->wants_children ? PTRACE_CONT : PTRACE_DETACH;

	/* After an exec that changed the thread's id, ptrace fails until the stop is collected. */
	if (event)
		waitid(P_PID, (id_t)tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
	if (event == PTRACE_EVENT_EXEC)
		take_exec(tracer, tid);
	else if (event == PTRACE_EVENT_EXIT)
		take_exit(tracer, tid);
	else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		request = PTRACE_LISTEN; /* job control has stopped it, and it stays so */
	else if (event == PTRACE_EVENT_STOP && is_leader(tid) && has_own_memory(tid))
		probe_held_process(tracer, tid);
	else if (!event)
		request = PTRACE_CONT;
	ptrace(request, tid, NULL, event ? 0 : signal);
}

static void end_wait(int number)
{
}

static void take_alarms(void)
{
	struct sigaction action = { .sa_handler = end_wait };

	sigaddset(&action.sa_mask, SIGALRM);
	sigaction(SIGALRM, &action, NULL);
	pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

/* With WNOWAIT a stop keeps its signal, which is delivered even if we are killed before that. */
void tracer_run(struct tracer *tracer)
{
	siginfo_t info;

	take_alarms();
	while (!is_stopping(tracer)) {
		if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0) {
			if (errno != EINTR)
				return;
			pause_program(tracer);
		} else if (info.si_code == CLD_TRAPPED) {
			take_stop(tracer, info.si_pid, info.si_status);
		} else {
			uprobe_events_retire(&tracer->events, info.si_pid);
			map_remove(&tracer->exiting, (u32)info.si_pid, 0);
			waitpid(info.si_pid, NULL, WNOHANG | __WALL);
		}
	}
}

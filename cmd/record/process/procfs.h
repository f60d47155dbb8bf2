/* SPDX-License-Identifier: MIT */
/* What the recorder learns from /proc. */
#ifndef RECORD_PROCESS_PROCFS_H
#define RECORD_PROCESS_PROCFS_H

#include <sys/types.h>

#include "base/buf.h"
#include "trace/trace.h"

typedef VEC(pid_t) pid_list;

/* One that has ended and not been waited for is not. */
bool proc_is_alive(pid_t pid);

/* Whether our process ids are those in the kernel's records; not so in a container. */
bool proc_has_kernel_pids(void);

/* Whether /proc was mounted for our PID namespace, and not for one above. */
bool proc_is_ours(void);

/* Appends the ids of a process's threads. */
void proc_list_threads(pid_t pid, pid_list *threads);

/* The parent of a process; 0 if it has ended. */
pid_t proc_parent(pid_t pid);

/* Appends the ids of all processes. */
void proc_list_processes(pid_list *processes);

/* The id of a thread in its own PID namespace; 0 if it has ended. */
pid_t proc_own_id(pid_t pid, pid_t tid);

bool proc_has_seccomp_filter(pid_t pid);

/* What the time namespace of a process, or ours for 0, adds to the kernel's CLOCK_MONOTONIC. */
s64 proc_monotonic_offset_ns(pid_t pid);

/* Sends an EVENT_TASK for every thread there is: kernel records do not name the process. */
int proc_send_tasks(struct trace *trace, struct sink *sink);

/* Sends an EVENT_ASLEEP for each such thread of a process: the scheduler may never mention it. */
int proc_send_sleepers(struct sink *sink, pid_t pid);

/* The environment, as NUL-ended strings, that the nearest sudo above us was given. */
bool proc_sudo_environment(struct buf *out);

/* Takes the next part of the kernel's list of CPUs, such as "0-7,16". */
bool proc_take_cpu_range(struct text *list, s32 *first, s32 *last);

#endif

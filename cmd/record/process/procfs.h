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

/* Sends an EVENT_TASK for every thread there is: kernel records do not name the process. */
int proc_send_tasks(struct trace *trace, struct sink *sink);

/* Sends an EVENT_ASLEEP for each such thread of a process: the scheduler may never mention it. */
int proc_send_sleepers(struct sink *sink, pid_t pid);

/* The environment, as NUL-ended strings, that the nearest sudo above us was given. */
bool proc_sudo_environment(struct buf *out);

#endif

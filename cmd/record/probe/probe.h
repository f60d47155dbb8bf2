/* SPDX-License-Identifier: MIT */
/*
 * A --probe, and the uprobes that it takes:
 *
 *   spec.c -> resolve.c -> follower.c sets the uprobes in each process
 *                              |
 *                   a BPF program for each -> a ring (hits.c) -> blocks.c -> events
 *
 * perf's uprobe events cannot be inherited. The kernel would read the event's path again, from
 * the memory and with the rights of the thread that forks, and so fail every fork() and
 * pthread_create(). A BPF program on one event runs for all threads of a process instead, and can
 * read a string before it changes; and a new process gets events of its own.
 */
#ifndef RECORD_PROBE_PROBE_H
#define RECORD_PROBE_PROBE_H

#include "record/probe/spec.h"
#include "trace/trace.h"

struct probe {
	const struct probe_spec *spec;
	str_id name;
	u32 site;

	bool nests; /* a USDT pair that has shown that it can begin again before it ends */
	bool was_hit, was_too_frequent;
	s64 window_start_ns;
	u32 window_hits;
};

enum uprobe_role { UPROBE_BEGIN, UPROBE_MESSAGE, UPROBE_END }; /* in the order of setting them */

/* A USDT argument that points to a string. */
struct string_argument {
	bool exists;
	bool is_in_memory; /* at the register plus the displacement; else in the register */
	int register_offset; /* in the kernel's struct pt_regs */
	s32 displacement;
};

struct uprobe {
	struct probe *probe;
	enum uprobe_role role;
	int file_fd; /* borrowed */
	u64 offset, semaphore_offset;
	struct string_argument text;
	int program_fd; /* -1 until it is loaded */
};

typedef VEC(struct uprobe) uprobe_list;

static inline bool uprobe_is_return(const struct uprobe *uprobe)
{
	return uprobe->role == UPROBE_END && !uprobe->probe->spec->is_usdt;
}

#endif

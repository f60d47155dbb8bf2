// SPDX-License-Identifier: MIT
#include "record/markers/gate.h"

#include <string.h>

#include "base/units.h"
#include "record/process/procfs.h"

struct gate gate_open(struct shm_header *header, const struct gate_settings *settings, pid_t pid)
{
	struct gate gate = { header->recordings + 1 ?: 1, proc_monotonic_offset_ns(pid) };

	header->recordings = gate.recording;
	header->clock = settings->clock;
	header->kernel_pid = proc_has_kernel_pids() ? (u32)pid : 0;
	header->is_filtered = settings->is_filtered;
	header->omit_thread_names = settings->marker_socket[0] || settings->is_filtered;
	memcpy(header->marker_socket, settings->marker_socket, sizeof(header->marker_socket));
	/* /proc then serves in place of tid keys, for all but short-lived threads. */
	if (settings->is_filtered && header->kernel_pid)
		header->marker_socket[0] = '\0';
	gate_keep_open(header, &gate);
	return gate;
}

bool gate_keep_open(struct shm_header *header, const struct gate *gate)
{
	__atomic_store_n(&header->heartbeat_ns, (u64)(monotonic_ns() + gate->clock_offset_ns),
			 __ATOMIC_RELAXED);
	if (__atomic_load_n(&header->gate, __ATOMIC_RELAXED) == gate->recording)
		return true;
	__atomic_store_n(&header->gate, gate->recording, __ATOMIC_RELEASE);
	return false;
}

void gate_close(struct shm_header *header)
{
	__atomic_store_n(&header->gate, 0, __ATOMIC_RELEASE);
}

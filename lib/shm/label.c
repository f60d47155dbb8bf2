/* SPDX-License-Identifier: MIT */
#include "lib/shm/label.h"

#include <string.h>
#include <sys/prctl.h>

#include "lib/core/handshake.h"
#include "lib/core/thread_id.h"
#include "lib/shm/segment.h"
#include "lib/trace_marker/file.h"
#include "lib/trace_marker/write.h"

static char main_thread_name[sizeof(((struct shm_chunk_header *)0)->thread_name)];

/* In a PID namespace, a thread does not know the id by which the scheduler's events call it. */
static bool needs_tid_keys(const struct shm_header *header)
{
	uint32_t own_pid =
		tracemark_shm.is_inherited ? header->sharing_pid : (uint32_t)tracemark_process.pid;

	return header->marker_socket[0] && header->kernel_pid != own_pid;
}

static int fetch_trace_marker(const struct shm_header *header)
{
	struct handshake handshake;

	return tracemark_recorder_join(header->marker_socket, &handshake);
}

void tracemark_labels_prepare(const struct shm_header *header)
{
	if (!header->omit_thread_names)
		prctl(PR_GET_NAME, main_thread_name);
	if (needs_tid_keys(header) && tracemark_marker_fd() < 0) {
		int fd = fetch_trace_marker(header);

		if (fd >= 0)
			tracemark_marker_open(fd, NULL);
	}
}

/*
 * One line in trace_marker, which the kernel signs, tells the recorder who a thread is. Returns
 * the number in that line, or 0.
 */
static uint64_t announce_tid_key(const struct shm_header *header)
{
	uint64_t tid_key = clock_ns(CLOCK_MONOTONIC) << 16 ^ tracemark_buffers.tid;
	int kept_fd = tracemark_marker_fd();
	int fd = kept_fd >= 0 ? kept_fd : fetch_trace_marker(header);

	if (fd < 0)
		return 0;
	if (!tracemark_marker_write_tid_key(fd, tid_key))
		tid_key = 0;
	if (fd != kept_fd)
		syscall(SYS_close, fd);
	return tid_key;
}

/* The recorder looks in /proc, but by then a short-lived thread has gone. */
static void name_thread(struct shm_chunk_header *chunk)
{
	if (chunk->tid == (uint32_t)tracemark_process.pid)
		memcpy(chunk->thread_name, main_thread_name, sizeof(main_thread_name));
	else
		prctl(PR_GET_NAME, chunk->thread_name);
}

void tracemark_label_chunk(struct shm_header *header, const struct thread_buffer *buffer,
			   struct shm_chunk_header *chunk)
{
	struct thread_buffers *self = &tracemark_buffers;

	if (!self->tid)
		self->tid = thread_id();
	store_relaxed(&chunk->pid, (uint32_t)tracemark_process.pid);
	chunk->tid = self->tid;
	chunk->thread_name[0] = '\0';
	if (self->tid_key_recording != buffer->recording) {
		self->tid_key = needs_tid_keys(header) ? announce_tid_key(header) : 0;
		self->tid_key_recording = buffer->recording;
		if (!header->omit_thread_names)
			name_thread(chunk);
	}
	chunk->serial = add_relaxed(&header->chunk_serial, 1);
	chunk->tid_key = self->tid_key;
	chunk->clock = buffer->clock;
	chunk->is_inherited = tracemark_shm.is_inherited;
	store_release(&chunk->owner, self->tid);
}

// SPDX-License-Identifier: MIT
#include "record/ftrace/cpu_buffers.h"

#include <fcntl.h>
#include <stdio.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "read/cpu_merge.h"

struct cpu_buffer {
	struct ring_buffer ring;
	struct cpu_buffers *buffers;
	int fd;
	struct tracefs_cpu *reader; /* of fd */
	bool dry; /* it has had nothing left once in this round */
	s64 lost_accounted; /* of the kernel's running total */
	char page[];
};

struct cpu_buffers {
	struct cpu_merge merge;
	struct instance *instance;
	struct error *err;
};

#define cpu_buffer_of(pointer) container_of(pointer, struct cpu_buffer, ring)

/* How many events the kernel has lost since the last call; -1 if it will not say. */
static s64 take_lost_count(struct cpu_buffer *cpu)
{
	struct buf stats = { 0 };
	s64 total = 0, count;
	struct text rest;
	char file[64];
	bool known;

	snprintf(file, sizeof(file), "per_cpu/cpu%d/stats", cpu->ring.cpu);
	known = instance_read(cpu->buffers->instance, file, &stats);
	for (rest = buf_text(&stats); rest.len;) {
		struct text line = text_take_until(&rest, '\n');

		if ((text_take_prefix(&line, "overrun: ") ||
		     text_take_prefix(&line, "commit overrun: ") ||
		     text_take_prefix(&line, "dropped events: ")) &&
		    text_take_s64(&line, &count))
			total += count;
	}
	buf_release(&stats);
	count = max(total - cpu->lost_accounted, 0);
	cpu->lost_accounted += count;
	return known ? count : -1;
}

/* A full sub-buffer has no room to say how many were lost before it, so ask the statistics. */
static void count_gap(struct cpu_buffer *cpu, struct text bytes)
{
	struct subbuf header;
	s64 count;

	subbuf_open(&header, cpu->buffers->merge.kernel, bytes);
	if (likely(!header.lost))
		return;
	count = take_lost_count(cpu);
	/* The merge adds the header's own count to this. */
	if (count > 0)
		cpu->ring.lost += count - max(header.lost, 0);
	else if (header.lost > 0)
		cpu->lost_accounted += header.lost;
}

static int next_subbuf(struct ring_buffer *ring, struct text *bytes)
{
	struct cpu_buffer *cpu = cpu_buffer_of(ring);
	int size;

	if (cpu->dry)
		return 0;
	size = tracefs_cpu_read(cpu->reader, cpu->page, true);
	/* A CPU that has never been online has no buffer. */
	if (size < 0 && errno != EINTR && errno != ENODEV)
		return error_errno(cpu->buffers->err, "cannot read the buffer of CPU %d",
				   ring->cpu);
	cpu->dry = size <= 0;
	if (cpu->dry)
		return 0;
	*bytes = (struct text){ cpu->page, (size_t)size };
	count_gap(cpu, *bytes);
	return 1;
}

/*
 * The file is opened here because tracefs_cpu_open() would leave it open across exec, for the
 * program to inherit, and takes the size of a sub-buffer from the top level, where it may differ.
 */
static int add_cpu(struct cpu_buffers *buffers, int number, const char *file)
{
	int fd = instance_open_file(buffers->instance, file, O_RDONLY | O_NONBLOCK, buffers->err);
	u32 page_size = buffers->merge.kernel->page_size;
	struct cpu_buffer *cpu;

	if (fd < 0)
		return fd;
	cpu = xcalloc(1, sizeof(*cpu) + page_size);
	cpu->ring.cpu = number;
	cpu->ring.next_subbuf = next_subbuf;
	cpu->buffers = buffers;
	cpu->fd = fd;
	cpu->reader = tracefs_cpu_alloc_fd(fd, (int)page_size, true);
	if (!cpu->reader)
		alloc_failed();
	vec_push(&buffers->merge.rings, &cpu->ring);
	return 0;
}

int buffers_open(struct instance *instance, struct kernel *kernel, struct cpu_buffers **out,
		 struct error *err)
{
	struct cpu_buffers *buffers = xnew(struct cpu_buffers);
	char file[64];

	*buffers = (struct cpu_buffers){ .merge.kernel = kernel, .instance = instance, .err = err };
	for (int number = 0; number < LIMIT_CPUS; number++) {
		snprintf(file, sizeof(file), "per_cpu/cpu%d/trace_pipe_raw", number);
		if (number && !instance_has(instance, file))
			break;
		if (add_cpu(buffers, number, file) < 0) {
			buffers_close(buffers);
			return error_code(err);
		}
	}
	*out = buffers;
	return 0;
}

void buffers_close(struct cpu_buffers *buffers)
{
	if (!buffers)
		return;
	vec_for_each(ring, &buffers->merge.rings) {
		struct cpu_buffer *cpu = cpu_buffer_of(*ring);

		tracefs_cpu_free_fd(cpu->reader);
		close(cpu->fd);
		free(cpu);
	}
	cpu_merge_release(&buffers->merge);
	free(buffers);
}

void buffers_skip_old(struct cpu_buffers *buffers)
{
	vec_for_each(ring, &buffers->merge.rings) {
		struct cpu_buffer *cpu = cpu_buffer_of(*ring);

		while (tracefs_cpu_read(cpu->reader, cpu->page, true) > 0)
			;
		take_lost_count(cpu);
	}
}

int buffers_refill(struct cpu_buffers *buffers, struct sink *sink)
{
	vec_for_each(ring, &buffers->merge.rings)
		cpu_buffer_of(*ring)->dry = false;
	return cpu_merge_run(&buffers->merge, S64_MIN, sink);
}

s64 buffers_next_ns(const struct cpu_buffers *buffers)
{
	return cpu_merge_next_ns(&buffers->merge);
}

int buffers_send(struct cpu_buffers *buffers, s64 until_ns, struct sink *sink)
{
	s64 next_ns = buffers_next_ns(buffers);

	if (next_ns == S64_MAX || next_ns > until_ns)
		return 0;
	return cpu_merge_run(&buffers->merge, until_ns, sink);
}

int buffers_finish(struct cpu_buffers *buffers, struct sink *sink)
{
	struct cpu_merge *merge = &buffers->merge;

	vec_for_each(ring, &merge->rings) {
		s64 count = take_lost_count(cpu_buffer_of(*ring));

		(*ring)->lost += max(count, 0);
	}
	if (merge->unknown_records || merge->damaged_subbufs)
		trace_warn(merge->kernel->trace,
			   "left out %llu records of events that somebody else enabled "
			   "meanwhile, and %llu damaged sub-buffers",
			   merge->unknown_records, merge->damaged_subbufs);
	return cpu_merge_run(merge, S64_MAX, sink);
}

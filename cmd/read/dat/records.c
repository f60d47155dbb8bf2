// SPDX-License-Identifier: MIT
/* Feeds the sub-buffers of each CPU in a trace.dat to the merge. */
#include "base/alloc.h"
#include "base/units.h"
#include "read/cpu_merge.h"
#include "read/dat/dat.h"

/* A read is small enough to stay in the cache, and all of them together to stay in memory. */
#define READ_BYTES (64 << 10)
#define READ_BYTES_IN_ALL (16 << 20)

struct dat_pass {
	struct dat *dat;
	struct cpu_merge merge;
	size_t read_bytes;
	u64 held_bytes; /* in the windows of all CPUs */
	struct buf packed;
	const char *problem; /* the first */
};

struct cpu_ring {
	struct ring_buffer ring;
	struct dat_pass *pass;
	const struct dat_cpu *cpu;
	u64 offset, end; /* what is left to read */
	struct buf window;
	size_t used;
};

/* Ends one CPU early; the others carry on. */
static int give_up(struct cpu_ring *self, const char *problem)
{
	if (!self->pass->problem)
		self->pass->problem = problem;
	self->offset = self->end;
	return 0;
}

/* Returns 1, 0 after giving up, or -errno. */
static int read_next(struct cpu_ring *self, size_t size, struct buf *to)
{
	struct source *source = self->pass->dat->source;
	ssize_t got;

	to->len = 0;
	if (size > self->end - self->offset)
		return give_up(self, "a chunk of events is cut short or damaged");
	got = input_read(source->input, self->offset, buf_reserve(to, size), size, source->err);
	if (got < 0)
		return (int)got;
	if ((size_t)got < size)
		return give_up(self, "the file shrank while it was read");
	to->len = size;
	self->offset += size;
	return 1;
}

static bool window_fits(struct cpu_ring *self, size_t size)
{
	size_t more = size - min(size, self->window.capacity);

	if (self->pass->held_bytes + more > LIMIT_CHUNK_BYTES)
		return false;
	self->pass->held_bytes += more;
	return true;
}

static int fill_packed(struct cpu_ring *self)
{
	struct dat_pass *pass = self->pass;
	bool big_endian = pass->dat->kernel->big_endian;
	u64 packed_size, size;
	int ret = read_next(self, 2 * sizeof(u32), &pass->packed);

	if (ret <= 0)
		return ret;
	packed_size = load_uint(pass->packed.data, sizeof(u32), big_endian);
	size = load_uint(pass->packed.data + sizeof(u32), sizeof(u32), big_endian);
	if (packed_size > LIMIT_CHUNK_BYTES || !window_fits(self, size))
		return give_up(self, "its chunks are over the limit of 256 MiB");

	ret = read_next(self, packed_size, &pass->packed);
	if (ret > 0 &&
	    !unpack(&pass->dat->unpacker, buf_text(&pass->packed), size, &self->window)) {
		/* The sizes led to the end of a chunk, so the next one may be sound. */
		if (!pass->problem)
			pass->problem = "a chunk of compressed events is damaged";
		self->ring.lost_uncounted = true;
	}
	return ret;
}

static int fill_plain(struct cpu_ring *self)
{
	u32 page_size = self->cpu->page_size;
	u64 size = max(self->pass->read_bytes / page_size, 1) * page_size;

	size = min(size, self->end - self->offset);
	if (!window_fits(self, size))
		return give_up(self, "its pages are together over the limit of 256 MiB");
	return read_next(self, size, &self->window);
}

static int next_subbuf(struct ring_buffer *ring, struct text *bytes)
{
	struct cpu_ring *self = container_of(ring, struct cpu_ring, ring);

	while (self->used >= self->window.len) {
		int ret;

		self->used = self->window.len = 0;
		if (self->offset >= self->end)
			return 0;
		ret = self->cpu->packed ? fill_packed(self) : fill_plain(self);
		if (ret <= 0)
			return ret;
	}
	bytes->ptr = self->window.data + self->used;
	bytes->len = min(self->cpu->page_size, self->window.len - self->used);
	self->used += bytes->len;
	return 1;
}

static s64 time_to_ns(const struct ring_buffer *ring, u64 time)
{
	const struct cpu_ring *self = container_of(ring, struct cpu_ring, ring);

	return dat_clock_to_ns(&self->pass->dat->clock, ring->cpu, time);
}

static void cpu_ring_init(struct cpu_ring *self, struct dat_pass *pass, const struct dat_cpu *cpu)
{
	u64 file_size = pass->dat->source->input->size;

	self->ring.cpu = cpu->cpu;
	self->ring.buffer = cpu->buffer;
	self->ring.next_subbuf = next_subbuf;
	self->ring.time_to_ns = dat_clock_is_plain(&pass->dat->clock) ? NULL : time_to_ns;
	self->pass = pass;
	self->cpu = cpu;

	/* Chunks follow a count of them, which the size leaves out. */
	self->offset = min(cpu->offset, file_size) + (cpu->packed ? sizeof(u32) : 0);
	self->offset = min(self->offset, file_size);
	self->end = self->offset + min(cpu->size, file_size - self->offset);
	if (self->end - self->offset < cpu->size)
		pass->problem = "the file is cut short in its events";
}

/* What only the statistics count has no time, and so goes at the end. */
static int send_other_losses(const struct dat_pass *pass, const struct ring_buffer *ring,
			     struct sink *sink)
{
	const struct dat_stats *stats = map_get(&pass->dat->stats, ring->buffer, (u64)ring->cpu);
	struct event event = { .ts = pass->merge.now_ns,
			       .kind = EVENT_LOST,
			       .buffer = ring->buffer,
			       .cpu = ring->cpu,
			       .tid = NO_TID,
			       .lost.until_ns = pass->merge.now_ns };

	if (!stats)
		return 0;
	if (ring->any_uncounted)
		event.lost.count = max(stats->overwritten - ring->lost_in_all, 0);
	event.lost.count = add_saturating(event.lost.count, stats->refused);
	return event.lost.count ? sink_put(sink, &event) : 0;
}

static void report_damage(const struct dat_pass *pass)
{
	struct source *source = pass->dat->source;

	if (pass->problem)
		source_damaged(source, "%s", pass->problem);
	else if (pass->merge.damaged_subbufs)
		source_damaged(source, "%s of its pages of events are damaged",
			       format_count((s64)pass->merge.damaged_subbufs).text);
	if (pass->merge.unknown_records)
		source_damaged(source,
			       "it lacks the formats of %s of its records, which are left out",
			       format_count((s64)pass->merge.unknown_records).text);
}

int dat_read_records(struct dat *dat, struct sink *sink)
{
	size_t count = dat->cpus.count;
	struct cpu_ring *rings = xcalloc(count + 1, sizeof(*rings));
	struct dat_pass pass = { .dat = dat, .merge.kernel = dat->kernel };
	u64 total = 0;
	int ret;

	pass.read_bytes = min(READ_BYTES, READ_BYTES_IN_ALL / (count + 1));
	for (size_t i = 0; i < count; i++) {
		cpu_ring_init(&rings[i], &pass, &dat->cpus.items[i]);
		total += rings[i].end - rings[i].offset;
		if (total > dat->source->input->size)
			give_up(&rings[i], "the events of its CPUs overlap");
		vec_push(&pass.merge.rings, &rings[i].ring);
	}

	ret = cpu_merge_run(&pass.merge, S64_MAX, sink);
	for (size_t i = 0; i < count && ret >= 0; i++)
		ret = send_other_losses(&pass, &rings[i].ring, sink);
	if (ret >= 0)
		report_damage(&pass);

	cpu_merge_release(&pass.merge);
	buf_release(&pass.packed);
	for (size_t i = 0; i < count; i++)
		buf_release(&rings[i].window);
	free(rings);
	return ret;
}

// SPDX-License-Identifier: MIT
/* Feeds the sub-buffers of each CPU in a trace.dat to the merge. */
#include "base/alloc.h"
#include "base/units.h"
#include "read/cpu_merge.h"
#include "read/dat/dat.h"

/* A read is small enough to stay in the cache, and all of them together to stay in memory. */
#define READ_BYTES (64 << 10)
#define READ_BYTES_IN_ALL (16 << 20)

struct dat_records {
	struct dat *dat;
	struct cpu_merge merge;
	struct cpu_ring *rings;
	size_t read_bytes;
	u64 held_bytes; /* in the windows of all CPUs */
	struct buf packed;
	const char *problem; /* the first */
};

struct cpu_ring {
	struct ring_buffer ring;
	struct dat_records *records;
	const struct dat_cpu *cpu;
	u64 offset, end; /* what is left to read */
	struct buf window;
	size_t used;
};

/* Ends one CPU early; the others carry on. */
static int give_up(struct cpu_ring *self, const char *problem)
{
	if (!self->records->problem)
		self->records->problem = problem;
	self->offset = self->end;
	return 0;
}

/* Returns 1, 0 after giving up, or -errno. */
static int read_next(struct cpu_ring *self, size_t size, struct buf *to)
{
	struct source *source = self->records->dat->source;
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

	if (self->records->held_bytes + more > LIMIT_CHUNK_BYTES)
		return false;
	self->records->held_bytes += more;
	return true;
}

static int fill_packed(struct cpu_ring *self)
{
	struct dat_records *records = self->records;
	bool big_endian = records->dat->kernel->big_endian;
	u64 packed_size, size;
	int ret = read_next(self, 2 * sizeof(u32), &records->packed);

	if (ret <= 0)
		return ret;
	packed_size = load_uint(records->packed.data, sizeof(u32), big_endian);
	size = load_uint(records->packed.data + sizeof(u32), sizeof(u32), big_endian);
	if (packed_size > LIMIT_CHUNK_BYTES || !window_fits(self, size))
		return give_up(self, "its chunks are over the limit of 256 MiB");

	ret = read_next(self, packed_size, &records->packed);
	if (ret > 0 &&
	    !unpack(&records->dat->unpacker, buf_text(&records->packed), size, &self->window)) {
		/* The sizes led to the end of a chunk, so the next one may be sound. */
		if (!records->problem)
			records->problem = "a chunk of compressed events is damaged";
		self->ring.lost_uncounted = true;
	}
	return ret;
}

static int fill_plain(struct cpu_ring *self)
{
	u32 page_size = self->cpu->page_size;
	u64 size = max(self->records->read_bytes / page_size, 1) * page_size;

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

	return dat_clock_to_ns(&self->records->dat->clock, ring->cpu, time);
}

static const struct record_type *find_type(struct cpu_merge *merge, u16 id)
{
	trace_will_change(merge->kernel->trace);
	return dat_add_type(container_of(merge, struct dat_records, merge)->dat, id);
}

static void cpu_ring_init(struct cpu_ring *self, struct dat_records *records,
			  const struct dat_cpu *cpu)
{
	u64 file_size = records->dat->source->input->size;

	self->ring.cpu = cpu->cpu;
	self->ring.buffer = cpu->buffer;
	self->ring.next_subbuf = next_subbuf;
	self->ring.time_to_ns = dat_clock_is_plain(&records->dat->clock) ? NULL : time_to_ns;
	self->records = records;
	self->cpu = cpu;

	/* Chunks follow a count of them, which the size leaves out. */
	self->offset = min(cpu->offset, file_size) + (cpu->packed ? sizeof(u32) : 0);
	self->offset = min(self->offset, file_size);
	self->end = self->offset + min(cpu->size, file_size - self->offset);
	if (self->end - self->offset < cpu->size)
		records->problem = "the file is cut short in its events";
}

/* What only the statistics count has no time, and so goes at the end. */
static int send_other_losses(const struct dat_records *records, const struct ring_buffer *ring,
			     struct sink *sink)
{
	const struct dat_stats *stats = map_get(&records->dat->stats, ring->buffer, (u64)ring->cpu);
	struct event event = { .ts = records->merge.now_ns,
			       .kind = EVENT_LOST,
			       .buffer = ring->buffer,
			       .cpu = ring->cpu,
			       .tid = NO_TID,
			       .lost.until_ns = records->merge.now_ns };

	if (!stats)
		return 0;
	if (ring->any_uncounted)
		event.lost.count = max(stats->overwritten - ring->lost_in_all, 0);
	event.lost.count = add_saturating(event.lost.count, stats->refused);
	return event.lost.count ? sink_put(sink, &event) : 0;
}

static void report_damage(const struct dat_records *records)
{
	struct source *source = records->dat->source;

	if (records->problem)
		source_damaged(source, "%s", records->problem);
	else if (records->merge.damaged_subbufs)
		source_damaged(source, "%s of its pages of events are damaged",
			       format_count((s64)records->merge.damaged_subbufs).text);
	if (records->merge.unknown_records)
		source_damaged(source,
			       "it lacks the formats of %s of its records, which are left out",
			       format_count((s64)records->merge.unknown_records).text);
}

struct dat_records *dat_records_open(struct dat *dat)
{
	struct dat_records *records = xnew(struct dat_records);
	size_t count = dat->cpus.count;
	u64 total = 0;

	records->dat = dat;
	records->merge.kernel = dat->kernel;
	records->merge.find_type = find_type;
	records->rings = xcalloc(count + 1, sizeof(*records->rings));
	records->read_bytes = min(READ_BYTES, READ_BYTES_IN_ALL / (count + 1));
	for (size_t i = 0; i < count; i++) {
		struct cpu_ring *ring = &records->rings[i];

		cpu_ring_init(ring, records, &dat->cpus.items[i]);
		total += ring->end - ring->offset;
		if (total > dat->source->input->size)
			give_up(ring, "the events of its CPUs overlap");
		vec_push(&records->merge.rings, &ring->ring);
	}
	return records;
}

int dat_records_step(struct dat_records *records, struct sink *sink)
{
	int ret = cpu_merge_step(&records->merge, STEP_RECORDS, sink);

	if (ret)
		return ret;
	for (size_t i = 0; i < records->dat->cpus.count && ret >= 0; i++)
		ret = send_other_losses(records, &records->rings[i].ring, sink);
	if (ret >= 0)
		report_damage(records);
	return ret;
}

void dat_records_close(struct dat_records *records)
{
	for (size_t i = 0; i < records->dat->cpus.count; i++)
		buf_release(&records->rings[i].window);
	unpacker_release(&records->dat->unpacker);
	cpu_merge_release(&records->merge);
	buf_release(&records->packed);
	free(records->rings);
	free(records);
}

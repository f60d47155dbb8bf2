// SPDX-License-Identifier: MIT
#include "write/dat/pages.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "format/subbuf.h"

#define DELTA_MAX (BIT(ENTRY_DELTA_BITS) - 1)
#define EXTENDED_DELTA_MAX ((1ULL << (32 + ENTRY_DELTA_BITS)) - 1)

/* At most, a time extension and a long header precede a record. */
#define ENTRY_OVERHEAD (4 * ENTRY_WORD)

/* One CPU of one buffer. */
struct cpu_pages {
	struct buf page; /* being filled; empty if none is */
	u64 time; /* of its last entry */
	s64 lost; /* before that page */
	VEC(u32) spooled; /* the numbers of its pages in the scratch file */
};

void pages_store(const struct pages *pages, void *to, u64 value, size_t size)
{
	u8 *bytes = to;

	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes[pages->big_endian ? size - 1 - i : i] = (u8)value;
}

void pages_put(const struct pages *pages, struct buf *out, u64 value, size_t size)
{
	pages_store(pages, buf_reserve(out, size), value, size);
	out->len += size;
}

int pages_open(struct pages *pages)
{
	pages->scratch = scratch_open(pages->err);
	return min(pages->scratch, 0);
}

static void lane_free(void *value)
{
	struct cpu_pages *cpu_pages = value;

	buf_release(&cpu_pages->page);
	vec_release(&cpu_pages->spooled);
	free(cpu_pages);
}

void pages_close(struct pages *pages)
{
	if (pages->scratch >= 0)
		close(pages->scratch);
	map_release(&pages->cpus, lane_free);
}

static size_t header_size(const struct pages *pages)
{
	return sizeof(u64) + pages->long_size;
}

/* Every page leaves room for a count of lost events. */
static size_t data_end(const struct pages *pages)
{
	return pages->page_size - pages->long_size;
}

size_t pages_record_max(const struct pages *pages)
{
	return data_end(pages) - header_size(pages) - ENTRY_OVERHEAD;
}

static struct cpu_pages *lane_at(struct pages *pages, struct record_position place)
{
	pages->cpu_count = max(pages->cpu_count, (u32)place.cpu + 1);
	return map_get_or_new(&pages->cpus, place.buffer, (u32)place.cpu, sizeof(struct cpu_pages));
}

static void start_page(const struct pages *pages, struct cpu_pages *cpu_pages, u64 time)
{
	memset(buf_reserve(&cpu_pages->page, pages->page_size), 0, pages->page_size);
	pages_store(pages, cpu_pages->page.data, time, sizeof(u64));
	cpu_pages->page.len = header_size(pages);
	cpu_pages->time = time;
}

static int end_page(struct pages *pages, struct cpu_pages *cpu_pages)
{
	u64 commit = cpu_pages->page.len - header_size(pages);

	if (!cpu_pages->page.len)
		return 0;
	if (cpu_pages->lost)
		commit |= SUBBUF_LOST;
	if (cpu_pages->lost > 0) {
		commit |= SUBBUF_LOST_COUNTED;
		pages_store(pages, cpu_pages->page.data + cpu_pages->page.len, (u64)cpu_pages->lost,
			    pages->long_size);
	}
	pages_store(pages, cpu_pages->page.data + sizeof(u64), commit, pages->long_size);
	cpu_pages->page.len = 0;
	cpu_pages->lost = 0;

	vec_push(&cpu_pages->spooled, (u32)pages->count++);
	if (write_all(pages->scratch, cpu_pages->page.data, pages->page_size) < 0) {
		error_describe_errno(pages->err, "cannot write a temporary file");
		return error_hint(pages->err, "set TMPDIR to a directory with room for the trace");
	}
	return 0;
}

static void put_entry_header(const struct pages *pages, struct cpu_pages *cpu_pages, u32 type,
			     u32 delta)
{
	pages_put(pages, &cpu_pages->page,
		  pages->big_endian ? type << ENTRY_DELTA_BITS | delta :
				      delta << ENTRY_TYPE_BITS | type,
		  ENTRY_WORD);
}

int pages_add(struct pages *pages, struct record_position place, struct text record)
{
	struct cpu_pages *cpu_pages = lane_at(pages, place);
	size_t words = (record.len + ENTRY_WORD - 1) / ENTRY_WORD;
	u64 delta;

	/* Time that goes back wraps around, and so starts a page too. */
	if (cpu_pages->page.len + ENTRY_OVERHEAD + words * ENTRY_WORD > data_end(pages) ||
	    place.time - cpu_pages->time > EXTENDED_DELTA_MAX)
		if (end_page(pages, cpu_pages) < 0)
			return error_code(pages->err);
	/*
	 * trace-cmd shows a loss only if a record, not a time extension, comes first in its page.
	 */
	if (cpu_pages->page.len <= header_size(pages))
		start_page(pages, cpu_pages, place.time);

	delta = place.time - cpu_pages->time;
	cpu_pages->time = place.time;
	if (delta > DELTA_MAX) {
		put_entry_header(pages, cpu_pages, ENTRY_TIME_EXTEND, delta & DELTA_MAX);
		pages_put(pages, &cpu_pages->page, delta >> ENTRY_DELTA_BITS, ENTRY_WORD);
		delta = 0;
	}
	put_entry_header(pages, cpu_pages, words > ENTRY_DATA_MAX ? ENTRY_LONG_DATA : (u32)words,
			 (u32)delta);
	if (words > ENTRY_DATA_MAX)
		pages_put(pages, &cpu_pages->page, (words + 1) * ENTRY_WORD, ENTRY_WORD);
	memcpy(cpu_pages->page.data + cpu_pages->page.len, record.ptr, record.len);
	cpu_pages->page.len += words * ENTRY_WORD;
	return 0;
}

/* The next page carries the loss; it starts now, in case no record follows. */
int pages_add_loss(struct pages *pages, struct record_position place, s64 count)
{
	struct cpu_pages *cpu_pages = lane_at(pages, place);

	if (cpu_pages->page.len == header_size(pages) && cpu_pages->lost > 0 && count > 0) {
		cpu_pages->lost = add_saturating(cpu_pages->lost, count);
		return 0;
	}
	if (end_page(pages, cpu_pages) < 0)
		return error_code(pages->err);
	start_page(pages, cpu_pages, place.time);
	cpu_pages->lost = count;
	return 0;
}

int pages_finish(struct pages *pages)
{
	map_for_each(slot, &pages->cpus)
		if (end_page(pages, slot->value) < 0)
			return error_code(pages->err);
	return 0;
}

u64 pages_bytes(const struct pages *pages, u16 buffer, u32 cpu)
{
	const struct cpu_pages *cpu_pages = map_get(&pages->cpus, buffer, cpu);

	return cpu_pages ? (u64)cpu_pages->spooled.count * pages->page_size : 0;
}

int pages_copy(const struct pages *pages, u16 buffer, u32 cpu, FILE *out)
{
	struct cpu_pages *cpu_pages = map_get(&pages->cpus, buffer, cpu);
	size_t size = pages->page_size;

	if (!cpu_pages)
		return 0;
	vec_for_each(number, &cpu_pages->spooled) {
		if (pread(pages->scratch, cpu_pages->page.data, size,
			  (off_t)*number * (off_t)size) != (ssize_t)size)
			return error_errno(pages->err, "cannot read a temporary file");
		if (fwrite(cpu_pages->page.data, 1, size, out) != size)
			return error_errno(pages->err, "cannot write the trace");
	}
	return 0;
}

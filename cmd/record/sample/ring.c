// SPDX-License-Identifier: MIT
#include "record/sample/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_ring_map(struct perf_ring *ring, int fd, u64 size)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ (struct perf_event_mmap_page *)memory, memory + page, size };
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	buf_release(&ring->whole);
	*ring = (struct perf_ring){ 0 };
}

void perf_ring_refill(struct perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	ring->peak = 0;
}

/* Records are aligned to the size of a header, so a header never wraps. */
static const struct perf_event_header *header_at(const struct perf_ring *ring, u64 position)
{
	if (position >= ring->head)
		return NULL;
	return (const struct perf_event_header *)(ring->data + (position & (ring->size - 1)));
}

const struct perf_event_header *perf_ring_record(struct perf_ring *ring, u64 position)
{
	const struct perf_event_header *header = header_at(ring, position);
	u64 before_end = ring->size - (position & (ring->size - 1));

	if (!header || header->size <= before_end)
		return header;
	ring->whole.len = 0;
	buf_put(&ring->whole, header, before_end);
	buf_put(&ring->whole, ring->data, header->size - before_end);
	return (const struct perf_event_header *)ring->whole.data;
}

void perf_ring_consume(struct perf_ring *ring)
{
	u64 held = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail;

	ring->peak = max(ring->peak, held);
	ring->tail += header_at(ring, ring->tail)->size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

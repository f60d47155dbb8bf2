// SPDX-License-Identifier: MIT
/*
 * A process's shared memory: the start of its dictionary, then two chunks, each
 * with its header. Every byte of each event is read, and the time must not run backwards.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "record/shm/min_duration.h"
#include "record/shm/reader.h"
#include "support/fuzz.h"

enum { DICTIONARY_BYTES = 256, CHUNKS = 2, LAST_NS = 1000000 };

struct order_checker {
	struct sink sink;
	const struct trace *trace;
	s64 latest_ns;
};

static int check_event(struct sink *sink, const struct event *event)
{
	struct order_checker *checker = container_of(sink, struct order_checker, sink);
	/* The filter may move a stack or an annotation, to keep it with its block. */
	s64 slack_ns = event->flags & EVENT_BACKDATED ? 1 : 0;

	free(event_dup(event));
	if (event->ts < -slack_ns || event->ts > LAST_NS + slack_ns ||
	    event->text.len > SHM_TEXT_MAX || event->name > checker->trace->strings.strings.count)
		abort();
	if (event->kind == EVENT_LOST || event->flags & EVENT_BACKDATED)
		return 0;
	if (event->ts < checker->latest_ns)
		abort();
	checker->latest_ns = event->ts;
	return 0;
}

static int identify(struct shm_reader *reader, const struct shm_source *source,
		    const struct shm_chunk_header *header, s64 first_ns, s32 *tid)
{
	*tid = 1 + (s32)(header->tid % CHUNKS);
	return 0;
}

static void fill(struct shm_segment *segment, struct cursor input)
{
	struct text part = cursor_text(&input, min(cursor_left(&input), DICTIONARY_BYTES));
	size_t chunk_bytes = min(cursor_left(&input) / CHUNKS, SHM_CHUNK_BYTES);

	memcpy(segment->dictionary, part.ptr, part.len);
	for (int i = 0; i < CHUNKS; i++) {
		memcpy(&segment->chunks[i], cursor_take(&input, chunk_bytes), chunk_bytes);
		segment->header.claimed[0] |= BIT(i);
	}
}

static void drain(struct shm_reader *reader, struct shm_source *source, s64 until_ns)
{
	shm_source_scan(source);
	shm_reader_queue(reader, source, until_ns);
	shm_reader_send(reader, until_ns);
	shm_source_recycle(source);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct shm_segment *segment = mmap(NULL, sizeof(*segment), PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct trace *trace = trace_new();
	struct order_checker checker = { .sink.put = check_event, .trace = trace };
	struct sink *min_duration = min_duration_open(2, &checker.sink);
	struct shm_reader reader = { .trace = trace,
				     .sink = size % 2 ? min_duration : &checker.sink,
				     .identify = identify };
	struct shm_source source;

	tick_clock_add(&reader.clock, (struct clock_sample){ 0, 0 });
	tick_clock_add(&reader.clock, (struct clock_sample){ 3 * LAST_NS, LAST_NS });
	shm_source_init(&source, segment, 1);
	fill(segment, cursor_of(data, size));
	drain(&reader, &source, LAST_NS / 2);
	drain(&reader, &source, S64_MAX);
	shm_reader_send_drops(&reader, &source);
	min_duration_flush(min_duration);

	min_duration_close(min_duration);
	shm_source_release(&source);
	shm_reader_release(&reader);
	trace_free(trace);
	munmap(segment, sizeof(*segment));
	return 0;
}

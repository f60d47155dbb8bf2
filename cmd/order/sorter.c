// SPDX-License-Identifier: MIT
#include "order/sorter.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/heap.h"
#include "base/output.h"

#define BATCH_BYTES (12 << 20)
#define RUN_BUFFER_BYTES (16 << 10)
#define WRITE_BYTES (256 << 10)

/* An event as it lies in the batch and in the file; its own data follows it. */
struct entry {
	u64 size;
	s64 ts, sequence;
	struct event event;
};

struct time_key {
	s64 ts;
	struct entry *entry;
};

/* A sorted batch in the file. */
struct run {
	u64 start, end, next; /* offsets in the file */
	struct buf window;
	size_t used; /* the current entry starts here in window */
};

struct sorter {
	struct error *err;
	s64 sequence;
	char *batch;
	size_t batch_bytes;
	VEC(struct time_key) keys;
	size_t position; /* in keys, when everything fitted in one batch */
	int fd;
	u64 file_bytes;
	VEC(struct run) runs;
	heap_t heads; /* runs by the time of their current entries */
	struct run *current; /* taken out of heads */
};

void sorter_set_error(struct sorter *sorter, struct error *err)
{
	sorter->err = err;
}

struct sorter *sorter_new(struct error *err)
{
	struct sorter *sorter = xnew(struct sorter);

	sorter->err = err;
	sorter->fd = -1;
	return sorter;
}

void sorter_free(struct sorter *sorter)
{
	if (!sorter)
		return;
	vec_for_each(run, &sorter->runs)
		buf_release(&run->window);
	vec_release(&sorter->runs);
	vec_release(&sorter->heads);
	vec_release(&sorter->keys);
	free(sorter->batch);
	if (sorter->fd >= 0)
		close(sorter->fd);
	free(sorter);
}

static int compare_ties(const struct entry *a, const struct entry *b)
{
	return tie_compare(event_tie(&a->event, a->sequence), event_tie(&b->event, b->sequence));
}

static int compare_keys(const void *a, const void *b)
{
	const struct time_key *x = a, *y = b;

	return x->ts != y->ts ? compare(x->ts, y->ts) : compare_ties(x->entry, y->entry);
}

static int write_batch(struct sorter *sorter)
{
	struct buf block = { 0 };
	int ret = 0;

	for (size_t i = 0; i < sorter->keys.count && !ret; i++) {
		const struct entry *entry = sorter->keys.items[i].entry;

		buf_put(&block, entry, entry->size);
		if (block.len >= WRITE_BYTES || i + 1 == sorter->keys.count) {
			ret = write_all(sorter->fd, block.data, block.len);
			block.len = 0;
		}
	}
	buf_release(&block);
	if (!ret)
		return 0;
	error_describe(sorter->err, ret, "cannot sort events in a temporary file: %s",
		       strerror(-ret));
	return error_hint(sorter->err, "set TMPDIR to a directory with more room");
}

static int spill(struct sorter *sorter)
{
	u64 start = sorter->file_bytes;
	int ret;

	if (sorter->fd < 0)
		sorter->fd = scratch_open(sorter->err);
	if (sorter->fd < 0)
		return sorter->fd;
	vec_sort(&sorter->keys, compare_keys);
	ret = write_batch(sorter);
	sorter->file_bytes += sorter->batch_bytes;
	vec_push(&sorter->runs, (struct run){ .start = start, .end = sorter->file_bytes });
	sorter->keys.count = 0;
	sorter->batch_bytes = 0;
	return ret;
}

int sorter_add(struct sorter *sorter, const struct event *event)
{
	return sorter_add_at(sorter, event, event->ts, ++sorter->sequence);
}

int sorter_add_at(struct sorter *sorter, const struct event *event, s64 ts, s64 sequence)
{
	size_t size = offsetof(struct entry, event) + event_packed_size(event);
	struct entry *entry;

	if (size > BATCH_BYTES)
		return error_set(sorter->err, -E2BIG, "an event of %zu bytes is too large", size);
	if (sorter->batch_bytes + size > BATCH_BYTES && spill(sorter) < 0)
		return error_code(sorter->err);
	if (!sorter->batch)
		sorter->batch = xmalloc(BATCH_BYTES);
	entry = (struct entry *)(sorter->batch + sorter->batch_bytes);
	entry->size = size;
	entry->ts = ts;
	entry->sequence = sequence;
	event_pack(&entry->event, event);
	sorter->batch_bytes += size;
	vec_push(&sorter->keys, (struct time_key){ ts, entry });
	return 0;
}

static struct entry *run_entry(const struct run *run)
{
	return (struct entry *)(run->window.data + run->used);
}

/* Makes size bytes available from run_entry() on. */
static int run_fill(struct sorter *sorter, struct run *run, size_t size)
{
	size_t left = run->window.len - run->used;
	size_t wanted;

	if (left >= size)
		return 0;
	if (left)
		memmove(run->window.data, run_entry(run), left);
	run->window.len = left;
	run->used = 0;
	wanted = min(max(size, (size_t)RUN_BUFFER_BYTES) - left, run->end - run->next);
	if (pread(sorter->fd, buf_reserve(&run->window, wanted), wanted, (off_t)run->next) !=
	    (ssize_t)wanted)
		return error_errno(sorter->err, "cannot read sorted events back");
	run->window.len += wanted;
	run->next += wanted;
	return 0;
}

/* Loads the run's current entry and queues the run, unless it is used up. */
static int run_queue(struct sorter *sorter, struct run *run)
{
	if (run->used == run->window.len && run->next == run->end)
		return 0;
	if (run_fill(sorter, run, sizeof(struct entry)) < 0 ||
	    run_fill(sorter, run, run_entry(run)->size) < 0)
		return error_code(sorter->err);
	event_unpack(&run_entry(run)->event);
	heap_push(&sorter->heads, run_entry(run)->ts, 0, run);
	return 0;
}

/* The heap orders by time alone, so of the runs that tie, all but the best go back. */
static struct run *take_first_run(struct sorter *sorter)
{
	struct run *best = heap_pop(&sorter->heads);
	s64 ts = run_entry(best)->ts;
	VEC(struct run *) others = { 0 };

	while (sorter->heads.count && sorter->heads.items[0].key == ts) {
		struct run *rival = heap_pop(&sorter->heads);
		bool wins = compare_ties(run_entry(rival), run_entry(best)) < 0;

		vec_push(&others, wins ? best : rival);
		best = wins ? rival : best;
	}
	vec_for_each(other, &others)
		heap_push(&sorter->heads, ts, 0, *other);
	vec_release(&others);
	return best;
}

static int rewind_runs(struct sorter *sorter)
{
	if (sorter->keys.count && spill(sorter) < 0)
		return error_code(sorter->err);
	vec_release(&sorter->keys);
	free(sorter->batch);
	sorter->batch = NULL;
	sorter->heads.count = 0;
	vec_for_each(run, &sorter->runs) {
		run->next = run->start;
		run->window.len = run->used = 0;
		if (run_queue(sorter, run) < 0)
			return error_code(sorter->err);
	}
	sorter->current = take_first_run(sorter);
	return 0;
}

int sorter_rewind(struct sorter *sorter)
{
	if (sorter->runs.count)
		return rewind_runs(sorter);
	vec_sort(&sorter->keys, compare_keys);
	sorter->position = 0;
	return 0;
}

const struct event *sorter_peek(const struct sorter *sorter)
{
	if (sorter->position < sorter->keys.count)
		return &sorter->keys.items[sorter->position].entry->event;
	return sorter->current ? &run_entry(sorter->current)->event : NULL;
}

struct sort_key sorter_key(const struct sorter *sorter)
{
	const struct event *event = sorter_peek(sorter);
	const struct entry *entry;

	if (!event)
		return (struct sort_key){ S64_MAX };
	entry = container_of(event, struct entry, event);
	return (struct sort_key){ entry->ts, event_tie(event, entry->sequence) };
}

int sorter_advance(struct sorter *sorter)
{
	struct run *run = sorter->current;

	if (!run) {
		sorter->position++;
		return 0;
	}
	run->used += run_entry(run)->size;
	if (run_queue(sorter, run) < 0)
		return error_code(sorter->err);
	sorter->current = sorter->heads.count ? take_first_run(sorter) : NULL;
	return 0;
}

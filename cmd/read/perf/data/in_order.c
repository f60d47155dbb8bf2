// SPDX-License-Identifier: MIT
#include "read/perf/data/in_order.h"

#include "base/alloc.h"

/* Past this many at once, the next one waits, and order/ has to sort its events. */
#define OPEN_RUNS_MAX 1024

#define FEW_RUNS 64
#define FEW_RUNS_READ_BYTES (60 << 10)
#define MANY_RUNS_READ_BYTES (4 << 10)

struct open_run {
	struct perf_window window;
	struct perf_record record;
	u32 number;
};

static void close_run(struct open_run *run)
{
	if (run)
		buf_release(&run->window.bytes);
	free(run);
}

/* Queues the run by its next record, or closes it. */
static int advance(struct perf_in_order *order, struct open_run *run)
{
	struct perf_record *record = &run->record;
	int ret;

	do
		ret = perf_window_next(order->file, &run->window, record);
	while (ret > 0 &&
	       (record->type >= PERF_TOOL_ATTR || !perf_record_parse(order->file, record)));
	if (ret > 0)
		heap_push(&order->open, record->origin.ts, run->number, run);
	else
		close_run(run);
	if (ret == -EBADMSG)
		return error_set(order->file->source->err, ret,
				 "it changed while it was being read");
	return min(ret, 0);
}

static int open_run(struct perf_in_order *order, const struct perf_run *place)
{
	struct perf_file *file = order->file;
	struct open_run *run = xnew(struct open_run);

	run->window =
		(struct perf_window){ place->is_unpacked ? &file->unpacked : file->source->input,
				      place->start, place->end,
				      order->open.count < FEW_RUNS ? FEW_RUNS_READ_BYTES :
								     MANY_RUNS_READ_BYTES };
	run->number = place->number;
	return advance(order, run);
}

static bool is_next_run_due(const struct perf_in_order *order)
{
	if (order->opened == order->file->runs.count || order->open.count == OPEN_RUNS_MAX)
		return false;
	return !order->open.count ||
	       order->file->runs.items[order->opened].first_ns <= order->open.items[0].key;
}

int perf_in_order_next(struct perf_in_order *order, const struct perf_record **record)
{
	int ret = order->current ? advance(order, order->current) : 0;

	order->current = NULL;
	while (!ret && is_next_run_due(order))
		ret = open_run(order, &order->file->runs.items[order->opened++]);
	if (ret < 0 || !order->open.count)
		return ret;
	order->current = heap_pop(&order->open);
	*record = &order->current->record;
	return 1;
}

void perf_in_order_release(struct perf_in_order *order)
{
	vec_for_each(item, &order->open)
		close_run(item->value);
	vec_release(&order->open);
	close_run(order->current);
}

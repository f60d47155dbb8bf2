// SPDX-License-Identifier: MIT
#include "report/table/row_file.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "report/table/fields.h"

#define READ_BYTES (16 << 10)
#define WRITE_BYTES (64 << 10)

struct row_run {
	u64 start, end, next; /* offsets in the file */
	struct buf window;
	size_t used; /* the current row starts here in window */
};

struct row_file {
	int fd;
	int status;
	u64 bytes;
	const struct column *columns;
	size_t column_count;
	row_order *order;
	const void *context;
	VEC(struct row_run) runs;
	VEC(struct row_run *) queue; /* by their current rows; the last is the one being read */
};

struct row_file *row_file_open(const struct column *columns, row_order *order, const void *context)
{
	struct error ignored = { 0 };
	int fd = scratch_open(&ignored);
	struct row_file *file;

	if (fd < 0)
		return NULL;
	file = xnew(struct row_file);
	*file = (struct row_file){ .fd = fd,
				   .columns = columns,
				   .column_count = columns_count(columns),
				   .order = order,
				   .context = context };
	return file;
}

void row_file_close(struct row_file *file)
{
	if (!file)
		return;
	vec_for_each(run, &file->runs)
		buf_release(&run->window);
	vec_release(&file->runs);
	vec_release(&file->queue);
	close(file->fd);
	free(file);
}

int row_file_add_run(struct row_file *file, struct row *const *rows, size_t count)
{
	u64 start = file->bytes;
	struct buf block = { 0 };
	int ret = 0;

	for (size_t i = 0; i < count && !ret; i++) {
		buf_put(&block, rows[i], rows[i]->size);
		if (block.len < WRITE_BYTES && i + 1 < count)
			continue;
		ret = write_all(file->fd, block.data, block.len);
		file->bytes += block.len;
		block.len = 0;
	}
	buf_release(&block);
	vec_push(&file->runs, (struct row_run){ .start = start, .end = file->bytes });
	return ret;
}

static struct row *current_row(const struct row_run *run)
{
	return (struct row *)(run->window.data + run->used);
}

/* Brings size bytes of the current row into the window. */
static bool fill(struct row_file *file, struct row_run *run, size_t size)
{
	struct buf *window = &run->window;
	size_t wanted;
	ssize_t got;

	if (window->len - run->used >= size)
		return true;
	window->len -= run->used;
	if (window->len)
		memmove(window->data, window->data + run->used, window->len);
	run->used = 0;
	wanted = min(max(size, READ_BYTES) - window->len, run->end - run->next);
	got = pread(file->fd, buf_reserve(window, wanted), wanted, (off_t)run->next);
	if (got != (ssize_t)wanted) {
		file->status = got < 0 ? -errno : -EIO;
		return false;
	}
	window->len += wanted;
	run->next += wanted;
	return window->len >= size;
}

static bool load_row(struct row_file *file, struct row_run *run)
{
	if (!fill(file, run, sizeof(struct row)) || !fill(file, run, current_row(run)->size))
		return false;
	row_relocate(current_row(run), file->columns, file->column_count);
	return true;
}

static void enqueue(struct row_file *file, struct row_run *run)
{
	struct row_run **queue = file->queue.items;
	size_t low = 0, high = file->queue.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (file->order(file->context, current_row(queue[middle]), current_row(run)) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	memmove(queue + low + 1, queue + low, (file->queue.count++ - low) * sizeof(*queue));
	queue[low] = run;
}

static const struct row *queued_row(const struct row_file *file)
{
	return file->queue.count && !file->status ? current_row(vec_last(&file->queue)) : NULL;
}

const struct row *row_file_first(struct row_file *file)
{
	vec_reserve(&file->queue, file->runs.count);
	file->queue.count = 0;
	vec_for_each(run, &file->runs) {
		run->next = run->start;
		run->window.len = run->used = 0;
		if (load_row(file, run))
			enqueue(file, run);
	}
	return queued_row(file);
}

const struct row *row_file_next(struct row_file *file)
{
	struct row_run *run = vec_last(&file->queue);
	bool has_row;

	run->used += current_row(run)->size;
	has_row = load_row(file, run);
	if (has_row && current_row(run)->depth)
		return current_row(run);
	file->queue.count--;
	if (has_row)
		enqueue(file, run);
	return queued_row(file);
}

int row_file_status(const struct row_file *file)
{
	return file->status;
}

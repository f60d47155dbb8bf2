// SPDX-License-Identifier: MIT
#include "write/dat/gpuvis_rows.h"

/* gpuvis shows the name after the words "drm sched". */
static str_id name_ring(struct gpuvis_rows *rows, struct trace *trace, const struct gpu_ring *ring)
{
	struct text name = trace_text(trace, ring->name);
	u64 number;

	rows->name.len = 0;
	/* Only old versions of i915 have a number for a name. */
	if (text_take_u64(&name, &number) && !name.len)
		buf_put_string(&rows->name, "i915 ring");
	buf_put_text(&rows->name, trace_text(trace, ring->name));
	if (map_put(&rows->rings_by_name, ring->name, 0, (void *)ring))
		buf_printf(&rows->name, " of %s",
			   ring->device ? trace_string(trace, ring->device) : "another device");
	return trace_intern(trace, buf_text(&rows->name));
}

/*
 * gpuvis starts a job when the one before it on its row is done. So a job that ran beside
 * others takes the row that came free last before its start, or else a new one.
 */
static u32 take_free_row(struct gpuvis_ring *ring, const struct gpu_job *job)
{
	u32 best = ring->row_count;

	for (u32 row = 0; row < ring->row_count; row++) {
		if (ring->done_ns[row] <= job->start_ns &&
		    (best == ring->row_count || ring->done_ns[row] > ring->done_ns[best]))
			best = row;
	}
	best = min(best, GPUVIS_ROWS_PER_RING - 1);
	ring->row_count = max(ring->row_count, best + 1);
	return best;
}

str_id gpuvis_rows_place(struct gpuvis_rows *rows, struct trace *trace, const struct gpu_job *job)
{
	struct gpuvis_ring *ring = vec_at(&rows->rings, job->ring->index);
	u32 row;

	ring->name = ring->name ?: name_ring(rows, trace, job->ring);
	if (job->start_ns == TIME_UNKNOWN || job->done_ns == TIME_UNKNOWN)
		return ring->name;
	row = job->ring->is_shared ? take_free_row(ring, job) : 0;
	ring->row_count = max(ring->row_count, 1);
	ring->done_ns[row] = job->done_ns;
	if (!row)
		return ring->name;
	rows->name.len = 0;
	buf_printf(&rows->name, "%s #%u", trace_string(trace, ring->name), row + 1);
	return trace_intern(trace, buf_text(&rows->name));
}

void gpuvis_rows_release(struct gpuvis_rows *rows)
{
	vec_release(&rows->rings);
	map_release(&rows->rings_by_name, NULL);
	buf_release(&rows->name);
}

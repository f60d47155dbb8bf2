/* SPDX-License-Identifier: MIT */
/* The rows of gpuvis's graph that GPU jobs go on. It tells them apart by name alone. */
#ifndef WRITE_DAT_GPUVIS_ROWS_H
#define WRITE_DAT_GPUVIS_ROWS_H

#include "model/gpu/gpu.h"

#define GPUVIS_ROWS_PER_RING 32

struct gpuvis_ring {
	str_id name;
	u32 row_count;
	s64 done_ns[GPUVIS_ROWS_PER_RING]; /* of each row's last job */
};

/* A zeroed one is ready. */
struct gpuvis_rows {
	VEC(struct gpuvis_ring) rings; /* by index */
	struct map rings_by_name; /* in the capture */
	struct buf name;
};

/* Returns the name of the job's row. Give it the jobs as the model retires them. */
str_id gpuvis_rows_place(struct gpuvis_rows *rows, struct trace *trace, const struct gpu_job *job);
void gpuvis_rows_release(struct gpuvis_rows *rows);

#endif

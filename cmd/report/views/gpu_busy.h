/* SPDX-License-Identifier: MIT */
/* The time for which any job ran, where jobs may run side by side. */
#ifndef REPORT_VIEWS_GPU_BUSY_H
#define REPORT_VIEWS_GPU_BUSY_H

#include "base/vec.h"

struct busy_period {
	s64 start_ns, end_ns;
};

/* A zeroed one is empty. */
struct busy_time {
	s64 total_ns;
	VEC(struct busy_period) recent; /* apart, and in order */
	bool has_forgotten; /* older periods, so nothing is added before the first of these */
};

/* Jobs must come in the order of their ends. */
void busy_time_add(struct busy_time *busy, s64 start_ns, s64 end_ns);
void busy_time_release(struct busy_time *busy);

#endif

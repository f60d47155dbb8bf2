/* SPDX-License-Identifier: MIT */
/* What the views of GPU jobs share. */
#ifndef REPORT_VIEWS_GPU_COMMON_H
#define REPORT_VIEWS_GPU_COMMON_H

#include "model/selection.h"

#define NO_GPU_JOBS \
	"the capture has no GPU jobs; \"tracemark doctor\" says which GPU events this kernel has"
#define START_IS_INFERRED \
	"a job's start on the GPU is inferred: the later of its run and the end of the job before it"
#define END_WAS_POLLED \
	"some jobs have no end or latency: with nobody waiting, i915 signals a fence only when it is next polled, which may be long after"

/* By its submitter, by the name of its ring or its block, and by any part of its life. */
static inline bool selection_has_job(const struct selection *selection, const struct gpu_job *job)
{
	const struct trace *trace = selection->trace;
	s64 first_ns = job->submit_ns != TIME_UNKNOWN ? job->submit_ns : job->run_ns;
	s64 last_ns = max(first_ns, max(job->run_ns, job->done_ns));

	last_ns = max(last_ns, job->done_by_ns);

	return selection_has_task(selection, job->submitter) &&
	       selection_touches(selection, first_ns, last_ns) &&
	       (selection_has_name(selection, trace_text(trace, job->ring->name)) ||
		selection_has_name(selection, trace_text(trace, job->block)));
}

/* TIME_UNKNOWN unless both are known. */
static inline s64 time_between(s64 from_ns, s64 to_ns)
{
	return from_ns == TIME_UNKNOWN || to_ns == TIME_UNKNOWN ? TIME_UNKNOWN : to_ns - from_ns;
}

static inline bool has_gpu_events(const struct trace *trace)
{
	return trace_has(trace, EVENT_GPU);
}

#endif

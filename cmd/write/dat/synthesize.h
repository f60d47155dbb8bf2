/* SPDX-License-Identifier: MIT */
/* Kernel records for events that no kernel recorded. */
#ifndef WRITE_DAT_SYNTHESIZE_H
#define WRITE_DAT_SYNTHESIZE_H

#include "write/dat/file.h"

/* What a write of text to trace_marker would have left, at event's time and place. */
int dat_add_marker(struct dat_file *file, const struct event *event, struct text text);

/* EVENT_SWITCH or EVENT_WAKE. */
int dat_add_sched(struct dat_file *file, const struct event *event);

/* An EVENT_GPU, as gpu_scheduler reported it before Linux 6.17, with seqno as the job's id. */
int dat_add_gpu(struct dat_file *file, const struct event *event);

#endif

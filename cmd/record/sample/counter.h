/* SPDX-License-Identifier: MIT */
/* A counter at whose overflow the sampler takes a stack, so that its costs get lines. */
#ifndef RECORD_SAMPLE_COUNTER_H
#define RECORD_SAMPLE_COUNTER_H

#include <linux/perf_event.h>

#include "base/vec.h"
#include "lib/protocol/ext_costs.h"

/* A hybrid CPU has one for each kind of core. */
struct sampled_counter {
	enum tracemark_cost cost;
	struct perf_event_attr attr; /* the event, what it excludes, and its period */
};

typedef VEC(struct sampled_counter) sampled_counter_list;

#endif

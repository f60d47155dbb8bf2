/* SPDX-License-Identifier: MIT */
/*
 * A stack costs the program more than the switch itself, so in a storm of switches their event
 * is on only now and then. The recorder is told when it is not; see blocked.h.
 */
#ifndef RECORD_SAMPLE_WAIT_BUDGET_H
#define RECORD_SAMPLE_WAIT_BUDGET_H

#include "record/sample/events.h"
#include "record/sample/protocol.h"

/* A zeroed one with the first two is ready. */
struct wait_budget {
	const struct sample_events *events;
	struct wait_gap *gap;
	s64 paid_until_ns; /* each stack moves this on, as in a leaky bucket */
	s64 resume_ns; /* 0 unless the event is off */
};

/* Counts switches that were sampled, or that a full ring dropped. */
void wait_budget_spend(struct wait_budget *budget, u64 switches, s64 ts);

/* Turns the event off or on, if it is time to. */
void wait_budget_apply(struct wait_budget *budget);

/* For a ring that was full between these times. */
void wait_budget_note_gap(struct wait_budget *budget, s64 since_ns, s64 until_ns);

#endif

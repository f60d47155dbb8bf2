/* SPDX-License-Identifier: MIT */
/* Switches and wake-ups in the form that viewers need to arrive at the model's on-CPU times. */
#ifndef WRITE_TRACKS_SCHEDULING_H
#define WRITE_TRACKS_SCHEDULING_H

#include "model/last_switch.h"
#include "model/model.h"

/*
 * Embed a zeroed one, set put, and call scheduling_observe(). On each CPU, every
 * EVENT_SWITCH that put() gets leaves the thread that the one before it chose,
 * even across lost events; to that end one may lie in the past. Write
 * each event in the dialect SCHED_FOR_VIEWERS.
 */
struct scheduling {
	void (*put)(struct scheduling *self, const struct event *event);

	struct observer observer;
	VEC(struct scheduled_cpu) cpus;
	bool has_waking;
};

struct scheduled_cpu {
	bool seen;
	bool confirmed; /* the model counted the time since since_ns as on-CPU */
	struct last_switch last;
	s32 prio; /* of the thread that it chose */
	s64 since_ns;
};

void scheduling_observe(struct scheduling *scheduling, struct model *model);
void scheduling_release(struct scheduling *scheduling);

#endif

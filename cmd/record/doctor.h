/* SPDX-License-Identifier: MIT */
/* Finds out what this machine lets this user record, and changes nothing that lasts. */
#ifndef RECORD_DOCTOR_H
#define RECORD_DOCTOR_H

#include "record/costs/counter_check.h"

enum health {
	HEALTH_GOOD,
	HEALTH_LIMITED, /* some option or some data is not to be had */
	HEALTH_BAD, /* no kernel events can be recorded */
};

struct finding {
	const char *subject;
	enum health health;
	struct error what; /* the message is what was found, and the hint is the fix */
};

/* Returns the worst verdict. */
enum health doctor_run(void (*report)(const struct finding *finding));

/* The finding on counters alone, and what they make of walks whose costs are known. */
int doctor_check_counters(struct finding *finding, struct counter_results *results,
			  struct error *err);

#endif

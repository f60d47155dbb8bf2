/* SPDX-License-Identifier: MIT */
/* The perf events that the recorder asks for, in the forms of lib/protocol/ext_costs.h. */
#ifndef TRACEMARK_LIB_COSTS_PERF_SETTING_H
#define TRACEMARK_LIB_COSTS_PERF_SETTING_H

#include "lib/protocol/perf_group.h"

struct perf_setting {
	uint32_t set; /* of all groups */
	unsigned int core_kinds;
	struct perf_events software, hardware[TRACEMARK_CORE_KINDS_MAX];
};

/* Fills a zeroed setting. encoded is NULL from the recorder of 0.1.0. */
bool tracemark_perf_setting_parse(struct perf_setting *setting, const char *generic,
				  const char *encoded);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Probes: records beyond the basic macros, as a kind, some words and a text.
 * Both transports carry any probe without knowing what it means, and the
 * command gets it as EVENT_PROBE. The numbers and the words are permanent.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_EXT_RECORD_H
#define TRACEMARK_LIB_PROTOCOL_EXT_RECORD_H

enum tracemark_probe {
	/* 1 to 15: the library's own housekeeping */
	TRACEMARK_PROBE_CORE = 1,
	/* 16 to 31: cost counters, in probe_costs.h */
	TRACEMARK_PROBE_COSTS = 16,
	/* 32 to 63: functions, memory, locks, stacks, GPU zones and names, in probe_program.h */
	TRACEMARK_PROBE_PROGRAM = 32,
};

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Extension records: those beyond the basic macros, as a kind, some words and a text.
 * Both transports carry any extension record without knowing what it means, and the
 * command gets it as EVENT_EXT. The numbers and the words are permanent.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_EXT_RECORD_H
#define TRACEMARK_LIB_PROTOCOL_EXT_RECORD_H

#define EXT_WORDS_MAX 72

enum tracemark_ext_kind {
	/* 1 to 15: the library's own housekeeping */
	TRACEMARK_EXT_CORE = 1,
	/*
	 * The id of the fiber that the thread runs. Only in shared memory, where the recorder of
	 * 0.1.0 would take a new kind of record for damage; trace_marker has a verb.
	 */
	TRACEMARK_EXT_FIBER = 2,
	/* 16 to 31: cost counters, in ext_costs.h */
	TRACEMARK_EXT_COSTS = 16,
	/* 32 to 63: functions, memory, locks, stacks, GPU zones and names, in ext_instrument.h */
	TRACEMARK_EXT_INSTRUMENT = 32,
};

#endif

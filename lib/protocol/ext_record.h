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
	/* 16 to 31: cost counters, in ext_costs.h */
	TRACEMARK_EXT_COSTS = 16,
	/* 32 to 63: functions, memory, locks, stacks, GPU zones and names, in ext_instrument.h */
	TRACEMARK_EXT_INSTRUMENT = 32,
};

#endif

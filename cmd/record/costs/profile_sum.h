/* SPDX-License-Identifier: MIT */
/* Adds up the events of callgrind's dumps, so that each line, function and call comes once. */
#ifndef RECORD_COSTS_PROFILE_SUM_H
#define RECORD_COSTS_PROFILE_SUM_H

#include "record/costs/line_names.h"

/* The one line that stands for all the code of tracemark's library and macros. */
#define MARKERS_FUNCTION "[markers]"

struct profile_entry {
	u8 kind; /* EVENT_PROFILE_SELF, EVENT_PROFILE_CALL or EVENT_PROFILE_LINE */
	str_id name, callee;
	u32 site;
	u64 calls;
	struct costs costs;
};

/* Code whose lines tell whether a dump may repeat the costs of its process's parent. */
struct code_seen {
	bool fork_handler; /* libtracemark-cache.so */
	bool vfork, exec;
};

struct profile_sum {
	struct sink sink; /* takes the events */
	struct trace *trace;
	struct line_names *names;
	VEC(struct profile_entry *) entries; /* in the order of their first events */
	struct map by_key;
	struct code_seen seen; /* the user may clear it */
};

void profile_sum_init(struct profile_sum *sum, struct line_names *names);
void profile_sum_release(struct profile_sum *sum);

/* Replaces the lines that are tracemark's own by MARKERS_FUNCTION. */
void profile_sum_fold_markers(struct profile_sum *sum);

struct event profile_entry_event(const struct profile_entry *entry);

#endif

/* SPDX-License-Identifier: MIT */
/* Keeps apart the functions of a profile that share a name, such as static ones in two files. */
#ifndef READ_CALLGRIND_NAMESAKES_H
#define READ_CALLGRIND_NAMESAKES_H

#include "trace/trace.h"

struct name_places {
	str_id first; /* the place of the first function with this name */
	bool is_seen;
};

/* A zeroed one is empty. */
struct namesakes {
	VEC(struct name_places) by_name;
	struct map qualified; /* a str_id by name and place, for the names that are shared */
};

/* Takes every function of the profile, before any is looked up. */
void namesakes_add(struct namesakes *namesakes, struct trace *trace, struct site site);

/* The function's own name, or "name [file]" if another has it too. */
str_id namesakes_name(const struct namesakes *namesakes, struct site site);

void namesakes_release(struct namesakes *namesakes);

#endif

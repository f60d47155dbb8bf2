/* SPDX-License-Identifier: MIT */
/* "record --function-filter": which functions to keep, and telling the program about the rest. */
#ifndef RECORD_SYMBOLS_NAME_FILTER_H
#define RECORD_SYMBOLS_NAME_FILTER_H

#include "record/feature.h"

/* A zeroed one keeps everything. */
struct name_filter {
	VEC(char *) keep, drop;
	int deny_list_fd; /* 0 if there is none */
};

/* patterns are as in a shell, with commas between them; one that starts with ! drops. */
int name_filter_prepare(struct name_filter *filter, struct session *session, const char *patterns);
bool name_filter_keeps(const struct name_filter *filter, const char *name);

/* From now on the program may leave out the calls of this function. */
void name_filter_deny(const struct name_filter *filter, u64 location);
void name_filter_release(struct name_filter *filter);

#endif

/* SPDX-License-Identifier: MIT */
/* The filter files of Android's dmtracedump, with comments, blank lines and plain block names. */
#ifndef REPORT_FILTER_DMTRACEDUMP_H
#define REPORT_FILTER_DMTRACEDUMP_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* "Class.method()" matches that method; anything else a class, or a block of that name. */
struct filter_pattern {
	struct text name;
	bool is_method;
};

/* On from the beginning of a start block to the end of an end block. */
struct filter_key {
	size_t filter;
	struct filter_pattern start, end;
	bool waits;
};

struct filter {
	struct text name;
	bool waits; /* one of its keys does */
};

/* A zeroed one is empty. */
struct filter_file {
	struct arena arena;
	VEC(struct filter) filters;
	VEC(struct filter_key) keys;
};

int filter_file_read(struct filter_file *file, const char *path, struct error *err);
void filter_file_release(struct filter_file *file);

bool filter_pattern_matches(const struct filter_pattern *pattern, struct text block);

#endif

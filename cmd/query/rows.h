/* SPDX-License-Identifier: MIT */
/* Turns one capture into the rows of its tables, each a JSON object. */
#ifndef QUERY_ROWS_H
#define QUERY_ROWS_H

#include "analyze/explain/explain.h"
#include "query/schema.h"

/* What holds for every capture of a run. */
struct rows_options {
	struct schema schema;
	struct explain_options explain; /* its model says what a frame is in the views too */
	const char *filters_path;
	const char *const *tags; /* KEY=VALUE, over the capture's own */
	size_t tag_count;
	bool keeps_truncated;
};

struct row_sink {
	/* json is one line of valid UTF-8, with its newline. table is a place in the schema. */
	void (*put)(struct row_sink *sink, size_t table, struct text json);
};

/* From a digest of the contents, which gives the value of the "capture" column. */
#define CAPTURE_ID_FORMAT "%016llx"

struct row_source {
	const struct rows_options *options;
	const char *path;
	struct capture *capture; /* the caller closes it, after a failure too */
	u64 digest;
	struct error *err;
};

/* Fills in the capture and the digest. */
int row_source_open(struct row_source *source);

/* Sends the rows of the wanted tables. It fails if the capture is damaged. */
int row_source_read(struct row_source *source, struct row_sink *sink);

#endif

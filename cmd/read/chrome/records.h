/* SPDX-License-Identifier: MIT */
/* What the records of a Chrome trace mean. */
#ifndef READ_CHROME_RECORDS_H
#define READ_CHROME_RECORDS_H

#include "read/chrome/parse.h"
#include "read/chrome/tasks.h"

/* One pass. Zero it and set source, sink and tasks.trace. */
struct chrome_records {
	struct source *source;
	struct sink *sink;
	struct chrome_tasks tasks;
	struct chrome_task *task; /* of the current record */

	/*
	 * Where a B and an X start together, only their lengths tell which holds the
	 * other. With pair_edges, each B is held until its E and sent as a whole span.
	 * A first pass finds whether that is of use, and whether it is possible.
	 */
	bool pair_edges;
	bool has_complete, cannot_pair;

	/*
	 * The format lets an E have any name, so with match_names alone must it be that of its
	 * B. A first pass finds whether that is needed, and whether it is possible.
	 */
	bool match_names;
	bool is_unbalanced, repeats_names;

	/* Then the kernel says when a thread ran: an edge here may have been worked out later. */
	bool has_kernel_events;

	struct map open_async; /* the innermost, by id and scope */
	VEC(u64) counts; /* by the str_id of a phase */
	struct buf scratch;
	u64 bad_count, first_bad;
	const char *first_bad_reason;
};

int chrome_records_put(struct chrome_records *records, const struct chrome_record *record);

/* Sends the counts of records, and warns of records that could not be used. */
int chrome_records_finish(struct chrome_records *records);
void chrome_records_release(struct chrome_records *records);

/* These are shared with Perfetto's traces, which can hold the same events. */
u64 chrome_async_id(struct text category, struct text scope, struct text id);
/* source is "file" or "file:line". */
u32 chrome_parse_site(struct trace *trace, struct text source, bool is_wait);

#endif

/* SPDX-License-Identifier: MIT */
/* One pass over a callgrind or cachegrind profile. */
#ifndef READ_CALLGRIND_PROFILE_H
#define READ_CALLGRIND_PROFILE_H

#include "format/simulated_caches.h"
#include "read/callgrind/namesakes.h"
#include "read/reader.h"

/* What reading a line gives, unless that is -errno. */
enum line_result { LINE_BAD, LINE_READ, LINE_OTHER };

struct profile {
	struct source *source;
	struct trace *trace;
	struct sink *sink;
	struct namesakes *namesakes;
	struct map aliases; /* str_id by kind and number */
	VEC(struct cost_column) definitions; /* from "event:" lines */
	VEC(struct cost_column) sources; /* from the "desc:" lines that our writer adds */
	u32 negative_columns; /* a bit for each column of the trace that had a negative count */
	struct cache_model caches; /* from the "desc:" lines */
	bool has_creator, is_callgrinds;
	bool ends_in_totals; /* its creator always finishes a part with them */

	/* The part. */
	u8 columns[COST_COLUMNS_MAX]; /* of the trace, in the order of "events:" */
	u32 column_count;
	u32 position_count;
	bool has_addresses; /* as the first of several positions */
	struct costs sum; /* of self costs since the last totals */
	bool totals_due;

	/* The function. */
	struct site site;
	u64 line; /* of the last cost line, to which the next may be relative */
	u64 address; /* likewise; 0 unless lines have one */
	struct costs self;
	str_id line_file; /* of the cost lines, which may be inlined from elsewhere */
	struct site
		frame; /* its name and object as a stack would have them; zeroed if not yet known */
	bool is_listed; /* in namesakes */

	/* The call. */
	struct site callee;
	bool has_callee_file, has_callee_object; /* else they are the caller's */
	bool in_call; /* the next cost line is the call's */
	u64 call_count;
};

/* body.c: the lines that name functions and give their costs. LINE_OTHER for any other. */
int profile_read_body_line(struct profile *profile, struct text line);
void profile_survey_line(struct profile *profile, struct text line); /* only fills namesakes */
bool profile_parse_costs(struct profile *profile, struct text line, struct costs *costs);
int profile_flush_function(struct profile *profile);

/* header.c: the lines before and after those, which name the columns and give their totals. */
int profile_read_header_line(struct profile *profile, struct text line);
int profile_apply_definitions(struct profile *profile);

#endif

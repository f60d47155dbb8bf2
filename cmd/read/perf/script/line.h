/* SPDX-License-Identifier: MIT */
/* The syntax of the lines that "perf script" prints. */
#ifndef READ_PERF_SCRIPT_LINE_H
#define READ_PERF_SCRIPT_LINE_H

#include "read/perf/profile.h"

enum script_line_kind {
	SCRIPT_SAMPLE, /* rest is its frame, or empty if frames follow */
	SCRIPT_TRACEPOINT, /* name lacks the system, and rest is the fields */
	SCRIPT_RECORD, /* name is what follows PERF_RECORD_ */
};

/* The line with which an event starts. */
struct script_line {
	enum script_line_kind kind;
	struct text comm; /* empty if unknown */
	struct perf_origin origin;
	u64 period; /* 0 if unknown */
	struct text name; /* empty if that column was left out */
	struct text rest;
};

struct script_frame {
	u64 address;
	struct text function, object; /* each empty if unknown */
	bool is_inlined, is_kernel;
	bool has_object_column;
};

/* What "-F +srcline" prints below a frame. */
struct script_source {
	struct text file; /* empty if unknown */
	u32 line;
	bool is_inlined;
};

bool script_line_parse(struct text text, struct script_line *line);
bool script_frame_parse(struct text text, struct script_frame *frame);

/* For the rest of a sample's own line, where other columns may come before the frame. */
bool script_last_frame_parse(struct text text, struct script_frame *frame);
bool script_source_parse(struct text text, struct script_source *source);

bool looks_like_perf_script(struct text head);

#endif

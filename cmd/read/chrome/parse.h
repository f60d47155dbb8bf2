/* SPDX-License-Identifier: MIT */
/* The JSON of a Chrome trace, as one flat record at a time. */
#ifndef READ_CHROME_PARSE_H
#define READ_CHROME_PARSE_H

#include "read/reader.h"

enum chrome_field {
	CHROME_PHASE,
	CHROME_NAME,
	CHROME_CATEGORY,
	CHROME_TS,
	CHROME_DURATION,
	CHROME_PID,
	CHROME_TID,
	CHROME_ID,
	CHROME_ID_SCOPE,
	CHROME_LOCAL_ID, /* id2.local */
	CHROME_GLOBAL_ID, /* id2.global */
	CHROME_FIELD_COUNT
};

struct chrome_arg {
	struct text key, value;
};

/* Values are text as written, whether strings, numbers or booleans; no text if absent or null. */
struct chrome_record {
	u64 number; /* from 1 */
	struct text fields[CHROME_FIELD_COUNT];
	const struct chrome_arg *args; /* those that are neither objects nor arrays */
	size_t arg_count;
};

/* Each returns 0, or -errno with the source's error set. */
struct chrome_handler {
	int (*record)(struct chrome_handler *self, const struct chrome_record *record);
	/* A member of otherData.cost_columns, which only our own writer adds. */
	int (*cost_column)(struct chrome_handler *self, struct text name, struct text source);
	/* The next piece of the string systemTraceEvents, which can be as large as a file. */
	int (*system_text)(struct chrome_handler *self, struct text piece);
};

/* Where the JSON starts, past a byte-order mark and any lines above it; -1 if there is none. */
ssize_t chrome_find_start(struct text head);

/* The same for an input whose head is still there, with a warning of any such lines. */
u64 chrome_skip_preamble(struct source *source);

/* A step hands over the next few records, and returns what a reader's does. */
struct json_parser *chrome_parser_new(struct source *source, u64 start,
				      struct chrome_handler *handler);
int chrome_parser_step(struct json_parser *parser);
void chrome_parser_free(struct json_parser *parser);

struct text chrome_arg(const struct chrome_record *record, const char *key);

/* A JSON number times ten to the power of shift, rounded, with no floating point. */
bool chrome_number(struct text text, int shift, s64 *value);

#endif

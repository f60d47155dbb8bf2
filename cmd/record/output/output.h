/* SPDX-License-Identifier: MIT */
/* Where a recording's events end up: in a file, in the flight recorder, on the screen. */
#ifndef RECORD_OUTPUT_OUTPUT_H
#define RECORD_OUTPUT_OUTPUT_H

#include "record/record.h"

/* What a store is opened with. All of it outlives the store. */
struct store_context {
	const struct record_options *options;
	struct record_result *result;
	struct session *session;
	const struct user *owner; /* of the files */
};

/* Every callback but close() is optional. */
struct store {
	struct sink sink;
	bool wants_stop; /* the recording should end */

	/* Just before the program is launched, and just after. */
	int (*ready)(struct store *store);
	int (*started)(struct store *store);

	/* After each round, which has brought everything up to until_ns. */
	int (*tick)(struct store *store, s64 until_ns);

	/* After the last event. Recording stopped at end_ns, which may be a while ago. */
	int (*finish)(struct store *store, s64 end_ns, bool program_crashed);

	/* Once ftrace is put back and we are the owner. failure is NULL if all went well so far. */
	int (*conclude)(struct store *store, const struct error *failure);

	void (*close)(struct store *store);
};

/* These set *out even if they fail, and it must then be closed. */
int file_store_open(const struct store_context *context, struct store **out);
int flight_store_open(const struct store_context *context, struct store **out);
int live_store_open(const struct store_context *context, struct store **out);

#endif

/* SPDX-License-Identifier: MIT */
/* Where a recording's events end up: in a file, in the flight recorder, on the screen. */
#ifndef RECORD_OUTPUT_OUTPUT_H
#define RECORD_OUTPUT_OUTPUT_H

#include "record/record.h"

/* What an output is opened with. All of it outlives the output. */
struct output_context {
	const struct record_options *options;
	struct record_result *result;
	struct session *session;
	const struct user *owner; /* of the files */
};

/* Every callback but close() is optional. */
struct record_output {
	struct sink sink;
	bool wants_stop; /* the recording should end */

	/* Just before the program is launched, and just after. */
	int (*ready)(struct record_output *output);
	int (*started)(struct record_output *output);

	/* After each round, which has brought everything up to until_ns. */
	int (*tick)(struct record_output *output, s64 until_ns);

	/* After the last event. Recording stopped at end_ns, which may be a while ago. */
	int (*finish)(struct record_output *output, s64 end_ns, bool program_crashed);

	/* Once ftrace is put back and we are the owner. failure is NULL if all went well so far. */
	int (*conclude)(struct record_output *output, const struct error *failure);

	void (*close)(struct record_output *output);
};

/* These set *out even if they fail, and it must then be closed. */
int file_output_open(const struct output_context *context, struct record_output **out);
int flight_output_open(const struct output_context *context, struct record_output **out);
int live_output_open(const struct output_context *context, struct record_output **out);

#endif

/* SPDX-License-Identifier: MIT */
/* What the parts of the reader of "perf script" share. */
#ifndef READ_PERF_SCRIPT_SCRIPT_H
#define READ_PERF_SCRIPT_SCRIPT_H

#include "read/perf/script/line.h"
#include "read/perf/sender.h"

/* What lasts from pass to pass, as source->state. */
struct script_file {
	struct perf_profile profile;
	struct map types; /* struct sampled_event by name */
	struct records *records;
	bool cr_only;
	bool names_events; /* it has that column */
};

/* Goes through the text once, for its header and its samples. */
int script_survey(struct script_file *file);

/* NULL for a sample of an event that the survey has not met. */
struct sampled_event *script_type_of(const struct script_file *file,
				     const struct script_line *line);

/* For a SCRIPT_RECORD. */
int script_send_record(struct perf_sender *sender, const struct script_line *line);

#endif

/* SPDX-License-Identifier: MIT */
/* How the printed fields of an event become a kernel record again. */
#ifndef READ_FTRACE_LAYOUT_H
#define READ_FTRACE_LAYOUT_H

#include "base/arena.h"

#define LAYOUT_FIELDS_MAX 12
#define LAYOUT_PATTERNS_MAX 3
#define LAYOUT_TEXT_FIELD "text"

enum value_type {
	VALUE_INT,
	VALUE_PID, /* the line's own, if the pattern has none */
	VALUE_U32,
	VALUE_S64,
	VALUE_U64,
	VALUE_HEX, /* also an address */
	VALUE_STATE, /* a task's: letters, or a number */
	VALUE_COMM,
	VALUE_STRING,
	VALUE_AFTER_COLON, /* the second number of a pair such as 12:34 */
	VALUE_IS_RENDER, /* whether v3d's "RCL" follows */
};

struct layout_field {
	const char *name; /* the kernel's, which is also the label in "trace-cmd report -R" */
	enum value_type type;
	const char *label; /* before the equals sign in the usual text, if that is another */
};

/*
 * With patterns, the record is the kernel's own, and print is its print format.
 * In a pattern, %N is field N and a star skips some text. Without patterns, the
 * record has the fields whose labels are on the line, and then the whole text:
 * that suits events whose other fields change from one kernel to the next.
 */
struct text_layout {
	const char *events; /* a shell pattern, with ksh's @(a|b) */
	const char *system;
	struct layout_field fields[LAYOUT_FIELDS_MAX];
	const char *patterns[LAYOUT_PATTERNS_MAX];
	const char *print;
	bool has_fields_only; /* it never was text: its fields print as name=value */
};

/* What a line says for each field. */
struct values {
	u32 present; /* a bit for each */
	s64 numbers[LAYOUT_FIELDS_MAX];
	struct text texts[LAYOUT_FIELDS_MAX];
};

/* The layout of an event that is decoded, or NULL. */
const struct text_layout *layout_find(const char *event);

/* Makes a layout from the label=value pairs of an unknown event's first line, for filters. */
const struct text_layout *layout_guess(struct text payload, struct arena *arena);

/* A prev_state from a kernel of unknown age, as it is since Linux 4.14. */
s64 layout_state_of_number(s64 state);

/* Fills in zeroed values. Fails only if the layout has patterns and none fits. */
bool layout_scan(const struct text_layout *layout, struct text payload, s32 tid,
		 struct values *values);

#endif

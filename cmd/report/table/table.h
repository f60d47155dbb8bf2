/* SPDX-License-Identifier: MIT */
/* What a view produces: typed rows, which a renderer turns into text, JSON, CSV or HTML. */
#ifndef REPORT_TABLE_TABLE_H
#define REPORT_TABLE_TABLE_H

#include "base/buf.h"
#include "base/error.h"
#include "trace/trace.h"

enum column_type {
	COLUMN_TEXT,
	COLUMN_ID, /* an integer shown as it is: a tid, a CPU, an index */
	COLUMN_COUNT,
	COLUMN_DURATION, /* ns */
	COLUMN_TIME, /* ns on the capture's clock */
	COLUMN_BYTES,
	COLUMN_ADDRESS, /* hexadecimal; a string in JSON */
	COLUMN_BOOL,
	COLUMN_PERCENT, /* real, 0 to 100 */
	COLUMN_REAL,
	COLUMN_NAMES, /* a list of strings: a call path */
	COLUMN_STACK, /* the same, but text prints them under the row, one to a line */
	COLUMN_COSTS, /* an object in JSON; else one column per cost, derived ones included */
	COLUMN_CHANGE, /* a percentage with a sign */
	COLUMN_COST_CHANGES, /* the same for each cost, from a pair: before and after */
	COLUMN_NUMBERS, /* a list of integers */
	COLUMN_BAR, /* for text alone */
};

struct column {
	const char *key; /* for JSON, CSV and --sort; permanent. NULL is for text alone */
	const char *title; /* for text; NULL keeps the column out of it */
	enum column_type type;
	u8 drop_priority; /* a narrow terminal drops the highest first; 0 always stays */
};

/* A zeroed cell is unknown. */
struct cell {
	bool known;
	union {
		s64 integer;
		double real;
		struct text text;
		struct {
			const str_id *ids;
			size_t count;
		} names;
		struct {
			const s64 *values;
			size_t count;
		} numbers;
		struct {
			double length; /* in any unit: the longest fills the column */
			double behind; /* a second bar that it is drawn over, or negative */
		} bar;
		const struct costs *costs;
	};
};

#define CELL_UNKNOWN ((struct cell){ .known = false })

/* TIME_UNKNOWN gives an unknown cell, as do no text and no costs. */
static inline struct cell cell_int(s64 value)
{
	return (struct cell){ .known = value != TIME_UNKNOWN, .integer = value };
}

static inline struct cell cell_int_if(bool known, s64 value)
{
	return known ? cell_int(value) : CELL_UNKNOWN;
}

static inline struct cell cell_real(double value)
{
	return (struct cell){ .known = true, .real = value };
}

static inline struct cell cell_percent(s64 part, s64 whole)
{
	if (part == TIME_UNKNOWN || whole <= 0)
		return CELL_UNKNOWN;
	return cell_real(100.0 * (double)part / (double)whole);
}

static inline struct cell cell_text(struct text text)
{
	return (struct cell){ .known = text.ptr != NULL, .text = text };
}

static inline struct cell cell_name(const struct trace *trace, str_id id)
{
	return cell_text(trace_text(trace, id));
}

static inline struct cell cell_names(const str_id *ids, size_t count)
{
	return (struct cell){ .known = true, .names = { ids, count } };
}

static inline struct cell cell_costs(const struct costs *costs)
{
	return (struct cell){ .known = costs && costs->known, .costs = costs };
}

/* None for no bytes. */
static inline struct cell cell_buf(const struct buf *buf)
{
	return buf->len ? cell_text(buf_text(buf)) : CELL_UNKNOWN;
}

static inline struct cell cell_change(double before, double after)
{
	if (before <= 0)
		return after == before ? cell_real(0) : CELL_UNKNOWN;
	return cell_real(100.0 * (after - before) / before);
}

static inline struct cell cell_numbers(const s64 *values, size_t count)
{
	return (struct cell){ .known = count > 0, .numbers = { values, count } };
}

static inline struct cell cell_bar(double length)
{
	return (struct cell){ .known = true, .bar = { length, -1 } };
}

struct table;

/* One cell per column; they need last only for the call. A failure surfaces when the table ends. */
void table_row(struct table *table, const struct cell *cells);

/*
 * A row that belongs to the latest row of depth - 1, and stays under it however
 * the table is sorted. Among its siblings, lower sections come first.
 */
void table_nested_row(struct table *table, const struct cell *cells, u32 depth, u32 section);

/* A sentence under the table, and among the notes in JSON. */
void table_note(struct table *table, const char *format, ...) printf_like(2, 3);

/* A figure for the whole table, such as the median frame: a key beside "rows" in JSON. */
void table_summary(struct table *table, const struct column *column, struct cell cell);

#endif

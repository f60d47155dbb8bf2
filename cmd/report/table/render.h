/* SPDX-License-Identifier: MIT */
/* The other side of a table: opening one, and the renderers that print it. */
#ifndef REPORT_TABLE_RENDER_H
#define REPORT_TABLE_RENDER_H

#include <stdio.h>

#include "base/buf.h"
#include "report/table/fields.h"
#include "report/table/row_file.h"

struct table_options {
	const struct renderer *renderer;
	FILE *out; /* the caller checks it for errors */
	const char *sort; /* see struct view's order; NULL for that */
	const char *columns; /* text and CSV: keys with commas between, or NULL */
	u64 limit; /* the most rows to print, or 0 */
	int width; /* text: the terminal's, or 0 to cut nothing */
	bool every_column; /* text: a query chose them, so show even one that is empty */
	bool brief; /* text: the rows and the warnings alone */
	void (*say)(const char *format, ...) printf_like(1, 2); /* CSV: gets the notes; optional */
};

/* What a table is, whatever its rows. */
struct table_schema {
	const char *name;
	const struct column *columns;
	const char *order;
	bool plain_text;
};

struct summary {
	struct column column;
	struct row *row; /* of one cell */
};

struct sort_column {
	const struct table_field *field;
	bool falling;
};

struct table_note {
	char *text;
	bool is_warning;
};

struct table {
	struct table_schema schema;
	struct table_options options;
	struct trace *trace;
	struct error *err;
	int failure;

	size_t column_count;
	field_list fields;
	VEC(const struct table_field *) chosen; /* by options.columns, if any */
	VEC(struct sort_column) keys;
	VEC(struct row *) held;
	size_t held_bytes;
	const struct row *last_in_limit; /* as of the last sort of rows that do not nest; or NULL */
	struct row_file *file; /* of the rows that outgrew held; NULL if none did */
	bool lacks_file; /* none could be made, so all rows are held */
	u64 position; /* of table_for_each_row() */
	VEC(struct row *) ancestors; /* of the next nested row, by depth */
	bool lost_ancestor; /* the one after those was past the limit, and was dropped */
	u64 row_count, printed_count;
	bool prepared; /* fields, chosen and keys are there */
	bool nested;
	bool begun;
	bool complete; /* at begin(): every row that will be printed is waiting */

	VEC(struct summary) summaries;
	VEC(struct table_note) notes; /* at end(), with the trace's and the losses */
	const char *empty; /* what text says in place of no rows */
	struct buf line; /* for the renderer; table_flush_line() prints it */
	void *layout; /* for the renderer; freed with the table */
};

struct renderer {
	const char *name;
	size_t lookahead; /* how many rows to hold before begin() */
	void (*begin)(struct table *table);
	void (*row)(struct table *table, const struct row *row);
	void (*end)(struct table *table);
};

extern const struct renderer text_renderer, json_renderer, csv_renderer;

const struct renderer *renderer_find(const char *name); /* or NULL */

/* Nothing is printed before the first row. shape's strings and err must outlive the table. */
int table_open(const struct table_schema *schema, const struct table_options *options,
	       struct trace *trace, struct table **out, struct error *err);

/* Prints what is left, and the notes. empty may be NULL. */
int table_end(struct table *table, const char *empty);
void table_close(struct table *table);

/* Declares row, which visits the rows that wait to be printed, in order. These do not nest. */
#define table_for_each_row(row, table) \
	for (const struct row *row = table_first_row(table); row; row = table_next_row(table))

const struct row *table_first_row(struct table *table);
const struct row *table_next_row(struct table *table);

void table_flush_line(struct table *table);

/* A number or a truth value, as JSON and CSV have it. Returns false, with nothing, for unknown. */
bool render_scalar(struct buf *out, enum column_type type, struct cell cell);

/* Appends a row's keys and values, without braces, to table->line. */
void render_members_json(struct table *table, const struct row *row);

/* An array that describes each of the trace's cost columns. */
void render_cost_columns_json(struct buf *out, const struct trace *trace);

/* How many events the trace lost; unknown if it lost some and nothing says how many. */
struct cell lost_events_cell(const struct trace *trace);

#endif

/* SPDX-License-Identifier: MIT */
/* Which fields of a table a terminal shows, and how wide each is. */
#ifndef REPORT_TABLE_LAYOUT_H
#define REPORT_TABLE_LAYOUT_H

#include "report/table/render.h"

#define COLUMN_GAP 2
#define INDENT_STEP 2

enum panel { PANEL_MAIN, PANEL_COSTS, PANEL_COUNT };

struct slot {
	const struct table_field *field;
	int natural_width;
	int indented_width; /* the same, if its cells were indented by depth */
	bool has_value;
	int width[PANEL_COUNT]; /* 0 where it is not shown */
	int priority; /* the lowest stays longest, and 0 always */
	double longest_bar;
	bool indented; /* by the depth of the row */
	bool all_zero;
};

/* Costs that do not fit beside the times get a second panel, under the first. */
struct table_layout {
	bool has_cost_panel;
	size_t count;
	struct slot slots[];
};

/* Goes by the rows that the table holds. free() the result. */
struct table_layout *layout_new(struct table *table);

static inline bool is_left_aligned(enum column_type type)
{
	return type == COLUMN_TEXT || type == COLUMN_NAMES || type == COLUMN_BAR;
}

static inline const char *field_heading(const struct table_field *field)
{
	return field->title ? field->title : field->key;
}

/* A cell as people read it, made harmless; nothing for a bar, which depends on its room. */
void format_cell(struct buf *out, const struct trace *trace, enum column_type type,
		 struct cell cell);

#endif

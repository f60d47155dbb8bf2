/* SPDX-License-Identifier: MIT */
/* Columns as text, CSV and sorting see them: with each cost in a field of its own. */
#ifndef REPORT_TABLE_FIELDS_H
#define REPORT_TABLE_FIELDS_H

#include "report/table/table.h"

#define NOT_A_COST (-1)

struct table_field {
	const struct column *column;
	size_t index; /* of the column */
	int cost; /* the trace's cost column, or NOT_A_COST */
	enum column_type type; /* of field_cell() */
	char *key, *title; /* "self_costs.D1mr" and "self D1mr"; either may be NULL */
};

typedef VEC(struct table_field) field_list;

static inline bool column_has_costs(const struct column *column)
{
	return column->type == COLUMN_COSTS || column->type == COLUMN_COST_CHANGES;
}

size_t columns_count(const struct column *columns);

void fields_init(field_list *fields, const struct column *columns, const struct trace *trace);
void fields_release(field_list *fields);

/*
 * By key or title, by key without its "_ns", or by the name of a cost: "D1mr"
 * or "self_D1mr"; "costs" is the first. If there is none,
 * err lists those that there are.
 */
const struct table_field *fields_find(const field_list *fields, const struct trace *trace,
				      struct text name, struct error *err);

/* The field's value in a row whose costs have been derived. */
struct cell field_cell(const struct table_field *field, const struct cell *cells);

/* Orders two known cells of the field, smallest first. */
int field_compare(const struct table_field *field, const struct trace *trace, struct cell a,
		  struct cell b);

#endif

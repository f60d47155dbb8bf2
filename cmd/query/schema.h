/* SPDX-License-Identifier: MIT */
/* The tables that a capture has: one for each view, explain's causes, and its own row. */
#ifndef QUERY_SCHEMA_H
#define QUERY_SCHEMA_H

#include "report/view.h"

enum sql_type {
	SQL_TEXT,
	SQL_INTEGER,
	SQL_TIME, /* ns on the capture's clock */
	SQL_REAL,
	SQL_BOOL,
	SQL_TEXT_LIST,
	SQL_INTEGER_LIST,
	SQL_TEXT_MAP,
	SQL_INTEGER_MAP,
	SQL_JSON, /* deeper than those */
	SQL_TYPE_COUNT
};

struct sql_column {
	const char *name;
	enum sql_type type;
};

struct sql_table {
	char *name;
	VEC(struct sql_column) columns; /* the first is "capture" */
	const struct view *view; /* NULL for the two below */
	bool wanted;
};

/* Places in a schema. The views follow. */
enum { TABLE_CAPTURES, TABLE_CAUSES };

struct schema {
	VEC(struct sql_table) tables;
};

/* Only "captures" is wanted at first. */
void schema_init(struct schema *schema);
void schema_release(struct schema *schema);

/* NULL if there is none. */
struct sql_table *schema_find(const struct schema *schema, const char *name);

/* Adds the names of all tables as the error's hint, and returns its code. */
int schema_hint(const struct schema *schema, struct error *err);

#endif

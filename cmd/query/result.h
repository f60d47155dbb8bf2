/* SPDX-License-Identifier: MIT */
/* Runs a query and prints its rows. The caller checks out for errors. */
#ifndef QUERY_RESULT_H
#define QUERY_RESULT_H

#include "query/database.h"

int result_print_json(sqlite3_stmt *query, FILE *out, struct error *err);
int result_print_csv(sqlite3_stmt *query, FILE *out, struct error *err);

/* width is the terminal's, or 0. */
int result_print_text(sqlite3_stmt *query, FILE *out, int width, struct error *err);

/* A value of the current row as text; no text for NULL. */
static inline struct text result_text(sqlite3_stmt *query, int column)
{
	const char *bytes = (const char *)sqlite3_column_text(query, column);

	return (struct text){ bytes, (size_t)sqlite3_column_bytes(query, column) };
}

static inline bool result_is_declared(sqlite3_stmt *query, int column, const char *type)
{
	return text_is(text_of(sqlite3_column_decltype(query, column)), type);
}

/* After the last sqlite3_step(). */
static inline int result_status(sqlite3_stmt *query, struct error *err)
{
	return sqlite3_reset(query) ? database_error(sqlite3_db_handle(query), err) : 0;
}

#endif

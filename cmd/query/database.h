/* SPDX-License-Identifier: MIT */
/* The tables of many captures in SQLite. */
#ifndef QUERY_DATABASE_H
#define QUERY_DATABASE_H

#include <sqlite3.h>

#include "query/batch.h"

/* Declared types that say more than how a value is stored. */
#define DECLARED_TIME "CLOCK INTEGER"
#define DECLARED_BOOL "BOOLEAN"
#define DECLARED_JSON "JSON TEXT"

/*
 * An empty database without a journal; "" is a temporary one, which spills to disk.
 * sqlite3_close() it after a failure too.
 */
int database_open(const char *path, sqlite3 **out, struct error *err);

/* Describes SQLite's last failure. */
int database_error(sqlite3 *db, struct error *err);

/* Makes all tables, compiles a user's query, and marks the tables that it names as wanted. */
int database_prepare(sqlite3 *db, struct schema *schema, const char *sql, sqlite3_stmt **out,
		     struct error *err);

/* Fills the wanted tables, which must exist. */
int database_load(sqlite3 *db, struct batch *batch, struct error *err);

/* Writes a database of the wanted tables. An earlier file is replaced once the new is whole. */
int database_save(const char *path, struct batch *batch, struct error *err);

#endif

/* SPDX-License-Identifier: MIT */
/* A folder of tables for other engines: FOLDER/TABLE/CAPTURE.jsonl.zst. */
#ifndef QUERY_DATA_SET_H
#define QUERY_DATA_SET_H

#include "query/batch.h"

/* Adds the files that the wanted tables lack. Several processes may do so at once. */
int data_set_add(const char *folder, struct batch *batch, struct error *err);

/* Makes the folders of the wanted tables, and the files that give their columns' types. */
int data_set_describe(const char *folder, const struct schema *schema, struct error *err);

#define DATA_SET_EXTENSION ".jsonl.zst"

#endif

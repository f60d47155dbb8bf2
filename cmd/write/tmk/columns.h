/* SPDX-License-Identifier: MIT */
/* Gathers events into the columns of one .tmk chunk. */
#ifndef WRITE_TMK_COLUMNS_H
#define WRITE_TMK_COLUMNS_H

#include "format/tmk.h"
#include "trace/batch.h"
#include "write/tmk/definitions.h"

#define CHUNK_TEMPLATES 8192

/*
 * A template is told by the bytes of struct event from kind to stack, and the first of its
 * union.
 */
#define KEY_HEAD_WORDS 3
#define KEY_UNION_WORDS 3

struct template_key {
	u64 head[KEY_HEAD_WORDS];
	u64 attributes[KEY_UNION_WORDS];
	u64 sizes; /* see sizes_of() */
	u64 cost_mask;
};

struct chunk_template {
	struct template_key key;
	u32 bytes_at; /* in the column of templates */
	u32 values_at; /* in last_values */
	u16 number;
	struct chunk_template *successor; /* what followed it last time, and so is the best guess */
};

struct columns {
	struct definitions *definitions;
	struct buf bytes[TMK_COLUMN_COUNT];
	u32 event_count;
	u64 chunk_serial; /* from 1 */

	s64 last_ns;
	VEC(u64) last_values;
	u64 attribute_masks[EVENT_KIND_COUNT][KEY_UNION_WORDS];
	struct chunk_template *last_template;
	u32 template_count;
	struct chunk_template templates[CHUNK_TEMPLATES];
	u16 slots[4 * CHUNK_TEMPLATES]; /* a hash table of template numbers */
};

void columns_init(struct columns *columns, struct definitions *definitions);

/* Returns whether the chunk is now full. */
bool columns_add(struct columns *columns, const struct event *event);

/* The same. It takes occurrences off the batch until that is empty or the chunk is full. */
bool columns_add_batch(struct columns *columns, struct event_batch *batch);

void columns_clear(struct columns *columns);
void columns_release(struct columns *columns);

#endif

/* SPDX-License-Identifier: MIT */
/* Gathers events into the columns of one .tmk chunk. */
#ifndef WRITE_TMK_COLUMNS_H
#define WRITE_TMK_COLUMNS_H

#include "format/tmk.h"
#include "write/tmk/definitions.h"

#define CHUNK_SHAPES 8192

/* A shape is told by the bytes of struct event from kind to stack, and the first of its union. */
#define KEY_HEAD_WORDS 3
#define KEY_UNION_WORDS 3

struct shape_key {
	u64 head[KEY_HEAD_WORDS];
	u64 attributes[KEY_UNION_WORDS];
	u64 sizes; /* of its bytes and values */
	u64 cost_mask;
};

struct shape {
	struct shape_key key;
	u32 bytes_at; /* in the column of shapes */
	u32 values_at; /* in last_values */
	u16 number;
	struct shape *successor; /* what followed it last time, and so is the best guess */
};

struct columns {
	struct definitions *definitions;
	struct buf bytes[TMK_COLUMN_COUNT];
	u32 event_count;

	s64 last_ns;
	VEC(u64) last_values;
	u64 attribute_masks[EVENT_KIND_COUNT][KEY_UNION_WORDS];
	struct shape *last_shape;
	u32 shape_count;
	struct shape shapes[CHUNK_SHAPES];
	u16 slots[4 * CHUNK_SHAPES]; /* a hash table of shape numbers */
};

void columns_init(struct columns *columns, struct definitions *definitions);

/* Returns whether the chunk is now full. */
bool columns_add(struct columns *columns, const struct event *event);
void columns_clear(struct columns *columns);
void columns_release(struct columns *columns);

#endif

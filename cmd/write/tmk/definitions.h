/* SPDX-License-Identifier: MIT */
/* Gives things their numbers in a .tmk file, defining each when it is first used. */
#ifndef WRITE_TMK_DEFINITIONS_H
#define WRITE_TMK_DEFINITIONS_H

#include "trace/trace.h"

struct numbering {
	VEC(u32) numbers; /* by the trace's id; 0 until it is defined */
	u32 count;
};

/* Zero it and set trace. */
struct definitions {
	struct trace *trace;
	struct buf pending; /* the next chunk of definitions */

	struct buf body;
	struct numbering strings, sites, stacks, buffers, kernels, types;
	VEC(bool) prints_symbols; /* by record type */
	VEC(bool) has_printk_formats; /* by kernel */
	struct map symbols; /* those defined, by kernel and address */

	/* As they were when last defined. */
	VEC(struct meta) meta;
	struct cost_column cost_columns[COST_COLUMNS_MAX];
	size_t note_count;
	bool truncated, has_numbers_warning;
};

/* 0 stays 0. */
u32 define_string(struct definitions *self, str_id id);
u32 define_site(struct definitions *self, u32 id);
u32 define_stack(struct definitions *self, u32 id);
u32 define_buffer(struct definitions *self, u16 index);

/* Returns the number of the record's type, and defines all that printing the record needs. */
u32 define_record(struct definitions *self, const struct record *record);

/* For the readers that would show a text without its numbers. Harmless to repeat. */
void define_numbers_warning(struct definitions *self);

/* Whatever changed in the trace's meta values, cost columns and notes. */
void define_changes(struct definitions *self);

void definitions_release(struct definitions *self);

#endif

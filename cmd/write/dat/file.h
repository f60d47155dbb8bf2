/* SPDX-License-Identifier: MIT */
/* A trace.dat of version 6 in the making: records of any of the trace's kernels, and new ones. */
#ifndef WRITE_DAT_FILE_H
#define WRITE_DAT_FILE_H

#include "write/dat/pages.h"
#include "write/writer.h"

#define SYNTHETIC_FIELDS_MAX 7

struct synthetic_field {
	const char *declaration;
	u8 size;
	bool is_signed;
};

/* A type of record that we make, with the layout that a 64-bit kernel gives it. */
struct synthetic_type {
	const char *system, *name;
	struct synthetic_field fields[SYNTHETIC_FIELDS_MAX]; /* after the common ones, unpadded */
	const char *print_format;
};

struct file_type {
	const char *system;
	struct buf format;
};

struct dat_file {
	struct conversion *conversion;
	struct trace *trace;
	struct model *model; /* which knows where threads run */
	struct pages pages;
	s64 base_ns; /* subtracted from every time, since none may be negative */

	VEC(struct file_type) types; /* by id in the file; without a system where there is none */
	struct map ids; /* of the types in use, by their record_type or synthetic_type */
	VEC(bool) uses_kernel;
	struct buf record; /* the one being made */
	u64 too_long; /* how many records were cut or left out */
	bool left_out[EVENT_KIND_COUNT];
};

int dat_file_open(struct dat_file *file, struct conversion *conversion);
void dat_file_close(struct dat_file *file);

/* Replaces file->model, which runs once. */
struct model *dat_file_new_model(struct dat_file *file);

/* Takes an EVENT_RECORD or an EVENT_LOST as it is. */
int dat_file_copy(struct dat_file *file, const struct event *event);

/* Makes a record with event's time, CPU, thread and context: start, append each field, add. */
void dat_record_start(struct dat_file *file, const struct synthetic_type *type,
		      const struct event *event);
void dat_record_int(struct dat_file *file, s64 value, size_t size);
int dat_record_add(struct dat_file *file, const struct event *event);

/* Names the kinds of event that are left_out, if any, for which form has no place. */
void dat_warn_of_omissions(struct dat_file *file, const char *form);

/* Where the writer of our markers seems to be. */
u64 dat_marker_address(const struct dat_file *file);

/* Writes the headers, then the pages. */
int dat_file_finish(struct dat_file *file);

#endif

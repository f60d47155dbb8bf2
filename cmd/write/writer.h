/* SPDX-License-Identifier: MIT */
/* An output format. Each is a file here that ends in REGISTER(writers, ...). */
#ifndef WRITE_WRITER_H
#define WRITE_WRITER_H

#include <stdio.h>

#include "base/registry.h"
#include "model/model.h"

#define DEFAULT_MIN_PERCENT 1.0

/* What "tracemark convert" asks of a writer. The capture has been scanned, and trimmed if asked. */
struct conversion {
	struct capture *capture;
	struct trace *trace;
	struct model_options model;
	FILE *out; /* perhaps a pipe; the caller checks it for errors */
	struct error *err;

	const char *weight; /* folded, dot: a column's key, or NULL for self time */
	double min_percent; /* dot */
	bool for_gpuvis; /* trace-dat */
	bool for_speedscope; /* chrome */
};

struct writer {
	const char *name; /* for --to */
	const char *extensions[4]; /* with the dot */
	const char *summary; /* for --help */
	int (*write)(struct conversion *conversion);
	bool copies_events; /* as they were observed, so frames and joined costs play no part */
};

REGISTRY_DECLARE(writers, const struct writer);

/* NULL if there is none. */
const struct writer *writer_find(const char *name);
const struct writer *writer_for_path(const char *path); /* by its extension */

/* For a format that has no place for samples or the stacks of waits. */
void writer_warn_of_stacks(struct trace *trace, const char *format);
void writer_warn_of_lines(struct trace *trace, const char *format); /* for costs by line */

struct export_options {
	bool for_gpuvis;
	void (*say)(const char *message); /* is told what the format left out; may be NULL */
};

/* Reads the whole capture at path, and writes it with the default options otherwise. */
int writer_convert_file(const struct writer *writer, struct export_options how, const char *path,
			FILE *out, struct error *err);

#endif

/* SPDX-License-Identifier: MIT */
/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "report/report.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* A path at which the bytes can be read. There are two, which each call overwrites in turn. */
const char *fuzz_file(struct text bytes);

/* Opens the bytes as a capture; NULL if they are none, or not in the named format. */
struct capture *fuzz_open(const char *format, struct text bytes, struct error *err);

void fuzz_view(struct capture *capture, const struct view *view, const struct view_options *options,
	       struct error *err);

/* Reads the bytes into one view or writer, or explain. Their size chooses, so all get a turn. */
void fuzz_capture(const char *format, struct text bytes);

#endif

/* SPDX-License-Identifier: MIT */
/* Lines that a text reader could not use: all are counted, and the first is quoted. */
#ifndef READ_IO_BAD_LINES_H
#define READ_IO_BAD_LINES_H

#include "read/reader.h"

/* A zeroed one is empty. */
struct bad_lines {
	u64 count;
	u64 first_number;
	char first[96];
};

void bad_lines_add(struct bad_lines *bad, u64 number, struct text line);

/* Warns, if there were any. Call it after a whole pass, so that each pass says the same. */
void bad_lines_report(const struct bad_lines *bad, struct source *source);

/* The same for lines above the first event, which deserve only a note. */
void bad_lines_note_titles(const struct bad_lines *titles, struct source *source);

#endif

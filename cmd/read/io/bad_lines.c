// SPDX-License-Identifier: MIT
#include "read/io/bad_lines.h"

#include <stdio.h>

#define ELLIPSIS "..."

void bad_lines_add(struct bad_lines *bad, u64 number, struct text line)
{
	size_t room = sizeof(bad->first) - sizeof(ELLIPSIS);

	if (bad->count++)
		return;
	bad->first_number = number;
	snprintf(bad->first, sizeof(bad->first), "%.*s%s", (int)min(line.len, room), line.ptr,
		 line.len > room ? ELLIPSIS : "");
}

void bad_lines_report(const struct bad_lines *bad, struct source *source)
{
	if (bad->count == 1)
		trace_warn(source->trace, "%s: 1 line could not be read: line %llu, \"%s\"",
			   source->input->name, bad->first_number, bad->first);
	else if (bad->count)
		trace_warn(source->trace,
			   "%s: %llu lines could not be read; the first is line %llu, \"%s\"",
			   source->input->name, bad->count, bad->first_number, bad->first);
}

void bad_lines_note_titles(const struct bad_lines *titles, struct source *source)
{
	if (titles->count)
		trace_note(source->trace,
			   "skipped %llu line(s) above the first event, from line %llu: \"%s\"",
			   titles->count, titles->first_number, titles->first);
}

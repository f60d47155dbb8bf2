/* SPDX-License-Identifier: MIT */
/* What --probe takes. */
#ifndef RECORD_PROBE_SPEC_H
#define RECORD_PROBE_SPEC_H

#include "base/error.h"
#include "base/text.h"

#define TEXT_ARGUMENT_GUESSED (-1)

/* The texts point into the string that was parsed. Those that it lacks are empty. */
struct probe_spec {
	struct text name; /* of the blocks */
	struct text object;
	struct text begin; /* a function, or PROVIDER:BEGIN */

	bool is_usdt;
	struct text provider, end;
	s32 text_argument; /* from 1; 0 for no text */
};

struct probe_options {
	const struct probe_spec *specs;
	size_t count;
	bool force, no_children;
};

int probe_spec_parse(const char *string, struct probe_spec *spec, struct error *err);

#endif

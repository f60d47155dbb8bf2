/* SPDX-License-Identifier: MIT */
/* What callgrind adds to the name of a function. */
#ifndef TRACE_FUNCTION_NAME_H
#define TRACE_FUNCTION_NAME_H

#include <ctype.h>

#include "base/text.h"

/* Callgrind calls a function "name'2" while another call to it is under way. */
static inline bool take_recursion_mark(struct text *name)
{
	size_t len = name->len;

	while (len && isdigit((u8)name->ptr[len - 1]))
		len--;
	if (len == name->len || len < 2 || name->ptr[len - 1] != '\'')
		return false;
	name->len = len - 1;
	return true;
}

#endif

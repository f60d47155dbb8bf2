/* SPDX-License-Identifier: MIT */
/* The parts of a name such as "java.lang.Object.wait" or "std::map<int, a::b>::find(int)". */
#ifndef ANALYZE_QUALIFIED_NAME_H
#define ANALYZE_QUALIFIED_NAME_H

#include "base/buf.h"
#include "base/text.h"

struct qualified_name {
	struct text
		class_name; /* before the last "." or "::" outside brackets; none if there is none */
	struct text method; /* after that, without any parameters */
	struct text both; /* the whole name, without any parameters */
};

struct qualified_name qualified_name_split(struct text name);

/* Appends "std::map<...>::find" for "std::map<int, a::b>::find". */
void put_without_template_arguments(struct buf *out, struct text name);

/* The offset of the first comma outside brackets, or the length of the text. */
size_t find_outer_comma(struct text text);

#endif

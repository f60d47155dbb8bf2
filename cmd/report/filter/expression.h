/* SPDX-License-Identifier: MIT */
/*
 * libtraceevent's filter expressions, and the kernel's "~" for shell patterns.
 * They are evaluated here because libtraceevent 1.7 crashes on many a mistyped
 * one, and trusts the sizes of records.
 */
#ifndef REPORT_FILTER_EXPRESSION_H
#define REPORT_FILTER_EXPRESSION_H

#include "base/strtab.h"

struct operand {
	bool known; /* a comparison with one that is not is false */
	s64 number;
	struct text text; /* no text for a number */
};

struct expression;

/* Returns NULL, and says what is wrong, if it is malformed. */
struct expression *expression_parse(struct text text, const char **problem);
void expression_free(struct expression *expression);

/* The names of the fields that it uses. */
const struct strtab *expression_fields(const struct expression *expression);

/* fields has the value of each, by its id less one. */
bool expression_holds(struct expression *expression, const struct operand *fields);

#endif

/* SPDX-License-Identifier: MIT */
/* A first look at a filter expression. libtraceevent 1.7 crashes on some that are malformed. */
#ifndef REPORT_FILTER_SYNTAX_H
#define REPORT_FILTER_SYNTAX_H

#include "base/text.h"
#include "base/vec.h"

typedef VEC(struct text) text_list;

/* Returns what is wrong with it, or NULL. Adds the names of the fields that it uses to fields. */
const char *filter_syntax_check(struct text expression, text_list *fields);

#endif

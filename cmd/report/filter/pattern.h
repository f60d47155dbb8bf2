/* SPDX-License-Identifier: MIT */
/* The regular expressions of filters, which ignore case as libtraceevent's do. */
#ifndef REPORT_FILTER_PATTERN_H
#define REPORT_FILTER_PATTERN_H

#include <regex.h>
#include <stdbool.h>

/* Returns what is wrong with the pattern, or NULL; only then does regex need regfree(). */
const char *pattern_compile(regex_t *regex, const char *pattern, bool is_extended);

#endif

/* SPDX-License-Identifier: MIT */
/* Quantities as people write and read them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/types.h"

/* Returned by value so that a call can be an argument: format_duration(ns).text. */
struct formatted {
	char text[32];
};

struct formatted format_duration(s64 ns); /* 48.2 ms */
struct formatted format_bytes(s64 bytes); /* 1.50 MiB */
struct formatted format_count(s64 count); /* 1,234,567 */
struct formatted format_timestamp(s64 ns); /* 5.380461000, in seconds */

/* "20ms", "1.5 s", "-3us", "2m"; ns, µs, min and h too. Only 0 may go without a unit. */
bool parse_duration(const char *string, s64 *ns);

/* "10%" or "10" gives 10.0. */
bool parse_percent(const char *string, double *percent);

s64 monotonic_ns(void);

/* What our time namespace adds to the kernel's clock. Once it is set, monotonic_ns() takes it off. */
extern s64 monotonic_offset_ns;

#endif

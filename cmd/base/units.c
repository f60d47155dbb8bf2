// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"

/* A few of these can be added without overflow. */
#define DURATION_MAX_NS (1LL << 61)

struct unit {
	const char *name;
	s64 size;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", NSEC_PER_USEC },
	{ "ms", NSEC_PER_MSEC },
	{ "s", NSEC_PER_SEC },
	/* The rest are read but never printed. */
	{ "µs", NSEC_PER_USEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "min", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC },
};

#define PRINTED_TIME_UNITS 4

static const struct unit byte_units[] = {
	{ "B", 1 },	    { "KiB", 1 << 10 },	  { "MiB", 1 << 20 },
	{ "GiB", 1 << 30 }, { "TiB", 1LL << 40 },
};

/* Three significant digits, in the first unit that needs no more before the point. */
static struct formatted format_scaled(s64 value, const struct unit *units, size_t count)
{
	const struct unit *unit = units;
	struct formatted out;
	double scaled;
	int decimals;

	while (unit < units + count - 1 && fabs((double)value / (double)unit->size) >= 999.5)
		unit++;
	scaled = (double)value / (double)unit->size;
	decimals = unit == units ? 0 : (fabs(scaled) < 99.95) + (fabs(scaled) < 9.995);
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, scaled, unit->name);
	return out;
}

struct formatted format_duration(s64 ns)
{
	return format_scaled(ns, time_units, PRINTED_TIME_UNITS);
}

struct formatted format_bytes(s64 bytes)
{
	return format_scaled(bytes, byte_units, ARRAY_SIZE(byte_units));
}

struct formatted format_count(s64 count)
{
	struct formatted out;
	char digits[24], *to = out.text;
	int len = snprintf(digits, sizeof(digits), "%lld", count);

	for (int i = 0; i < len; i++) {
		if (i > (count < 0) && (len - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = '\0';
	return out;
}

struct formatted format_timestamp(s64 ns)
{
	struct formatted out;

	snprintf(out.text, sizeof(out.text), "%s%lld.%09lld", ns < 0 ? "-" : "",
		 llabs(ns / NSEC_PER_SEC), llabs(ns % NSEC_PER_SEC));
	return out;
}

/* A plain decimal number; returns what follows it, or no text if there is none. */
static struct text take_decimal(const char *string, long double *value)
{
	char *end;

	*value = strtold(string, &end);
	if (end == string || (size_t)(end - string) > strspn(string, " +-.0123456789eE"))
		return TEXT_NONE;
	return text_trim(text_of(end));
}

bool parse_duration(const char *string, s64 *ns)
{
	long double value;
	struct text suffix = take_decimal(string, &value);

	for (size_t i = 0; suffix.ptr && i < ARRAY_SIZE(time_units); i++) {
		if (!text_is(suffix, time_units[i].name) && (suffix.len || value != 0))
			continue;
		value *= (long double)time_units[i].size;
		if (fabsl(value) > (long double)DURATION_MAX_NS)
			return false;
		*ns = llroundl(value);
		return true;
	}
	return false;
}

bool parse_percent(const char *string, double *percent)
{
	long double value;
	struct text suffix = take_decimal(string, &value);

	if (!suffix.ptr || (suffix.len && !text_is(suffix, "%")) || value < 0 ||
	    !isfinite((double)value))
		return false;
	*percent = (double)value;
	return true;
}

s64 monotonic_offset_ns;

s64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec - monotonic_offset_ns;
}

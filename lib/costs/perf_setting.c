// SPDX-License-Identifier: MIT
#include "lib/costs/perf_setting.h"

#include <stdlib.h>

static uint64_t take_hex(const char **text)
{
	char *end;
	uint64_t number = strtoull(*text, &end, 16);

	*text = end;
	return number;
}

static bool take(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	++*text;
	return true;
}

static void use_generic(struct perf_events *events, uint32_t set, uint32_t core_type)
{
	for (; set; set &= set - 1) {
		int cost = __builtin_ctz(set);

		if (tracemark_perf_generic(cost, core_type, &events->of[cost]))
			events->set |= 1u << cost;
	}
}

static bool parse_core_types(struct perf_setting *setting, uint32_t set, const char *text)
{
	do {
		uint32_t core_type = take(&text, ',') ? (uint32_t)take_hex(&text) : 0;

		use_generic(&setting->hardware[setting->core_kinds++], set, core_type);
	} while (*text == ',' && setting->core_kinds < TRACEMARK_CORE_KINDS_MAX);
	return !*text;
}

static bool take_event(const char **text, struct perf_events *events)
{
	uint64_t cost = take_hex(text), fields[4];

	for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++) {
		if (!take(text, ':'))
			return false;
		fields[i] = take_hex(text);
	}
	/* A later recorder may know more counters. */
	if (cost < TRACEMARK_COST_COUNT) {
		events->set |= 1u << cost;
		events->of[cost] = (struct perf_encoding){ (uint32_t)fields[0], (uint32_t)fields[1],
							   fields[2], fields[3] };
	}
	return take(text, ',');
}

static bool parse_encoded(struct perf_setting *setting, const char *text)
{
	while (*text && setting->core_kinds < TRACEMARK_CORE_KINDS_MAX) {
		if (take(&text, ';'))
			setting->core_kinds++;
		else if (!take_event(&text, &setting->hardware[setting->core_kinds]))
			return false;
	}
	return !*text;
}

bool tracemark_perf_setting_parse(struct perf_setting *setting, const char *generic,
				  const char *encoded)
{
	uint32_t set = (uint32_t)take_hex(&generic) & TRACEMARK_COSTS_ALL;
	bool parsed = encoded ? parse_encoded(setting, encoded) :
				parse_core_types(setting, set & ~TRACEMARK_COSTS_SOFTWARE, generic);

	use_generic(&setting->software, set & TRACEMARK_COSTS_SOFTWARE, 0);
	setting->set = setting->software.set;
	for (unsigned int kind = 0; kind < setting->core_kinds; kind++)
		setting->set |= setting->hardware[kind].set;
	return parsed && setting->set;
}

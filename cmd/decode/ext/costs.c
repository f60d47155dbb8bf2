// SPDX-License-Identifier: MIT
/* The library's counter readings, which lib/protocol/ext_costs.h describes. */
#include "decode/decoder.h"
#include "trace/cost_names.h"

/*
 * On a hybrid CPU each kind of core is read at a slightly different moment, so
 * the running times need not add up to the enabled time exactly.
 */
#define HYBRID_SLACK_NS (100 * NSEC_PER_USEC)

struct cost_decoder {
	u8 column_plus_1[TRACEMARK_COST_COUNT];
};

/* What share of an interval the hardware counters saw. */
struct coverage {
	u32 none, partial; /* sets of counters */
	double scale;
};

static struct coverage coverage_of(u64 core_kinds, u64 enabled_ns, u64 running_ns)
{
	struct coverage coverage = { .scale = 1 };

	if (running_ns >= enabled_ns)
		return coverage;
	if (!running_ns)
		coverage.none = TRACEMARK_COSTS_ALL;
	if (!running_ns || core_kinds <= 1 || enabled_ns - running_ns > HYBRID_SLACK_NS)
		coverage.partial = TRACEMARK_COSTS_ALL;
	/* What one kind of core counted says little about the time spent on another. */
	if (core_kinds <= 1 && running_ns)
		coverage.scale = (double)enabled_ns / (double)running_ns;
	return coverage;
}

static u64 scaled(u64 value, double scale)
{
	double estimate = (double)value * scale + 0.5;

	return scale == 1 ? value : estimate < (double)S64_MAX ? (u64)estimate : S64_MAX;
}

/* Negative if there is no room for it. */
static int column_of(struct decoding *decoding, int counter, enum cost_source source)
{
	struct cost_decoder *decoder = decoding->state;
	u8 *known = &decoder->column_plus_1[counter];

	if (!*known)
		*known = (u8)max(counter_column(decoding->trace, counter, source) + 1, 0);
	return *known - 1;
}

static void mark_estimated(struct trace *trace, int column)
{
	if (trace->cost_columns[column].estimated)
		return;
	trace_will_change(trace);
	trace->cost_columns[column].estimated = true;
}

static int decode_counts(struct decoding *decoding, const struct event *ext, u32 header_words,
			 enum cost_source source, struct coverage coverage)
{
	struct event event = event_decoded(ext, EVENT_COSTS);
	const u64 *value = ext->ext.words + header_words;
	u64 set = ext->ext.words[0];
	struct costs costs;

	costs.known = 0;
	/* Counters that a newer library adds come last, and are passed over. */
	for (set &= TRACEMARK_COSTS_ALL; set; set &= set - 1, value++) {
		int counter = __builtin_ctzll(set);
		bool software = BIT(counter) & TRACEMARK_COSTS_SOFTWARE;
		int column = column_of(decoding, counter, source);

		if (column < 0)
			continue;
		if (!software && (coverage.partial & BIT(counter)))
			mark_estimated(decoding->trace, column);
		if (!software && (coverage.none & BIT(counter)))
			continue;
		costs.value[column] = software ? *value : scaled(*value, coverage.scale);
		costs.known |= BIT(column);
	}
	event.costs = &costs;
	return costs.known ? sink_put(decoding->next, &event) : 0;
}

static bool has_values(const struct event *ext, u32 header_words)
{
	return ext->ext.count >= header_words &&
	       ext->ext.count - header_words >= (u32)__builtin_popcountll(ext->ext.words[0]);
}

static struct coverage coverage_of_counted(const struct event *ext)
{
	const u64 *words = ext->ext.words;
	struct coverage coverage = coverage_of(words[1], words[2], words[3]);
	u32 trailer = TRACEMARK_COUNTED_HEADER_WORDS + (u32)__builtin_popcountll(words[0]);

	if (ext->ext.count >= trailer + TRACEMARK_COUNTED_TRAILER_WORDS) {
		coverage.partial |= (u32)words[trailer];
		coverage.none |= (u32)words[trailer + 1];
	}
	return coverage;
}

static int decode_costs(struct decoding *decoding, const struct event *ext)
{
	const u64 *words = ext->ext.words;
	u32 kind = ext->ext.kind;

	if (kind == TRACEMARK_EXT_SIMULATED && has_values(ext, 1))
		return decode_counts(decoding, ext, 1, COST_SIMULATED, coverage_of(1, 0, 0));
	if (kind == TRACEMARK_EXT_COUNTED && has_values(ext, TRACEMARK_COUNTED_HEADER_WORDS))
		return decode_counts(decoding, ext, TRACEMARK_COUNTED_HEADER_WORDS, COST_HARDWARE,
				     coverage_of_counted(ext));
	if (kind == TRACEMARK_EXT_UNCOUNTED && ext->ext.count)
		trace_warn(decoding->trace,
			   "some costs are missing: a thread could not read its counters (%s)",
			   strerror((u8)words[0]));
	else
		trace_warn(decoding->trace, "some costs are missing: a counter reading is damaged");
	return 0;
}

static const struct ext_decoder cost_decoder = {
	.first_kind = TRACEMARK_EXT_SIMULATED,
	.last_kind = TRACEMARK_EXT_UNCOUNTED,
	.decode = decode_costs,
	.state_size = sizeof(struct cost_decoder),
};
REGISTER(ext_decoders, cost_decoder);

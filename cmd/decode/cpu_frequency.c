// SPDX-License-Identifier: MIT
/* The changes of a CPU's clock. */
#include "decode/decoder.h"

enum { KHZ, CPU };

static int decode_frequency(struct decoding *decoding, const struct event *raw,
			    const struct field *fields, int variant)
{
	struct event event = event_decoded(raw, EVENT_FREQUENCY);
	u64 cpu = (u64)field_int(&raw->record, fields[CPU]);

	if (!fields[CPU].present || cpu >= LIMIT_CPUS)
		return 0;
	event.frequency.cpu = (s32)cpu;
	event.frequency.khz = (u32)field_int(&raw->record, fields[KHZ]);
	return sink_put(decoding->next, &event);
}

static const struct record_rule rules[] = {
	{ "power", "cpu_frequency", { "state", "cpu_id" }, decode_frequency },
	{ 0 },
};

static const struct record_decoder frequency_decoder = { rules };
REGISTER(record_decoders, frequency_decoder);

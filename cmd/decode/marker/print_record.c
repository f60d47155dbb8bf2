// SPDX-License-Identifier: MIT
/* The record that a write to trace_marker makes. */
#include "decode/decoder.h"

static int decode_print(struct decoding *decoding, const struct event *raw, const struct field *buf,
			int variant)
{
	struct text text = field_text(&raw->record, *buf);

	/* Some vendors' drivers have a tracing_mark_write of their own, with other fields. */
	if (unlikely(!text.ptr))
		return 0;
	while (text.len && text.ptr[text.len - 1] == '\n')
		text.len--;
	return decode_marker(decoding, raw, text);
}

/*
 * The kernel's text names a marker after the function that wrote it, or "0" without symbols.
 * Vendors' drivers give those names to tracepoints, each in its own system, to pass for markers.
 */
static const struct record_rule rules[] = {
	{ "ftrace", "print", { "buf" }, decode_print },
	{ ANY_SYSTEM, "tracing_mark_write", { "buf" }, decode_print },
	{ ANY_SYSTEM, "0", { "buf" }, decode_print },
	{ 0 },
};

static const struct record_decoder print_decoder = { rules };
REGISTER(record_decoders, print_decoder);

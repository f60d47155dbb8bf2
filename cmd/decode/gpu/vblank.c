// SPDX-License-Identifier: MIT
/* The start of a display's vertical blank. */
#include "decode/decoder.h"

enum { CRTC, SEQUENCE };

static int decode_vblank(struct decoding *decoding, const struct event *raw,
			 const struct field *fields, int variant)
{
	struct event event = event_decoded(raw, EVENT_VBLANK);

	if (!fields[CRTC].present)
		return 0;
	event.flags |= EVENT_IN_INTERRUPT;
	event.vblank.crtc = (u32)field_int(&raw->record, fields[CRTC]);
	event.vblank.sequence = (u32)field_int(&raw->record, fields[SEQUENCE]);
	return sink_put(decoding->next, &event);
}

static const struct record_rule rules[] = {
	{ "drm", "drm_vblank_event", { "crtc", "seq" }, decode_vblank },
	{ 0 },
};

static const struct record_decoder vblank_decoder = { rules };
REGISTER(record_decoders, vblank_decoder);

// SPDX-License-Identifier: MIT
#include "decode/gpu/gpu.h"

#include <stdio.h>

#include "decode/interrupt.h"

int gpu_send(struct decoding *decoding, const struct event *raw, struct field id,
	     struct gpu_event gpu)
{
	struct event event = event_decoded(raw, EVENT_GPU);

	if (!id.present)
		return 0;
	flag_idle_as_interrupted(&event);
	event.gpu = gpu;
	event.gpu.seqno = gpu_number(raw, id);
	return sink_put(decoding->next, &event);
}

u64 gpu_number(const struct event *raw, struct field field)
{
	field.is_signed = false;
	return (u64)field_int(&raw->record, field);
}

str_id gpu_string(struct decoding *decoding, const struct event *raw, struct field field)
{
	struct text text = field_text(&raw->record, field);

	return text.len ? trace_intern(decoding->trace, text) : 0;
}

str_id gpu_numbered(struct decoding *decoding, const char *prefix, u64 number)
{
	char name[64];

	snprintf(name, sizeof(name), "%s%llu", prefix, number);
	return trace_intern(decoding->trace, text_of(name));
}

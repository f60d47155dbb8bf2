/* SPDX-License-Identifier: MIT */
/* What the decoders of the GPU families share. model/gpu/gpu.c joins their events into jobs. */
#ifndef DECODE_GPU_GPU_H
#define DECODE_GPU_GPU_H

#include "decode/decoder.h"

/* Sends an event for raw, with the field id as its seqno. Without that field it sends nothing. */
int gpu_send(struct decoding *decoding, const struct event *raw, struct field id,
	     struct gpu_event gpu);

/* A field that counts from zero, whatever sign its format claims. 0 if it is absent. */
u64 gpu_number(const struct event *raw, struct field field);

/* A string field, or 0 if it is absent or a mere pointer. */
str_id gpu_string(struct decoding *decoding, const struct event *raw, struct field field);

/* A name such as "ring2". */
str_id gpu_numbered(struct decoding *decoding, const char *prefix, u64 number);

#endif

/* SPDX-License-Identifier: MIT */
/* Gives a frame the states and the costs that a block has, whatever it is made of. */
#ifndef MODEL_FRAME_METER_H
#define MODEL_FRAME_METER_H

#include "model/model.h"

/* Where no block has this name, it stands for the frames. */
#define FRAME_NAME "frame"

/* Embed a zeroed one. */
struct frame_meter {
	struct observer observer;
	struct map spent; /* by thread index */
	struct map starts; /* of the open frames, by loop */
	struct span span;
};

void frame_meter_observe(struct frame_meter *meter, struct model *model);
void frame_meter_release(struct frame_meter *meter);

/* From frame_end(), for a frame that has an end: its times and costs, as a span's. */
const struct span *frame_meter_read(struct frame_meter *meter, const struct frame *frame);

#endif

/* SPDX-License-Identifier: MIT */
/* The sampler process; protocol.h has the picture. */
#ifndef RECORD_SAMPLE_SAMPLER_H
#define RECORD_SAMPLE_SAMPLER_H

#include "record/feature.h"
#include "record/sample/events.h"
#include "record/sample/protocol.h"

struct sampler_job {
	struct session *session;
	struct sample_target target;
	int socket_fd, pipe_fd;
	struct wait_gap *gap;
};

/* In a new child of the recorder's. It opens the events, and then gives up its privileges. */
__attribute__((noreturn)) void sampler_main(struct sampler_job job);

#endif

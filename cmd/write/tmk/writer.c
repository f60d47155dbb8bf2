// SPDX-License-Identifier: MIT
#include "write/writer.h"

#include "write/tmk/tmk.h"

static int write_tmk(struct conversion *conversion)
{
	struct sink *sink = tmk_writer_open(conversion->trace, conversion->out, conversion->err);
	int ret;

	if (conversion->trace->summary.events > TMK_SEGMENT_EVENTS)
		tmk_writer_add_index(sink, TMK_SEGMENT_EVENTS);
	ret = capture_replay(conversion->capture, REPLAY_RAW, sink);
	if (ret >= 0)
		ret = tmk_writer_finish(sink);
	tmk_writer_close(sink);
	return ret;
}

static const struct writer tmk_writer = {
	.name = "tmk",
	.extensions = { ".tmk" },
	.summary = "tracemark's own format, which holds everything",
	.write = write_tmk,
	.copies_events = true,
};
REGISTER(writers, tmk_writer);

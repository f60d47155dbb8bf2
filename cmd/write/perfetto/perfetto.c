// SPDX-License-Identifier: MIT
/* Perfetto's protobuf trace. It has no clock fields: everything is on the capture's one clock. */
#include "write/perfetto/perfetto.h"

#include "write/tracks/tracks.h"
#include "write/writer.h"

static int perfetto_write(struct conversion *conversion)
{
	struct model *model = model_new(conversion->trace, &conversion->model, conversion->err);
	s64 shift_ns = tracks_shift_ns(conversion->trace);
	struct perfetto_samples *samples;
	struct perfetto_tracks *tracks;
	struct perfetto_sched *sched;
	int ret;

	samples = perfetto_samples_open(model, shift_ns, conversion->out);
	tracks = perfetto_tracks_open(model, shift_ns, conversion->out, samples);
	sched = perfetto_sched_open(model, shift_ns, conversion->out);
	ret = model_run(model, conversion->capture, 0);
	perfetto_sched_close(sched);
	perfetto_tracks_close(tracks);
	perfetto_samples_close(samples);
	model_free(model);
	writer_warn_of_lines(conversion->trace, "a Perfetto trace");
	return ret;
}

static const struct writer perfetto_writer = {
	.name = "perfetto",
	.extensions = { ".pftrace", ".perfetto-trace", ".perfetto" },
	.summary = "for ui.perfetto.dev and trace_processor",
	.write = perfetto_write,
};
REGISTER(writers, perfetto_writer);

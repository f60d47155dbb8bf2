// SPDX-License-Identifier: MIT
/* trace.dat version 6, which every trace-cmd, KernelShark and gpuvis reads. */
#include "base/units.h"
#include "write/dat/dialects.h"

static int write_dat(struct conversion *conversion)
{
	struct trace *trace = conversion->trace;
	struct dat_file file;
	int ret;

	if (trace->summary.first_ns == TIME_UNKNOWN && trace_has(trace, EVENT_PROFILE_SELF)) {
		error_set(conversion->err, -EINVAL,
			  "%s is a profile, and trace.dat holds only timelines", trace->name);
		return error_hint(conversion->err, "convert it to tmk, callgrind or dot");
	}

	ret = dat_file_open(&file, conversion);
	if (ret >= 0)
		ret = conversion->for_gpuvis ? dat_fill_for_gpuvis(&file) :
					       dat_fill_natively(&file);
	if (ret >= 0)
		ret = dat_file_finish(&file);
	if (file.too_long)
		trace_warn(
			trace,
			"%s events were too long for a page of trace.dat, and are cut or left out",
			format_count((s64)file.too_long).text);
	dat_file_close(&file);
	return ret;
}

static const struct writer dat_writer = {
	.name = "trace-dat",
	.extensions = { ".dat" },
	.summary = "version 6, for trace-cmd and KernelShark, or with --gpuvis for gpuvis",
	.write = write_dat,
	.copies_events = true,
};
REGISTER(writers, dat_writer);

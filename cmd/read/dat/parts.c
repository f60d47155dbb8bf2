// SPDX-License-Identifier: MIT
/* The copies of tracefs and procfs files that both versions of trace.dat hold. */
#include "read/dat/dat.h"

static void read_file(struct dat_stream *stream, size_t size_of_size, struct buf *to)
{
	struct text text = dat_take_blob(stream, size_of_size);

	to->len = 0;
	buf_put_text(to, text);
}

static void read_named_file(struct dat_stream *stream, const char *name, struct buf *to)
{
	if (!text_is(dat_take_string(stream), name))
		dat_stream_fail(stream, "the file is damaged");
	read_file(stream, sizeof(u64), to);
}

static void read_headers(struct dat_stream *stream)
{
	struct kernel *kernel = stream->dat->kernel;
	struct record_type page = { .kernel = kernel };
	struct field commit;

	read_named_file(stream, "header_page", &kernel->header_page);
	read_named_file(stream, "header_event", &kernel->header_event);

	/* The file's own long size is trace-cmd's, which may have 32 bits on a 64-bit kernel. */
	page.format = buf_text(&kernel->header_page);
	commit = field_find(&page, "commit");
	if (commit.size == sizeof(u32) || commit.size == sizeof(u64))
		kernel->long_size = (u8)commit.size;
}

static void read_system(struct dat_stream *stream, struct text system)
{
	u64 count = dat_take_uint(stream, sizeof(u32));

	for (; count && !stream->error; count--) {
		struct text format = dat_take_blob(stream, sizeof(u64));

		/* A run of zeroes would otherwise pass for millions of formats. */
		if (!format.len)
			dat_stream_fail(stream, "the file is damaged");
		else if (!kernel_add_type(stream->dat->kernel, system, format))
			stream->dat->bad_formats++;
	}
}

static void read_systems(struct dat_stream *stream)
{
	struct trace *trace = stream->dat->source->trace;
	u64 count = dat_take_uint(stream, sizeof(u32));

	if (count > UINT16_MAX)
		dat_stream_fail(stream, "the file is damaged");
	for (; count && !stream->error; count--)
		read_system(stream,
			    trace_text(trace, trace_intern(trace, dat_take_string(stream))));
}

void dat_read_part(struct dat_stream *stream, enum dat_option part)
{
	struct dat *dat = stream->dat;

	switch (part) {
	case DAT_OPTION_HEADERS:
		read_headers(stream);
		break;
	case DAT_OPTION_FTRACE_FORMATS:
		read_system(stream, text_of("ftrace"));
		break;
	case DAT_OPTION_EVENT_FORMATS:
		read_systems(stream);
		break;
	case DAT_OPTION_KALLSYMS:
		read_file(stream, sizeof(u32), &dat->kernel->kallsyms);
		break;
	case DAT_OPTION_PRINTK:
		read_file(stream, sizeof(u32), &dat->kernel->printk_formats);
		break;
	default:
		read_file(stream, sizeof(u64), &dat->cmdlines);
	}
}

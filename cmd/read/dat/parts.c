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

const struct record_type *dat_add_type(struct dat *dat, u16 id)
{
	const struct trace *trace = dat->source->trace;

	if (id >= dat->formats.count || !dat->formats.items[id].text)
		return NULL;
	return kernel_add_type(dat->kernel, trace_text(trace, dat->formats.items[id].system),
			       strtab_text(&trace->format_files, dat->formats.items[id].text));
}

/* Interned, the formats of many files from one kernel are held once. */
static bool keep_format(struct dat *dat, struct text system, struct text text)
{
	struct trace *trace = dat->source->trace;
	struct dat_format *format;
	struct text name;
	u16 id;

	if (!format_identify(text, &name, &id))
		return false;
	format = vec_at(&dat->formats, id);
	if (format->text)
		return true;
	format->system = trace_intern(trace, system);
	trace_intern(trace, name); /* so that names have ids in the order of the file */
	format->text = strtab_intern(&trace->format_files, text);
	if (!dat->kernel->common_pid.present)
		dat_add_type(dat, id);
	return true;
}

static void read_system(struct dat_stream *stream, struct text system)
{
	u64 count = dat_take_uint(stream, sizeof(u32));

	for (; count && !stream->error; count--) {
		struct text format = dat_take_blob(stream, sizeof(u64));

		/* A run of zeroes would otherwise pass for millions of formats. */
		if (!format.len)
			dat_stream_fail(stream, "the file is damaged");
		else if (!keep_format(stream->dat, system, format))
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

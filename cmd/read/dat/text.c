// SPDX-License-Identifier: MIT
/* Of a latency tracer, trace-cmd saves no records, but the kernel's text. */
#include "read/dat/dat.h"
#include "read/ftrace/parser.h"

#define COPY_BYTES (64 << 10)

static void append(struct dat_stream *stream, struct text text)
{
	struct dat *dat = stream->dat;

	if (!stream->error)
		stream->error =
			input_append(&dat->text_input, text.ptr, text.len, dat->source->err);
}

void dat_copy_text(struct dat_stream *stream, u64 size)
{
	u64 file_size = stream->dat->source->input->size;

	/* The text's own header shows whether any is missing. */
	size = min(size, file_size - min(stream->offset, file_size));
	while (size && !stream->error) {
		struct cursor block = dat_take(stream, min(size, COPY_BYTES));

		size -= cursor_left(&block);
		append(stream, cursor_text(&block, cursor_left(&block)));
	}
}

void dat_unpack_text(struct dat_stream *stream)
{
	for (u64 count = dat_take_uint(stream, sizeof(u32)); count && !stream->error; count--) {
		u64 start = stream->offset, packed_size = dat_take_uint(stream, sizeof(u32));

		stream->offset = start;
		dat_stream_unpack(stream);
		append(stream, buf_text(&stream->window));
		stream->offset = start + 2 * sizeof(u32) + packed_size;
		stream->unpacked = false;
		stream->window.len = 0;
	}
}

int dat_open_text(struct dat *dat)
{
	struct source *outer = dat->source;

	dat->text = (struct source){ &dat->text_input, outer->trace, outer->err };
	return ftrace_text_reader.open(&dat->text);
}

void dat_close_text(struct dat *dat)
{
	if (dat->text.state)
		ftrace_text_reader.close(&dat->text);
	input_close(&dat->text_input);
}

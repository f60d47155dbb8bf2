/* SPDX-License-Identifier: MIT */
/* What the parts of the trace.dat reader share. */
#ifndef READ_DAT_DAT_H
#define READ_DAT_DAT_H

#include "format/trace_dat.h"
#include "read/dat/clock.h"
#include "read/io/decompress_block.h"
#include "read/reader.h"

#define DAT_PART_COUNT (DAT_OPTION_CMDLINES - DAT_OPTION_HEADERS + 1)

/* Where the sub-buffers of one CPU of one ftrace buffer lie. */
struct dat_cpu {
	s32 cpu;
	u16 buffer;
	u32 page_size;
	u64 offset, size;
	bool packed;
};

/* What the kernel counted for one CPU of one buffer. */
struct dat_stats {
	s64 overwritten;
	s64 refused; /* by a full buffer, or nested too deeply; the pages do not show these */
};

/* Version 6 lists an instance's CPUs apart from its option. */
struct dat_instance {
	u16 buffer;
	u64 offset;
};

/* A file holds thousands and uses a few, so each becomes a type only at its first record. */
struct dat_format {
	str_id system;
	str_id text; /* in trace->format_files */
};

struct dat {
	struct source *source;
	struct kernel *kernel;
	int version;
	struct unpacker unpacker;
	struct dat_clock clock;
	VEC(struct dat_cpu) cpus;
	struct buf cmdlines, tgids; /* lines of "tid name" and of "tid pid" */
	VEC(struct dat_format) formats; /* by id */
	u64 bad_formats;

	/* From the options. */
	VEC(struct dat_instance) instances;
	u64 part_offsets[DAT_PART_COUNT];
	u64 next_options;
	struct map stats; /* struct dat_stats by buffer and CPU */
	u16 stats_buffer; /* that the next statistics are about */
	bool has_clock_option, has_buffer, has_text;
	u64 text_offset; /* of its section, in version 7 */

	/* A latency tracer's text, which is read if there is no buffer. */
	struct input text_input;
	struct source text;
};

/*
 * Reads forward through the file, or through a section that was unpacked into window.
 * Like a cursor, it gives zeroes once it has failed.
 */
struct dat_stream {
	struct dat *dat;
	const char *subject; /* what is being read, for messages */
	u64 offset;
	struct buf window; /* what was last taken from the file, or the whole section */
	bool unpacked;
	int error; /* -errno, described in the source's error */
};

/* The bytes last until the next call. */
struct cursor dat_take(struct dat_stream *stream, u64 size);
u64 dat_take_uint(struct dat_stream *stream, size_t size);
struct text dat_take_string(struct dat_stream *stream);
struct text dat_take_blob(struct dat_stream *stream, size_t size_of_size);
void dat_stream_fail(struct dat_stream *stream, const char *problem);

/* The stream takes the next bytes from a compressed block that lies at its offset. */
void dat_stream_unpack(struct dat_stream *stream);

/* Everything but the events. */
int dat_read_headers(struct dat *dat);

/* The byte order, the size of a long and the page size. */
void dat_read_machine(struct dat_stream *stream);

/* One of the parts from DAT_OPTION_HEADERS to DAT_OPTION_CMDLINES. */
void dat_read_part(struct dat_stream *stream, enum dat_option part);

/* Makes the type for an id that the kernel lacks; NULL if the file has no format for it. */
const struct record_type *dat_add_type(struct dat *dat, u16 id);

/* Options, up to the one that ends them. */
void dat_read_options(struct dat_stream *stream);
void dat_set_clock(struct dat *dat, struct text trace_clock);
void dat_add_cpu(struct dat_stream *stream, struct dat_cpu cpu);
bool dat_page_size_valid(u64 size);

/* Both add to text_input from the stream's offset on: plain bytes, or compressed chunks. */
void dat_copy_text(struct dat_stream *stream, u64 size);
void dat_unpack_text(struct dat_stream *stream);
int dat_open_text(struct dat *dat);
void dat_close_text(struct dat *dat);

/* One pass over the records of every CPU. A step returns what a reader's does. */
struct dat_records *dat_records_open(struct dat *dat);
int dat_records_step(struct dat_records *records, struct sink *sink);
void dat_records_close(struct dat_records *records);

#endif

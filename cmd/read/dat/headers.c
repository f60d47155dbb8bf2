// SPDX-License-Identifier: MIT
/*
 * The layouts of trace.dat: version 6 is a sequence, and version 7 sections that options
 * point to.
 */
#include "read/dat/dat.h"

#define PAGE_SIZE_MIN 256
#define OPTION_SECTIONS_MAX (2 * LIMIT_CPUS)

static const char *const part_names[DAT_PART_COUNT] = {
	"buffer headers", "ftrace formats", "event formats",
	"kernel symbols", "printk formats", "thread names",
};

struct section {
	u16 id, flags;
	u64 size;
};

bool dat_page_size_valid(u64 size)
{
	return size >= PAGE_SIZE_MIN && size <= DAT_PAGE_SIZE_MAX && !(size & (size - 1));
}

void dat_add_cpu(struct dat_stream *stream, struct dat_cpu cpu)
{
	if (cpu.cpu < 0 || cpu.cpu >= LIMIT_CPUS || stream->dat->cpus.count >= 2 * LIMIT_CPUS)
		dat_stream_fail(stream, "there are CPUs beyond the limit of 8,192");
	if (cpu.size && !stream->error)
		vec_push(&stream->dat->cpus, cpu);
}

static void read_version(struct dat_stream *stream)
{
	struct error *err = stream->dat->source->err;
	struct text text = dat_take_string(stream);
	u64 version;

	if (!text_take_u64(&text, &version) || text.len) {
		dat_stream_fail(stream, "the file is damaged");
	} else if (version != 6 && version != 7) {
		error_set(err, -ENOTSUP, "this is trace.dat version %llu; 6 and 7 can be read",
			  version);
		stream->error = error_hint(err, "try \"trace-cmd convert --file-version 7\"");
	} else {
		stream->dat->version = (int)version;
	}
}

void dat_read_machine(struct dat_stream *stream)
{
	struct kernel *kernel = stream->dat->kernel;
	u64 byte_order = dat_take_uint(stream, sizeof(u8));
	u64 long_size = dat_take_uint(stream, sizeof(u8));
	u64 page_size;

	kernel->big_endian = byte_order;
	page_size = dat_take_uint(stream, sizeof(u32));
	if (byte_order > 1 || (long_size != sizeof(u32) && long_size != sizeof(u64)) ||
	    !dat_page_size_valid(page_size)) {
		dat_stream_fail(stream,
				"there is an impossible byte order, long size or page size");
		return;
	}
	kernel->long_size = (u8)long_size;
	kernel->page_size = (u32)page_size;
}

static void read_v6_cpus(struct dat_stream *stream, u16 buffer, u32 count)
{
	for (u32 i = 0; i < count && !stream->error; i++) {
		struct dat_cpu cpu = { (s32)i, buffer, stream->dat->kernel->page_size };

		cpu.offset = dat_take_uint(stream, sizeof(u64));
		cpu.size = dat_take_uint(stream, sizeof(u64));
		dat_add_cpu(stream, cpu);
	}
}

/* Turns a failure that leaves something to read into a warning. */
static void carry_on(struct dat_stream *stream)
{
	struct source *source = stream->dat->source;

	if (stream->error != -EBADMSG)
		return;
	source_damaged(source, "%s", source->err->message);
	stream->error = 0;
}

static void read_v6_instances(struct dat_stream *stream, u32 cpu_count)
{
	stream->subject = "list of an instance's CPUs";
	vec_for_each(instance, &stream->dat->instances) {
		stream->offset = instance->offset;
		if (!text_is(dat_take_string(stream), DAT_TAG_FLYRECORD))
			dat_stream_fail(stream, "the file is damaged");
		read_v6_cpus(stream, instance->buffer, cpu_count);
		if (stream->error)
			break;
	}
	carry_on(stream);
}

static void read_v6(struct dat_stream *stream)
{
	struct dat *dat = stream->dat;
	struct text tag;
	u32 cpu_count;

	for (int i = 0; i < DAT_PART_COUNT && !stream->error; i++) {
		stream->subject = part_names[i];
		dat_read_part(stream, DAT_OPTION_HEADERS + i);
	}

	stream->subject = "options";
	cpu_count = (u32)dat_take_uint(stream, sizeof(u32));
	if (cpu_count > LIMIT_CPUS)
		dat_stream_fail(stream, "there are CPUs beyond the limit of 8,192");
	tag = dat_take_string(stream);
	if (text_is(tag, DAT_TAG_OPTIONS)) {
		dat_read_options(stream);
		tag = dat_take_string(stream);
	}
	dat->has_text = text_is(tag, DAT_TAG_LATENCY);
	if (dat->has_text) {
		dat_copy_text(stream, UINT64_MAX);
		return;
	}

	stream->subject = "list of CPUs";
	dat->has_buffer = text_is(tag, DAT_TAG_FLYRECORD);
	if (!dat->has_buffer)
		dat_stream_fail(stream, "the file is damaged");
	read_v6_cpus(stream, 0, cpu_count);
	if (dat->has_clock_option)
		dat_set_clock(dat, dat_take_blob(stream, sizeof(u64)));
	if (!stream->error)
		read_v6_instances(stream, cpu_count);
}

/* Leaves the stream at the section's first byte in the file. */
static struct section read_section_header(struct dat_stream *stream, u64 offset)
{
	struct section section;

	stream->offset = offset;
	stream->unpacked = false;
	stream->window.len = 0;
	section.id = (u16)dat_take_uint(stream, sizeof(u16));
	section.flags = (u16)dat_take_uint(stream, sizeof(u16));
	dat_take_uint(stream, sizeof(u32)); /* its description */
	section.size = dat_take_uint(stream, sizeof(u64));
	return section;
}

static void enter_section(struct dat_stream *stream, enum dat_option id, u64 offset)
{
	struct section section = read_section_header(stream, offset);

	if (section.id != id || !offset)
		dat_stream_fail(stream, "the file is damaged");
	if (section.flags & DAT_SECTION_COMPRESSED)
		dat_stream_unpack(stream);
}

static void read_compression(struct dat_stream *stream)
{
	struct error *err = stream->dat->source->err;
	struct text name = dat_take_string(stream);

	if (text_is(name, "zstd")) {
		stream->dat->unpacker.packing = PACKING_ZSTD;
	} else if (text_is(name, "zlib")) {
		stream->dat->unpacker.packing = PACKING_ZLIB;
	} else if (!text_is(name, "none") && !stream->error) {
		error_set(err, -ENOTSUP, "unknown compression \"%.*s\"", TEXT_ARGS(name));
		stream->error = error_hint(err, "try \"trace-cmd convert --compression zstd\"");
	}
	dat_take_string(stream); /* the library's version */
}

static void read_v7_options(struct dat_stream *stream)
{
	struct dat *dat = stream->dat;

	stream->subject = "options, which say where the events are";
	for (int count = 0; dat->next_options && !stream->error; count++) {
		u64 offset = dat->next_options;

		dat->next_options = 0;
		enter_section(stream, DAT_OPTION_DONE, offset);
		dat_read_options(stream);
		if (dat->next_options &&
		    (dat->next_options <= offset || count > OPTION_SECTIONS_MAX))
			dat_stream_fail(stream, "there is a loop");
	}
	if (!dat->has_buffer && !dat->has_text)
		dat_stream_fail(stream, "no buffer is listed");
	if (dat->has_buffer)
		carry_on(stream);
}

/*
 * Nothing points to the strings, which trace-cmd writes last, so a cut there shows only
 * this way.
 */
static void check_v7_is_whole(struct dat_stream *stream, u64 offset)
{
	u64 end = stream->dat->source->input->size;
	bool has_strings = false;

	stream->subject = "last sections";
	while (!stream->error && (offset < end || !has_strings)) {
		struct section section = read_section_header(stream, offset);

		if (!section.size || section.size > end - stream->offset)
			dat_stream_fail(stream, "the file is cut short or damaged");
		has_strings |= section.id == DAT_OPTION_STRINGS;
		offset = stream->offset + section.size;
	}
	carry_on(stream);
}

static void read_v7_text(struct dat_stream *stream)
{
	struct section section;

	stream->subject = "latency tracer's text";
	section = read_section_header(stream, stream->dat->text_offset);
	if (section.id != DAT_OPTION_BUFFER_TEXT)
		dat_stream_fail(stream, "the file is damaged");
	if (section.flags & DAT_SECTION_COMPRESSED)
		dat_unpack_text(stream);
	else
		dat_copy_text(stream, section.size);
	if (stream->dat->text_input.size)
		carry_on(stream);
}

static void read_v7(struct dat_stream *stream)
{
	struct dat *dat = stream->dat;
	u64 first_section;

	read_compression(stream);
	dat->next_options = dat_take_uint(stream, sizeof(u64));
	first_section = stream->offset;
	read_v7_options(stream);

	for (int i = 0; i < DAT_PART_COUNT && !stream->error; i++) {
		enum dat_option part = DAT_OPTION_HEADERS + i;
		bool needed = part < DAT_OPTION_KALLSYMS;

		if (!dat->part_offsets[i] && part != DAT_OPTION_HEADERS)
			continue;
		stream->subject = part_names[i];
		enter_section(stream, part, dat->part_offsets[i]);
		dat_read_part(stream, part);
		if (!needed)
			carry_on(stream);
	}
	if (!stream->error && !dat->has_buffer)
		read_v7_text(stream);
	if (!stream->error && !dat->source->trace->truncated)
		check_v7_is_whole(stream, first_section);
}

int dat_read_headers(struct dat *dat)
{
	struct dat_stream stream = { .dat = dat, .subject = "header", .offset = strlen(DAT_MAGIC) };
	struct error *err = dat->source->err;

	read_version(&stream);
	dat_read_machine(&stream);
	if (!stream.error && dat->version == 6)
		read_v6(&stream);
	else if (!stream.error)
		read_v7(&stream);
	buf_release(&stream.window);

	if (stream.error == -EBADMSG)
		return error_hint(err,
				  "no event can be read without that; copy or record it again");
	return stream.error;
}

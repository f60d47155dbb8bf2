// SPDX-License-Identifier: MIT
/* Our own format: a header, then chunks. Reads only go forward, so a live pipe will do. */
#include "base/alloc.h"
#include "read/io/decompress_block.h"
#include "read/reader.h"
#include "read/tmk/tmk.h"

/* No fuzzer gets past a checksum. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CHECKSUMS_MATTER false
#else
#define CHECKSUMS_MATTER true
#endif

struct tmk_reader {
	struct source *source;
	struct tmk_names names;
	struct tmk_events events;
	struct unpacker unpacker;
	struct buf stored, plain;

	u64 start; /* of the chunks that open() left */
	u64 offset; /* of the next chunk */
	u64 defined_until; /* definitions before here were applied by an earlier pass */
	u64 bad_offset; /* of the first chunk that cannot be used, or 0 */
	const char *problem; /* what is wrong with it */
};

struct chunk {
	u64 offset;
	u32 kind;
	u32 plain_size;
};

static enum reader_match tmk_match(struct text head)
{
	return text_take_prefix(&head, TMK_MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

static int reject(struct tmk_reader *self, const struct chunk *chunk, const char *problem)
{
	self->bad_offset = chunk->offset;
	self->problem = problem;
	return 0;
}

/* Returns 1 with the chunk's bytes in self->stored, 0 after reject(), or -errno. */
static int read_chunk(struct tmk_reader *self, struct chunk *chunk)
{
	struct input *input = self->source->input;
	u8 header[TMK_CHUNK_HEADER_BYTES];
	struct cursor fields = cursor_of(header, sizeof(header));
	ssize_t got = input_read(input, self->offset, header, sizeof(header), self->source->err);
	u32 size;

	chunk->offset = self->offset;
	if (got < (ssize_t)sizeof(header))
		return got < 0 ? (int)got : reject(self, chunk, "the file is cut short");
	chunk->kind = cursor_u32(&fields);
	size = cursor_u32(&fields);
	chunk->plain_size = cursor_u32(&fields);
	if (size > LIMIT_CHUNK_BYTES || chunk->plain_size > LIMIT_CHUNK_BYTES)
		return reject(self, chunk, "a chunk is damaged or over the limit of 256 MiB");

	self->offset += sizeof(header);
	if (!input->live && size > input->size - self->offset)
		return reject(self, chunk, "the file is cut short");
	self->stored.len = 0;
	got = input_read(input, self->offset, buf_reserve(&self->stored, size), size,
			 self->source->err);
	if (got < (ssize_t)size)
		return got < 0 ? (int)got : reject(self, chunk, "the file is cut short");
	self->stored.len = size;
	self->offset += size;

	if (cursor_u32(&fields) != tmk_checksum(header, buf_text(&self->stored)) &&
	    CHECKSUMS_MATTER)
		return reject(self, chunk, "a chunk is damaged (its checksum is wrong)");
	return 1;
}

/* No text if it does not unpack. */
static struct text chunk_contents(struct tmk_reader *self, const struct chunk *chunk)
{
	struct text stored = buf_text(&self->stored);

	if (stored.len == chunk->plain_size)
		return stored;
	return unpack(&self->unpacker, stored, chunk->plain_size, &self->plain) ?
		       buf_text(&self->plain) :
		       TEXT_NONE;
}

/* These two return 1, 0 after reject(), or -errno. */
static int use_definitions(struct tmk_reader *self, const struct chunk *chunk)
{
	struct text contents;

	if (chunk->offset < self->defined_until)
		return 1;
	contents = chunk_contents(self, chunk);
	if (!contents.ptr || !tmk_define(&self->names, contents))
		return reject(self, chunk, "a chunk of definitions is malformed");
	self->defined_until = self->offset;
	return 1;
}

static int use_events(struct tmk_reader *self, const struct chunk *chunk, struct sink *sink)
{
	int ret = tmk_send_events(&self->events, chunk_contents(self, chunk), sink);

	if (ret < 0)
		return ret;
	if (self->events.malformed) {
		/* Its first events were sent, and so must be in every pass. */
		self->problem = "a chunk of events is malformed";
		self->offset = chunk->offset;
		return 0;
	}
	return 1;
}

static int read_file_header(struct source *source)
{
	u8 header[TMK_FILE_HEADER_BYTES];
	ssize_t got = input_read(source->input, 0, header, sizeof(header), source->err);
	u64 major;

	if (got < 0)
		return (int)got;
	if (got < (ssize_t)sizeof(header))
		return error_set(source->err, -EBADMSG, "the file is cut short in its header");
	major = load_uint(header + strlen(TMK_MAGIC), sizeof(u16), false);
	if (!major)
		return error_set(source->err, -EBADMSG, "the file is damaged in its header");
	if (major > TMK_MAJOR)
		return error_set(
			source->err, -ENOTSUP,
			"written by a newer tracemark; please update (it has format version %llu, and this one reads up to %d)",
			major, TMK_MAJOR);
	return 0;
}

static int tmk_open(struct source *source)
{
	struct tmk_reader *self = source->state = xnew(struct tmk_reader);
	struct chunk chunk = { 0 };
	int ret = read_file_header(source);

	if (ret < 0)
		return ret;
	self->source = source;
	self->names.trace = source->trace;
	self->events.names = &self->names;
	self->unpacker.packing = PACKING_ZSTD;
	self->offset = TMK_FILE_HEADER_BYTES;

	/* The first chunk has the clock, which must be known before any event is. */
	ret = read_chunk(self, &chunk);
	if (ret > 0 && chunk.kind != TMK_CHUNK_DEFINITIONS)
		ret = reject(self, &chunk, "its definitions are missing");
	if (ret > 0)
		ret = use_definitions(self, &chunk);
	if (!ret)
		return error_set(source->err, -EBADMSG, "%s, before its first event",
				 self->problem);
	self->start = self->offset;
	return min(ret, 0);
}

static int check_nothing_follows(struct tmk_reader *self)
{
	struct source *source = self->source;

	if (!source->input->live && self->offset < source->input->size)
		source_damaged(source, "what follows its end, at byte %llu, is left out",
			       self->offset);
	return 0;
}

static int tmk_read(struct source *source, struct sink *sink)
{
	struct tmk_reader *self = source->state;
	struct chunk chunk = { 0 };
	int ret = 1;

	self->offset = self->start;
	while (ret > 0 && self->offset != self->bad_offset && chunk.kind != TMK_CHUNK_END) {
		ret = read_chunk(self, &chunk);
		if (ret > 0 && chunk.kind == TMK_CHUNK_DEFINITIONS)
			ret = use_definitions(self, &chunk);
		else if (ret > 0 && chunk.kind == TMK_CHUNK_EVENTS)
			ret = use_events(self, &chunk, sink);
	}
	if (ret < 0)
		return ret;

	if (self->events.skipped)
		trace_warn(
			source->trace,
			"%s: some events were written by a newer tracemark and are left out; please update",
			source->input->name);
	if (!self->problem)
		return check_nothing_follows(self);
	source_damaged(source, "%s, at byte %llu", self->problem,
		       self->bad_offset ? self->bad_offset : self->offset);
	return 0;
}

static void tmk_close(struct source *source)
{
	struct tmk_reader *self = source->state;

	if (!self)
		return;
	tmk_events_release(&self->events);
	tmk_names_release(&self->names);
	unpacker_release(&self->unpacker);
	buf_release(&self->stored);
	buf_release(&self->plain);
	free(self);
}

static const struct reader tmk_reader = {
	.name = "tmk",
	.match = tmk_match,
	.open = tmk_open,
	.read = tmk_read,
	.close = tmk_close,
};

REGISTER(readers, tmk_reader);

// SPDX-License-Identifier: MIT
/*
 * Our own format: a header, then chunks. Without a range, reads only go forward, so a live pipe
 * will do.
 */
#include "base/alloc.h"
#include "read/io/decompress_block.h"
#include "read/reader.h"
#include "read/tmk/tmk.h"

struct tmk_reader {
	struct source *source;
	struct tmk_names names;
	u64 start; /* of the chunks that open() left */
	u64 defined_until; /* definitions before here were applied by an earlier pass */
	u64 bad_offset; /* of the first chunk that cannot be used, or 0 */
	const char *problem; /* what is wrong with it */
	bool has_sought_index;
	tmk_index index; /* empty unless it is sound */
};

struct chunk {
	u64 offset;
	u8 header[TMK_CHUNK_HEADER_BYTES];
	u32 kind, size, plain_size, checksum;
};

struct tmk_pass {
	struct tmk_reader *file;
	struct chunk chunk; /* the current one */
	u64 offset; /* of the next */
	size_t segment; /* the index of the current one */
	struct buf stored, plain;
	struct tmk_events events;
};

static enum reader_match tmk_match(struct text head)
{
	return text_take_prefix(&head, TMK_MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

static int reject(struct tmk_pass *pass, const char *problem)
{
	pass->file->bad_offset = pass->chunk.offset;
	pass->file->problem = problem;
	return 0;
}

/* Moves on to the next chunk. Returns 1, 0 after reject(), or -errno. */
static int read_header(struct tmk_pass *pass)
{
	struct input *input = pass->file->source->input;
	struct chunk *chunk = &pass->chunk;
	struct cursor fields = cursor_of(chunk->header, sizeof(chunk->header));
	ssize_t got = input_read(input, pass->offset, chunk->header, sizeof(chunk->header),
				 pass->file->source->err);

	chunk->offset = pass->offset;
	if (got < (ssize_t)sizeof(chunk->header))
		return got < 0 ? (int)got : reject(pass, "the file is cut short");
	chunk->kind = cursor_u32(&fields);
	chunk->size = cursor_u32(&fields);
	chunk->plain_size = cursor_u32(&fields);
	chunk->checksum = cursor_u32(&fields);
	if (chunk->size > LIMIT_CHUNK_BYTES || chunk->plain_size > LIMIT_CHUNK_BYTES)
		return reject(pass, "a chunk is damaged or over the limit of 256 MiB");

	pass->offset += sizeof(chunk->header);
	if (!input->live && chunk->size > input->size - pass->offset)
		return reject(pass, "the file is cut short");
	pass->offset += chunk->size;
	return 1;
}

/* Puts the chunk's bytes in pass->stored. Returns as read_header() does. */
static int read_body(struct tmk_pass *pass)
{
	struct source *source = pass->file->source;
	const struct chunk *chunk = &pass->chunk;
	ssize_t got;

	pass->stored.len = 0;
	got = input_read(source->input, pass->offset - chunk->size,
			 buf_reserve(&pass->stored, chunk->size), chunk->size, source->err);
	if (got < (ssize_t)chunk->size)
		return got < 0 ? (int)got : reject(pass, "the file is cut short");
	pass->stored.len = chunk->size;
	if (chunk->checksum != tmk_checksum(chunk->header, buf_text(&pass->stored)) &&
	    CHECKSUMS_MATTER)
		return reject(pass, "a chunk is damaged (its checksum is wrong)");
	return 1;
}

/* No text if it does not unpack. The unpacker is larger than a small file, so it is not kept. */
static struct text chunk_contents(struct tmk_pass *pass)
{
	struct unpacker unpacker = { PACKING_ZSTD };
	struct text stored = buf_text(&pass->stored);
	bool unpacked;

	if (stored.len == pass->chunk.plain_size)
		return stored;
	unpacked = unpack(&unpacker, stored, pass->chunk.plain_size, &pass->plain);
	unpacker_release(&unpacker);
	return unpacked ? buf_text(&pass->plain) : TEXT_NONE;
}

/* Returns 1, or 0 after reject(). */
static int use_definitions(struct tmk_pass *pass)
{
	struct text contents;

	if (pass->chunk.offset < pass->file->defined_until)
		return 1;
	contents = chunk_contents(pass);
	trace_will_change(pass->file->source->trace);
	if (!contents.ptr || !tmk_define(&pass->file->names, contents))
		return reject(pass, "a chunk of definitions is malformed");
	pass->file->defined_until = pass->offset;
	return 1;
}

static void pass_release(struct tmk_pass *pass)
{
	tmk_events_release(&pass->events);
	buf_release(&pass->stored);
	buf_release(&pass->plain);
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
	struct tmk_reader *file = source->state = xnew(struct tmk_reader);
	struct tmk_pass pass = { .file = file, .offset = TMK_FILE_HEADER_BYTES };
	int ret = read_file_header(source);

	if (ret < 0)
		return ret;
	file->source = source;
	file->names.trace = source->trace;

	/* The first chunk has the clock, which must be known before any event is. */
	ret = read_header(&pass);
	if (ret > 0)
		ret = read_body(&pass);
	if (ret > 0 && pass.chunk.kind != TMK_CHUNK_DEFINITIONS)
		ret = reject(&pass, "its definitions are missing");
	if (ret > 0)
		ret = use_definitions(&pass);
	file->start = pass.offset;
	pass_release(&pass);
	if (!ret)
		return error_set(source->err, -EBADMSG, "%s, before its first event",
				 file->problem);
	return min(ret, 0);
}

/* Empty if any chunk is damaged, so that a range gives what it would without an index. */
static tmk_index find_index(struct source *source)
{
	struct tmk_reader unjudged = { source }; /* a pass will meet any damage, and report it */
	struct tmk_pass pass = { .file = &unjudged, .offset = TMK_FILE_HEADER_BYTES };
	tmk_index index = { 0 };
	size_t outlines = 0;
	u32 checksum = 0;

	while (read_header(&pass) > 0 && read_body(&pass) > 0 && pass.chunk.kind != TMK_CHUNK_END) {
		if (pass.chunk.kind == TMK_CHUNK_INDEX) {
			index = tmk_index_parse(chunk_contents(&pass), checksum, outlines);
			break;
		}
		outlines += pass.chunk.kind == TMK_CHUNK_OUTLINE;
		checksum = tmk_checksum_headers(checksum, pass.chunk.header);
	}
	pass_release(&pass);
	return index;
}

static void tmk_start(struct source *source)
{
	struct tmk_pass *pass = source->pass;

	pass->file = source->state;
	pass->offset = pass->file->start;
	pass->events.names = &pass->file->names;
	if (source->range && !pass->file->has_sought_index) {
		pass->file->index = find_index(source);
		pass->file->has_sought_index = true;
	}
}

/* Returns 1, 0 if no more can be used, or -errno. */
static int next_chunk(struct tmk_pass *pass)
{
	const struct tmk_reader *file = pass->file;
	bool is_outlined = tmk_index_skips(&file->index, pass->segment, file->source->range);
	u32 wanted = is_outlined ? TMK_CHUNK_OUTLINE : TMK_CHUNK_EVENTS;
	int ret;

	if (pass->events.malformed || pass->chunk.kind == TMK_CHUNK_END ||
	    pass->offset == pass->file->bad_offset)
		return 0;
	ret = read_header(pass);
	if (ret <= 0 || (is_outlined && pass->chunk.kind == TMK_CHUNK_EVENTS))
		return ret;
	pass->segment += pass->chunk.kind == TMK_CHUNK_OUTLINE;
	ret = read_body(pass);
	if (ret > 0 && pass->chunk.kind == TMK_CHUNK_DEFINITIONS)
		return use_definitions(pass);
	if (ret > 0 && pass->chunk.kind == wanted)
		tmk_events_load(&pass->events, chunk_contents(pass));
	return ret;
}

static void report_flaws(struct source *source, const struct tmk_pass *pass)
{
	const struct tmk_reader *file = pass->file;

	if (pass->events.skipped)
		trace_warn(
			source->trace,
			"%s: some events were written by a newer tracemark and are left out; please update",
			source->input->name);
	/* Such a chunk is not rejected: its first events were sent, and must be in every pass. */
	if (pass->events.malformed)
		source_damaged(source, "a chunk of events is malformed, at byte %llu",
			       pass->chunk.offset);
	else if (file->problem)
		source_damaged(source, "%s, at byte %llu", file->problem, file->bad_offset);
	else if (!source->input->live && pass->offset < source->input->size)
		source_damaged(source, "what follows its end, at byte %llu, is left out",
			       pass->offset);
}

static int tmk_step(struct source *source)
{
	struct tmk_pass *pass = source->pass;
	int ret;

	if (pass->events.left)
		return tmk_events_send(&pass->events, STEP_RECORDS, source->sink) ?: 1;
	ret = next_chunk(pass);
	if (!ret)
		report_flaws(source, pass);
	return ret;
}

static void tmk_stop(struct source *source)
{
	pass_release(source->pass);
}

static void tmk_close(struct source *source)
{
	struct tmk_reader *file = source->state;

	tmk_names_release(&file->names);
	vec_release(&file->index);
	free(file);
}

static bool tmk_can_run_ahead(const struct source *source)
{
	return true;
}

static const struct reader tmk_reader = {
	.name = "tmk",
	.match = tmk_match,
	.can_run_ahead = tmk_can_run_ahead,
	.open = tmk_open,
	.pass_size = sizeof(struct tmk_pass),
	.start = tmk_start,
	.step = tmk_step,
	.stop = tmk_stop,
	.close = tmk_close,
};

REGISTER(readers, tmk_reader);

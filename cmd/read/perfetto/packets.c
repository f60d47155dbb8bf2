// SPDX-License-Identifier: MIT
#include "read/perfetto/packets.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"

#define READ_BYTES (64 << 10)
#define HEADER_BYTES_MAX 11 /* a key and a length */
#define PACKET_BYTES_MAX (8 << 20)
#define UNPACKED_BYTES_MAX (32 << 20)
#define ZSTD_WINDOW_LOG_MAX 24

/* A run of packets: the file, or what one compressed packet holds. */
struct packet_run {
	ssize_t (*read)(struct packets *packets, char *to, size_t size);
	struct buf window;
	size_t used; /* of the window */
	u64 offset; /* of the window's end */
};

enum packet_status { PACKET_END, PACKET_WHOLE, PACKET_CUT, PACKET_TOO_LARGE, PACKET_NONSENSE };

/* Memory that protobuf-c takes piece by piece, and that the next packet uses again. */
struct packet_memory {
	char *bytes;
	size_t size, used;
	bool ran_out;
};

struct packets {
	struct source *source;
	struct packet_run file, inner;
	struct packet_memory memory;
	u64 packet_offset; /* of the file's current packet */

	/* While inner is being read. */
	bool is_inside, stream_ended;
	struct text compressed; /* what is left of it, in the file's window */
	z_stream zlib;
	ZSTD_DCtx *zstd;

	enum packet_status ending;
	u64 good, too_large, damaged, first_damaged_offset;
};

static ssize_t read_file(struct packets *packets, char *to, size_t size)
{
	struct source *source = packets->source;

	return input_read(source->input, packets->file.offset, to, size, source->err);
}

static ssize_t read_zlib(struct packets *packets, char *to, size_t size)
{
	z_stream *zlib = &packets->zlib;

	zlib->next_out = (Bytef *)to;
	zlib->avail_out = (uInt)size;
	packets->stream_ended = inflate(zlib, Z_NO_FLUSH) == Z_STREAM_END;
	return (ssize_t)(size - zlib->avail_out);
}

static ssize_t read_zstd(struct packets *packets, char *to, size_t size)
{
	ZSTD_inBuffer in = { packets->compressed.ptr, packets->compressed.len };
	ZSTD_outBuffer out = { to, size };

	if (packets->stream_ended)
		return 0;
	packets->stream_ended = !ZSTD_decompressStream(packets->zstd, &out, &in);
	text_skip(&packets->compressed, in.pos);
	return (ssize_t)out.pos;
}

static struct text window_left(const struct packet_run *run)
{
	struct text left = buf_text(&run->window);

	text_skip(&left, run->used);
	return left;
}

/* Makes size bytes available, or as many as there are. */
static int fill(struct packets *packets, struct packet_run *run, size_t size)
{
	struct text left = window_left(run);
	ssize_t got = 1;

	if (likely(left.len >= size))
		return 0;
	if (left.len)
		memmove(run->window.data, left.ptr, left.len);
	run->window.len = left.len;
	run->used = 0;
	while (got && run->window.len < size) {
		size_t wanted = max(size - run->window.len, READ_BYTES);

		got = run->read(packets, buf_reserve(&run->window, wanted), wanted);
		if (got < 0)
			return (int)got;
		run->window.len += (size_t)got;
		run->offset += (u64)got;
	}
	return 0;
}

static int skip_packet(struct packets *packets, struct packet_run *run, u64 size)
{
	while (size) {
		int ret = fill(packets, run, 1);
		size_t step = min(size, window_left(run).len);

		if (ret < 0 || !step)
			return ret ?: PACKET_CUT;
		run->used += step;
		size -= step;
	}
	return PACKET_TOO_LARGE;
}

/* Returns an enum packet_status or -errno. */
static int take_packet(struct packets *packets, struct packet_run *run, struct text *bytes)
{
	int ret = fill(packets, run, HEADER_BYTES_MAX);
	struct text left = window_left(run);
	struct cursor header = cursor_of(left.ptr, left.len);
	u64 size;

	*bytes = text_of("");
	if (ret < 0 || !left.len)
		return ret;
	if (cursor_u8(&header) != (TRACE_PACKET_FIELD << WIRE_TYPE_BITS | WIRE_BYTES))
		return PACKET_NONSENSE;
	size = cursor_varint(&header);
	if (header.overrun)
		return cursor_left(&header) ? PACKET_NONSENSE : PACKET_CUT;
	run->used += left.len - cursor_left(&header);
	if (size > PACKET_BYTES_MAX)
		return skip_packet(packets, run, size);
	ret = fill(packets, run, size);
	left = window_left(run);
	*bytes = (struct text){ left.ptr, min(left.len, size) };
	run->used += bytes->len;
	return ret ?: bytes->len < size ? PACKET_CUT : PACKET_WHOLE;
}

static void start_zlib(struct packets *packets)
{
	z_stream *zlib = &packets->zlib;

	if ((zlib->state ? inflateReset(zlib) : inflateInit(zlib)) != Z_OK)
		alloc_failed();
	zlib->next_in = (const Bytef *)packets->compressed.ptr;
	zlib->avail_in = (uInt)packets->compressed.len;
	packets->inner.read = read_zlib;
}

static void start_zstd(struct packets *packets)
{
	packets->zstd = packets->zstd ?: ZSTD_createDCtx();
	if (!packets->zstd)
		alloc_failed();
	ZSTD_DCtx_reset(packets->zstd, ZSTD_reset_session_only);
	ZSTD_DCtx_setParameter(packets->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_MAX);
	packets->inner.read = read_zstd;
}

/* Goes into the packet if it holds compressed ones. It may be cut short. */
static bool enter_compressed(struct packets *packets, struct text bytes)
{
	struct cursor cursor = cursor_of(bytes.ptr, bytes.len);
	struct wire_field field;

	while (wire_next(&cursor, &field)) {
		if (!field.bytes.len ||
		    (field.number != ZLIB_PACKETS_FIELD && field.number != ZSTD_PACKETS_FIELD))
			continue;
		packets->compressed = field.bytes;
		packets->inner.window.len = packets->inner.used = packets->inner.offset = 0;
		packets->stream_ended = false;
		if (field.number == ZLIB_PACKETS_FIELD)
			start_zlib(packets);
		else
			start_zstd(packets);
		return true;
	}
	return false;
}

static void note_damage(struct packets *packets)
{
	if (!packets->damaged++)
		packets->first_damaged_offset = packets->packet_offset;
}

static int next_inner(struct packets *packets, struct text *bytes)
{
	int status = packets->inner.offset > LIMIT_CHUNK_BYTES ?
			     PACKET_NONSENSE :
			     take_packet(packets, &packets->inner, bytes);

	if (status == PACKET_WHOLE || status == PACKET_TOO_LARGE)
		return status;
	if ((status != PACKET_END || !packets->stream_ended) && packets->ending != PACKET_CUT)
		note_damage(packets);
	packets->is_inside = false;
	return PACKET_END;
}

static int next_outer(struct packets *packets, struct text *bytes)
{
	int status;

	packets->packet_offset = packets->file.offset - window_left(&packets->file).len;
	status = take_packet(packets, &packets->file, bytes);
	if (status < 0 || status == PACKET_TOO_LARGE)
		return status;
	packets->ending = status;
	packets->is_inside = enter_compressed(packets, *bytes);
	return packets->is_inside ? PACKET_END : status;
}

int packets_next(struct packets *packets, struct text *bytes)
{
	while (packets->is_inside || packets->ending == PACKET_WHOLE) {
		int status = packets->is_inside ? next_inner(packets, bytes) :
						  next_outer(packets, bytes);

		if (status < 0 || status == PACKET_WHOLE)
			return min(status, 1);
		packets->too_large += status == PACKET_TOO_LARGE;
	}
	return 0;
}

static void *take_memory(void *data, size_t size)
{
	struct packet_memory *memory = data;
	size_t start = (memory->used + sizeof(u64) - 1) / sizeof(u64) * sizeof(u64);

	if (size > memory->size - start) {
		memory->ran_out = true;
		return NULL;
	}
	memory->used = start + size;
	return memory->bytes + start;
}

static void keep_memory(void *data, void *piece)
{
}

static void resize_memory(struct packet_memory *memory, size_t size)
{
	free(memory->bytes);
	memory->bytes = xmalloc(size);
	memory->size = size;
}

const Pb__TracePacket *packets_unpack(struct packets *packets, struct text bytes)
{
	struct packet_memory *memory = &packets->memory;
	ProtobufCAllocator allocator = { take_memory, keep_memory, memory };
	const Pb__TracePacket *packet;

	for (;;) {
		memory->used = 0;
		memory->ran_out = false;
		packet = pb__trace_packet__unpack(&allocator, bytes.len, (const u8 *)bytes.ptr);
		if (packet || !memory->ran_out || memory->size == UNPACKED_BYTES_MAX)
			break;
		resize_memory(memory, 2 * memory->size);
	}
	if (packet)
		packets->good++;
	else if (memory->ran_out)
		packets->too_large++;
	else
		note_damage(packets);
	return packet;
}

u64 packets_damaged(const struct packets *packets)
{
	return packets->damaged;
}

bool packets_end_early(const struct packets *packets)
{
	return packets->ending != PACKET_END;
}

int packets_report(const struct packets *packets)
{
	struct source *source = packets->source;

	if (!packets->good && packets->ending == PACKET_CUT)
		return error_set(source->err, -EINVAL, "the file is cut short in its first packet");
	if (packets->too_large)
		trace_warn(
			source->trace,
			"%s: packets past the limit of %d MiB, or of %d MiB in memory, were left out: %llu",
			source->input->name, PACKET_BYTES_MAX >> 20, UNPACKED_BYTES_MAX >> 20,
			packets->too_large);
	if (packets->damaged)
		source_damaged(source,
			       "damaged packets were left out: %llu, the first at byte %llu",
			       packets->damaged, packets->first_damaged_offset);
	if (packets->ending == PACKET_CUT)
		source_damaged(source, "the file is cut short, in the packet at byte %llu",
			       packets->packet_offset);
	else if (packets->ending == PACKET_NONSENSE)
		source_damaged(source, "the file is damaged at byte %llu, and was read up to there",
			       packets->packet_offset);
	return 0;
}

struct packets *packets_open(struct source *source)
{
	struct packets *packets = xnew(struct packets);

	packets->source = source;
	packets->file.read = read_file;
	packets->ending = PACKET_WHOLE;
	resize_memory(&packets->memory, READ_BYTES);
	return packets;
}

void packets_close(struct packets *packets)
{
	if (!packets)
		return;
	buf_release(&packets->file.window);
	buf_release(&packets->inner.window);
	free(packets->memory.bytes);
	inflateEnd(&packets->zlib);
	ZSTD_freeDCtx(packets->zstd);
	free(packets);
}

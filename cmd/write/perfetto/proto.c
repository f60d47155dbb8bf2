// SPDX-License-Identifier: MIT
#include "write/perfetto/proto.h"

#include "base/escape.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_LENGTH = 2 };

#define WIRE_TYPE_BITS 3
#define VARINT_BITS 7
#define TRACE_PACKET 1
#define OUR_SEQUENCE 1

static void put_key(struct buf *out, u32 field, enum wire_type type)
{
	buf_put_varint(out, field << WIRE_TYPE_BITS | type);
}

void proto_uint(struct buf *out, u32 field, u64 value)
{
	put_key(out, field, WIRE_VARINT);
	buf_put_varint(out, value);
}

void proto_fixed64(struct buf *out, u32 field, u64 value)
{
	put_key(out, field, WIRE_FIXED64);
	buf_put_le(out, value, sizeof(value));
}

void proto_double(struct buf *out, u32 field, double value)
{
	u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	proto_fixed64(out, field, bits);
}

void proto_string(struct buf *out, u32 field, struct text text)
{
	size_t opened = proto_open(out, field);

	escape_utf8(out, text);
	proto_close(out, opened);
}

/* Most messages are short, so this leaves one byte for the length. */
size_t proto_open(struct buf *out, u32 field)
{
	put_key(out, field, WIRE_LENGTH);
	buf_put_byte(out, 0);
	return out->len;
}

void proto_close(struct buf *out, size_t opened)
{
	size_t size = out->len - opened, extra = 0;

	for (size_t rest = size >> VARINT_BITS; rest; rest >>= VARINT_BITS)
		extra++;
	if (extra) {
		buf_reserve(out, extra);
		memmove(out->data + opened + extra, out->data + opened, size);
	}
	out->len = opened - 1;
	buf_put_varint(out, size);
	out->len += size;
}

size_t packet_open(struct buf *out)
{
	size_t opened = proto_open(out, TRACE_PACKET);

	proto_uint(out, PACKET_SEQUENCE_ID, OUR_SEQUENCE);
	return opened;
}

void packets_flush(struct buf *packets, FILE *out)
{
	if (packets->len)
		fwrite_unlocked(packets->data, 1, packets->len, out);
	packets->len = 0;
}

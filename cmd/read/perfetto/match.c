// SPDX-License-Identifier: MIT
/* Whether a file is a Perfetto trace. */
#include "read/perfetto/packets.h"
#include "read/perfetto/perfetto.h"

/* The format has no magic number. So many packets that make sense are as good as one. */
#define CONVINCING_PACKETS 4

static bool is_packet_field(const struct wire_field *field)
{
	const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(
		&pb__trace_packet__descriptor, (unsigned int)field->number);

	return known || field->number == ZLIB_PACKETS_FIELD || field->number == ZSTD_PACKETS_FIELD;
}

/* Whether it has only fields, and one that we know. A packet that is cut may end in any way. */
static bool looks_like_packet(const struct wire_field *packet)
{
	struct cursor cursor = cursor_of(packet->bytes.ptr, packet->bytes.len);
	struct wire_field field;
	bool is_known = false;
	void *unpacked;

	while (wire_next(&cursor, &field))
		is_known |= is_packet_field(&field);
	if (packet->is_cut)
		return is_known && !cursor_left(&cursor);
	unpacked = wire_unpack(&pb__trace_packet__descriptor, packet->bytes);
	wire_free(unpacked);
	return unpacked && (is_known || packet->bytes.len);
}

static bool has_control_bytes(struct text text)
{
	for (size_t i = 0; i < text.len; i++) {
		if ((u8)text.ptr[i] < '\t')
			return true;
	}
	return false;
}

/* The key of a packet is a line feed, with which text may start too. */
enum reader_match pftrace_match(struct text head)
{
	struct cursor cursor = cursor_of(head.ptr, head.len);
	struct wire_field packet;
	size_t count = 0, length = 0;

	while (count < CONVINCING_PACKETS && wire_next(&cursor, &packet) &&
	       packet.number == TRACE_PACKET_FIELD && packet.bytes.ptr) {
		if (packet.value && !looks_like_packet(&packet))
			break;
		count += packet.value && !packet.is_cut;
		length = head.len - cursor_left(&cursor);
	}
	if (!has_control_bytes((struct text){ head.ptr, length }))
		return MATCH_NONE;
	return count == CONVINCING_PACKETS || (count && length == head.len) ? MATCH_CERTAIN :
									      MATCH_LIKELY;
}

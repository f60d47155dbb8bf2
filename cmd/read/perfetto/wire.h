/* SPDX-License-Identifier: MIT */
/*
 * Between protobuf-c and the rest. It unpacks whole messages that perfetto.proto declares, so
 * a packet that may be cut short, or an event whose fields are known only at run time, is
 * walked with wire_next().
 */
#ifndef READ_PERFETTO_WIRE_H
#define READ_PERFETTO_WIRE_H

#include "base/cursor.h"
#include "perfetto.pb-c.h"
#include "trace/limits.h"

#define WIRE_TYPE_BITS 3
#define WIRE_BYTES PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED

struct wire_field {
	u64 number;
	u64 value;
	struct text bytes; /* no text unless the field has a length */
	bool is_cut; /* bytes is only the start of it */
};

/* False at the end, or with cursor->overrun set at something that is no field. */
static inline bool wire_next(struct cursor *cursor, struct wire_field *field)
{
	u64 key;

	if (!cursor_left(cursor))
		return false;
	key = cursor_varint(cursor);
	*field = (struct wire_field){ .number = key >> WIRE_TYPE_BITS };
	switch (key % BIT(WIRE_TYPE_BITS)) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
		field->value = cursor_varint(cursor);
		break;
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		field->value = cursor_u64(cursor);
		break;
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		field->value = cursor_u32(cursor);
		break;
	case WIRE_BYTES:
		field->value = cursor_varint(cursor);
		field->is_cut = field->value > cursor_left(cursor);
		field->bytes = cursor_text(cursor, min(field->value, cursor_left(cursor)));
		break;
	default:
		cursor->overrun = true;
	}
	return !cursor->overrun;
}

static inline struct text wire_text(ProtobufCBinaryData bytes)
{
	return (struct text){ bytes.data ? (const char *)bytes.data : "",
			      min(bytes.len, LIMIT_TEXT_BYTES) };
}

/* NULL if it is malformed. Free it with wire_free(). */
static inline void *wire_unpack(const ProtobufCMessageDescriptor *type, struct text bytes)
{
	return protobuf_c_message_unpack(type, NULL, bytes.len, (const u8 *)bytes.ptr);
}

static inline void wire_free(void *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}

#endif

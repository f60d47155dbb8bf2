/* SPDX-License-Identifier: MIT */
/*
 * The .tmk format, for its reader and its writer. docs/tmk.md specifies it; no number may
 * change.
 */
#ifndef FORMAT_TMK_H
#define FORMAT_TMK_H

#include "trace/event.h"

#define TMK_MAGIC "\x89TMK\r\n\x1a\n"
#define TMK_MAJOR 1
#define TMK_MINOR 1
#define TMK_MINOR_WITH_NUMBERS 1
#define TMK_FILE_HEADER_BYTES 12 /* the magic, u16 major, u16 minor */

#define TMK_CHUNK_HEADER_BYTES 16 /* u32 each: kind, stored size, plain size, checksum */
#define TMK_CHUNK_EVENTS_MAX (1 << 20)
#define TMK_CHUNK_TEMPLATES_MAX (1 << 14)

enum tmk_chunk {
	TMK_CHUNK_DEFINITIONS = 1,
	TMK_CHUNK_EVENTS = 2,
	TMK_CHUNK_END = 3,
	TMK_CHUNK_OUTLINE = 4,
	TMK_CHUNK_INDEX = 5,
};

/* An entry of the index: about the chunks of events between two outlines. */
struct tmk_segment {
	s64 first_ns, last_ns;
	bool has_outline; /* else it has to be read */
};

enum tmk_definition {
	TMK_STRING = 1,
	TMK_SITE = 2,
	TMK_STACK = 3,
	TMK_BUFFER = 4,
	TMK_KERNEL = 5,
	TMK_RECORD_TYPE = 6,
	TMK_KERNEL_SYMBOL = 7,
	TMK_PRINTK_FORMATS = 8,
	TMK_COST_COLUMN = 9,
	TMK_META = 10,
	TMK_NOTE = 11,
	TMK_TRUNCATED = 12,
};

enum tmk_column {
	TMK_TEMPLATES,
	TMK_CHOICES,
	TMK_TIMES,
	TMK_VALUES,
	TMK_NUMBERS,
	TMK_COLUMN_COUNT
};

/* Which of its optional parts a template has. They follow in this order. */
enum tmk_part {
	TMK_HAS_BYTES = BIT(0),
	TMK_HAS_ATTRIBUTES = BIT(1),
	TMK_HAS_VALUES = BIT(2),
	TMK_HAS_NAME = BIT(3),
	TMK_HAS_SITE = BIT(4),
	TMK_HAS_STACK = BIT(5),
	TMK_HAS_COSTS = BIT(6),
	TMK_HAS_NUMBERS = BIT(7), /* its text is the pattern of a struct split_text */
};

enum tmk_member_type {
	TMK_MEMBER_NUMBER,
	TMK_MEMBER_CHOICE, /* an enum or a bool */
	TMK_MEMBER_STRING,
	TMK_MEMBER_RECORD_TYPE,
	TMK_MEMBER_TIME,
};

/* A member of struct event's union. */
struct tmk_member {
	u8 offset, size;
	u8 type;
	u8 last_choice;
};

#define TMK_ATTRIBUTES_MAX 4
#define TMK_VALUES_MAX 2

/*
 * How a kind of event is stored. Attributes belong to a template, which many events share;
 * values, of 64 bits each, to one event. New members go at the end of either list.
 */
struct tmk_kind {
	u8 number; /* 0 for a kind that is always decoded, and so never stored */
	u8 attribute_count, value_count;
	struct tmk_member attributes[TMK_ATTRIBUTES_MAX];
	struct tmk_member values[TMK_VALUES_MAX];
	u8 optional_attributes; /* so many at the end are choices, and left out while they are 0 */
};

extern const struct tmk_kind tmk_kinds[EVENT_KIND_COUNT];

/* Of a chunk's header, without the checksum itself, and then of its stored bytes. */
u32 tmk_checksum(const void *header, struct text stored);

/* Adds a chunk's header to the checksum that ties an index to its file, which starts as 0. */
u32 tmk_checksum_headers(u32 sum, const void *header);

/* Small numbers of either sign become small unsigned ones. */
static inline u64 zigzag(s64 value)
{
	return (u64)value << 1 ^ (u64)(value >> 63);
}

static inline s64 unzigzag(u64 value)
{
	return (s64)(value >> 1 ^ -(value & 1));
}

#endif

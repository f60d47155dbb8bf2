/* SPDX-License-Identifier: MIT */
/*
 * Kernel records and the formats that describe them. Every kernel event takes
 * this one form, whether it came from a ring buffer, a file or a line of text.
 */
#ifndef TRACE_FTRACE_EVENT_FORMAT_H
#define TRACE_FTRACE_EVENT_FORMAT_H

#include "base/buf.h"
#include "base/cursor.h"
#include "base/strtab.h"

struct trace;

/* common_flags, which every kernel has put right after common_type, and its bits. */
#define RECORD_FLAGS_OFFSET 2
#define RECORD_IN_HARDIRQ 0x08
#define RECORD_IN_SOFTIRQ 0x10
#define RECORD_IN_NMI 0x40
#define RECORD_IN_INTERRUPT (RECORD_IN_HARDIRQ | RECORD_IN_SOFTIRQ | RECORD_IN_NMI)

/* Where a field lies. Resolve it once per type; reading it is then a few instructions. */
struct field {
	u16 offset;
	u16 size; /* 0 for an array that runs to the end of the record */
	bool present;
	bool is_signed;
	bool is_array;
	bool is_dynamic; /* __data_loc or __rel_loc */
	bool is_relative; /* __rel_loc */
	bool big_endian;
};

/* One recorded kernel. The trace owns it; its reader fills it in. */
struct kernel {
	struct trace *trace;
	u32 index; /* in trace->kernels */
	bool big_endian;
	u8 long_size;
	u32 page_size;
	struct buf header_page, header_event; /* tracefs's files; empty if unknown */
	struct buf kallsyms, printk_formats; /* only for printing; may be empty */
	struct kernel *tables_owner; /* whose those two are: itself, or an earlier kernel */
	VEC(struct record_type *) types; /* by id; NULL where there is none */
	struct field common_flags, common_pid; /* from the first type that has them */
	struct kernel_printer *printer; /* made on first use */
	struct kernel_symbols *symbols; /* likewise */
};

/* The system of an event that came from text, which names none. Files store it. */
#define SYSTEM_UNKNOWN "text"

struct record_type {
	struct kernel *kernel;
	u32 index; /* dense over the trace, so it can index a vector */
	u16 id; /* common_type */
	str_id system, name;
	struct text format; /* the whole format file */
	struct field marker; /* the text of a write to trace_marker; else absent */
};

struct record {
	const struct record_type *type;
	const u8 *data; /* from common_type on */
	u32 size;
};

/* A field as its format declares it. */
struct field_info {
	struct text name;
	struct field field;
	u16 element_size; /* of an array */
	bool is_text; /* an array of char, or a pointer to one */
	bool is_pointer;
	bool is_common;
};

/* It starts out like this machine's. */
struct kernel *kernel_new(struct trace *trace);
void kernel_free(struct kernel *kernel); /* for trace_free() */

/*
 * For a kernel whose kallsyms and printk_formats are complete. They are megabytes, so
 * if an earlier kernel of the trace has the same, only those are kept.
 */
void kernel_share_tables(struct kernel *kernel);

/* Reads the first two lines of a format. False if they are malformed. */
bool format_identify(struct text format, struct text *name, u16 *id);

/*
 * Takes name and id from the format. Returns the existing type for a known id; NULL if
 * malformed.
 */
const struct record_type *kernel_add_type(struct kernel *kernel, struct text system,
					  struct text format);

static inline const struct record_type *kernel_type(const struct kernel *kernel, u32 id)
{
	return id < kernel->types.count ? kernel->types.items[id] : NULL;
}

struct field field_find(const struct record_type *type, const char *name);

/* Takes the next well-formed field from *format, which starts as a copy of type->format. */
bool field_next(const struct record_type *type, struct text *format, struct field_info *info);

/* For field_int(): any size and byte order. */
s64 field_int_slowly(const struct record *record, struct field field);

/* Sign-extended. 0 if the field is absent or the record is too short for it. */
static inline __attribute__((always_inline)) s64 field_int(const struct record *record,
							   struct field field)
{
	u32 word;

	if (unlikely(field.size != sizeof(word) || field.big_endian ||
		     field.offset + sizeof(word) > record->size))
		return field_int_slowly(record, field);
	word = (u32)load_uint(record->data + field.offset, sizeof(word), false);
	return field.is_signed ? (s64)(s32)word : (s64)word;
}

/* All the bytes of a field, as far as the record holds them. No text for an absent field. */
struct text field_bytes(const struct record *record, struct field field);

/* For field_text(): any kind of string. */
struct text field_text_slowly(const struct record *record, struct field field);

/* A fixed, dynamic or trailing string, up to its NUL. No text for a pointer or an absent field. */
static inline struct text field_text(const struct record *record, struct field field)
{
	const char *start;

	/* Most are markers. */
	if (unlikely(!field.is_array || field.size || field.offset >= record->size))
		return field_text_slowly(record, field);
	start = (const char *)record->data + field.offset;
	return (struct text){ start, strnlen(start, record->size - field.offset) };
}

/* Appends the record's fields as the kernel would print them. */
void record_print(const struct record *record, struct buf *out);

/* A line of kallsyms. */
struct kernel_symbol {
	u64 address;
	const char *name;
};

/* The function that holds address, or NULL. It lasts until kernel->kallsyms grows. */
const struct kernel_symbol *kernel_symbol_at(struct kernel *kernel, u64 address);

/* For kernel_free(). */
void kernel_printer_free(struct kernel_printer *printer);
void kernel_symbols_free(struct kernel_symbols *symbols);

#endif

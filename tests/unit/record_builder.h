/* SPDX-License-Identifier: MIT */
/* Makes a format file from C declarations, and kernel records that fit it. */
#ifndef TESTS_UNIT_RECORD_BUILDER_H
#define TESTS_UNIT_RECORD_BUILDER_H

#include "format/ftrace_text.h"
#include "trace/trace.h"
#include "unit.h"

#define BUILT_FIELDS_MAX 16

enum built_kind { BUILT_NUMBER, BUILT_ARRAY, BUILT_DATA_LOC, BUILT_TRAILING };

/* The builder keeps its own offsets, so that the parser of formats is under test too. */
struct built_field {
	struct text name;
	enum built_kind kind;
	size_t offset, size;
	bool is_signed;
};

struct built_type {
	const struct record_type *type;
	struct built_field fields[BUILT_FIELDS_MAX];
	size_t count, size;
};

/* Of a number, or of a string that is NAME[16], NAME[] or a __data_loc. */
static inline struct built_field built_field_of(const struct kernel *kernel,
						struct text declaration)
{
	struct text name = declaration;
	struct built_field field = { .size = sizeof(u32) };

	while (text_find(name, " "))
		text_take_until(&name, ' ');
	if (text_take_suffix(&name, "[16]"))
		field = (struct built_field){ .kind = BUILT_ARRAY, .size = 16 };
	else if (text_take_suffix(&name, "[]"))
		field = (struct built_field){ .kind = BUILT_TRAILING };
	else if (text_find(declaration, "__data_loc "))
		field.kind = BUILT_DATA_LOC;
	else if (text_find(declaration, "u64 "))
		field.size = sizeof(u64);
	else if (text_find(declaration, "long ") || text_find(declaration, " * "))
		field.size = kernel->long_size;
	else if (text_find(declaration, "u16 "))
		field.size = sizeof(u16);
	else if (text_find(declaration, "bool "))
		field.size = sizeof(u8);
	field.name = name;
	field.is_signed = text_take_prefix(&declaration, "int ") ||
			  text_take_prefix(&declaration, "pid_t ") ||
			  text_take_prefix(&declaration, "long ");
	return field;
}

/* event is "SYSTEM:NAME". declarations, such as "char comm[16]; pid_t pid", must outlive the type. */
static inline struct built_type build_type(struct kernel *kernel, const char *event,
					   const char *declarations, const char *print_format)
{
	struct built_type built = { .size = FTRACE_COMMON_BYTES };
	struct text name = text_of(event), system = text_take_until(&name, ':');
	struct buf format = { 0 };

	buf_printf(&format, "name: %.*s\nID: %zu\nformat:\n%s\n", TEXT_ARGS(name),
		   kernel->types.count + 1, FTRACE_COMMON_FIELDS);
	for (struct text rest = text_of(declarations); rest.len;) {
		struct text declaration = text_trim(text_take_until(&rest, ';'));
		struct built_field field = built_field_of(kernel, declaration);
		size_t alignment =
			field.kind == BUILT_NUMBER || field.kind == BUILT_DATA_LOC ? field.size : 1;

		field.offset = (built.size + alignment - 1) / alignment * alignment;
		built.size = field.offset + field.size;
		buf_printf(&format, "\tfield:%.*s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n",
			   TEXT_ARGS(declaration), field.offset, field.size, field.is_signed);
		assert_true(built.count < BUILT_FIELDS_MAX);
		built.fields[built.count++] = field;
	}
	buf_printf(&format, "\nprint fmt: %s\n", print_format);
	built.type = kernel_add_type(kernel, system, buf_text(&format));
	assert_non_null(built.type);
	buf_release(&format);
	return built;
}

static inline void built_store(const struct built_type *built, struct buf *data, size_t offset,
			       size_t size, u64 value)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		data->data[offset + (built->type->kernel->big_endian ? size - 1 - i : i)] =
			(char)value;
}

static inline void built_set(const struct built_type *built, const struct built_field *field,
			     struct text value, struct buf *data)
{
	bool negative;
	u64 number = 0;

	switch (field->kind) {
	case BUILT_NUMBER:
		negative = text_take_prefix(&value, "-");
		assert_true(text_take_number(&value, &number) && !value.len);
		built_store(built, data, field->offset, field->size, negative ? -number : number);
		return;
	case BUILT_ARRAY:
		assert_true(value.len < field->size);
		memcpy(data->data + field->offset, value.ptr, value.len);
		return;
	case BUILT_DATA_LOC:
		built_store(built, data, field->offset, field->size,
			    (value.len + 1) << 16 | data->len);
		break;
	case BUILT_TRAILING:
		assert_int_equal(data->len, field->offset);
		break;
	}
	buf_put_text(data, value);
	buf_put_byte(data, '\0');
}

static inline const struct built_field *built_find(const struct built_type *built, struct text name)
{
	for (size_t i = 0; i < built->count; i++) {
		if (text_equal(built->fields[i].name, name))
			return &built->fields[i];
	}
	fail_msg("there is no field %.*s", TEXT_ARGS(name));
	return built->fields;
}

/* values is such as "pid=7 comm=cat", and the others are 0. A trailing text takes all the rest. */
static inline struct record build_record(const struct built_type *built, const char *values,
					 struct buf *data)
{
	data->len = 0;
	memset(buf_reserve(data, built->size), 0, built->size);
	data->len = built->size;
	built_store(built, data, 0, sizeof(u16), built->type->id);
	for (struct text rest = text_of(values); rest.len;) {
		const struct built_field *field = built_find(built, text_take_until(&rest, '='));

		built_set(built, field,
			  text_take_until(&rest, field->kind == BUILT_TRAILING ? '\0' : ' '), data);
	}
	return (struct record){ built->type, (const u8 *)data->data, (u32)data->len };
}

#endif

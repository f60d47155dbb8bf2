// SPDX-License-Identifier: MIT
#include "write/tmk/definitions.h"

#include "format/tmk.h"

static void put_bytes(struct buf *to, struct text bytes)
{
	buf_put_varint(to, bytes.len);
	buf_put_text(to, bytes);
}

static void put_numbers(struct buf *to, const u64 *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buf_put_varint(to, numbers[i]);
}

/* Adds self->body to the chunk. What a definition refers to is defined before its body is begun. */
static void end_definition(struct definitions *self, enum tmk_definition tag)
{
	buf_put_varint(&self->pending, tag);
	put_bytes(&self->pending, (struct text){ self->body.data, self->body.len });
	self->body.len = 0;
}

static void define_numbers(struct definitions *self, enum tmk_definition tag, const u64 *numbers,
			   size_t count)
{
	put_numbers(&self->body, numbers, count);
	end_definition(self, tag);
}

static u32 number_of(const struct numbering *numbering, u32 id)
{
	return id < numbering->numbers.count ? numbering->numbers.items[id] : 0;
}

static u32 number_next(struct numbering *numbering, u32 id)
{
	return *vec_at(&numbering->numbers, id) = ++numbering->count;
}

u32 define_string(struct definitions *self, str_id id)
{
	if (!id || number_of(&self->strings, id))
		return number_of(&self->strings, id);
	buf_put_text(&self->body, trace_text(self->trace, id));
	end_definition(self, TMK_STRING);
	return number_next(&self->strings, id);
}

u32 define_site(struct definitions *self, u32 id)
{
	struct site site;
	u64 numbers[5];

	if (!id || number_of(&self->sites, id))
		return number_of(&self->sites, id);
	site = trace_site(self->trace, id);
	numbers[0] = define_string(self, site.function);
	numbers[1] = define_string(self, site.file);
	numbers[2] = site.line;
	numbers[3] = define_string(self, site.object);
	numbers[4] = site.is_wait;
	define_numbers(self, TMK_SITE, numbers, ARRAY_SIZE(numbers) - !site.is_wait);
	return number_next(&self->sites, id);
}

u32 define_stack(struct definitions *self, u32 id)
{
	const u32 *sites;
	size_t depth;

	if (!id || number_of(&self->stacks, id))
		return number_of(&self->stacks, id);
	sites = trace_stack(self->trace, id, &depth);
	depth = min(depth, LIMIT_NESTING);
	for (size_t i = 0; i < depth; i++)
		define_site(self, sites[i]);
	buf_put_varint(&self->body, depth);
	for (size_t i = 0; i < depth; i++)
		buf_put_varint(&self->body, number_of(&self->sites, sites[i]));
	end_definition(self, TMK_STACK);
	return number_next(&self->stacks, id);
}

u32 define_buffer(struct definitions *self, u16 index)
{
	u64 name;

	if (!index || number_of(&self->buffers, index))
		return number_of(&self->buffers, index);
	name = define_string(self, self->trace->buffers.items[index]);
	define_numbers(self, TMK_BUFFER, &name, 1);
	return number_next(&self->buffers, index);
}

static u32 define_kernel(struct definitions *self, const struct kernel *kernel)
{
	u64 numbers[] = { kernel->big_endian, kernel->long_size, kernel->page_size };

	if (number_of(&self->kernels, kernel->index))
		return number_of(&self->kernels, kernel->index);
	put_numbers(&self->body, numbers, ARRAY_SIZE(numbers));
	put_bytes(&self->body, buf_text(&kernel->header_page));
	put_bytes(&self->body, buf_text(&kernel->header_event));
	end_definition(self, TMK_KERNEL);
	return number_next(&self->kernels, kernel->index);
}

static bool prints_symbols(const struct record_type *type)
{
	static const char *const conversions[] = { "%ps", "%pS", "%pf", "%pF" };

	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++)
		if (memmem(type->format.ptr, type->format.len, conversions[i],
			   strlen(conversions[i])))
			return true;
	return false;
}

/* A string that a record only points to is found in printk_formats. */
static bool points_to_text(const struct record_type *type)
{
	struct text format = type->format;
	struct field_info info;

	while (field_next(type, &format, &info))
		if (info.is_pointer && info.is_text)
			return true;
	return false;
}

static u32 define_type(struct definitions *self, const struct record_type *type)
{
	const struct kernel *kernel = type->kernel;
	bool *has_printk_formats = vec_at(&self->has_printk_formats, kernel->index);
	u64 numbers[2];

	numbers[0] = define_kernel(self, kernel);
	numbers[1] = define_string(self, type->system);
	if (!*has_printk_formats && kernel->printk_formats.len && points_to_text(type)) {
		buf_put_varint(&self->body, numbers[0]);
		put_bytes(&self->body, buf_text(&kernel->printk_formats));
		end_definition(self, TMK_PRINTK_FORMATS);
		*has_printk_formats = true;
	}
	put_numbers(&self->body, numbers, ARRAY_SIZE(numbers));
	put_bytes(&self->body, type->format);
	end_definition(self, TMK_RECORD_TYPE);
	*vec_at(&self->prints_symbols, type->index) = prints_symbols(type);
	return number_next(&self->types, type->index);
}

/* Any word of a record may be an address: bprint packs its arguments at multiples of four. */
static void define_symbols(struct definitions *self, const struct record *record)
{
	struct kernel *kernel = record->type->kernel;

	for (size_t at = 0; at + kernel->long_size <= record->size; at += sizeof(u32)) {
		u64 address =
			kernel->long_size == sizeof(u64) ?
				load_uint(record->data + at, sizeof(u64), kernel->big_endian) :
				load_uint(record->data + at, sizeof(u32), kernel->big_endian);
		const struct kernel_symbol *symbol = kernel_symbol_at(kernel, address);

		if (!symbol || map_put(&self->symbols, kernel->index, symbol->address, kernel))
			continue;
		buf_put_varint(&self->body, number_of(&self->kernels, kernel->index));
		buf_put_varint(&self->body, symbol->address);
		put_bytes(&self->body, text_of(symbol->name));
		end_definition(self, TMK_KERNEL_SYMBOL);
	}
}

u32 define_record(struct definitions *self, const struct record *record)
{
	const struct record_type *type = record->type;
	u32 number = number_of(&self->types, type->index);

	if (!number)
		number = define_type(self, type);
	if (type->kernel->kallsyms.len && self->prints_symbols.items[type->index])
		define_symbols(self, record);
	return number;
}

static void define_meta(struct definitions *self)
{
	for (size_t i = 0; i < self->trace->meta.count; i++) {
		struct meta now = self->trace->meta.items[i], *last = vec_at(&self->meta, i);
		u64 numbers[2];

		if (now.key == last->key && now.value == last->value)
			continue;
		*last = now;
		numbers[0] = define_string(self, now.key);
		numbers[1] = define_string(self, now.value);
		define_numbers(self, TMK_META, numbers, ARRAY_SIZE(numbers));
	}
}

static void define_cost_columns(struct definitions *self)
{
	for (u32 i = 0; i < self->trace->cost_column_count; i++) {
		const struct cost_column *now = &self->trace->cost_columns[i];
		struct cost_column *last = &self->cost_columns[i];
		u64 numbers[] = { i, 0, 0, 0, now->source, now->estimated };

		if (now->name == last->name && now->estimated == last->estimated)
			continue;
		*last = *now;
		numbers[1] = define_string(self, now->name);
		numbers[2] = define_string(self, now->title);
		numbers[3] = define_string(self, now->formula);
		define_numbers(self, TMK_COST_COLUMN, numbers, ARRAY_SIZE(numbers));
	}
}

static void define_notes(struct definitions *self)
{
	while (self->note_count < self->trace->notes.count) {
		struct note note = self->trace->notes.items[self->note_count++];
		u64 numbers[] = { note.is_warning, 0 };

		if (note.concluded)
			continue;
		numbers[1] = define_string(self, note.text);
		define_numbers(self, TMK_NOTE, numbers, ARRAY_SIZE(numbers));
	}
	if (self->trace->truncated && !self->truncated)
		end_definition(self, TMK_TRUNCATED);
	self->truncated = self->trace->truncated;
}

void define_numbers_warning(struct definitions *self)
{
	u64 numbers[] = { true, 0, TMK_MINOR_WITH_NUMBERS };

	if (self->has_numbers_warning)
		return;
	self->has_numbers_warning = true;
	buf_put_string(&self->body, "the texts of blocks and messages lack their numbers: "
				    "they were written by a newer tracemark; please update");
	end_definition(self, TMK_STRING);
	numbers[1] = ++self->strings.count;
	define_numbers(self, TMK_NOTE, numbers, ARRAY_SIZE(numbers));
}

void define_changes(struct definitions *self)
{
	define_meta(self);
	define_cost_columns(self);
	define_notes(self);
}

void definitions_release(struct definitions *self)
{
	buf_release(&self->pending);
	buf_release(&self->body);
	vec_release(&self->strings.numbers);
	vec_release(&self->sites.numbers);
	vec_release(&self->stacks.numbers);
	vec_release(&self->buffers.numbers);
	vec_release(&self->kernels.numbers);
	vec_release(&self->types.numbers);
	vec_release(&self->prints_symbols);
	vec_release(&self->has_printk_formats);
	vec_release(&self->meta);
	map_release(&self->symbols, NULL);
}

// SPDX-License-Identifier: MIT
#include "write/dat/file.h"

#include "format/ftrace_text.h"
#include "format/trace_dat.h"
#include "write/dat/systems.h"

#define PAGE_SIZE_MIN 4096

int dat_file_open(struct dat_file *file, struct conversion *conversion)
{
	struct trace *trace = conversion->trace;

	*file = (struct dat_file){ .conversion = conversion, .trace = trace };
	file->pages = (struct pages){ .long_size = sizeof(u64),
				      .page_size = PAGE_SIZE_MIN,
				      .err = conversion->err };
	if (trace->kernels.count) {
		file->pages.big_endian = trace->kernels.items[0]->big_endian;
		file->pages.long_size = trace->kernels.items[0]->long_size;
	}
	vec_for_each(kernel, &trace->kernels)
		while (file->pages.page_size < min((*kernel)->page_size, DAT_PAGE_SIZE_MAX))
			file->pages.page_size *= 2;
	if (trace->summary.start_ns != TIME_UNKNOWN)
		file->base_ns = min(trace->summary.start_ns, 0);
	return pages_open(&file->pages);
}

void dat_file_close(struct dat_file *file)
{
	pages_close(&file->pages);
	vec_for_each(type, &file->types)
		buf_release(&type->format);
	vec_release(&file->types);
	vec_release(&file->uses_kernel);
	map_release(&file->ids, free);
	model_free(file->model);
	buf_release(&file->record);
}

/* Gives key the id that it wants if that is free, or else another; 0 if none is left. */
static u16 add_type(struct dat_file *file, const void *key, u16 wanted, const char *system,
		    const char *name)
{
	u16 id = wanted ? wanted : 1;
	struct file_type *type;

	if (file->ids.count == UINT16_MAX)
		return 0;
	while (vec_at(&file->types, id)->system)
		id = id % UINT16_MAX + 1;
	type = &file->types.items[id];
	type->system = system;
	buf_printf(&type->format, "name: %s\nID: %u\n", name, id);
	return *(u16 *)map_get_or_new(&file->ids, (uintptr_t)key, 0, sizeof(u16)) = id;
}

static u16 known_id(const struct dat_file *file, const void *key)
{
	const u16 *id = map_get(&file->ids, (uintptr_t)key, 0);

	return id ? *id : 0;
}

static u16 copied_type_id(struct dat_file *file, const struct record_type *type)
{
	struct text rest = type->format;
	u16 id = known_id(file, type);

	if (id)
		return id;
	id = add_type(file, type, type->id, dat_system_of(file->trace, type),
		      trace_string(file->trace, type->name));
	text_take_until(&rest, '\n');
	text_take_until(&rest, '\n');
	if (id)
		buf_put_text(&file->types.items[id].format, rest);
	*vec_at(&file->uses_kernel, type->kernel->tables_owner->index) = true;
	return id;
}

static void describe_type(struct buf *format, const struct synthetic_type *type)
{
	unsigned int offset = FTRACE_COMMON_BYTES;

	buf_printf(format, "format:\n%s\n", FTRACE_COMMON_FIELDS);
	for (size_t i = 0; i < SYNTHETIC_FIELDS_MAX && type->fields[i].declaration; i++) {
		const struct synthetic_field *field = &type->fields[i];

		buf_printf(format, "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
			   field->declaration, offset, field->size, field->is_signed);
		offset += field->size;
	}
	buf_printf(format, "\nprint fmt: %s\n", type->print_format);
}

static u16 synthetic_type_id(struct dat_file *file, const struct synthetic_type *type)
{
	u16 id = known_id(file, type);

	if (id)
		return id;
	id = add_type(file, type, 0, type->system, type->name);
	if (id)
		describe_type(&file->types.items[id].format, type);
	return id;
}

struct model *dat_file_new_model(struct dat_file *file)
{
	model_free(file->model);
	return file->model = model_new(file->trace, NULL, file->conversion->err);
}

/* An event that no kernel stamped goes to the CPU where its thread ran last. */
static struct record_position place_of(const struct dat_file *file, const struct event *event)
{
	struct record_position place = { event->buffer, event->cpu,
					 (u64)(event->ts - file->base_ns) };

	if (place.cpu < 0) {
		const struct thread *thread = model_thread(file->model, event->tid);

		place.cpu = thread ? max(thread->cpu, 0) : 0;
	}
	return place;
}

int dat_record_add(struct dat_file *file, const struct event *event)
{
	if (!load_uint(file->record.data, sizeof(u16), false))
		return error_set(file->conversion->err, -E2BIG,
				 "%s has more types of event than trace.dat's limit of 65,535",
				 file->trace->name);
	if (file->record.len > pages_record_max(&file->pages)) {
		file->too_long++;
		return 0;
	}
	return pages_add(&file->pages, place_of(file, event), buf_text(&file->record));
}

static int copy_record(struct dat_file *file, const struct event *event)
{
	const struct record *record = &event->record;
	struct error *err = file->conversion->err;

	if (record->type->kernel->big_endian != file->pages.big_endian) {
		error_set(err, -EINVAL, "one trace.dat cannot hold captures of both byte orders");
		return error_hint(err, "convert them one by one, or to .tmk");
	}
	file->record.len = 0;
	dat_record_int(file, copied_type_id(file, record->type), sizeof(u16));
	if (record->size > sizeof(u16))
		buf_put(&file->record, record->data + sizeof(u16), record->size - sizeof(u16));
	return dat_record_add(file, event);
}

int dat_file_copy(struct dat_file *file, const struct event *event)
{
	if (event->kind == EVENT_RECORD)
		return copy_record(file, event);
	return event->lost.count ?
		       pages_add_loss(&file->pages, place_of(file, event), event->lost.count) :
		       0;
}

void dat_record_int(struct dat_file *file, s64 value, size_t size)
{
	pages_put(&file->pages, &file->record, (u64)value, size);
}

void dat_record_start(struct dat_file *file, const struct synthetic_type *type,
		      const struct event *event)
{
	file->record.len = 0;
	dat_record_int(file, synthetic_type_id(file, type), sizeof(u16));
	dat_record_int(file, event->flags & EVENT_IN_INTERRUPT ? RECORD_IN_HARDIRQ : 0, sizeof(u8));
	dat_record_int(file, 0, sizeof(u8));
	dat_record_int(file, event->tid == NO_TID ? 0 : event->tid, sizeof(s32));
}

void dat_warn_of_omissions(struct dat_file *file, const char *form)
{
	struct buf kinds = { 0 };

	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (file->left_out[kind])
			buf_put_listed(&kinds, event_kind_name(kind));
	if (kinds.len)
		trace_warn(
			file->trace,
			"%s has no form for these events, which are left out: %s; .tmk keeps them",
			form, buf_string(&kinds));
	buf_release(&kinds);
}

/* In the last page of the address space, which no kernel uses. */
u64 dat_marker_address(const struct dat_file *file)
{
	return (file->pages.long_size == sizeof(u32) ? UINT32_MAX : UINT64_MAX) - PAGE_SIZE_MIN + 1;
}

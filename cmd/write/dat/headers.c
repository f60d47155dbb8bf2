// SPDX-License-Identifier: MIT
/* Everything in a version 6 trace.dat that is not a page of records. */
#include "format/trace_dat.h"
#include "write/dat/file.h"

static const char header_event[] = "# compressed entry header\n"
				   "\ttype_len    :    5 bits\n"
				   "\ttime_delta  :   27 bits\n"
				   "\tarray       :   32 bits\n\n"
				   "\tpadding     : type == 29\n"
				   "\ttime_extend : type == 30\n"
				   "\ttime_stamp : type == 31\n"
				   "\tdata max type_len  == 28\n";

struct headers {
	struct dat_file *file;
	struct pages *pages;
	struct buf out;
	u32 cpu_count;
	VEC(u16) buffers; /* those with pages, after the top level */
	VEC(size_t) table_pointers; /* where each one's option holds the offset of its CPUs */
};

static void put_int(struct headers *self, u64 value, size_t size)
{
	pages_put(self->pages, &self->out, value, size);
}

static void put_string(struct headers *self, const char *string)
{
	buf_put(&self->out, string, strlen(string) + 1);
}

/* What is written between these two is preceded by its size. */
static size_t begin_sized(struct headers *self, size_t size_of_size)
{
	put_int(self, 0, size_of_size);
	return self->out.len;
}

static void end_sized(struct headers *self, size_t start, size_t size_of_size)
{
	pages_store(self->pages, self->out.data + start - size_of_size, self->out.len - start,
		    size_of_size);
}

static void put_blob(struct headers *self, struct text text)
{
	put_int(self, text.len, sizeof(u64));
	buf_put_text(&self->out, text);
}

static void put_machine(struct headers *self)
{
	const struct pages *pages = self->pages;
	size_t data_offset = sizeof(u64) + pages->long_size, start;

	buf_put_string(&self->out, DAT_MAGIC);
	put_string(self, "6");
	put_int(self, pages->big_endian, sizeof(u8));
	put_int(self, pages->long_size, sizeof(u8));
	put_int(self, pages->page_size, sizeof(u32));

	put_string(self, "header_page");
	start = begin_sized(self, sizeof(u64));
	buf_printf(&self->out,
		   "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		   "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		   "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		   "\tfield: char data;\toffset:%zu;\tsize:%zu;\tsigned:1;\n",
		   pages->long_size, data_offset, pages->page_size - data_offset);
	end_sized(self, start, sizeof(u64));
	put_string(self, "header_event");
	put_blob(self, text_of(header_event));
}

static void put_system(struct headers *self, const char *system)
{
	size_t start = begin_sized(self, sizeof(u32));
	u32 count = 0;

	vec_for_each(type, &self->file->types) {
		if (type->system && !strcmp(type->system, system)) {
			put_blob(self, buf_text(&type->format));
			count++;
		}
	}
	pages_store(self->pages, self->out.data + start - sizeof(u32), count, sizeof(u32));
}

static void put_formats(struct headers *self)
{
	struct strtab systems = { 0 };

	vec_for_each(type, &self->file->types)
		if (type->system && strcmp(type->system, "ftrace") != 0)
			strtab_intern(&systems, text_of(type->system));

	put_system(self, "ftrace");
	put_int(self, systems.strings.count, sizeof(u32));
	for (str_id id = 1; id <= systems.strings.count; id++) {
		put_string(self, strtab_text(&systems, id).ptr);
		put_system(self, strtab_text(&systems, id).ptr);
	}
	strtab_release(&systems);
}

static void put_lines(struct headers *self, const struct buf *lines)
{
	buf_put_text(&self->out, buf_text(lines));
	if (lines->len && lines->data[lines->len - 1] != '\n')
		buf_put_byte(&self->out, '\n');
}

static void put_kernel_tables(struct headers *self)
{
	const struct dat_file *file = self->file;
	size_t start = begin_sized(self, sizeof(u32));

	for (size_t i = 0; i < file->uses_kernel.count; i++)
		if (file->uses_kernel.items[i])
			put_lines(self, &file->trace->kernels.items[i]->kallsyms);
	buf_printf(&self->out, "%llx t tracing_mark_write\n", dat_marker_address(file));
	end_sized(self, start, sizeof(u32));

	start = begin_sized(self, sizeof(u32));
	for (size_t i = 0; i < file->uses_kernel.count; i++)
		if (file->uses_kernel.items[i])
			put_lines(self, &file->trace->kernels.items[i]->printk_formats);
	end_sized(self, start, sizeof(u32));
}

static void put_thread_names(struct headers *self)
{
	const struct trace *trace = self->file->trace;
	size_t start = begin_sized(self, sizeof(u64));

	map_for_each(slot, &trace->tasks.latest) {
		const struct task *task = slot->value;
		const char *name = trace_string(trace, task->name);

		if (task->tid <= 0 || !text_trim(text_of(name)).len)
			continue;
		buf_printf(&self->out, "%d ", task->tid);
		for (; *name; name++)
			buf_put_byte(&self->out, *name == '\n' ? ' ' : (u8)*name);
		buf_put_byte(&self->out, '\n');
	}
	end_sized(self, start, sizeof(u64));
}

static size_t begin_option(struct headers *self, enum dat_option id)
{
	put_int(self, id, sizeof(u16));
	return begin_sized(self, sizeof(u32));
}

static void end_text_option(struct headers *self, size_t start)
{
	buf_put_byte(&self->out, '\0');
	end_sized(self, start, sizeof(u32));
}

static void put_processes(struct headers *self)
{
	map_for_each(slot, &self->file->trace->tasks.latest) {
		const struct task *task = slot->value;

		if (task->tid > 0 && task->pid > 0)
			buf_printf(&self->out, "%d %d\n", task->tid, task->pid);
	}
}

static void put_own_options(struct headers *self)
{
	const struct trace *trace = self->file->trace;
	size_t start = begin_option(self, DAT_OPTION_VERSION);

	put_string(self, DAT_OWN_VERSION);
	vec_for_each(note, &trace->notes) {
		if (!note->is_warning || note->concluded)
			continue;
		put_int(self, DAT_OPTION_WARNING, sizeof(u16));
		put_string(self, trace_string(trace, note->text));
	}
	if (self->file->conversion->for_gpuvis) {
		end_sized(self, start, sizeof(u32));
		start = begin_option(self, DAT_OPTION_TGIDS);
	} else {
		put_int(self, DAT_OPTION_TGIDS, sizeof(u16));
	}
	put_processes(self);
	end_text_option(self, start);
}

/* The clock is named again later, but trace-cmd 3.1.6 reads past this option if it is empty. */
static void put_clock_option(struct headers *self, const char *clock)
{
	size_t start = begin_option(self, DAT_OPTION_CLOCK);

	buf_printf(&self->out, "[%s]\n", clock);
	end_text_option(self, start);
}

static void put_options(struct headers *self, const char *clock)
{
	const struct trace *trace = self->file->trace;
	const char *uname = trace_meta(trace, META_UNAME);
	size_t start;

	put_string(self, DAT_TAG_OPTIONS);
	if (clock)
		put_clock_option(self, clock);
	if (uname) {
		start = begin_option(self, DAT_OPTION_UNAME);
		buf_put_string(&self->out, uname);
		end_text_option(self, start);
	}
	if (self->file->base_ns) {
		start = begin_option(self, DAT_OPTION_OFFSET);
		buf_printf(&self->out, "%lld", self->file->base_ns);
		end_text_option(self, start);
	}
	put_own_options(self);
	vec_for_each(buffer, &self->buffers) {
		start = begin_option(self, DAT_OPTION_BUFFER);
		vec_push(&self->table_pointers, start);
		put_int(self, 0, sizeof(u64));
		buf_put_string(&self->out, trace_string(trace, trace->buffers.items[*buffer]));
		end_text_option(self, start);
	}
	put_int(self, DAT_OPTION_DONE, sizeof(u16));
}

/* Moves *offset past the buffer's pages. */
static void put_cpus(struct headers *self, u16 buffer, const char *clock, u64 *offset)
{
	size_t start;

	put_string(self, DAT_TAG_FLYRECORD);
	for (u32 cpu = 0; cpu < self->cpu_count; cpu++) {
		u64 size = pages_bytes(self->pages, buffer, cpu);

		put_int(self, *offset, sizeof(u64));
		put_int(self, size, sizeof(u64));
		*offset += size;
	}
	if (!clock)
		return;
	start = begin_sized(self, sizeof(u64));
	buf_printf(&self->out, "[%s]\n", clock);
	end_sized(self, start, sizeof(u64));
}

static void put_cpu_tables(struct headers *self, const char *clock, u64 offset)
{
	put_cpus(self, 0, clock, &offset);
	for (size_t i = 0; i < self->table_pointers.count; i++) {
		pages_store(self->pages, self->out.data + self->table_pointers.items[i],
			    self->out.len, sizeof(u64));
		put_cpus(self, self->buffers.items[i], clock, &offset);
	}
}

static void put_headers(struct headers *self)
{
	const char *clock = trace_clock_to_export(self->file->trace);
	size_t page_size = self->pages->page_size, tables, end;

	put_machine(self);
	put_formats(self);
	put_kernel_tables(self);
	put_thread_names(self);
	put_int(self, self->cpu_count, sizeof(u32));
	put_options(self, clock);

	/* The pages start at the page boundary after the tables, which a first try finds. */
	tables = self->out.len;
	put_cpu_tables(self, clock, 0);
	end = (self->out.len + page_size - 1) / page_size * page_size;
	self->out.len = tables;
	put_cpu_tables(self, clock, end);
	while (self->out.len < end)
		buf_put_byte(&self->out, 0);
}

static void find_instances(struct headers *self)
{
	for (size_t buffer = 1; buffer < self->file->trace->buffers.count; buffer++) {
		u64 size = 0;

		for (u32 cpu = 0; cpu < self->cpu_count; cpu++)
			size += pages_bytes(self->pages, (u16)buffer, cpu);
		if (size)
			vec_push(&self->buffers, (u16)buffer);
	}
}

static int copy_pages(const struct headers *self, u16 buffer)
{
	int ret = 0;

	for (u32 cpu = 0; cpu < self->cpu_count && ret >= 0; cpu++)
		ret = pages_copy(self->pages, buffer, cpu, self->file->conversion->out);
	return ret;
}

int dat_file_finish(struct dat_file *file)
{
	struct headers self = { file, &file->pages, .cpu_count = max(file->pages.cpu_count, 1) };
	int ret = pages_finish(&file->pages);

	if (ret < 0)
		return ret;
	find_instances(&self);
	put_headers(&self);
	fwrite(self.out.data, 1, self.out.len, file->conversion->out);

	ret = copy_pages(&self, 0);
	vec_for_each(buffer, &self.buffers)
		if (ret >= 0)
			ret = copy_pages(&self, *buffer);
	buf_release(&self.out);
	vec_release(&self.buffers);
	vec_release(&self.table_pointers);
	return ret;
}

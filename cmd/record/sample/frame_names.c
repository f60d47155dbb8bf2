// SPDX-License-Identifier: MIT
#include "record/sample/frame_names.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "symbols/perf_map.h"
#include "trace/stack.h"

#define SITES_MAX 512
#define PERF_MAPS_MAX 64
#define READ_BYTES (64 << 10)

#define UNKNOWN_FUNCTION "[unknown]"
#define JIT_OBJECT "[jit]"

void frame_names_init(struct frame_names *names, int kallsyms_fd, struct symbolizer_options options)
{
	*names = (struct frame_names){ .trace = trace_new(), .kallsyms_fd = kallsyms_fd };
	names->symbolizer = symbolizer_new(names->trace, options);
	names->kernel = kernel_new(names->trace);
}

static void perf_map_free(void *map)
{
	perf_map_release(map);
	free(map);
}

void frame_names_release(struct frame_names *names)
{
	symbolizer_free(names->symbolizer);
	map_release(&names->dsos, NULL);
	map_release(&names->perf_maps, perf_map_free);
	map_release(&names->kernel_sites, free);
	vec_release(&names->sites);
	trace_free(names->trace);
}

static void read_kallsyms(struct frame_names *names)
{
	struct buf *text = &names->kernel->kallsyms;
	ssize_t got;

	while ((got = read(names->kallsyms_fd, buf_reserve(text, READ_BYTES), READ_BYTES)) > 0)
		text->len += (size_t)got;
	close(names->kallsyms_fd);
	names->kallsyms_fd = -1;
}

static u32 kernel_site(struct frame_names *names, u64 address)
{
	u32 *site = map_get_or_new(&names->kernel_sites, address, 0, sizeof(*site));
	const struct kernel_symbol *symbol;

	if (*site)
		return *site;
	if (names->kallsyms_fd >= 0)
		read_kallsyms(names);
	symbol = kernel_symbol_at(names->kernel, address);
	*site = trace_kernel_site(names->trace, text_of(symbol ? symbol->name : KERNEL_OBJECT));
	return *site;
}

void frame_names_add_kernel_chain(struct frame_names *names, struct text chain)
{
	struct cursor in = cursor_of(chain.ptr, chain.len);

	while (cursor_left(&in)) {
		u64 address = cursor_u64(&in);
		bool is_return = names->sites.count;
		u32 site;

		if (address >= PERF_CONTEXT_MAX)
			continue;
		site = kernel_site(names, address - is_return);
		/* Where addresses are hidden from us, one frame stands for them all. */
		if (!is_return || site != vec_last(&names->sites))
			vec_push(&names->sites, site);
	}
}

/* Each line is like "[<0>] pipe_read+0x2c/0x40". */
void frame_names_add_kernel_text(struct frame_names *names, struct text proc_stack)
{
	while (proc_stack.len) {
		struct text line = text_take_until(&proc_stack, '\n');

		text_take_until(&line, ' ');
		if (text_find(line, "+"))
			vec_push(&names->sites,
				 trace_kernel_site(names->trace, text_take_until(&line, '+')));
	}
}

static void add_site(struct frame_names *names, struct text function, const char *object)
{
	struct site site = { .function = trace_intern(names->trace, function),
			     .object = trace_intern(names->trace, text_of(object)) };

	vec_push(&names->sites, trace_intern_site(names->trace, site));
}

static void add_generated(struct frame_names *names, const struct stack_origin *origin,
			  const struct unwound_frame *frame)
{
	struct perf_map *map;
	struct text name;

	if (names->perf_maps.count > PERF_MAPS_MAX)
		map_release(&names->perf_maps, perf_map_free);
	map = map_get_or_new(&names->perf_maps, (u32)origin->pid, 0, sizeof(*map));
	map->pid = origin->pid;
	name = perf_map_name(map, frame->at.address - (frame->kind == ADDRESS_RETURN), origin->ts);
	add_site(names, name.len ? name : text_of(JIT_OBJECT), JIT_OBJECT);
}

static struct dso *own_dso(struct frame_names *names, const struct dso *unwinders)
{
	struct dso *dso = map_get(&names->dsos, (uintptr_t)unwinders, 0);

	if (dso)
		return dso;
	dso = symbolizer_add_dso(names->symbolizer, dso_first_file(unwinders));
	if (dso)
		map_put(&names->dsos, (uintptr_t)unwinders, 0, dso);
	return dso;
}

void frame_names_close_dso(struct frame_names *names, const struct dso *unwinders)
{
	struct dso *dso = map_remove(&names->dsos, (uintptr_t)unwinders, 0);

	if (dso)
		symbolizer_close_dso(names->symbolizer, dso);
}

static bool has_symbol(const struct frame_names *names, const struct resolved_address *resolved)
{
	return trace_site(names->trace, resolved->sites[0]).object;
}

void frame_names_add_user(struct frame_names *names, const struct stack_origin *origin,
			  const struct unwound_frame *frame)
{
	const struct resolved_address *resolved;
	struct dso_address at = frame->at;

	if (!at.dso) {
		add_generated(names, origin, frame);
		return;
	}
	at.dso = own_dso(names, at.dso);
	resolved = symbolizer_resolve(names->symbolizer, frame->kind, at);
	/* Named after its start, a function without a symbol is still one function. */
	if (!has_symbol(names, resolved) && frame->function) {
		at.address = frame->function;
		resolved = symbolizer_resolve(names->symbolizer, ADDRESS_FUNCTION, at);
	}
	for (u32 i = 0; i < resolved->count; i++)
		vec_push(&names->sites, resolved->sites[i]);
}

void frame_names_end(struct frame_names *names)
{
	if (!names->sites.count)
		add_site(names, text_of(UNKNOWN_FUNCTION), NULL);
	names->sites.count = min(names->sites.count, SITES_MAX);
}

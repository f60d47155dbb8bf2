// SPDX-License-Identifier: MIT
/*
 * A perf.data has no kernel symbols. They come from the running kernel if that is the same one, or
 * from perf's copy. Each boot may load the kernel at another address.
 */
#include <elf.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/read_file.h"
#include "read/perf/data/file.h"
#include "symbols/find_file.h"

#define RUNNING_SYMBOLS "/proc/kallsyms"

struct symbol_line {
	u64 address;
	struct text type, name;
	bool is_in_module;
};

static struct text take_padded(struct cursor *notes, u32 size)
{
	struct text text = cursor_text(notes, size);

	cursor_take(notes, -size % sizeof(u32));
	return text;
}

static struct build_id running_build_id(void)
{
	struct build_id id = { 0 };
	struct buf file = { 0 };
	struct cursor notes;

	read_file(&file, "/sys/kernel/notes");
	notes = cursor_of(file.data, file.len);
	notes.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	while (cursor_left(&notes)) {
		u32 name_size = cursor_u32(&notes), size = cursor_u32(&notes);
		u32 type = cursor_u32(&notes);
		struct text name = take_padded(&notes, name_size),
			    bytes = take_padded(&notes, size);

		if (type != NT_GNU_BUILD_ID || !text_take_prefix(&name, ELF_NOTE_GNU))
			continue;
		id.size = (u8)min(bytes.len, sizeof(id.bytes));
		memcpy(id.bytes, bytes.ptr, id.size);
	}
	buf_release(&file);
	return id;
}

bool perf_is_from_running_kernel(const struct perf_file *file)
{
	struct build_id running = running_build_id();
	struct utsname names;

	if (file->recorded_kernel.build_id.size && running.size)
		return build_id_equal(&file->recorded_kernel.build_id, &running);
	return !uname(&names) &&
	       text_is(trace_text(file->source->trace, file->profile.release), names.release);
}

/* "ffffffff81000000 T name", perhaps with a tab and a module after it. */
static bool read_symbol(FILE *table, char *text, int size, struct symbol_line *line)
{
	struct text rest;

	if (!table || !fgets(text, size, table))
		return false;
	rest = text_of(text);
	line->address = 0;
	text_take_hex(&rest, &line->address);
	line->type = text_take_word(&rest);
	line->name = text_take_word(&rest);
	line->is_in_module = text_take_word(&rest).len;
	return true;
}

/* 0 if it is not there, or hidden from this user. */
static u64 address_in(const char *path, struct text symbol)
{
	FILE *table = path ? fopen(path, "re") : NULL;
	struct symbol_line line;
	char text[BUFSIZ];
	bool found = false;

	while (!found && read_symbol(table, text, sizeof(text), &line))
		found = text_equal(line.name, symbol);
	if (table)
		fclose(table);
	return found ? line.address : 0;
}

/* Only functions are kept. Modules do not move with the kernel. */
static void load(const char *path, u64 shift, struct buf *kallsyms)
{
	FILE *table = fopen(path, "re");
	struct symbol_line line;
	char text[BUFSIZ];

	while (read_symbol(table, text, sizeof(text), &line)) {
		struct text name = line.name;

		if (text_is_one_of(line.type, "t|T|w|W") && !(shift && line.is_in_module) &&
		    !text_take_prefix(&name, "__pfx_"))
			buf_printf(kallsyms, "%llx t %.*s\n", line.address + shift,
				   TEXT_ARGS(name));
	}
	if (table)
		fclose(table);
}

/*
 * Without a build id, a kernel of the same release must lie in the same place, or be as long.
 * A file that was cut short has lost the release too, and then both must hold.
 */
static bool is_same_build(const struct perf_file *file, const char *path, u64 shift)
{
	const struct perf_kernel *kernel = &file->recorded_kernel;

	if (kernel->build_id.size || (file->profile.release && !shift))
		return true;
	if (!file->profile.release && shift)
		return false;
	return address_in(path, text_of("_etext")) + shift == kernel->end ||
	       address_in(path, text_of("_edata")) + shift == kernel->end;
}

bool perf_load_kernel_symbols(struct perf_file *file)
{
	const struct perf_kernel *kernel = &file->recorded_kernel;
	struct text symbol = trace_text(file->source->trace, kernel->symbol);
	char *cached = build_id_cache_path(&kernel->build_id, "kallsyms");
	bool is_anonymous = !kernel->build_id.size && !file->profile.release;
	const char *paths[] = {
		is_anonymous || perf_is_from_running_kernel(file) ? RUNNING_SYMBOLS : NULL, cached
	};
	const char *best = NULL;
	u64 shift = 0;

	for (size_t i = 0; i < ARRAY_SIZE(paths) && kernel->address && (!best || shift); i++) {
		u64 address = address_in(paths[i], symbol);

		if (address && is_same_build(file, paths[i], kernel->address - address)) {
			best = paths[i];
			shift = kernel->address - address;
		}
	}
	if (best)
		load(best, shift, &file->kernel->kallsyms);
	buf_put_text(&file->kernel->kallsyms, buf_text(&kernel->more_symbols));
	free(cached);
	return best;
}

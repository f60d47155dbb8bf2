// SPDX-License-Identifier: MIT
#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

/* Keeps out libiberty.h, whose xrealloc() and xmemdup() are not ours. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "base/alloc.h"
#include "base/vec.h"

#define INLINED_DEPTH_MAX 16
#define SCOPE_DEPTH_MAX 64
#define NAME_BYTES_MAX 1024

/* A symbol, or a part of a compilation unit. */
struct extent {
	u64 start, end;
	const char *name;
	Dwarf_Die unit;
};

typedef VEC(struct extent) extents_t;

struct image {
	Dwfl_Module *module;
	/*
	 * Sorted. libdw searches symbols linearly, and finds units only in an index that clang
	 * omits.
	 */
	extents_t symbols, units;
	bool units_loaded;
	Dwarf_Addr dwarf_bias;
};

struct inlined_calls {
	Dwarf_Die calls[INLINED_DEPTH_MAX]; /* outermost first */
	size_t count;
};

static size_t underscores(const char *name)
{
	return name ? strspn(name, "_") : 0;
}

/* Of the names for one address, the plainest sorts last, where extent_find() takes it. */
static int extent_order(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->start != b->start)
		return compare(a->start, b->start);
	return compare(underscores(b->name), underscores(a->name));
}

static struct extent *extent_find(const extents_t *extents, u64 address)
{
	size_t low = 0, high = extents->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (extents->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < extents->items[low - 1].end ? &extents->items[low - 1] : NULL;
}

static void load_symbols(struct image *image)
{
	int count = dwfl_module_getsymtab(image->module);

	for (int i = 1; i < count; i++) {
		GElf_Addr start;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(image->module, i, &symbol, &start, NULL,
							   NULL, NULL);
		int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_NOTYPE;

		/* An undefined function with an address is a PLT entry that stands for it. */
		if ((type == STT_FUNC || type == STT_OBJECT) && symbol.st_value)
			vec_push(&image->symbols,
				 (struct extent){ start, start + max(symbol.st_size, 1), name });
	}
	vec_sort(&image->symbols, extent_order);
}

static void load_units(struct image *image)
{
	Dwarf_Die *unit = NULL;

	image->units_loaded = true;
	while ((unit = dwfl_module_nextcu(image->module, unit, &image->dwarf_bias))) {
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;

		/* Code that the linker discarded is left at address 0. */
		while ((next = dwarf_ranges(unit, next, &base, &start, &end)) > 0)
			if (start && start < end)
				vec_push(&image->units, (struct extent){ start, end, NULL, *unit });
	}
	vec_sort(&image->units, extent_order);
}

struct image *image_open(int fd, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl ? dwfl_report_elf(dwfl, path, path, fd, 0, true) : NULL;
	struct image *image;

	if (!module) {
		close(fd);
		dwfl_end(dwfl);
		return NULL;
	}
	dwfl_report_end(dwfl, NULL, NULL);
	image = xnew(struct image);
	image->module = module;
	load_symbols(image);
	return image;
}

static void put_demangled(const char *piece, size_t size, void *out)
{
	buf_put(out, piece, size);
}

/* Without parameters, a symbol version, or the suffix of a clone such as ".constprop.0". */
static void put_name(struct buf *out, const char *name)
{
	size_t start = out->len;
	char *bare;

	if (!name)
		return;
	bare = xmemdup(name, strcspn(name, ".@"));
	if (!cplus_demangle_v3_callback(bare, DMGL_ANSI, put_demangled, out)) {
		out->len = start;
		buf_put_string(out, bare);
	}
	out->len = min(out->len, start + NAME_BYTES_MAX);
	free(bare);
}

static void put_place(struct buf *out, const char *file, u64 line)
{
	buf_put_byte(out, 0);
	buf_printf(out, "%.*s", NAME_BYTES_MAX, file ? file : "");
	buf_put_byte(out, 0);
	buf_put_varint(out, line);
}

static void find_inlined(Dwarf_Die *scope, Dwarf_Addr pc, int depth, struct inlined_calls *found)
{
	Dwarf_Die child;

	if (depth == SCOPE_DEPTH_MAX || dwarf_child(scope, &child) != 0)
		return;
	do {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_namespace) {
			find_inlined(&child, pc, depth + 1, found);
		} else if (dwarf_haspc(&child, pc) > 0) {
			if (tag == DW_TAG_inlined_subroutine && found->count < INLINED_DEPTH_MAX)
				found->calls[found->count++] = child;
			find_inlined(&child, pc, depth + 1, found);
			return;
		}
	} while (dwarf_siblingof(&child, &child) == 0);
}

static const char *die_name(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &value));

	return name ? name : dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &value));
}

static u64 die_number(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, attribute, &value), &number) == 0 ? number : 0;
}

static const char *call_file(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, die_number(call, DW_AT_call_file), NULL, NULL);
}

static void describe_code(struct image *image, u64 address, bool with_inlined, struct buf *out)
{
	const struct extent *symbol = extent_find(&image->symbols, address);
	struct inlined_calls inlined = { .count = 0 };
	struct extent *part;
	const char *file = NULL;
	int line = 0;

	if (!image->units_loaded)
		load_units(image);
	part = extent_find(&image->units, address - image->dwarf_bias);
	if (part) {
		Dwarf_Line *source = dwarf_getsrc_die(&part->unit, address - image->dwarf_bias);

		file = dwarf_linesrc(source, NULL, NULL);
		dwarf_lineno(source, &line);
		if (with_inlined)
			find_inlined(&part->unit, address - image->dwarf_bias, 0, &inlined);
	}
	while (part && inlined.count) {
		Dwarf_Die *call = &inlined.calls[--inlined.count];

		put_name(out, die_name(call));
		put_place(out, file, (u32)line);
		file = call_file(&part->unit, call);
		line = (int)die_number(call, DW_AT_call_line);
	}
	put_name(out, symbol ? symbol->name : NULL);
	put_place(out, file, (u32)line);
}

static void describe_variable(struct image *image, u64 address, struct buf *out)
{
	const struct extent *symbol = extent_find(&image->symbols, address);

	if (!symbol)
		return;
	put_name(out, symbol->name);
	if (address > symbol->start)
		buf_printf(out, "+%#llx", address - symbol->start);
	put_place(out, NULL, 0);
}

void image_describe(struct image *image, enum image_query query, u64 address, struct buf *out)
{
	switch (query) {
	case IMAGE_FUNCTION:
		describe_code(image, address, false, out);
		break;
	case IMAGE_RETURN:
		/* What follows a call may belong to another line, or another function. */
		describe_code(image, address - 1, true, out);
		break;
	case IMAGE_VARIABLE:
		describe_variable(image, address, out);
		break;
	}
}

// SPDX-License-Identifier: MIT
#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/vec.h"
#include "symbols/demangle.h"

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

struct elf_file {
	Dwfl *dwfl;
	Dwfl_Module *module;
	/*
	 * Sorted. libdw searches symbols linearly, and finds units only in an index that clang
	 * omits.
	 */
	extents_t symbols, units;
	bool symbols_loaded, units_loaded;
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

static void load_symbols(struct elf_file *elf)
{
	int count = dwfl_module_getsymtab(elf->module);

	elf->symbols_loaded = true;
	for (int i = 1; i < count; i++) {
		GElf_Addr start;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(elf->module, i, &symbol, &start, NULL, NULL, NULL);
		int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_NOTYPE;

		/* An undefined function with an address is a PLT entry that stands for it. */
		if ((type == STT_FUNC || type == STT_OBJECT) && symbol.st_value)
			vec_push(&elf->symbols,
				 (struct extent){ start, start + max(symbol.st_size, 1), name });
	}
	vec_sort(&elf->symbols, extent_order);
}

static const struct extent *symbol_at(struct elf_file *elf, u64 address)
{
	if (!elf->symbols_loaded)
		load_symbols(elf);
	return extent_find(&elf->symbols, address);
}

static void load_units(struct elf_file *elf)
{
	Dwarf_Die *unit = NULL;

	elf->units_loaded = true;
	while ((unit = dwfl_module_nextcu(elf->module, unit, &elf->dwarf_bias))) {
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;

		/* Code that the linker discarded is left at address 0. */
		while ((next = dwarf_ranges(unit, next, &base, &start, &end)) > 0)
			if (start && start < end)
				vec_push(&elf->units, (struct extent){ start, end, NULL, *unit });
	}
	vec_sort(&elf->units, extent_order);
}

static void map_zeros(int number, siginfo_t *info, void *context)
{
	size_t page = (size_t)getpagesize();
	void *start = (void *)((uintptr_t)info->si_addr & -page);

	if (info->si_code != BUS_ADRERR ||
	    mmap(start, page, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
		 0) == MAP_FAILED)
		signal(SIGBUS, SIG_DFL);
}

void elf_files_survive_truncation(void)
{
	const struct sigaction action = { .sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO };
	sigset_t bus;

	sigaction(SIGBUS, &action, NULL);
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
}

struct elf_file *elf_file_open(int fd, const char *path)
{
	/* It looks by build id and then by debuglink, and checks what it finds. */
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl ? dwfl_report_elf(dwfl, path, path, fd, 0, true) : NULL;
	struct elf_file *elf;

	if (!module) {
		close(fd);
		dwfl_end(dwfl);
		return NULL;
	}
	dwfl_report_end(dwfl, NULL, NULL);
	elf = xnew(struct elf_file);
	elf->dwfl = dwfl;
	elf->module = module;
	return elf;
}

void elf_file_close(struct elf_file *elf)
{
	if (!elf)
		return;
	dwfl_end(elf->dwfl);
	vec_release(&elf->symbols);
	vec_release(&elf->units);
	free(elf);
}

struct build_id elf_file_build_id(struct elf_file *elf)
{
	struct build_id id = { 0 };
	const unsigned char *bytes;
	GElf_Addr address;
	int size = dwfl_module_build_id(elf->module, &bytes, &address);

	if (size > 0) {
		id.size = (u8)min(size, BUILD_ID_BYTES_MAX);
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

bool elf_file_has_dwarf(struct elf_file *elf)
{
	Dwarf_Addr bias;

	return dwfl_module_getdwarf(elf->module, &bias) != NULL;
}

size_t elf_file_symbol_count(struct elf_file *elf)
{
	int count = dwfl_module_getsymtab(elf->module);

	return (size_t)max(count, 0);
}

Dwfl_Module *elf_file_module(struct elf_file *elf)
{
	return elf->module;
}

void elf_file_put_segments(struct elf_file *elf, struct buf *out)
{
	GElf_Addr bias;
	Elf *headers = dwfl_module_getelf(elf->module, &bias);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(headers, i, &header); i++) {
		struct load_segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD)
			buf_put(out, &segment, sizeof(segment));
	}
}

struct text elf_file_bytes(struct elf_file *elf, u64 address)
{
	GElf_Addr bias;
	Elf *headers = dwfl_module_getelf(elf->module, &bias);
	struct text file;
	GElf_Phdr header;

	file.ptr = elf_rawfile(headers, &file.len);
	for (int i = 0; file.ptr && gelf_getphdr(headers, i, &header); i++) {
		u64 within = address - header.p_vaddr;

		if (header.p_type == PT_LOAD && within < header.p_filesz &&
		    header.p_offset <= file.len && header.p_filesz <= file.len - header.p_offset)
			return (struct text){ file.ptr + header.p_offset + within,
					      header.p_filesz - within };
	}
	return TEXT_NONE;
}

static u64 eh_frame_hdr_address(struct elf_file *elf)
{
	GElf_Addr bias;
	Elf *headers = dwfl_module_getelf(elf->module, &bias);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(headers, i, &header); i++)
		if (header.p_type == PT_GNU_EH_FRAME)
			return header.p_vaddr;
	return 0;
}

/* libdw does not tell. .eh_frame_hdr has a sorted table, in one encoding with every linker. */
u64 elf_file_function_start(struct elf_file *elf, u64 address)
{
	static const char encodings[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					  DW_EH_PE_datarel | DW_EH_PE_sdata4, 0 };
	u64 base = eh_frame_hdr_address(elf), start = 0;
	struct text index = elf_file_bytes(elf, base);
	size_t low = 0, high;
	struct cursor table;

	if (!base || !text_take_prefix(&index, encodings))
		return 0;
	table = cursor_of(index.ptr, index.len);
	cursor_take(&table, sizeof(u32)); /* where .eh_frame is */
	high = cursor_u32(&table);
	high = min(high, cursor_left(&table) / sizeof(u64));
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		u64 entry = base + (u64)(s32)load_uint(table.at + middle * sizeof(u64), 4, false);

		if (entry <= address) {
			start = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return start;
}

static bool has_section(struct elf_file *elf, const char *name)
{
	GElf_Addr bias;
	Elf *headers = dwfl_module_getelf(elf->module, &bias);
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(headers, &names) != 0)
		return false;
	while ((section = elf_nextscn(headers, section)) && gelf_getshdr(section, &header))
		if (text_is(text_of(elf_strptr(headers, names, header.sh_name)), name))
			return true;
	return false;
}

Dwarf_Frame *elf_file_call_frame(struct elf_file *elf, u64 address)
{
	Dwarf_Addr bias;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(elf->module, &bias);
	Dwarf_Frame *frame;

	if (tables && dwarf_cfi_addrframe(tables, address - bias, &frame) == 0)
		return frame;
	/* Asking loads all the debugging information, which is slow. */
	if (!has_section(elf, ".debug_frame"))
		return NULL;
	tables = dwfl_module_dwarf_cfi(elf->module, &bias);
	return tables && dwarf_cfi_addrframe(tables, address - bias, &frame) == 0 ? frame : NULL;
}

void elf_put_name(struct buf *out, const char *name)
{
	size_t start = out->len;

	if (name)
		demangle(out, (struct text){ name, symbol_bare_length(name) });
	out->len = min(out->len, start + NAME_BYTES_MAX);
}

/* A relative path is joined to the folder of the compilation, just as valgrind does it. */
static void put_source_location(struct buf *out, Dwarf_Die *unit, const char *file, u64 line)
{
	Dwarf_Attribute value;
	const char *folder = unit && file && *file && *file != '/' ?
				     dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &value)) :
				     NULL;

	buf_put_byte(out, 0);
	if (folder && *folder == '/')
		buf_printf(out, "%.*s%s", NAME_BYTES_MAX, folder, folder[1] ? "/" : "");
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

static void put_code(struct elf_file *elf, u64 address, bool with_inlined, struct buf *out)
{
	const struct extent *symbol = symbol_at(elf, address);
	struct inlined_calls inlined = { .count = 0 };
	struct extent *part;
	const char *file = NULL;
	int line = 0;

	if (!elf->units_loaded)
		load_units(elf);
	part = extent_find(&elf->units, address - elf->dwarf_bias);
	if (part) {
		Dwarf_Line *source = dwarf_getsrc_die(&part->unit, address - elf->dwarf_bias);

		file = dwarf_linesrc(source, NULL, NULL);
		dwarf_lineno(source, &line);
		if (with_inlined)
			find_inlined(&part->unit, address - elf->dwarf_bias, 0, &inlined);
	}
	while (part && inlined.count) {
		Dwarf_Die *call = &inlined.calls[--inlined.count];

		elf_put_name(out, die_name(call));
		put_source_location(out, &part->unit, file, (u32)line);
		file = call_file(&part->unit, call);
		line = (int)die_number(call, DW_AT_call_line);
	}
	elf_put_name(out, symbol ? symbol->name : NULL);
	put_source_location(out, part ? &part->unit : NULL, file, (u32)line);
}

static void put_variable(struct elf_file *elf, u64 address, struct buf *out)
{
	const struct extent *symbol = symbol_at(elf, address);

	if (!symbol)
		return;
	elf_put_name(out, symbol->name);
	if (address > symbol->start)
		buf_printf(out, "+%#llx", address - symbol->start);
	put_source_location(out, NULL, NULL, 0);
}

void elf_file_put_frames(struct elf_file *elf, enum address_kind kind, u64 address, struct buf *out)
{
	switch (kind) {
	case ADDRESS_FUNCTION:
		put_code(elf, address, false, out);
		break;
	case ADDRESS_INSTRUCTION:
		put_code(elf, address, true, out);
		break;
	case ADDRESS_RETURN:
		/* What follows a call may belong to another line, or another function. */
		put_code(elf, address - 1, true, out);
		break;
	case ADDRESS_VARIABLE:
		put_variable(elf, address, out);
		break;
	}
}

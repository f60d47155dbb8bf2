// SPDX-License-Identifier: MIT
#include "symbols/elf_probe_points.h"

#include <elfutils/libdwfl.h>

#include "symbols/probe_points.h"

#define USDT_NOTE_NAME "stapsdt"
#define USDT_NOTE_TYPE 3
#define EXCEPTION_SYMBOLS "__gxx_personality_v0|__cxa_throw|__cxa_begin_catch|rust_eh_personality"

/* 0 unless the file has that byte in a segment with the flag. */
static u64 file_offset(Elf *elf, u64 address, u32 flag)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && (header.p_flags & flag) &&
		    address - header.p_vaddr < header.p_filesz)
			return header.p_offset + address - header.p_vaddr;
	return 0;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header))
		if (text_is(text_of(elf_strptr(elf, names, header->sh_name)), name))
			return section;
	return NULL;
}

static void put_place(struct buf *out, enum probe_point_kind kind, u64 offset, u64 semaphore_offset)
{
	buf_put_byte(out, (u8)kind);
	buf_put_varint(out, offset);
	buf_put_varint(out, semaphore_offset);
}

/*
 * GCC splits functions. A ".cold" piece is jumped to, so a return probe there would overwrite
 * what is no return address. A ".part" is only some of a call, and so keeps its suffix.
 */
static void put_function(struct buf *out, const GElf_Sym *symbol, const char *name, u64 offset)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	const char *part = strstr(name, ".part.");

	if (!offset || (type != STT_FUNC && type != STT_GNU_IFUNC) || strstr(name, ".cold"))
		return;
	put_place(out, type == STT_FUNC ? POINT_FUNCTION : POINT_IFUNC, offset, 0);
	elf_put_name(out, name);
	buf_put_string(out, part ?: "");
	buf_put_byte(out, 0);
	buf_put(out, name, strcspn(name, "@"));
	buf_put_byte(out, 0);
}

static u32 traits_of_symbol(const GElf_Sym *symbol, const char *versioned_name)
{
	struct text name = { versioned_name, strcspn(versioned_name, "@") };
	bool is_imported = symbol->st_shndx == SHN_UNDEF;

	if (text_is_one_of(name, EXCEPTION_SYMBOLS) ||
	    (is_imported && text_is(name, "_Unwind_RaiseException")))
		return DSO_HAS_EXCEPTIONS;
	if (text_is_one_of(name, "__asan_init|__lsan_init"))
		return DSO_CHECKS_LEAKS;
	/* libc has swapcontext(), and does not call it. */
	if (text_is(name, "jump_fcontext") ||
	    (is_imported && text_is_one_of(name, "makecontext|swapcontext")))
		return DSO_SWITCHES_STACKS;
	return 0;
}

/* Returns the traits that the symbols show. */
static u32 put_functions(Dwfl_Module *module, Elf *elf, struct buf *out)
{
	int count = dwfl_module_getsymtab(module);
	u32 traits = 0;

	for (int i = 1; i < count; i++) {
		GElf_Addr start;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);

		if (!name || !*name)
			continue;
		traits |= traits_of_symbol(&symbol, name);
		if (symbol.st_shndx != SHN_UNDEF)
			put_function(out, &symbol, name, file_offset(elf, start, PF_X));
	}
	return traits;
}

/* The note says where .stapsdt.base was when it was linked, in case it has been moved since. */
static void put_usdt(Elf *elf, struct cursor note, struct buf *out)
{
	size_t word = gelf_getclass(elf) == ELFCLASS64 ? sizeof(u64) : sizeof(u32);
	u64 address = cursor_uint(&note, word);
	u64 linked_base = cursor_uint(&note, word);
	u64 semaphore = cursor_uint(&note, word);
	struct text provider = cursor_string(&note);
	struct text name = cursor_string(&note);
	struct text arguments = cursor_string(&note);
	GElf_Shdr base;
	u64 moved = find_section(elf, ".stapsdt.base", &base) ? base.sh_addr - linked_base : 0;
	u64 offset = file_offset(elf, address + moved, PF_X);

	if (note.overrun || !offset)
		return;
	put_place(out, POINT_USDT, offset,
		  semaphore ? file_offset(elf, semaphore + moved, PF_W) : 0);
	buf_printf(out, "%.*s:%.*s%c%.*s%c", TEXT_ARGS(provider), TEXT_ARGS(name), 0,
		   TEXT_ARGS(arguments), 0);
}

static void put_usdts(Elf *elf, struct buf *out)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(find_section(elf, ".note.stapsdt", &header), NULL);
	size_t at = 0, name_at, body_at;
	GElf_Nhdr note;

	while (data && data->d_buf && (at = gelf_getnote(data, at, &note, &name_at, &body_at))) {
		const char *bytes = data->d_buf;

		if (note.n_type == USDT_NOTE_TYPE && note.n_namesz == sizeof(USDT_NOTE_NAME) &&
		    !memcmp(bytes + name_at, USDT_NOTE_NAME, note.n_namesz))
			put_usdt(elf, cursor_of(bytes + body_at, note.n_descsz), out);
	}
}

static u32 traits_of_headers(Elf *elf)
{
	GElf_Shdr section;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64 ||
	    gelf_getclass(elf) != ELFCLASS64)
		return DSO_IS_FOREIGN;
	return find_section(elf, ".go.buildinfo", &section) ||
			       find_section(elf, ".gopclntab", &section) ?
		       DSO_IS_GO :
		       0;
}

void elf_file_put_probe_points(struct elf_file *file, struct buf *out)
{
	Dwfl_Module *module = elf_file_module(file);
	size_t traits_at = out->len;
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	u32 traits;

	buf_put_byte(out, 0);
	traits = traits_of_headers(elf) | put_functions(module, elf, out);
	out->data[traits_at] = (char)traits;
	put_usdts(elf, out);
}

// SPDX-License-Identifier: MIT
#include "symbols/frame_search.h"

#include "symbols/elf_file.h"

#ifdef __x86_64__

/* The ABI aligns the stack at each call, and so the saved frame pointer too. */
#define FRAME_ALIGNMENT 16

#define CALL_RELATIVE 0xe8
#define CALL_RELATIVE_BYTES 5
#define CALL_INDIRECT 0xff /* with 2 in the reg field of the next byte */
#define CALL_INDIRECT_BYTES_MAX 7

#define PROLOGUE_BYTES_MAX 256
#define STACK_PROBE_BYTES 4096

enum call_match {
	CALL_OTHER, /* no call, or one to another function: the leftover of an earlier call */
	CALL_POSSIBLE, /* through a pointer or the PLT */
	CALL_CERTAIN,
};

static bool is_plt_entry(struct elf_file *elf, u64 address)
{
	struct text code = elf_file_bytes(elf, address);

	text_take_prefix(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	text_take_prefix(&code, "\xf2"); /* bnd */
	return text_take_prefix(&code, "\xff\x25"); /* jmp *offset(%rip) */
}

static enum call_match match_call(struct dso_address after, struct dso_address function)
{
	struct elf_file *elf = after.dso ? dso_elf_file(after.dso) : NULL;
	struct text code =
		elf ? elf_file_bytes(elf, after.address - CALL_INDIRECT_BYTES_MAX) : TEXT_NONE;
	const u8 *end;

	if (code.len < CALL_INDIRECT_BYTES_MAX)
		return CALL_OTHER;
	end = (const u8 *)code.ptr + CALL_INDIRECT_BYTES_MAX;
	if (end[-CALL_RELATIVE_BYTES] == CALL_RELATIVE) {
		u64 target = after.address + (u64)(s32)load_uint(end - 4, 4, false);

		if (after.dso == function.dso && target == function.address)
			return CALL_CERTAIN;
		return is_plt_entry(elf, target) ? CALL_POSSIBLE : CALL_OTHER;
	}
	for (int size = 2; size <= CALL_INDIRECT_BYTES_MAX; size++)
		if (end[-size] == CALL_INDIRECT && (end[1 - size] >> 3 & 7) == 2)
			return CALL_POSSIBLE;
	return CALL_OTHER;
}

/* What the prologue's "sub $N, %rsp" takes; with stack probes there is one for each page. */
static u64 local_bytes(const struct unwound_frame *frame)
{
	struct text code = elf_file_bytes(dso_elf_file(frame->at.dso), frame->function);
	u64 executed = min(frame->at.address - frame->function, PROLOGUE_BYTES_MAX), total = 0;

	code.len = min(code.len, executed);
	for (; code.len; text_skip(&code, 1)) {
		struct text rest = code;
		size_t width = text_take_prefix(&rest, "\x48\x83\xec") ? 1 : 0;
		u64 size;

		if (!width && text_take_prefix(&rest, "\x48\x81\xec"))
			width = 4;
		if (!width || rest.len < width)
			continue;
		size = load_uint(rest.ptr, width, false);
		total += size;
		if (size != STACK_PROBE_BYTES)
			break;
	}
	return total;
}

/* The local variables are skipped, since earlier calls have left return addresses there. */
bool frame_search(const struct mappings *mappings, const struct stack_copy *stack, u64 sp,
		  const struct unwound_frame *frame, u64 *frame_pointer)
{
	const struct dso_address function = { frame->at.dso, frame->function };
	u64 record = (sp + local_bytes(frame)) & -(u64)FRAME_ALIGNMENT, pc;
	bool found = false;

	if (record < sp)
		record += FRAME_ALIGNMENT;
	for (; stack_copy_read(stack, record + sizeof(u64), &pc); record += FRAME_ALIGNMENT) {
		enum call_match match = match_call(mappings_translate(mappings, pc), function);

		if (match == CALL_CERTAIN || (match == CALL_POSSIBLE && !found)) {
			*frame_pointer = record;
			found = true;
		}
		if (match == CALL_CERTAIN)
			break;
	}
	return found;
}

#else

bool frame_search(const struct mappings *mappings, const struct stack_copy *stack, u64 sp,
		  const struct unwound_frame *frame, u64 *frame_pointer)
{
	return false;
}

#endif

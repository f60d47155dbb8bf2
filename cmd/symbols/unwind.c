// SPDX-License-Identifier: MIT
#include "symbols/unwind.h"

#include "symbols/cfi.h"
#include "symbols/frame_search.h"

/* About 8 MB. The cache starts afresh when it is full. */
#define PLACES_MAX 32768

#ifdef __aarch64__
/* Pointer authentication signs a return address in the bits above these. */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1)
#else
#define CODE_ADDRESS_MASK (~0ULL)
#endif

struct unwind_place {
	struct cfi_row *row; /* or NULL */
	u64 function;
	bool is_loaded;
};

static void place_free(void *place)
{
	free(((struct unwind_place *)place)->row);
	free(place);
}

void unwinder_release(struct unwinder *unwinder)
{
	map_release(&unwinder->places, place_free);
}

static const struct unwind_place *place_at(struct unwinder *unwinder, struct dso_address at)
{
	static const struct unwind_place unknown;
	struct elf_file *elf = at.dso ? dso_elf_file(at.dso) : NULL;
	struct unwind_place *place;

	if (!elf)
		return &unknown;
	if (unwinder->places.count >= PLACES_MAX)
		unwinder_release(unwinder);
	place = map_get_or_new(&unwinder->places, (uintptr_t)at.dso, at.address, sizeof(*place));
	if (!place->is_loaded) {
		place->row = cfi_row_at(elf, at.address);
		place->function = place->row ? elf_file_function_start(elf, at.address) : 0;
		place->is_loaded = true;
	}
	return place;
}

/* For code without tables, such as a JIT compiler's. */
static enum cfi_outcome follow_frame_pointer(const struct stack_copy *stack,
					     struct registers *registers)
{
	u64 record, caller_fp, pc;

	if (!register_get(registers, REGISTER_FP, &record) ||
	    !stack_copy_read(stack, record, &caller_fp) ||
	    !stack_copy_read(stack, record + sizeof(u64), &pc))
		return CFI_FAILED;
	registers->known = 0;
	register_set(registers, REGISTER_FP, caller_fp);
	register_set(registers, REGISTER_SP, record + 2 * sizeof(u64));
	register_set(registers, REGISTER_PC, pc);
	return CFI_CALLER;
}

#ifdef __x86_64__
#define SYSCALL_CODE "\x0f\x05"
#define REGISTER_RESULT 0

/*
 * glibc ends the tables of clone() and clone3() before the system call, since they would be wrong
 * for the child, which gets 0 and another stack. For the parent they still hold.
 */
static bool is_parent_in_clone(struct dso_address at, const struct registers *registers)
{
	struct elf_file *elf = at.dso ? dso_elf_file(at.dso) : NULL;
	struct text code = elf ? elf_file_bytes(elf, at.address - strlen(SYSCALL_CODE)) : TEXT_NONE;
	u64 result;

	return text_take_prefix(&code, SYSCALL_CODE) &&
	       (!register_get(registers, REGISTER_RESULT, &result) || result);
}
#else
#define SYSCALL_CODE ""
#define is_parent_in_clone(at, registers) false
#endif

static const struct unwind_place *innermost_place(struct unwinder *unwinder, struct dso_address at,
						  const struct registers *registers)
{
	const struct unwind_place *place = place_at(unwinder, at);

	if (place->row || !is_parent_in_clone(at, registers))
		return place;
	at.address -= strlen(SYSCALL_CODE) + 1;
	return place_at(unwinder, at);
}

static enum cfi_outcome step(const struct mappings *mappings, const struct unwind_place *place,
			     const struct unwound_frame *frame, const struct stack_copy *stack,
			     struct registers *registers)
{
	u64 fp;

	if (!place->row)
		return follow_frame_pointer(stack, registers);
	if (cfi_uses_frame_pointer(place->row) && !register_get(registers, REGISTER_FP, &fp) &&
	    frame_search(mappings, stack, registers->values[REGISTER_SP], frame, &fp))
		register_set(registers, REGISTER_FP, fp);
	return cfi_step(place->row, stack, registers);
}

size_t unwind(struct unwinder *unwinder, const struct mappings *mappings,
	      struct registers registers, const struct stack_copy *stack,
	      struct unwound_frame *frames, size_t capacity)
{
	enum cfi_outcome outcome = CFI_INTERRUPTED;
	size_t count = 0;

	while (count < capacity && (outcome == CFI_CALLER || outcome == CFI_INTERRUPTED)) {
		/* What follows a call may belong to another function. */
		bool is_return = outcome == CFI_CALLER;
		u64 pc = (registers.values[REGISTER_PC] & CODE_ADDRESS_MASK) - is_return;
		u64 sp = registers.values[REGISTER_SP];
		struct unwound_frame *frame = &frames[count];
		const struct unwind_place *place;

		if (!mappings_find(mappings, pc))
			break;
		frame->at = mappings_translate(mappings, pc);
		place = count ? place_at(unwinder, frame->at) :
				innermost_place(unwinder, frame->at, &registers);
		frame->at.address += is_return;
		frame->function = place->function;
		frame->kind = is_return ? ADDRESS_RETURN : ADDRESS_INSTRUCTION;
		count++;

		outcome = step(mappings, place, frame, stack, &registers);
		/* Only a function that has made no call can have no frame. */
		if (outcome == CFI_CALLER && registers.values[REGISTER_SP] < sp + is_return)
			break;
	}
	return count;
}

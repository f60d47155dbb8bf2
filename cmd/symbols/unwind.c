// SPDX-License-Identifier: MIT
#include "symbols/unwind.h"

#include "base/alloc.h"
#include "symbols/frame_search.h"
#include "symbols/unwind_place.h"

/* About 8 MB. The cache starts afresh when it is full. */
#define PLACES_MAX 32768

#define REGISTER_RESULT 0

#ifdef __aarch64__
/* Pointer authentication signs a return address in the bits above these. */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1)
#else
#define CODE_ADDRESS_MASK (~0ULL)
#endif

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
	struct unwind_place *place = map_get(&unwinder->places, (uintptr_t)at.dso, at.address);

	if (place || !at.dso)
		return place ?: &unknown;
	if (unwinder->places.count >= PLACES_MAX)
		unwinder_release(unwinder);
	place = xnew(struct unwind_place);
	*place = unwind_place_of(dso_unwind_place(at));
	map_put(&unwinder->places, (uintptr_t)at.dso, at.address, place);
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

/*
 * glibc ends the tables of clone() and clone3() before the system call, since they would be wrong
 * for the child, which gets 0 and another stack. For the parent they still hold.
 */
static bool is_parent_in_clone(const struct unwind_place *place, const struct registers *registers)
{
	u64 result;

	return !place->row && place->syscall_bytes &&
	       (!register_get(registers, REGISTER_RESULT, &result) || result);
}

static const struct unwind_place *innermost_place(struct unwinder *unwinder, struct dso_address at,
						  const struct registers *registers)
{
	const struct unwind_place *place = place_at(unwinder, at);

	if (!is_parent_in_clone(place, registers))
		return place;
	at.address -= place->syscall_bytes + 1;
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
	    dso_elf_file(frame->at.dso) &&
	    frame_search(mappings, stack, registers->values[REGISTER_SP], frame, &fp))
		register_set(registers, REGISTER_FP, fp);
	return cfi_step(place->row, stack, registers);
}

/* NULL if nothing is mapped at pc. registers are given only with the innermost frame. */
static const struct unwind_place *locate(struct unwinder *unwinder, const struct mappings *mappings,
					 u64 pc, bool is_return, const struct registers *registers,
					 struct unwound_frame *frame)
{
	const struct unwind_place *place;

	/* What follows a call may belong to another function. */
	pc = (pc & CODE_ADDRESS_MASK) - is_return;
	if (!mappings_find(mappings, pc))
		return NULL;
	frame->at = mappings_translate(mappings, pc);
	place = registers ? innermost_place(unwinder, frame->at, registers) :
			    place_at(unwinder, frame->at);
	frame->at.address += is_return;
	frame->function = place->function;
	frame->kind = is_return ? ADDRESS_RETURN : ADDRESS_INSTRUCTION;
	return place;
}

bool unwind_locate(struct unwinder *unwinder, const struct mappings *mappings, u64 pc,
		   bool is_return, struct unwound_frame *frame)
{
	return locate(unwinder, mappings, pc, is_return, NULL, frame);
}

size_t unwind(struct unwinder *unwinder, const struct mappings *mappings,
	      struct registers registers, const struct stack_copy *stack,
	      struct unwound_frame *frames, size_t capacity)
{
	enum cfi_outcome outcome = CFI_INTERRUPTED;
	size_t count = 0;

	while (count < capacity && (outcome == CFI_CALLER || outcome == CFI_INTERRUPTED)) {
		bool is_return = outcome == CFI_CALLER;
		u64 sp = registers.values[REGISTER_SP];
		const struct unwind_place *place =
			locate(unwinder, mappings, registers.values[REGISTER_PC], is_return,
			       count ? NULL : &registers, &frames[count]);

		if (!place)
			break;
		outcome = step(mappings, place, &frames[count++], stack, &registers);
		/* Only a function that has made no call can have no frame. */
		if (outcome == CFI_CALLER && registers.values[REGISTER_SP] < sp + is_return)
			break;
	}
	return count;
}

// SPDX-License-Identifier: MIT
#include "read/perf/data/stacks.h"

#include <sys/utsname.h>

#include "base/privileges.h"

#define CONTEXT_USER_DEFERRED ((u64)-640)

struct perf_process {
	struct mappings mappings;
	u32 other_threads; /* than its leader */
	bool has_lost_leader;
};

/* The two parts of a sample's chain of addresses. */
struct perf_chain {
	struct cursor kernel, user;
	bool is_deferred;
};

/* The files are anybody's, so root's rights are given up if sudo lent them. */
static int become_invoking_user(void *context)
{
	struct error err;
	struct user user;
	int ret;

	user_invoking(&user);
	ret = user_become(&user, &err);
	user_release(&user);
	return ret;
}

/* A file that was cut short has lost the architecture's name, but its registers give it away. */
static bool can_unwind(const struct perf_file *file)
{
	struct text recorded = trace_text(file->source->trace, file->profile.architecture);
	struct utsname names;

	if (!CAN_UNWIND || file->big_endian)
		return false;
	if (recorded.len)
		return !uname(&names) && text_is(recorded, names.machine);
	vec_for_each(attr, &file->attrs)
		if ((*attr)->layout.user_registers >> 32 != PERF_UNWIND_REGISTERS >> 32 &&
		    (*attr)->layout.user_registers)
			return false;
	return true;
}

void perf_stacks_open(struct perf_stacks *stacks, struct perf_file *file)
{
	const struct symbolizer_options options = { become_invoking_user, .after_recording = true };
	struct trace *trace = file->source->trace;
	struct stat status;

	stacks->file = file;
	stacks->names = (struct frame_names){ trace, symbolizer_new(trace, options), file->kernel };
	if (!fstat(file->source->input->fd, &status))
		stacks->written_ns = dso_identity_from_stat(&status).mtime_ns;
	stacks->is_from_running_kernel = perf_is_from_running_kernel(file);
	stacks->can_unwind = can_unwind(file);
}

static void process_free(void *process)
{
	if (process)
		mappings_release(&((struct perf_process *)process)->mappings);
	free(process);
}

void perf_stacks_end_pass(struct perf_stacks *stacks)
{
	map_release(&stacks->processes, process_free);
}

void perf_stacks_close(struct perf_stacks *stacks)
{
	unwinder_release(&stacks->unwinder);
	frame_names_release(&stacks->names);
	symbolizer_free(stacks->names.symbolizer);
}

static struct perf_process *process_of(struct perf_stacks *stacks, s32 pid)
{
	return map_get_or_new(&stacks->processes, (u32)pid, 0, sizeof(struct perf_process));
}

/* perf lists build ids only at the end, and only for files in which it saw a sample. */
static void complete_identity(const struct perf_stacks *stacks, struct dso_file *dso)
{
	const struct perf_file *file = stacks->file;
	const struct build_id *listed =
		map_get(&file->build_ids, strtab_find(&file->source->trace->strings, dso->path), 0);
	struct dso_identity *identity = &dso->identity;

	if (listed && !identity->build_id.size)
		*identity = (struct dso_identity){ *listed };
	else if (identity->inode)
		identity->mtime_ns = stacks->written_ns;
	else if (!identity->build_id.size && text_is(dso->path, VDSO_PATH) &&
		 !stacks->is_from_running_kernel)
		identity->build_id.size = 1; /* which ours does not match */
}

void perf_stacks_map(struct perf_stacks *stacks, struct perf_mmap mmap)
{
	struct dso_mapping mapping = { mmap.start, mmap.start + mmap.size, mmap.offset };

	if (mmap.is_kernel)
		return;
	if (!mapping_is_anonymous(mmap.file.path)) {
		complete_identity(stacks, &mmap.file);
		mapping.dso = symbolizer_add_dso(stacks->names.symbolizer, &mmap.file);
	}
	mappings_add(&process_of(stacks, mmap.pid)->mappings, mapping);
}

void perf_stacks_exec(struct perf_stacks *stacks, s32 pid)
{
	process_free(map_remove(&stacks->processes, (u32)pid, 0));
}

void perf_stacks_fork(struct perf_stacks *stacks, s32 pid, s32 tid, s32 parent_pid)
{
	const struct perf_process *parent = map_get(&stacks->processes, (u32)parent_pid, 0);

	if (tid != pid) {
		process_of(stacks, pid)->other_threads++;
	} else if (parent && pid != parent_pid) {
		perf_stacks_exec(stacks, pid);
		process_of(stacks, pid)->mappings = mappings_copy(&parent->mappings);
	}
}

void perf_stacks_exit(struct perf_stacks *stacks, s32 pid, s32 tid)
{
	struct perf_process *process = map_get(&stacks->processes, (u32)pid, 0);

	if (!process)
		return;
	if (tid == pid)
		process->has_lost_leader = true;
	else if (process->other_threads)
		process->other_threads--;
	if (process->has_lost_leader && !process->other_threads)
		perf_stacks_exec(stacks, pid);
}

/* Each part follows a marker of its context. Those of guests and hypervisors are left out. */
static struct perf_chain split_chain(struct cursor in)
{
	struct perf_chain chain = { cursor_of(NULL, 0), cursor_of(NULL, 0) };
	struct cursor *part = NULL;

	while (cursor_left(&in)) {
		u64 word = cursor_u64(&in);

		if (word < PERF_CONTEXT_MAX) {
			if (part)
				part->end = in.at;
			continue;
		}
		chain.is_deferred |= word == CONTEXT_USER_DEFERRED;
		part = word == PERF_CONTEXT_KERNEL ? &chain.kernel :
		       word == PERF_CONTEXT_USER   ? &chain.user :
						     NULL;
		if (part)
			*part = (struct cursor){ in.at, in.at, in.big_endian };
	}
	return chain;
}

/* Where code has no frame pointers, the kernel collects words that are no addresses. */
static void add_address(struct perf_stacks *stacks, const struct mappings *mappings, s32 pid,
			u64 address, bool is_return)
{
	struct unwound_frame frame;

	if (unwind_locate(&stacks->unwinder, mappings, address, is_return, &frame))
		frame_names_add_user(&stacks->names, pid, 0, &frame);
	else if (!stacks->names.sites.count)
		frame_names_add_unknown(&stacks->names);
}

static void warn_of_missing_callers(const struct perf_stacks *stacks, const char *why)
{
	struct source *source = stacks->file->source;

	trace_warn(source->trace, "%s: its stacks lack the program's callers: %s",
		   source->input->name, why);
}

/* Returns whether there were any frames. */
static bool add_unwound(struct perf_stacks *stacks, const struct mappings *mappings,
			const struct perf_sample *sample)
{
	struct unwound_frame frames[UNWOUND_FRAMES_MAX];
	struct registers registers;
	struct stack_copy copy;
	size_t count;

	if (!stacks->can_unwind) {
		if (sample->stack.len)
			warn_of_missing_callers(stacks,
						"they cannot be unwound on this architecture");
		return false;
	}
	copy = perf_sample_user_state(sample, &registers);
	if (!registers.known)
		return false;
	count = unwind(&stacks->unwinder, mappings, registers, &copy, frames, ARRAY_SIZE(frames));
	for (size_t i = 0; i < count; i++)
		frame_names_add_user(&stacks->names, sample->pid, 0, &frames[i]);
	return count;
}

static void add_user_frames(struct perf_stacks *stacks, const struct perf_record *record,
			    struct cursor chain)
{
	static const struct perf_process unknown;
	const struct perf_sample *sample = &record->sample;
	const struct perf_process *process =
		map_get(&stacks->processes, (u32)sample->pid, 0) ?: &unknown;

	if (!cursor_left(&chain) && !add_unwound(stacks, &process->mappings, sample) &&
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		add_address(stacks, &process->mappings, sample->pid, sample->ip, false);
	for (bool is_return = false; cursor_left(&chain); is_return = true)
		add_address(stacks, &process->mappings, sample->pid, cursor_u64(&chain), is_return);
}

u32 perf_stack_of(struct perf_stacks *stacks, const struct perf_record *record)
{
	struct perf_chain chain = split_chain(perf_cursor(stacks->file, record->sample.chain));
	struct frame_names *names = &stacks->names;

	names->sites.count = 0;
	if (!cursor_left(&chain.kernel) &&
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		frame_names_add_kernel(names, record->sample.ip);
	while (cursor_left(&chain.kernel))
		frame_names_add_kernel(names, cursor_u64(&chain.kernel));
	add_user_frames(stacks, record, chain.user);
	if (chain.is_deferred ||
	    (record->attr->layout.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		warn_of_missing_callers(
			stacks,
			"those of --call-graph lbr and fp,defer are read only from \"perf script\"");
	frame_names_end(names);
	return stack_store_add(&stacks->file->profile.stacks,
			       (struct stack){ names->sites.items, names->sites.count });
}

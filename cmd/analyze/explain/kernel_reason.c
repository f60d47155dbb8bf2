// SPDX-License-Identifier: MIT
/*
 * The names are from Linux 4.4 to 7.3. Any one may be inlined or have a compiler's suffix,
 * so each reason has several, and a stack that matches none has no reason.
 */
#include "analyze/explain/kernel_reason.h"

#include <fnmatch.h>

#include "trace/stack.h"

/* The kernel's KSYM_NAME_LEN. fnmatch() recurses for each character that a repeat takes. */
#define NAME_BYTES_MAX 512

struct sign {
	enum reason reason;
	const char *functions; /* a shell pattern, with ksh's @(a|b) */
};

#define RECLAIM                                                                                 \
	"@(?(do_)try_to_free_*pages|?(__)mem_cgroup_handle_over_high|reclaim_@(throttle|high)|" \
	"try_to_compact_pages|__alloc_pages_direct_@(reclaim|compact))*"
#define PAGE_FAULT                                                                            \
	"@(?(asm_)exc_page_fault|?(__)do_page_fault|do_user_addr_fault|?(__)handle_mm_fault|" \
	"filemap_fault|do_swap_page|do_mem_abort)*"

/* The first that matches any frame wins: a page fault that reclaims memory is reclaim. */
static const struct sign waiting_signs[] = {
	{ REASON_STOPPED,
	  "@(do_signal_stop|ptrace_stop|do_freezer_trap|__refrigerator|get_signal)*" },
	{ REASON_RECLAIM, RECLAIM },
	{ REASON_FUTEX, "@(*futex*)" },
	{ REASON_KERNEL_LOCK, "@(?(call_)rwsem_down_*|?(__)mutex_lock*|down_@(read|write)*|"
			      "percpu_rwsem_wait*|*rt_mutex_slowlock*|__vma_@(start|enter)*)" },
	{ REASON_PAGE_FAULT, PAGE_FAULT },
	{ REASON_DISK, "@(io_schedule|wait_for_completion_io|jbd2_|wait_transaction_locked|"
		       "?(__)folio_@(wait|lock)|wait_on_page_|__lock_page|balance_dirty_pages|"
		       "submit_bio_wait|blk_|xlog_|wb_wait_for_completion|vfs_fsync|do_fsync|"
		       "*_sync_file|*_file_fsync|*sys_f?(data)sync)*" },
	{ REASON_CHILD,
	  "@(do_wait|kernel_wait@(4|id)|wait_for_vfork_done|kernel_clone|_do_fork)?(.*)" },
	{ REASON_PIPE, "@(?(anon_|fifo_)pipe_@(read|write|wait)|wait_for_partner)*" },
	{ REASON_SOCKET,
	  "@(unix_|tcp_|udp?(v6)_|inet?(6)_|sk_@(wait|stream)|sock_|__skb_@(wait|recv))*" },
	{ REASON_TIMEOUT, "@(do_sys_poll|do_poll|do_select|core_sys_select|ep_poll|do_epoll_|"
			  "do_sigtimedwait|*sys_@(?(p)poll|?(p)select|epoll_))*" },
	{ REASON_TIMER, "@(*nanosleep|common_nsleep|msleep|usleep_range|timerfd_read)*" },
};

static const struct sign running_signs[] = {
	{ REASON_INTERRUPT, "?(__)irq_exit*" },
	{ REASON_RECLAIM, RECLAIM },
	{ REASON_SYSCALL, "@(do_syscall_64|entry_SYSCALL|x64_sys_call|?(do_)el0_svc|invoke_syscall|"
			  "__+([a-z0-9])_sys_)*" },
	{ REASON_PAGE_FAULT, PAGE_FAULT },
};

static const char *function_at(const struct trace *trace, struct stack stack, size_t index)
{
	return trace_string(trace, trace_site(trace, stack.sites[index]).function);
}

static bool matches(const char *pattern, const char *function)
{
	return strnlen(function, NAME_BYTES_MAX) < NAME_BYTES_MAX &&
	       !fnmatch(pattern, function, FNM_EXTMATCH);
}

static enum reason first_sign(const struct trace *trace, struct stack kernel,
			      const struct sign *signs, size_t count)
{
	for (const struct sign *sign = signs; sign < signs + count; sign++)
		for (size_t i = 0; i < kernel.depth; i++)
			if (matches(sign->functions, function_at(trace, kernel, i)))
				return sign->reason;
	return REASON_UNKNOWN;
}

/* What follows the first "sys_" of the outermost frame that matches, less any ".isra.0". */
static struct text name_after_sys(const struct trace *trace, struct stack kernel,
				  const char *pattern)
{
	for (size_t i = kernel.depth; i--;) {
		const char *function = function_at(trace, kernel, i);
		struct text name;

		if (!matches(pattern, function))
			continue;
		name = text_of(strcasestr(function, "sys_") + strlen("sys_"));
		return text_take_until(&name, '.');
	}
	return TEXT_NONE;
}

/* glibc's wrapper is the innermost user frame, and with debug symbols has a name of its own. */
static struct text name_of_wrapper(const struct trace *trace, struct stack stack, size_t user)
{
	const char *const known =
		"*(_)?(GI_*(_))?(libc_)@(read|write|p@(read|write)?(64|v)|readv|"
		"writev|fsync|fdatasync|m@(map|unmap|advise|protect|sync)?(64)|"
		"open?(at)?(64)|send?(to|msg)|recv?(from|msg)|accept?(4)|connect)";
	struct text name =
		user < stack.depth ? text_of(function_at(trace, stack, user)) : TEXT_NONE;

	if (!name.len || !matches(known, name.ptr))
		return TEXT_NONE;
	text_skip_all(&name, '_');
	text_take_prefix(&name, "GI_");
	text_skip_all(&name, '_');
	text_take_prefix(&name, "libc_");
	text_take_suffix(&name, "64");
	return name;
}

/* The function that the kernel's table points to often ends in a jump, and so has no frame. */
static str_id syscall_of(struct trace *trace, struct stack stack, struct stack kernel)
{
	struct text name = name_after_sys(trace, kernel, "@(__+([a-z0-9])_sys_|sys_|SyS_)*");

	if (!name.len)
		name = name_of_wrapper(trace, stack, kernel.depth);
	if (!name.len)
		name = name_after_sys(trace, kernel, "@(ksys_|__sys_)*");
	return name.len ? trace_intern(trace, name) : 0;
}

static str_id innermost_function(const struct trace *trace, struct stack kernel)
{
	for (size_t i = 0; i < kernel.depth; i++)
		if (!matches("@(*schedule*|perf_*|__perf_*|wait_for_comp*|*wait_for_common*)",
			     function_at(trace, kernel, i)))
			return trace_site(trace, kernel.sites[i]).function;
	return 0;
}

static struct kernel_reason classify(struct trace *trace, struct stack stack)
{
	struct stack kernel = { stack.sites, stack_kernel_depth(trace, stack) };
	struct kernel_reason reason = {
		.is_known = true,
		.waiting = first_sign(trace, kernel, waiting_signs, ARRAY_SIZE(waiting_signs)),
		.running = first_sign(trace, kernel, running_signs, ARRAY_SIZE(running_signs)),
		.function = innermost_function(trace, kernel),
	};

	if (kernel.depth && reason.running != REASON_INTERRUPT &&
	    reason.running != REASON_PAGE_FAULT)
		reason.syscall = syscall_of(trace, stack, kernel);
	if (!reason.running)
		reason.running = reason.syscall ? REASON_SYSCALL : REASON_USER;
	return reason;
}

struct kernel_reason kernel_reason_of(struct kernel_reasons *reasons, u32 stack)
{
	struct kernel_reason *reason = vec_at(&reasons->by_stack, stack);

	if (stack && !reason->is_known)
		*reason = classify(reasons->trace, stack_of(reasons->trace, stack));
	return *reason;
}

void kernel_reasons_release(struct kernel_reasons *reasons)
{
	vec_release(&reasons->by_stack);
}

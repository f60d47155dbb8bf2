// SPDX-License-Identifier: MIT
/* A format file, printk formats and a record, with a NUL after each of the first two. */
#include "base/alloc.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct text rest = { (const char *)data, size };
	struct trace *trace = trace_new();
	struct kernel *kernel = kernel_new(trace);
	struct record record = { kernel_add_type(kernel, text_of("ftrace"),
						 text_take_until(&rest, '\0')) };
	struct buf out = { 0 };

	buf_put_text(&kernel->printk_formats, text_take_until(&rest, '\0'));
	buf_put_string(&kernel->kallsyms, "40000 T low\n4004000040000 T high\n");
	if (record.type && rest.len >= sizeof(u16)) {
		u8 *bytes = xmemdup(rest.ptr, rest.len);

		memcpy(bytes, &record.type->id, sizeof(u16));
		record.data = bytes;
		record.size = (u32)rest.len;
		record_print(&record, &out);
		free(bytes);
	}
	buf_release(&out);
	trace_free(trace);
	return 0;
}

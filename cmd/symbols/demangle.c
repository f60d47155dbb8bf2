// SPDX-License-Identifier: MIT
#include "symbols/demangle.h"

#include <setjmp.h>
#include <stdlib.h>

/* Keeps out libiberty.h, whose xrealloc() and xmemdup() are not ours. */
#define LIBIBERTY_H
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else /* as on Fedora */
#include <ansidecl.h>
#include <demangle.h>
#endif

#include "base/alloc.h"

/* A symbol can refer back to its own parts, so a short one may stand for gigabytes. */
#define DEMANGLED_BYTES_MAX 4096

#define CLONE_SUFFIXES "constprop|isra|part|cold|lto_priv|localalias|llvm|__uniq|specialized"

struct demangling {
	struct buf *out;
	size_t start;
	jmp_buf too_long;
};

static void put_piece(const char *piece, size_t length, void *context)
{
	struct demangling *demangling = context;

	buf_put(demangling->out, piece, length);
	if (demangling->out->len - demangling->start > DEMANGLED_BYTES_MAX)
		longjmp(demangling->too_long, 1);
}

static bool put_demangled(struct buf *out, const char *symbol)
{
	struct demangling demangling = { out, out->len };

	if (setjmp(demangling.too_long))
		return true;
	/* Rust's older names are valid C++ ones too, but for a hash that would be left on. */
	if (rust_demangle_callback(symbol, 0, put_piece, &demangling) &&
	    out->len > demangling.start)
		return true;
	out->len = demangling.start;
	return cplus_demangle_v3_callback(symbol, DMGL_ANSI, put_piece, &demangling);
}

void demangle(struct buf *out, struct text symbol)
{
	char *string = xmemdup(symbol.len ? symbol.ptr : "", symbol.len);
	size_t start = out->len;

	if (!put_demangled(out, string)) {
		out->len = start;
		buf_put_text(out, symbol);
	}
	free(string);
}

/* Go's and Rust's names have dots of their own. */
size_t symbol_bare_length(const char *name)
{
	struct text rest = { name, strcspn(name, "@") };
	size_t length = text_take_until(&rest, '.').len;

	while (rest.len) {
		struct text part = text_take_until(&rest, '.');

		if (text_is_one_of(part, CLONE_SUFFIXES) ||
		    (part.len && strspn(part.ptr, "0123456789") == part.len))
			break;
		length += 1 + part.len;
	}
	return length;
}

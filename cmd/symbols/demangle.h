/* SPDX-License-Identifier: MIT */
/* The names of C++ and Rust functions, from their symbols. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include "base/buf.h"

/* Appends the name without its parameters, or else the symbol as it is. A huge name is cut. */
void demangle(struct buf *out, struct text symbol);

/* Up to a symbol version, or the suffix of a clone. */
size_t symbol_bare_length(const char *name);

#endif

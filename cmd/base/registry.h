/* SPDX-License-Identifier: MIT */
/*
 * Tables that the linker fills, like the kernel's initcalls, so that a new
 * format, driver, view or command is one new file. Rows are in link order.
 */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

#define REGISTRY_DECLARE(name, type)                               \
	extern type *const __start_##name[] __attribute__((weak)); \
	extern type *const __stop_##name[] __attribute__((weak))

#define REGISTER(name, object)                              \
	static typeof(object) *const name##_row_of_##object \
		__attribute__((used, section(#name))) = &(object)

/* Declares row, a pointer to each registered pointer in turn. */
#define registry_for_each(row, name) \
	for (typeof(&__start_##name[0]) row = __start_##name; row != __stop_##name; row++)

#endif

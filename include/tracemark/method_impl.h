/* SPDX-License-Identifier: MIT */
/*
 * How TRACEMARK_METHOD() gets "Pool::get" from "T Pool<T>::get(int) [with T = int]" while the
 * program compiles. gcc and clang spell template arguments and anonymous namespaces differently,
 * so those are left out. Names that end in _ may change.
 */
#ifndef TRACEMARK_METHOD_IMPL_H
#define TRACEMARK_METHOD_IMPL_H

extern "C++" {

/* The text after a prefix, or null if it has another. */
constexpr const char *tracemark_after_(const char *text, const char *prefix)
{
	while (text && *prefix)
		text = *text == *prefix++ ? text + 1 : nullptr;
	return text;
}

/* How much of a signature leads up to the function's own name; 0 if it is in no scope. */
constexpr size_t tracemark_scope_end_(const char *signature, const char *function)
{
	for (size_t at = 0; signature[at]; at++) {
		const char *name = tracemark_after_(signature + at, "::");

		if (tracemark_after_(tracemark_after_(name, function), "(") ||
		    (tracemark_after_(name, "<lambda") && tracemark_after_(function, "operator()")))
			return at + 2;
	}
	return 0;
}

/* The length of a qualifier that ends at last, as gcc puts in "f() const &::<lambda()>"; or 0. */
constexpr size_t tracemark_qualifier_(const char *signature, const char *last)
{
	const char *const qualifiers[] = { " const", " volatile", " &", " &&" };
	const char *space = last;

	while (space > signature && *space != ' ')
		space--;
	for (const char *qualifier : qualifiers)
		if (tracemark_after_(space, qualifier) == last + 1 &&
		    (last[1] == ':' || last[1] == ' '))
			return static_cast<size_t>(last + 1 - space);
	return 0;
}

/* Returns the length of the scope, as in "a::B::", and unless end is null puts it before that. */
constexpr size_t tracemark_put_scope_(char *end, const char *signature, const char *function)
{
	size_t length = 0, colons = 0;
	int depth = 0;

	for (size_t at = tracemark_scope_end_(signature, function); at--;) {
		const char c = signature[at];
		const size_t qualifier =
			colons ? tracemark_qualifier_(signature, signature + at) : 0;

		if (qualifier) {
			at -= qualifier - 1;
		} else if (c == ')' || c == '>' || c == '}' || c == ']') {
			depth++;
		} else if (depth) {
			depth -= c == '(' || c == '<' || c == '{' || c == '[';
		} else if (c == ' ' || c == '*' || c == '&' || c == '(') {
			break; /* the return type */
		} else if (c == ':') {
			colons = 2; /* they count only if a name comes before them */
		} else {
			for (size_t i = 0; end && i <= colons; i++)
				*--end = i < colons ? ':' : c;
			length += colons + 1;
			colons = 0;
		}
	}
	return length;
}

template <size_t scope_length, size_t function_size> struct tracemark_method_name_ {
	char text[scope_length + function_size];

	constexpr tracemark_method_name_(const char *signature, const char *function) : text()
	{
		tracemark_put_scope_(text + scope_length, signature, function);
		for (size_t i = 0; i < function_size; i++)
			text[scope_length + i] = function[i];
	}
};
}

#define TRACEMARK_METHOD_SCOPE_(n) TRACEMARK_METHOD_OPEN_(n)
#define TRACEMARK_METHOD_OPEN_(n)                                                               \
	static constexpr tracemark_method_name_<                                                \
		tracemark_put_scope_(nullptr, __PRETTY_FUNCTION__, __func__), sizeof(__func__)> \
		tracemark_name_##n(__PRETTY_FUNCTION__, __func__);                              \
	TRACEMARK_SCOPE_(n, tracemark_name_##n.text)

#endif

/* SPDX-License-Identifier: MIT */
/* Blocks whose name is no literal. This is a part of <tracemark.h>: include that. */
#ifndef TRACEMARK_BLOCK_NAMES_H
#define TRACEMARK_BLOCK_NAMES_H

#include <tracemark.h>

/*
 * A block named at run time, by a C string or, from C++11, by anything with data() and size().
 * The name is copied. Each name is a row in reports and takes up a site, so for names without
 * end, such as those with a serial number, use TRACEMARK_BLOCKF().
 */
#define TRACEMARK_BLOCK_DYNAMIC(name) TRACEMARK_DYNAMIC_SCOPE_(__COUNTER__, name)
#define TRACEMARK_BEGIN_DYNAMIC(name) TRACEMARK_DYNAMIC_MARK_(tracemark_begin, name)
#define TRACEMARK_END_DYNAMIC(name) TRACEMARK_DYNAMIC_MARK_(tracemark_end, name)

/*
 * A block named for the function with its namespaces and classes, such as "Physics::update".
 * In C, and before C++14, it is TRACEMARK_FUNC().
 */
#define TRACEMARK_METHOD() TRACEMARK_METHOD_SCOPE_(__COUNTER__)

#ifndef TRACEMARK_DISABLE

#ifdef __cplusplus
extern "C" {
#endif

struct tracemark_dynamic_site {
	struct tracemark_site site;
	char name[256];
};

/*
 * Fills in *copy with the place of where and with a name, which ends at a NUL or after length
 * bytes. Returns its site.
 */
TRACEMARK_API const struct tracemark_site *tracemark_name_site(struct tracemark_dynamic_site *copy,
							       const struct tracemark_site *where,
							       const char *name, size_t length);

#ifdef __cplusplus
}
#endif

/* The rest of this file is how the macros work. Names that end in _ may change. */

TRACEMARK_INLINE const struct tracemark_site *tracemark_name_site_(
	struct tracemark_dynamic_site *copy, const struct tracemark_site *where, const char *name)
{
	return tracemark_name_site(copy, where, name, sizeof(copy->name));
}

#if defined(__cplusplus) && __cplusplus >= 201103L
extern "C++" {
template <typename String, typename = decltype(&String::size)>
TRACEMARK_INLINE const tracemark_site *tracemark_name_site_(tracemark_dynamic_site *copy,
							    const tracemark_site *where,
							    const String &name)
{
	return tracemark_name_site(copy, where, name.data(), static_cast<size_t>(name.size()));
}
}
#endif

/* The copy has no initializer, which would cost time while idle. */
#define TRACEMARK_DYNAMIC_SCOPE_(n, name) TRACEMARK_DYNAMIC_OPEN_(n, name)
#define TRACEMARK_DYNAMIC_OPEN_(n, name)                                                           \
	TRACEMARK_SITE_(tracemark_site_##n, "");                                                   \
	struct tracemark_dynamic_site tracemark_copy_##n;                                          \
	__attribute__((__cleanup__(tracemark_scope_leave_), __unused__))                           \
	const struct tracemark_scope_ tracemark_scope_##n = {                                      \
		&tracemark_copy_##n.site,                                                          \
		tracemark_enabled() ? tracemark_begin(tracemark_name_site_(                        \
					      &tracemark_copy_##n, &tracemark_site_##n, (name))) : \
				      0                                                            \
	}

#define TRACEMARK_DYNAMIC_MARK_(function, name)                                                   \
	do {                                                                                      \
		TRACEMARK_SITE_(tracemark_here, "");                                              \
		struct tracemark_dynamic_site tracemark_copy;                                     \
		if (tracemark_enabled())                                                          \
			function(tracemark_name_site_(&tracemark_copy, &tracemark_here, (name))); \
	} while (0)

#else /* TRACEMARK_DISABLE */

#define TRACEMARK_DYNAMIC_SCOPE_(n, name) TRACEMARK_UNUSED_SCOPE_(n, name)
#define TRACEMARK_DYNAMIC_MARK_(function, name) TRACEMARK_UNUSED_(name)

#endif /* TRACEMARK_DISABLE */

#if !defined(TRACEMARK_DISABLE) && defined(__cplusplus) && __cplusplus >= 201402L
#include <tracemark/method_impl.h>
#else
#define TRACEMARK_METHOD_SCOPE_(n) TRACEMARK_SCOPE_(n, __func__)
#endif

#endif

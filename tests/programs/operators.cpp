// SPDX-License-Identifier: MIT
/* Every form of new and delete, for test_memory.py. It is a program or a plug-in. */
#include <cstdint>
#include <cstdlib>
#include <new>

#include <tracemark.h>

static void leak_half()
{
	TRACEMARK_FUNC();

	for (int i = 0; i < 10000; i++) {
		void *memory = operator new(1000);

		if (i % 2)
			operator delete(memory);
	}
}

/* Twelve allocations of 64 bytes. */
static void every_form()
{
	TRACEMARK_FUNC();
	const std::align_val_t align{ 64 };

	operator delete(operator new(64));
	operator delete(operator new(64), 64);
	operator delete(operator new(64, std::nothrow), std::nothrow);
	operator delete(operator new(64, align), align);
	operator delete(operator new(64, align), 64, align);
	operator delete(operator new(64, align, std::nothrow), align, std::nothrow);
	operator delete[](operator new[](64));
	operator delete[](operator new[](64), 64);
	operator delete[](operator new[](64, std::nothrow), std::nothrow);
	operator delete[](operator new[](64, align), align);
	operator delete[](operator new[](64, align), 64, align);
	operator delete[](operator new[](64, align, std::nothrow), align, std::nothrow);
}

static void fail()
{
	const size_t too_much = PTRDIFF_MAX;

	if (operator new(too_much, std::nothrow))
		abort();
	try {
		operator delete(operator new(too_much));
		abort();
	} catch (const std::bad_alloc &) {
	}
}

extern "C" void plugin()
{
#ifndef SANITIZED /* a sanitizer ends the program instead */
	fail();
#endif
	every_form();
	leak_half();
}

int main()
{
	plugin();
}

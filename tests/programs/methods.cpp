// SPDX-License-Identifier: MIT
/* Each way that C++ has of naming a function, and each of its strings as the name of a block. */
#include <string>
#include <string_view>
#include <vector>

extern "C" {
#include <tracemark.h>
}

/* clang-format off */
namespace game {
struct Physics {
	Physics() { TRACEMARK_METHOD(); }
	~Physics() { TRACEMARK_METHOD(); }
	void update() { TRACEMARK_METHOD(); }
	void update(float) const { TRACEMARK_METHOD(); [] { TRACEMARK_METHOD(); }(); }
	void poll() const volatile { [] { TRACEMARK_METHOD(); }(); }
	void take() && { [] { TRACEMARK_METHOD(); }(); }
	void peek() const & { [] { TRACEMARK_METHOD(); }(); }
	bool operator<(const Physics &) const { TRACEMARK_METHOD(); return false; }
	void operator()(int) { TRACEMARK_METHOD(); }
	explicit operator bool() const { TRACEMARK_METHOD(); return true; }
	static const char *name() { TRACEMARK_METHOD(); return ""; }
	std::vector<int> vector() { TRACEMARK_METHOD(); return {}; }
	void (*callback())(int) { TRACEMARK_METHOD(); return nullptr; }
};

template <typename T> struct Pool {
	Pool() { TRACEMARK_METHOD(); }
	template <int N> T get() { TRACEMARK_METHOD(); return T(); }
};
}

namespace {
struct Audio {
	void update() { TRACEMARK_METHOD(); }
};
}

static std::string::size_type size() { TRACEMARK_METHOD(); return 0; }
/* clang-format on */

int main()
{
	game::Physics physics;

	physics.update();
	physics.update(1);
	physics(physics < physics || physics);
	game::Physics::name();
	physics.poll();
	physics.peek();
	static_cast<game::Physics &&>(physics).take();
	physics.vector();
	physics.callback();
	game::Pool<int>().get<1>();
	game::Pool<std::vector<std::string>>().get<2>();
	Audio().update();
	size();

	TRACEMARK_BLOCK_DYNAMIC(std::string("a temporary ") + "that is too long to be inline");
	TRACEMARK_BLOCK_DYNAMIC(std::string_view("view, not the rest").substr(0, 4));
	TRACEMARK_BLOCK_DYNAMIC(std::string_view());
	return 0;
}

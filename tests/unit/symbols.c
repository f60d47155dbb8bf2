// SPDX-License-Identifier: MIT
/* cmd/symbols/, against this process and the files that mk/symbol_fixtures.mk builds. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "symbols/mappings.h"
#include "unit.h"

static const struct build_id pie_id = { 8, { 0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef } };
static const struct build_id no_pie_id = { 8, { 0xfe, 0xdc, 0xba, 0x98, 0x76, 0x54, 0x32, 0x10 } };

/* What tests/programs/symbolized.c prints. */
struct known_addresses {
	u64 function, variable, return_address;
	u64 inner_line, outer_line;
};

/* Each test has these anew, and runs in a folder of its own. */
static struct trace *trace;
static struct symbolizer *symbolizer;
static struct mappings mappings;
static char folder[32];

static char elf_folder[PATH_MAX];

static int set_up(void **state)
{
	trace = trace_new();
	symbolizer = symbolizer_new(trace, (struct symbolizer_options){ 0 });
	snprintf(folder, sizeof(folder), "/tmp/symbols-XXXXXX");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static void forget_everything(struct symbolizer_options options)
{
	mappings_release(&mappings);
	symbolizer_free(symbolizer);
	symbolizer = symbolizer_new(trace, options);
}

static printf_like(1, 2) void shell(const char *format, ...)
{
	struct buf command = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&command, format, args);
	va_end(args);
	assert_int_equal(system(buf_string(&command)), 0);
	buf_release(&command);
}

static int tear_down(void **state)
{
	mappings_release(&mappings);
	symbolizer_free(symbolizer);
	trace_free(trace);
	shell("rm -r %s", folder);
	return chdir("/");
}

static void copy_in(const char *built, const char *name)
{
	shell("cp '%s/%s' '%s'", elf_folder, built, name);
}

static struct known_addresses parse_addresses(const char *line)
{
	struct known_addresses known;
	struct text rest = text_of(line);
	u64 *fields[] = { &known.function, &known.variable, &known.return_address,
			  &known.inner_line, &known.outer_line };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct text word = text_take_word(&rest);

		assert_true(text_take_number(&word, fields[i]));
	}
	return known;
}

/* Runs a program until it has printed its addresses and we have read its mappings. */
static struct known_addresses run_and_map(const char *name)
{
	char line[128] = "";
	int ends[2];
	pid_t pid;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	pid = fork();
	assert_true(pid >= 0);
	if (!pid) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execl(name, name, NULL);
		_exit(1);
	}
	close(ends[1]);
	assert_true(read(ends[0], line, sizeof(line) - 1) > 0);
	assert_int_equal(mappings_add_process(&mappings, symbolizer, pid), 0);
	shutdown(ends[0], SHUT_WR);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
	close(ends[0]);
	return parse_addresses(line);
}

/* The same, as addresses in the file, which is left as "running". No DSO is remembered. */
static struct known_addresses addresses_in(const char *built)
{
	struct known_addresses known;
	u64 bias;

	copy_in(built, "running");
	known = run_and_map("running");
	bias = known.function - mappings_translate(&mappings, known.function).address;
	known.function -= bias;
	known.variable -= bias;
	known.return_address -= bias;
	forget_everything((struct symbolizer_options){ 0 });
	return known;
}

static struct dso *add_file(const char *name, struct dso_identity identity)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct dso *dso =
		symbolizer_add_dso(symbolizer, &(struct dso_file){ text_of(path), identity });

	free(path);
	return dso;
}

static struct dso *add_by_build_id(const char *name, struct build_id id)
{
	return add_file(name, (struct dso_identity){ .build_id = id });
}

static struct dso_identity size_and_time(const char *name)
{
	struct stat status;

	assert_int_equal(stat(name, &status), 0);
	return dso_identity_from_stat(&status);
}

static struct dso *add_by_time(const char *name)
{
	return add_file(name, size_and_time(name));
}

static const struct resolved_address *resolve_running(enum address_kind kind, u64 address)
{
	return symbolizer_resolve(symbolizer, kind, mappings_translate(&mappings, address));
}

static const struct resolved_address *resolve_in(struct dso *dso, enum address_kind kind,
						 u64 address)
{
	return symbolizer_resolve(symbolizer, kind, (struct dso_address){ dso, address });
}

static const char *name_of(const struct resolved_address *resolved)
{
	return trace_string(trace, resolved->name);
}

static const char *function_in(struct dso *dso, u64 address)
{
	return name_of(resolve_in(dso, ADDRESS_FUNCTION, address));
}

static const char *dso_name_of(const struct resolved_address *resolved)
{
	return trace_string(trace, trace_site(trace, resolved->sites[0]).object);
}

static void assert_no_symbol(struct dso *dso, const char *name, u64 address)
{
	char *expected = xasprintf("%s+%#llx", name, address);

	assert_string_equal(function_in(dso, address), expected);
	free(expected);
}

static void assert_frame(u32 id, const char *function, u64 line)
{
	struct site site = trace_site(trace, id);
	struct text file = trace_text(trace, site.file);

	assert_string_equal(trace_string(trace, site.function), function);
	assert_true(text_take_suffix(&file, "tests/programs/symbolized.c"));
	assert_int_equal(site.line, line);
}

static void assert_both_frames(const struct resolved_address *call, struct known_addresses known)
{
	assert_int_equal(call->count, 2);
	assert_frame(call->sites[0], "inner", known.inner_line);
	assert_frame(call->sites[1], "outer", known.outer_line);
}

static void assert_only_warning(const char *part)
{
	assert_int_equal(trace->notes.count, 1);
	assert_non_null(strstr(trace_string(trace, trace->notes.items[0].text), part));
}

static void this_process_libc_and_the_vdso_are_found_through_proc(void **state)
{
	void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
	const struct resolved_address *found;

	assert_int_equal(mappings_add_process(&mappings, symbolizer, getpid()), 0);
	found = resolve_running(ADDRESS_FUNCTION, (uintptr_t)set_up);
	assert_string_equal(name_of(found), "set_up");
	assert_string_equal(dso_name_of(found), "symbols");

	found = resolve_running(ADDRESS_FUNCTION, (uintptr_t)dlsym(libc, "getppid"));
	assert_string_equal(name_of(found), "getppid");
	assert_memory_equal(dso_name_of(found), "libc", 4);
	dlclose(libc);

	if (getauxval(AT_SYSINFO_EHDR)) {
		found = resolve_running(ADDRESS_FUNCTION, getauxval(AT_SYSINFO_EHDR) + 0x10);
		assert_string_equal(name_of(found), "[vdso]+0x10");
	}
	assert_string_equal(name_of(resolve_running(ADDRESS_FUNCTION, 0x10)), "?+0x10");
	assert_int_equal(trace->notes.count, 0);
}

static void a_process_that_is_gone_is_an_error(void **state)
{
	assert_int_equal(mappings_add_process(&mappings, symbolizer, INT32_MAX), -ENOENT);
}

static void inlined_frames_are_found_with_and_without_pie(void **state)
{
	const char *programs[] = { "pie", "no-pie", "no-build-id" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct known_addresses known;
		u64 in_file;

		copy_in(programs[i], programs[i]);
		known = run_and_map(programs[i]);
		in_file = mappings_translate(&mappings, known.function).address;
		assert_int_equal(in_file == known.function, !strcmp(programs[i], "no-pie"));
		shell("nm %s | grep -q '^0*%llx t outer$'", programs[i], in_file);

		assert_int_equal(unlink(programs[i]), 0);
		assert_both_frames(resolve_running(ADDRESS_RETURN, known.return_address), known);
		assert_both_frames(resolve_running(ADDRESS_INSTRUCTION, known.return_address - 1),
				   known);
		assert_string_equal(dso_name_of(resolve_running(ADDRESS_FUNCTION, known.function)),
				    programs[i]);
	}
	assert_int_equal(trace->notes.count, 0);
}

static void a_mapped_path_may_hold_spaces(void **state)
{
	const struct resolved_address *found;

	copy_in("pie", "my  game");
	found = resolve_running(ADDRESS_FUNCTION, run_and_map("my  game").function);
	assert_string_equal(name_of(found), "outer");
	assert_string_equal(dso_name_of(found), "my  game");
}

static void a_variable_has_a_name_and_an_offset(void **state)
{
	struct known_addresses known = addresses_in("pie");
	struct dso *dso = add_by_time("running");

	assert_string_equal(name_of(resolve_in(dso, ADDRESS_VARIABLE, known.variable)), "table");
	assert_string_equal(name_of(resolve_in(dso, ADDRESS_VARIABLE, known.variable + 4)),
			    "table+0x4");
	assert_int_equal(resolve_in(dso, ADDRESS_VARIABLE, 1)->name, 0);
}

static void hidden_functions_are_left_out_of_a_call(void **state)
{
	struct known_addresses known = addresses_in("pie");
	const struct resolved_address *call;

	forget_everything((struct symbolizer_options){ .hidden_prefix = "inn" });
	call = resolve_in(add_by_time("running"), ADDRESS_RETURN, known.return_address);
	assert_int_equal(call->count, 1);
	assert_frame(call->sites[0], "outer", known.outer_line);
}

/* Every sequence of three mappings within a few bytes, against a table of those bytes. */
static void later_mappings_replace_what_they_overlap(void **state)
{
	enum { BYTES = 6, RANGES = (BYTES + 1) * (BYTES + 1) };
	struct dso *dsos[] = {
		symbolizer_add_dso(symbolizer, &(struct dso_file){ text_of("[a]") }),
		symbolizer_add_dso(symbolizer, &(struct dso_file){ text_of("[b]") }),
		NULL,
	};

	for (u64 sequence = 0; sequence < RANGES * RANGES * RANGES; sequence++) {
		struct dso_address expected[BYTES] = { 0 };

		for (u64 i = 0, rest = sequence; i < ARRAY_SIZE(dsos); i++, rest /= RANGES) {
			u64 start = rest % (BYTES + 1), end = rest % RANGES / (BYTES + 1);
			struct dso_mapping added = { start, end, 100 * (i + 1), dsos[i] };

			mappings_add(&mappings, added);
			for (u64 at = start; at < end; at++)
				expected[at] = (struct dso_address){ added.dso,
								     added.offset + at - start };
		}
		for (u64 at = 0; at < BYTES; at++) {
			struct dso_address found = mappings_translate(&mappings, at);

			assert_ptr_equal(found.dso, expected[at].dso);
			assert_int_equal(found.address, found.dso ? expected[at].address : at);
		}
		mappings_release(&mappings);
	}
}

static void a_program_mapped_over_another_takes_its_addresses(void **state)
{
	struct known_addresses known;
	struct dso_mapping text = { 0 };

	copy_in("pie", "first");
	copy_in("symtab-renamed", "second");
	known = run_and_map("first");
	vec_for_each(mapping, &mappings.by_start)
		if (mapping->start <= known.function)
			text = *mapping;

	/* Unlike the others, this DSO must not be taken for a copy of the first. */
	shell("objcopy --remove-section .note.gnu.build-id second");
	mappings_add(&mappings, (struct dso_mapping){ known.function, known.function + 1,
						      text.offset + known.function - text.start,
						      add_by_time("second") });
	assert_string_equal(name_of(resolve_running(ADDRESS_FUNCTION, known.function)), "other");
	assert_both_frames(resolve_running(ADDRESS_RETURN, known.return_address), known);
}

static void an_offset_that_is_never_loaded_is_in_no_dso(void **state)
{
	copy_in("pie", "pie");
	assert_null(dso_address_at_offset(add_by_time("pie"), size_and_time("pie").size - 1).dso);
}

static void a_file_with_another_build_id_is_never_used(void **state)
{
	u64 function = addresses_in("pie").function;
	struct dso_identity identity = size_and_time("running");

	identity.build_id = no_pie_id;
	assert_no_symbol(add_file("running", identity), "running", function);
	assert_only_warning("changed after it was loaded");
	assert_string_equal(function_in(add_by_build_id("running", pie_id), function), "outer");

	copy_in("no-build-id", "none");
	forget_everything((struct symbolizer_options){ 0 });
	assert_no_symbol(add_by_build_id("none", pie_id), "none", function);
}

static void a_touched_file_is_known_only_by_its_build_id(void **state)
{
	u64 function = addresses_in("pie").function;
	struct dso_identity identity = size_and_time("running");

	shell("touch -d 2001-01-01 running");
	assert_no_symbol(add_file("running", identity), "running", function);
	assert_only_warning("changed after it was loaded");
	identity.build_id = pie_id;
	assert_string_equal(function_in(add_file("running", identity), function), "outer");
}

static void a_rebuilt_program_is_another_dso(void **state)
{
	u64 in_new = addresses_in("no-pie").function, in_old = addresses_in("pie").function;
	struct dso *old = add_by_build_id("running", pie_id), *new;

	assert_int_equal(unlink("running"), 0);
	copy_in("no-pie", "running");
	new = add_by_build_id("running", no_pie_id);
	assert_string_equal(function_in(old, in_old), "outer");
	assert_string_equal(function_in(new, in_new), "outer");
	assert_no_symbol(old, "running", in_new);
}

static void one_build_id_under_two_paths_is_one_dso(void **state)
{
	u64 function = addresses_in("pie").function;
	struct dso *dso = add_by_build_id("running", pie_id);
	const struct resolved_address *found = resolve_in(dso, ADDRESS_FUNCTION, function);

	copy_in("pie", "copy");
	assert_ptr_equal(add_by_build_id("copy", pie_id), dso);
	assert_ptr_equal(add_by_build_id("missing", pie_id), dso);
	assert_ptr_equal(resolve_in(dso, ADDRESS_FUNCTION, function), found);
	assert_int_equal(trace->notes.count, 0);
}

static void a_later_path_serves_if_it_has_more_names(void **state)
{
	struct known_addresses known = addresses_in("pie");
	struct dso *dso = add_by_build_id("game", pie_id);

	assert_only_warning(strerror(ENOENT));
	copy_in("stripped", "stripped");
	copy_in("symtab-only", "symtab-only");
	add_by_build_id("stripped", pie_id);
	assert_no_symbol(dso, "game", known.function);
	add_by_build_id("symtab-only", pie_id);
	assert_string_equal(name_of(resolve_in(dso, ADDRESS_RETURN, known.return_address)),
			    "outer");
	add_by_build_id("running", pie_id);
	assert_both_frames(resolve_in(dso, ADDRESS_RETURN, known.return_address), known);
}

static void a_copy_known_by_its_time_shares_the_dwarf_of_its_build_id(void **state)
{
	struct known_addresses known = addresses_in("pie");
	const struct resolved_address *call;

	copy_in("stripped", "copy");
	add_by_time("running");
	call = resolve_in(add_by_time("copy"), ADDRESS_RETURN, known.return_address);
	assert_both_frames(call, known);
	assert_string_equal(dso_name_of(call), "copy");
}

/* GNU ld gives one build id to programs that differ only in their symbol tables. */
static void copies_without_dwarf_keep_their_own_symbols(void **state)
{
	u64 function = addresses_in("symtab-only").function;

	copy_in("symtab-renamed", "renamed");
	assert_string_equal(function_in(add_by_time("running"), function), "outer");
	assert_string_equal(function_in(add_by_time("renamed"), function), "other");
}

static void a_debug_file_is_found_by_debuglink(void **state)
{
	struct known_addresses known;

	copy_in("stripped", "game");
	copy_in("apart/pie.debug", "pie.debug");
	known = run_and_map("game");
	assert_both_frames(resolve_running(ADDRESS_RETURN, known.return_address), known);
}

static void a_debug_file_with_another_build_id_is_never_used(void **state)
{
	u64 function = addresses_in("stripped").function;

	copy_in("no-build-id", "pie.debug");
	assert_no_symbol(add_by_build_id("running", pie_id), "running", function);
}

/* The copy has no debuglink, so only the build id can lead to the distribution's debug file. */
static void a_debug_file_is_found_by_build_id(void **state)
{
	void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
	void *function = dlsym(libc, "getenv");
	const struct resolved_address *found;
	Dl_info info;

	assert_true(dladdr(function, &info));
	dlclose(libc);
	shell("objcopy --remove-section .gnu_debuglink %s libc", info.dli_fname);
	if (system("test -e /usr/lib/debug/.build-id/$(LC_ALL=C readelf -n libc |"
		   "sed -n 's|.*Build ID: \\(..\\)|\\1/|p').debug")) {
		print_message("libc's debug file is not installed (Debian: libc6-dbg)\n");
		assert_null(getenv("TRACEMARK_NO_SKIPS"));
		skip();
	}
	found = resolve_in(add_by_time("libc"), ADDRESS_FUNCTION,
			   (uintptr_t)function - (uintptr_t)info.dli_fbase);
	assert_non_null(
		strstr(trace_string(trace, trace_site(trace, found->sites[0]).file), "getenv.c"));
}

static void debuginfod_is_never_asked(void **state)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	u64 function = addresses_in("stripped").function;
	int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	char url[32];

	assert_int_equal(bind(server, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(server, 8), 0);
	assert_int_equal(getsockname(server, (struct sockaddr *)&address, &size), 0);
	snprintf(url, sizeof(url), "http://127.0.0.1:%u", ntohs(address.sin_port));
	setenv("DEBUGINFOD_URLS", url, true);
	setenv("DEBUGINFOD_CACHE_PATH", folder, true);
	setenv("DEBUGINFOD_TIMEOUT", "1", true);
	setenv("no_proxy", "*", true);

	assert_no_symbol(add_by_build_id("running", pie_id), "running", function);
	unsetenv("DEBUGINFOD_URLS");
	assert_int_equal(accept(server, NULL, NULL), -1);
	close(server);
}

static void what_is_no_elf_file_costs_only_its_own_names(void **state)
{
	const char *names[] = { "cut", "text", "empty", "fifo", "folder" };
	u64 function = addresses_in("pie").function;

	shell("head -c 40 running >cut && echo words >text && : >empty");
	shell("mkfifo fifo && mkdir folder");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_no_symbol(add_by_time(names[i]), names[i], function);
		assert_int_equal(trace->notes.count, i + 1);
	}
	assert_string_equal(function_in(add_by_time("running"), function), "outer");
}

/* What is left of the names depends on what was hit, but there is always an answer. */
static void damage_anywhere_in_a_file_is_survived(void **state)
{
	struct known_addresses known = addresses_in("no-build-id");
	u64 size = size_and_time("running").size;
	size_t intact = 0, harmed = 0;
	u8 *bytes = xmalloc(size), damage[64];
	int fd = open("running", O_RDONLY);

	assert_int_equal(read(fd, bytes, size), size);
	close(fd);
	memset(damage, 0xfe, sizeof(damage));
	for (u64 at = 0; at + sizeof(damage) <= size; at += sizeof(damage)) {
		const struct resolved_address *call;
		char name[32];

		snprintf(name, sizeof(name), "damaged-%llu", at);
		fd = open(name, O_WRONLY | O_CREAT, 0600);
		assert_int_equal(write(fd, bytes, size), size);
		assert_int_equal(pwrite(fd, damage, sizeof(damage), (off_t)at), sizeof(damage));
		close(fd);

		call = resolve_in(add_by_time(name), ADDRESS_RETURN, known.return_address);
		assert_true(call->count && call->name);
		*(call->count == 2 ? &intact : &harmed) += 1;
	}
	assert_true(intact && harmed);
	free(bytes);
}

static int refuse(void *context)
{
	return -EPERM;
}

static void no_file_is_read_if_privileges_cannot_be_dropped(void **state)
{
	u64 function = addresses_in("pie").function;

	forget_everything((struct symbolizer_options){ .drop_privileges = refuse });
	assert_no_symbol(add_by_time("running"), "running", function);
	assert_only_warning("the process that reads symbols failed");
}

static int tell_pid(void *fd)
{
	pid_t pid = getpid();

	return write(*(int *)fd, &pid, sizeof(pid)) == sizeof(pid) ? 0 : -errno;
}

static void what_was_looked_up_outlives_the_helper(void **state)
{
	struct known_addresses known = addresses_in("pie");
	struct dso *dso;
	siginfo_t ended;
	int ends[2];
	pid_t helper;

	assert_int_equal(pipe(ends), 0);
	forget_everything((struct symbolizer_options){ tell_pid, &ends[1] });
	dso = add_by_time("running");
	assert_string_equal(function_in(dso, known.function), "outer");
	assert_int_equal(read(ends[0], &helper, sizeof(helper)), sizeof(helper));
	assert_int_not_equal(helper, getpid());
	kill(helper, SIGKILL);
	assert_int_equal(waitid(P_PID, (id_t)helper, &ended, WEXITED | WNOWAIT), 0);

	assert_string_equal(function_in(dso, known.function), "outer");
	assert_int_equal(trace->notes.count, 0);
	assert_no_symbol(dso, "running", known.return_address);
	assert_only_warning("the process that reads symbols failed");
	close(ends[0]);
	close(ends[1]);
}

static void dsos_beyond_the_limit_are_unknown(void **state)
{
	struct dso_file file = { text_of("[many]") };

	for (; file.identity.size < DSO_FILES_MAX; file.identity.size++)
		assert_non_null(symbolizer_add_dso(symbolizer, &file));
	assert_null(symbolizer_add_dso(symbolizer, &file));
	file.identity.size = 0;
	assert_non_null(symbolizer_add_dso(symbolizer, &file));
}

static int find_elf_folder(void **state)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return -1;
	snprintf(elf_folder, sizeof(elf_folder), "%s/elf", dirname(self));
	free(self);
	return 0;
}

#define symbol_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		symbol_test(this_process_libc_and_the_vdso_are_found_through_proc),
		symbol_test(a_process_that_is_gone_is_an_error),
		symbol_test(inlined_frames_are_found_with_and_without_pie),
		symbol_test(a_mapped_path_may_hold_spaces),
		symbol_test(a_variable_has_a_name_and_an_offset),
		symbol_test(hidden_functions_are_left_out_of_a_call),
		symbol_test(later_mappings_replace_what_they_overlap),
		symbol_test(a_program_mapped_over_another_takes_its_addresses),
		symbol_test(an_offset_that_is_never_loaded_is_in_no_dso),
		symbol_test(a_file_with_another_build_id_is_never_used),
		symbol_test(a_touched_file_is_known_only_by_its_build_id),
		symbol_test(a_rebuilt_program_is_another_dso),
		symbol_test(one_build_id_under_two_paths_is_one_dso),
		symbol_test(a_later_path_serves_if_it_has_more_names),
		symbol_test(a_copy_known_by_its_time_shares_the_dwarf_of_its_build_id),
		symbol_test(copies_without_dwarf_keep_their_own_symbols),
		symbol_test(a_debug_file_is_found_by_debuglink),
		symbol_test(a_debug_file_with_another_build_id_is_never_used),
		symbol_test(a_debug_file_is_found_by_build_id),
		symbol_test(debuginfod_is_never_asked),
		symbol_test(what_is_no_elf_file_costs_only_its_own_names),
		symbol_test(damage_anywhere_in_a_file_is_survived),
		symbol_test(no_file_is_read_if_privileges_cannot_be_dropped),
		symbol_test(what_was_looked_up_outlives_the_helper),
		symbol_test(dsos_beyond_the_limit_are_unknown),
	};

	return cmocka_run_group_tests(tests, find_elf_folder, NULL);
}

// SPDX-License-Identifier: MIT
#include "record/probe/spec.h"

/* The first colon that is not half of a C++ "::", nor in a tag such as "[abi:cxx11]". */
static const char *find_separator(const char *what)
{
	for (const char *at = what; *at && *at != '['; at++) {
		if (at[0] == ':' && at[1] != ':')
			return at;
		at += *at == ':';
	}
	return NULL;
}

static int parse_function(const char *what, struct probe_spec *spec, struct error *err)
{
	const char *separator = find_separator(what);

	if (strstr(what, ",text="))
		return error_set(err, ERROR_MISUSE, "only a USDT probe takes text=");
	if (separator)
		spec->object = text_before(text_of(what), separator);
	spec->begin = text_of(separator ? separator + 1 : what);
	if (!spec->begin.len || separator == what)
		return error_set(err, ERROR_MISUSE, "write FUNCTION or OBJECT:FUNCTION");
	return 0;
}

/* Removes and returns what follows the last colon, or everything if there is none. */
static struct text take_last_field(struct text *text)
{
	const char *colon = memrchr(text->ptr, ':', text->len);
	struct text field = *text;

	text->len = colon ? (size_t)(colon - text->ptr) : 0;
	text_skip(&field, colon ? text->len + 1 : 0);
	return field;
}

static int parse_usdt(struct text rest, struct probe_spec *spec, struct error *err)
{
	struct text what = text_take_until(&rest, ',');
	struct text names = take_last_field(&what);
	struct text begin = text_take_name(&names);
	bool has_end = text_take_prefix(&names, "..");

	spec->is_usdt = true;
	spec->provider = take_last_field(&what);
	spec->object = what;
	spec->begin = text_before(spec->provider, begin.ptr + begin.len);
	spec->end = text_take_name(&names);
	spec->text_argument = TEXT_ARGUMENT_GUESSED;
	if (!spec->provider.len || !begin.len || names.len || has_end != (spec->end.len > 0))
		return error_set(err, ERROR_MISUSE, "write usdt:[OBJECT:]PROVIDER:BEGIN[..END]");
	if (text_equal(begin, spec->end))
		return error_set(err, ERROR_MISUSE, "BEGIN and END must be different probes");
	if (rest.len && (!text_take_prefix(&rest, "text=") ||
			 !text_take_id(&rest, &spec->text_argument) || rest.len))
		return error_set(err, ERROR_MISUSE,
				 "after the comma, write text= and the number of an argument");
	return 0;
}

/* "=" also occurs in "operator==" and in ",text=1". */
static const char *take_name(const char *string, struct probe_spec *spec)
{
	const char *sign = strchr(string, '=');
	struct text name = sign ? text_before(text_of(string), sign) : TEXT_NONE;
	struct text rest = name;

	while (rest.len && strchr("+-*/%^&|<>!", rest.ptr[rest.len - 1]))
		rest.len--;
	if (!rest.len || text_take_suffix(&rest, "operator") || text_take_suffix(&rest, ",text"))
		return string;
	spec->name = name;
	return sign + 1;
}

int probe_spec_parse(const char *string, struct probe_spec *spec, struct error *err)
{
	struct text what;
	int ret;

	*spec = (struct probe_spec){ 0 };
	what = text_of(take_name(string, spec));
	ret = text_take_prefix(&what, "usdt:") ? parse_usdt(what, spec, err) :
						 parse_function(what.ptr, spec, err);
	if (!spec->name.len)
		spec->name = spec->begin;
	return ret;
}

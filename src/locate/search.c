#include "locate/search.h"

#include "base/os/file.h"

bool search_copy_path(void *context, const char *path)
{
	*(char **)context = xstrdup(path);
	return true;
}

bool search_is_over(const struct search *search)
{
	return search->has_enough ? search->has_enough(search->context) : search->has_accepted;
}

bool search_is_first_try(struct search *search, const char *name)
{
	if (!search->tried)
		return true;
	size_t known = search->tried->entries.count;
	return intern_text(search->tried, name) == known;
}

bool search_offer_again(struct search *search, const char *path)
{
	if (file_status_of(path).kind != FILE_REGULAR || !search->accept(search->context, path))
		return false;
	search->has_accepted = true;
	return true;
}

bool search_offer(struct search *search, const char *path)
{
	return !search_is_over(search) && search_is_first_try(search, path) && search_offer_again(search, path);
}

bool search_offer_new(struct search *search, char *path)
{
	bool is_taken = path && search_offer(search, path);
	free(path);
	return is_taken;
}

bool search_fail(struct search *search, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = text_vformat(format, args);
	va_end(args);
	if (search->failures)
		string_list_add_new(search->failures, text_printable(text));
	return false;
}

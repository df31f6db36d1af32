#include "binaries/symbols.h"

#include "binaries/windows_search.h"

void image_set_problem(struct image *image, const char *format, ...)
{
	if (image->problem)
		return;
	va_list args;
	va_start(args, format);
	image->problem = text_vformat(format, args);
	va_end(args);
}

void image_note_file(struct image *image, const char *build_id, uint16_t machine)
{
	free(image->build_id);
	image->build_id = xstrdup(build_id);
	image->machine = machine;
}

void image_close(struct image *image)
{
	vec_each (source, &image->sources)
		if (source->ops->close)
			source->ops->close(source->state);
	vec_free(&image->sources);
	module_files_deinit(&image->files);
	if (image->pe_files)
		pe_files_deinit(image->pe_files);
	free(image->pe_files);
	image->pe_files = NULL;
}

void image_deinit(struct image *image)
{
	image_close(image);
	vec_free(&image->paths);
	vec_free(&image->segments);
	free(image->build_id);
	free(image->problem);
	free(image->warning);
}

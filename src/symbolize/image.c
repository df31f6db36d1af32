#include "symbolize/image.h"

void image_set_problem(struct image *image, const char *format, ...)
{
	if (image->problem)
		return;
	va_list args;
	va_start(args, format);
	image->problem = text_vformat(format, args);
	va_end(args);
}

void image_close(struct image *image)
{
	vec_each (source, &image->sources)
		if (source->ops->close)
			source->ops->close(source->state);
	vec_free(&image->sources);
	module_files_deinit(&image->files);
}

void image_deinit(struct image *image)
{
	image_close(image);
	vec_free(&image->paths);
	vec_free(&image->segments);
	free(image->problem);
}

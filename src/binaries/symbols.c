#include "binaries/symbols.h"

const struct object *symbols_add_object(struct module_symbols *symbols, struct object *object)
{
	vec_push(&symbols->objects, object);
	return object;
}

void symbols_note_file(struct module_symbols *symbols, const char *build_id, uint16_t machine)
{
	free(symbols->build_id);
	symbols->build_id = xstrdup(build_id);
	symbols->machine = machine;
}

void symbols_set_problem(struct module_symbols *symbols, const char *format, ...)
{
	if (symbols->problem)
		return;
	va_list args;
	va_start(args, format);
	symbols->problem = text_vformat(format, args);
	va_end(args);
}

void symbols_close(struct module_symbols *symbols)
{
	vec_each (source, &symbols->sources)
		if (source->ops->close)
			source->ops->close(source->state);
	vec_free(&symbols->sources);
	vec_each (object, &symbols->objects)
		object_close(*object);
	vec_free(&symbols->objects);
	symbols->files = (struct elf_files){0};
}

void symbols_deinit(struct module_symbols *symbols)
{
	symbols_close(symbols);
	vec_free(&symbols->segments);
	free(symbols->build_id);
	free(symbols->go_main_package);
	free(symbols->refusal);
	free(symbols->problem);
	free(symbols->warning);
}

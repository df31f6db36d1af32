#include "binaries/pdb_source.h"

#include <elf.h>

#include "base/machine.h"
#include "base/os/thread.h"
#include "base/text.h"

struct pdb_source {
	struct pdb *pdb;
	const char *path;
	struct mutex lock; /* guards the rest */
	VEC(struct pdb_reader *) idle_readers;
	char *problem;
};

uint16_t pdb_machine(const struct pdb *pdb)
{
	return machine_from_pe(pdb_facts_of(pdb)->machine);
}

static struct source_frame convert_frame(const struct pdb_source *source, const struct pdb_frame *frame)
{
	return (struct source_frame){.linkage_name = frame->linker_name,
				     .name = frame->name,
				     .file = frame->file,
				     .line = frame->line,
				     .start_line = frame->start_line,
				     .has_final_name = frame->name != NULL,
				     .is_decorated = pdb_machine(source->pdb) == EM_386};
}

static void resolve(void *state, struct frame_batch *batch)
{
	struct pdb_source *source = state;
	mutex_lock(&source->lock);
	struct pdb_reader *reader =
		source->idle_readers.count ? source->idle_readers.items[--source->idle_readers.count] : NULL;
	mutex_unlock(&source->lock);
	reader = reader ? reader : pdb_reader_create(source->pdb);
	struct pdb_frame frames[MAX_INLINE_DEPTH];
	for (size_t i = 0; i < batch->count && batch->addresses[i] <= UINT32_MAX; i++) {
		if (batch->spans[i].count)
			continue;
		size_t first = batch->frames.count,
		       count = pdb_resolve(reader, (uint32_t)batch->addresses[i], frames, MAX_INLINE_DEPTH);
		for (size_t f = 0; f < count; f++)
			vec_push(&batch->frames, convert_frame(source, &frames[f]));
		frame_batch_answer(batch, i, first);
	}
	mutex_lock(&source->lock);
	/* Damage goes first, whichever thread met it. */
	if (pdb_reader_met_damage(reader)) {
		free(source->problem);
		source->problem = text_format("some of %s is damaged; pass a sound copy with --binary", source->path);
	} else if (pdb_reader_cut_a_chain(reader) && !source->problem) {
		source->problem = text_format(TOO_DEEP_FORMAT, source->path, MAX_INLINE_DEPTH);
	}
	vec_push(&source->idle_readers, reader);
	mutex_unlock(&source->lock);
}

static const char *problem(const void *state)
{
	return ((const struct pdb_source *)state)->problem;
}

static void close_source(void *state)
{
	struct pdb_source *source = state;
	vec_each (reader, &source->idle_readers)
		pdb_reader_destroy(*reader);
	vec_free(&source->idle_readers);
	mutex_deinit(&source->lock);
	free(source->problem);
	free(source);
}

struct symbol_source pdb_source(struct pdb *pdb, const char *path)
{
	static const struct symbol_source_ops ops = {resolve, problem, close_source};
	struct pdb_source *source = xmalloc(sizeof *source);
	*source = (struct pdb_source){.pdb = pdb, .path = path};
	mutex_init(&source->lock);
	return (struct symbol_source){.ops = &ops, .state = source, .name = "pdb", .path = path};
}

#include "base/text.h"
#include "writers/bolt.h"
#include "writers/flamegraph/flamegraph.h"
#include "writers/folded.h"
#include "writers/gcc.h"
#include "writers/llvm.h"
#include "writers/order.h"
#include "writers/pprof.h"
#include "writers/writer.h"

const struct writer *const writers[] = {&pprof_writer, &llvm_writer,   &gcc_writer,        &bolt_writer,
					&order_writer, &folded_writer, &flamegraph_writer, NULL};

const struct writer *writer_named(const char *name)
{
	const struct writer *const *writer = writers;
	while (*writer && !text_equal((*writer)->name, name))
		writer++;
	return *writer;
}

/* Prints the flow graph of each function of a binary, for tests/e2e/test_flow_graphs.py. */
#include <inttypes.h>
#include <stdio.h>

#include "binaries/program_code.h"
#include "objects/code/flow_graph.h"

static uint64_t start_of(const struct flow_graph *graph, uint32_t block)
{
	return graph->instructions.items[graph->blocks.items[block].first_instruction].address;
}

static void print_graph(const struct flow_graph *graph, const struct function_map *map)
{
	static const char *const exits[] = {"none", "return", "tail", "never", "unknown"};
	static const char *const kinds[] = {"next", "taken", "table"};
	vec_each (block, &graph->blocks) {
		const struct flow_instruction *code = &graph->instructions.items[block->first_instruction];
		printf("block %" PRIx64 " %s\n", code->address, exits[block->exit]);
		for (uint32_t i = 0; i < block->instruction_count; i++)
			printf("instruction %" PRIx64 " %d %d\n", code[i].address, code[i].operation, code[i].memory);
		for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
			printf("edge %" PRIx64 " %" PRIx64 " %s\n", code[block->instruction_count - 1].address,
			       start_of(graph, graph->edges.items[i].to), kinds[graph->edges.items[i].kind]);
	}
	vec_each (call, &graph->calls) {
		const char *callee = call->callee == NO_ID ? NULL : map->parts.items[call->callee].symbol;
		printf("call %" PRIx64 " %s %s %s\n", graph->instructions.items[call->instruction].address,
		       call->is_tail ? "tail" : "plain", call->is_indirect ? "indirect" : "direct",
		       callee ? callee : "?");
	}
}

static void print_functions(const struct program_code *code)
{
	const struct function_map *map = &code->functions;
	for (uint32_t i = 0; i < map->parts.count; i++) {
		struct flow_graph graph;
		if (map->parts.items[i].function != i || map->parts.items[i].is_stub ||
		    !flow_graph_decode(&graph, code->object, map, i))
			continue;
		printf("function %" PRIx64 "\n", start_of(&graph, graph.entry));
		for (uint32_t j = i; j != NO_ID; j = map->parts.items[j].next_part) {
			const struct function_part *part = &map->parts.items[j];
			printf("part %" PRIx64 " %" PRIx64 " %" PRIu32 " %s %s\n", part->address, part->size,
			       part->earlier_namesakes, part->source_file ? part->source_file : "?",
			       part->symbol ? part->symbol : "?");
		}
		print_graph(&graph, map);
		flow_graph_deinit(&graph);
	}
}

/* The binary, and then any debug files. */
int main(int argc, char **argv)
{
	struct error err = {.text = "no binary was named"};
	struct binaries_settings settings = {0};
	for (int i = 1; i < argc; i++)
		vec_push(&settings.named, argv[i]);
	struct binaries *binaries = argc > 1 ? binaries_create(&settings, &err) : NULL;
	struct profile *profile = profile_create();
	struct program_code code = {0};
	if (binaries) {
		const struct named_file *file = binaries_named(binaries)->items;
		vec_push(&profile->modules, (struct module){.kind = file->kind == NAMED_ELF ? MODULE_FILE : MODULE_PE,
							    .path = profile_intern(profile, file->path),
							    .build_id = profile_intern(profile, file->build_id)});
	}
	bool ok = binaries && program_code_open(&code, binaries, profile, profile->modules.items, &err);
	if (ok)
		print_functions(&code);
	else
		fprintf(stderr, "%s\n", err.text);
	program_code_close(&code);
	profile_destroy(profile);
	binaries_destroy(binaries);
	vec_free(&settings.named);
	return !ok;
}

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/os/process.h"
#include "cli/binutils.h"
#include "cli/descriptions.h"

int main(int argc, char **argv)
{
	static const struct option long_options[] = {{"demangle", optional_argument, NULL, 'C'},
						     {"help", no_argument, NULL, 'h'},
						     {"version", no_argument, NULL, 'V'},
						     {0}};
	process_init(nm_pdb_command.name);
	bool should_demangle = false;
	for (int flag; (flag = getopt_long(argc, argv, "ChV", long_options, NULL)) != -1; should_demangle = true)
		if (flag != 'C')
			return (int)binutils_answer_flag(&nm_pdb_command, flag);
	if (optind + 1 != argc)
		return (int)binutils_answer_flag(&nm_pdb_command, '?');
	struct pe_lookup *lookup = binutils_open(&nm_pdb_command, argv[optind], should_demangle);
	if (!lookup)
		return EXIT_UNREADABLE;
	size_t count;
	const struct listed_symbol *symbols = pe_lookup_symbols(lookup, &count);
	for (size_t i = 0; i < count; i++) {
		printf("%0*" PRIx64 " %c ", pe_lookup_address_width(lookup), symbols[i].rva, symbols[i].type);
		binutils_print_name(symbols[i].name);
		putchar('\n');
	}
	return (int)binutils_finish(&nm_pdb_command, lookup);
}

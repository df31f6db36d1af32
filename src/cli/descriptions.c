#include "cli/descriptions.h"

const struct command perf2pprof_command = {
	.name = "perf2pprof",
	.summary = "convert Linux perf recordings to pprof profiles",
	.operands = "[FILE...]",
	.purpose = "Turns Linux perf recordings (default: ./perf.data) into a symbolized pprof profile.",
	.default_input = "perf.data",
};

const struct command etl2pprof_command = {
	.name = "etl2pprof",
	.summary = "convert Windows ETW traces to pprof profiles",
	.operands = "FILE...",
	.purpose = "Turns Windows ETW traces into a symbolized pprof profile, by default named after the first.",
	.names_its_output = true,
};

const struct command pprof_fixup_command = {
	.name = "pprof-fixup",
	.summary = "retype, symbolize, merge and trim pprof profiles",
	.operands = "[FILE...]",
	.purpose = "Retypes, symbolizes, merges and trims profiles (default: standard input).",
	.default_input = "-",
};

const struct command pprof_diff_command = {
	.name = "pprof-diff",
	.summary = "compare two recordings or profiles",
	.operands = "BASE NEW",
	.purpose = "Shows how far two profiles overlap, and which functions' shares changed most.",
	.compares = true,
};

const struct command topprof_fleet_command = {
	.name = "topprof-fleet",
	.summary = "convert and merge many recordings on Apache Spark",
	.operands = "INPUT...",
	.purpose =
		"Converts and merges recordings on Apache Spark, which needs pyspark and Java. A bad input costs only "
		"itself.",
	.runs_on_spark = true,
};

const struct command addr2line_pdb_command = {
	.name = "addr2line-pdb",
	.summary = "name addresses from a PDB or a Windows image",
	.operands = "[options] -e FILE [ADDR...]",
	.purpose = "Names hexadecimal RVAs, from the arguments or standard input. FILE is a PDB or a Windows image.\n"
		   "  -e, --exe FILE    the PDB or image\n"
		   "  -f, --functions   print the function before its line\n"
		   "  -C, --demangle    demangle the linker's names\n"
		   "  -i, --inlines     also print the functions that it is inlined into\n"
		   "  -a, --addresses   print the address first\n"
		   "  -s, --basenames   leave out the folders of source files\n"
		   "  -p, --pretty-print  print each frame on one line\n",
};

const struct command nm_pdb_command = {
	.name = "nm-pdb",
	.summary = "list the symbols of a PDB or a Windows image",
	.operands = "[-C] FILE",
	.purpose = "Lists the symbols of a PDB or a Windows image, sorted by RVA.\n"
		   "  -C, --demangle    demangle the linker's names\n",
};

/* The least that any converter must do: walk a perf.data file and hash every byte of every sample. It trusts the file.
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { DATA_OFFSET_WORD = 5, DATA_SIZE_WORD = 6, RECORD_SAMPLE = 9 };

static uint64_t hash_sample(const uint64_t *words, size_t count)
{
	uint64_t hash = 0;
	for (size_t i = 1; i < count; i++)
		hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15U;
	return hash;
}

int main(int argc, char **argv)
{
	struct stat status;
	int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	if (fd < 0 || fstat(fd, &status))
		return 1;
	const uint8_t *file = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (file == MAP_FAILED)
		return 1;
	const uint64_t *header = (const uint64_t *)file;
	const uint8_t *record = file + header[DATA_OFFSET_WORD], *end = record + header[DATA_SIZE_WORD];
	uint64_t samples = 0, sum = 0;
	while (record < end) {
		uint32_t type;
		uint16_t size;
		memcpy(&type, record, sizeof type);
		memcpy(&size, record + 6, sizeof size);
		if (type == RECORD_SAMPLE) {
			sum += hash_sample((const uint64_t *)record, size / sizeof(uint64_t));
			samples++;
		}
		record += size;
	}
	printf("%" PRIu64 " samples %" PRIx64 "\n", samples, sum);
}

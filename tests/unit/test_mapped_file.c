#include "unit.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/file.h"

enum { MAPPED = 10, REFUSED };

/* A command cannot start under both a sanitizer and a cap on its addresses, so a child sets the cap once it runs. */
static int status_of_mapping(const char *path, bool is_capped)
{
	pid_t child = fork();
	if (!child) {
		struct mapped_file file;
		struct error err;
		if (is_capped)
			setrlimit(RLIMIT_AS, &(struct rlimit){0});
		_exit(file_map(path, &file, &err) ? MAPPED : REFUSED);
	}
	int status = 0;
	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(want_of_memory_ends_the_run_and_other_failures_do_not)
{
	assert_int_equal(status_of_mapping("LICENSE", false), MAPPED);
	assert_int_equal(status_of_mapping("missing", false), REFUSED);
	assert_int_equal(status_of_mapping("LICENSE", true), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(want_of_memory_ends_the_run_and_other_failures_do_not)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

// Searches a made-up log with libstdc++'s regular expressions, and prints a checksum. Usage: PROGRAM SEED ROUNDS
#include <cstdio>
#include <random>
#include <regex>

static std::minstd_rand noise;

static std::string log_text()
{
	static const char *const words[] = {"GET ", "POST ", "/index", "/img/", ".png ", "error: ", "user", "@host",
	                                    ".org ", "10.0.", ".", "=", "\"", " ", "timeout ", "\n"};
	std::string text;
	while (text.size() < 10000)
		text += noise() % 4 ? words[noise() % std::size(words)] : std::to_string(noise() % 300);
	return text;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	noise.seed(static_cast<unsigned>(atoi(argv[1])));
	unsigned long checksum = 0;
	for (int rounds = atoi(argv[2]); rounds > 0; rounds--) {
		std::string text = log_text();
		for (const char *pattern : {"([0-9]{1,3}\\.){2,3}[0-9]+", "[a-z0-9]+@[a-z]+(\\.[a-z]+)?", "\"[^\"\n]*\"",
		                            "(GET|POST) (/[a-z]*)+", "error: .*?(timeout|[0-9]+)", "([0-9])\\1"}) {
			std::regex expression(pattern);
			for (std::sregex_iterator match(text.begin(), text.end(), expression), end; match != end; ++match)
				checksum = checksum * 31 + static_cast<unsigned long>(match->position() + match->length());
		}
	}
	printf("%lu\n", checksum);
}

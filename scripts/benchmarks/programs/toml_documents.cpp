// Parses, copies, walks and prints made-up documents with toml++, and prints a checksum. Usage: PROGRAM SEED ROUNDS
#include <cstdio>
#include <random>
#include <sstream>
#include <toml++/toml.h>

static std::minstd_rand noise;

static std::string word()
{
	std::string text(3 + noise() % 9, ' ');
	for (char &letter : text)
		letter = static_cast<char>('a' + noise() % 26);
	return text;
}

static std::string value(int depth)
{
	switch (noise() % (depth < 3 ? 8 : 6)) {
	case 0:
		return std::to_string(noise());
	case 1:
		return noise() % 2 ? "true" : "false";
	case 2:
		return std::to_string(1970 + noise() % 60) + "-03-14T15:09:26Z";
	case 3:
		return "'" + word() + "'";
	case 4:
	case 5:
		return '"' + word() + " \\t\\u00e9 " + word() + '"';
	case 6: {
		std::string text = "[";
		for (auto count = noise() % 6; count; count--)
			text += value(depth + 1) + ", ";
		return text + "]";
	}
	default:
		std::string first = value(depth + 1);
		return "{ first = " + first + ", second.part = " + value(depth + 1) + " }";
	}
}

static std::string document()
{
	std::string text;
	for (int table = 0; table < 100; table++) {
		text += noise() % 3 ? "[group." + word() + std::to_string(table) + "]\n" : "[[item]] # " + word() + "\n";
		for (auto key = 2 + noise() % 12; key; key--) {
			text += word() + std::to_string(key) + " = ";
			text += value(0) + "\n";
		}
	}
	return text;
}

static unsigned walk(const toml::node &node)
{
	auto sum = static_cast<unsigned>(node.type());
	if (auto *table = node.as_table())
		for (auto &&[key, child] : *table)
			sum = sum * 31 + static_cast<unsigned>(key.length()) + walk(child);
	else if (auto *array = node.as_array())
		array->for_each([&](const toml::node &child) { sum = sum * 17 + walk(child); });
	else if (node.is_string())
		sum += static_cast<unsigned>(node.as_string()->get().size());
	return sum + static_cast<unsigned>(node.value_or(int64_t{0}));
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	noise.seed(static_cast<unsigned>(atoi(argv[1])));
	unsigned checksum = 0;
	for (int rounds = atoi(argv[2]); rounds > 0; rounds--) {
		toml::table table = toml::parse(document()), copy = table;
		std::ostringstream text;
		text << copy;
		checksum = checksum * 31 + walk(table) + walk(toml::parse(text.str())) + (copy == table);
	}
	printf("%u\n", checksum);
}

// A busy program of deeply inlined calls. Compile it twice, with -DUNIT=0 and -DUNIT=1, and link both.
typedef unsigned long long word;

namespace rounds
{
template <int Depth> inline __attribute__((always_inline)) word scramble(word value)
{
	value = scramble<Depth - 1>(value * 0x9e3779b97f4a7c15 + Depth);
	if (value & (1 << Depth))
		value ^= value >> (Depth + 7);
	return scramble<Depth - 1>(value);
}

template <> inline word scramble<0>(word value)
{
	return value ^ (value >> 29);
}

// Both units have a copy, of which the linker keeps one. It is long because on some CPUs samples fall on few
// instructions, and after GCC's LTO llvm-symbolizer has no start line for most of the other code.
inline __attribute__((noinline)) word shared(word value)
{
	return scramble<5>(value) + 1;
}
} // namespace rounds

word digest(word value);

#if UNIT == 0
namespace
{
struct Mixer {
	word state; /* NOLINT(misc-non-private-member-variables-in-classes) */
	void stir(word value);
};

inline void Mixer::stir(word value)
{
	state += rounds::scramble<3>(state ^ value);
}
} // namespace

int main(int count, char **)
{
	Mixer mixer = {word(count)};
	auto step = [&](word value) __attribute__((noinline))
	{
		mixer.stir(digest(value));
		mixer.state += rounds::shared(mixer.state);
	};
	for (word i = 0; i < 400000; i++)
		step(mixer.state + i);
	return mixer.state == 1;
}
#else
word digest(word value)
{
	return rounds::scramble<4>(rounds::shared(value));
}

// Never called. Once discarded it is left at address 0, and with -DLONG_UNUSED is long enough to reach over the real
// code.
word unused(word value)
{
#ifdef LONG_UNUSED
	__asm__ volatile(".fill 16384, 4, 0");
#endif
	return rounds::scramble<2>(value);
}
#endif

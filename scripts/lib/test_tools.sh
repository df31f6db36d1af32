# shellcheck shell=bash disable=SC2154 # common.sh sets cache
# What the tests need beyond Debian's packages. It is kept in the cache, where the tests look for it.

fetch_test_tools() (
	local release
	for release in 1.18 1.21 1.26; do
		use_conda_package go go-nocgo "$release" || say "The tests of Go $release's tables will be skipped"
	done
	for release in 12 13 14 15 16; do
		use_conda_package gcc gxx_impl_linux-64 "$release" || say "The tests of GCC $release will be skipped"
	done
	use_conda_package actionlint actionlint 1.7 || say "The test of the example workflow will be skipped"
	use_conda_package geckodriver geckodriver 0.37 || say "The tests in Firefox will be skipped"
	use_conda_package elfutils elfutils 0.194 || say "The tests with another libdw will be skipped"
	use_conda_package rust rust 1.96 rust-std-x86_64-pc-windows-msvc || say "The tests that need Rust will be skipped"
	fetch_npm_package speedscope 1.25.0 || say "The test with speedscope will be skipped"
	fetch_python_pdb || say "The tests of python314.pdb will be skipped"
)

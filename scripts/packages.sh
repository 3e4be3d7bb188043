# shellcheck shell=bash disable=SC2034
# The Debian 12 packages that the project needs. Source it; do not run it.

# Libraries with compiled code, which a cross build needs for its own architecture too.
native_libraries=(libbpf-dev libelf-dev zlib1g-dev libzstd-dev liblzma-dev libutf8proc-dev
	libncurses-dev libevent-dev libdw-dev libiberty-dev)

build_packages=("${native_libraries[@]}" g++ make ninja-build cmake clang llvm bpftool scdoc
	libcli11-dev libfmt-dev nlohmann-json3-dev libprotozero-dev libjs-dygraphs)

# The test programs and the peers, which the tests and the benchmarks both run.
peer_packages=(libgtest-dev libgmock-dev librapidcheck-dev python3 linux-perf procps tmux
	prometheus-node-exporter redis-tools)

test_packages=("${build_packages[@]}" "${peer_packages[@]}"
	libclang-rt-14-dev clang-format clang-tidy shellcheck mypy
	python3-pytest python3-pytest-xdist python3-jsonschema
	rustc golang-go openjdk-17-jdk-headless nodejs musl-tools mold lld dwz postgresql-15
	strace locales ncurses-term libcap2-bin git file man-db dpkg-dev systemd prometheus
	chromium chromium-driver python3-selenium
	qemu-system-x86 qemu-system-arm cpio xz-utils zstd g++-aarch64-linux-gnu)

bench_packages=("${build_packages[@]}" "${peer_packages[@]}" sysstat bpftrace)

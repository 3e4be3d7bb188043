# shellcheck shell=bash disable=SC2034
# Paths and functions that the scripts share. Source it; do not run it.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${COREBUSY_BUILD:-$repo/build}")
export COREBUSY_BUILD=$build
export COREBUSY_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/corebusy
# Debian puts bpftool in /usr/sbin, which is not on a user's PATH.
export PATH=$PATH:/usr/sbin:/sbin

# Prefix for a command that needs root.
as_root=()
((EUID == 0)) || as_root=(sudo)

# [source_dir=DIR] configure_and_build DIR [CMAKE_ARGS]
configure_and_build() {
	local dir=$1 generator=()
	shift
	# A directory that is already configured keeps its generator.
	[[ -f $dir/CMakeCache.txt ]] || generator=(-G Ninja)
	if (($#)) || [[ ! -f $dir/build.ninja && ! -f $dir/Makefile ]]; then
		cmake -S "${source_dir:-$repo}" -B "$dir" --log-level=WARNING "${generator[@]}" "$@" || return
	fi
	cmake --build "$dir" --parallel "$(nproc)"
}

# private_apt STATE_DIR ARCH apt-get|apt-cache ARGS
# Runs apt for any architecture without root, and leaves the host's apt state alone.
private_apt() {
	local state=$1 arch=$2 tool=$3
	shift 3
	mkdir -p "$state/lists/partial"
	"$tool" -qq -oAPT::Architecture="$arch" -oAPT::Architectures="$arch" \
		-oDir::State::Lists="$state/lists" -oDir::State::status=/dev/null \
		-oDir::Cache="$state" -oAPT::Sandbox::User="$(id -un)" "$@"
}

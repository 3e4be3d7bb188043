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
	local state=$1 arch=$2 tool=$3 sources=()
	shift 3
	[[ ! -s $state/sources.list ]] ||
		sources=(-oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=/dev/null)
	mkdir -p "$state/lists/partial"
	"$tool" -qq -oAPT::Architecture="$arch" -oAPT::Architectures="$arch" \
		-oDir::State::Lists="$state/lists" -oDir::State::status=/dev/null \
		-oDir::Cache="$state" -oAPT::Sandbox::User="$(id -un)" "${sources[@]}" "$@"
}

# What a guest needs to talk to its host, in load order. A kernel may have some built in.
guest_boot_modules=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_console)

# suites_of_kernel KERNEL: the Debian suites that hold a guest's kernel, if they are not Debian 12's.
suites_of_kernel() {
	case $1 in
	5.10) echo bullseye ;;
	6.18 | newest) echo trixie trixie-backports ;;
	esac
}

# use_suites STATE_DIR ARCH [SUITE...]
# Points private_apt at these suites on the host's own mirror, or else at the host's sources.
use_suites() {
	local state=$1 arch=$2 mirror suite
	shift 2
	mkdir -p "$state"
	mirror=$(apt-get update --print-uris | sed -n "s|^'\(.*\)/dists/bookworm/InRelease'.*|\1|p" | sed -n 1p)
	for suite; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$state/sources.list"
	private_apt "$state" "$arch" apt-get update
}

"""Cgroups have the same paths wherever corebusy runs, and containers have their names."""

import os

import pytest

from harness.confinement import with_private_mounts
from harness.output import only, row


@pytest.mark.sanitize
@pytest.mark.parametrize("own_mount", [False, True], ids=["alone", "beside-its-own"])
def test_paths_in_a_cgroup_namespace_with_the_hosts_tree(corebusy, workloads, cgroups, tmp_path, own_mount):
    root, outside = cgroups.make("root"), cgroups.make("outside")
    workloads.start("spin", seconds=30, cgroup=outside)
    mounts = with_private_mounts(f"mount -t cgroup2 none {tmp_path}" if own_mount else "")
    for options in ([], ["-G", outside.name]):
        report = corebusy.report("--by=cgroup", "-d50ms", *options, prefix=["unshare", "--cgroup", *mounts],
                                 cgroup=root)
        assert row(report, cgroup=outside.name)


def test_filter_by_a_containers_id(corebusy, workloads, cgroups):
    container_id = os.urandom(32).hex()
    cgroup = cgroups.make(f"docker-{container_id}.scope")
    workloads.start("spin", seconds=30, cgroup=cgroup)
    for text in (container_id, container_id[:12], container_id[:8]):
        assert only(corebusy.report("-G", text, "--by=cgroup", "-d50ms")["rows"])["cgroup"] == cgroup.name


@pytest.mark.parametrize("path, name", [
    (f"kubepods-pod1a2b3c4d_0000_4000_8000_000000000001.slice:cri-containerd:{'0123456789abcdef' * 4}",
     "pod:1a2b3c4d/containerd:0123456789ab"),
    ("lxc/100/ns/system.slice/web.service", "lxc:100"),
], ids=["containerd", "proxmox"])
def test_container_is_named_and_chosen_by_that_name(corebusy, workloads, cgroups, path, name):
    workloads.start("spin", seconds=30, cgroup=cgroups.make(path))
    assert only(corebusy.report("-G", name, "--by=cgroup", "-d50ms")["rows"])["name"] == name

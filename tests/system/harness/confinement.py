"""Prefixes that run a command with less than it would usually have."""

NOBODY = 65534
NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]


def after_shell(script):
    return ["sh", "-ec", f'{script}\nexec "$@"', "sh"]


def with_private_mounts(script):
    """The script's mounts are seen by the command alone."""
    return ["unshare", "--mount", "--propagation=private", *after_shell(script)]


def as_nobody(*capabilities):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
            *(f"--{kind}={granted}" for kind in ("inh-caps", "ambient-caps", "bounding-set"))]
